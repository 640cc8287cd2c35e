"""What is done, beyond the search, for limbs that ordinary tracking has lost in this frame."""

import numpy as np

from ...scene import Scene
from ..hypotheses import HypothesisBuilder
from ..skeleton import COUNT, HALF_WIDTHS, LIMBS, as_pairs, as_points
from ..snapshots import Snapshot
from ..table import PROPOSAL, RING
from .appearance import part_misfit
from .dense import articulated_flow
from .proposals import LimbFinder

_PROPOSAL_VOTES = 3.0
"""The observations' trajectories were lost together, and all vote for the same wrong place."""


def extend_points(
    scene: Scene, before: Snapshot, now: Snapshot, person: np.void, k: int, limb: int
) -> None:
    """Refine the limb's flow, and extend its joints and its ended point trajectories by it."""
    path, chain = person["hypotheses"][k]["path"], LIMBS[limb]
    old, new = (path[snapshot.tick % RING, chain].astype(complex) for snapshot in (before, now))
    widths = HALF_WIDTHS[limb] * person["torso"]
    field = articulated_flow(before.picture, now.picture, old, new, widths)
    store = scene.trajectories
    ended = store.lost[store.serial[store.lost] == 0]
    starts = np.concatenate([old[1:], as_points(store.positions(1))[ended]])
    steps, on_limb = field.at(starts)
    path[now.tick % RING, chain[1:]] = (starts + steps)[:2]
    points = as_pairs(starts + steps)[2:]
    last = scene.picture.width - 1, scene.picture.height - 1
    kept = on_limb[2:] & ((points >= 0) & (points <= last)).all(axis=1)
    store.revive(ended[kept], points[kept])


def propose_limb(
    scene: Scene, finder: LimbFinder, builder: HypothesisBuilder, row: int, limb: int
) -> bool:
    """Offer the MRF a candidate for this limb from motion alone, if there is a good one."""
    person, now = builder.people[row], builder.snapshots[builder.now]
    found = finder.find(scene, builder.snapshots[now.tick - 1], now, person, limb)
    if found is None:
        return False
    hypotheses, pair = person["hypotheses"], LIMBS[limb, 1:]
    proposal, joints = hypotheses[PROPOSAL], person["estimate"][now.tick % RING].copy()
    fresh = proposal["used"] and proposal["tick"] == now.tick
    confidence = proposal["confidence"].copy() if fresh else np.zeros(COUNT)
    if fresh:
        joints = proposal["path"][now.tick % RING].copy()
    joints[pair], confidence[pair] = found[1], _PROPOSAL_VOTES * found[0]
    template = hypotheses[person["newest"]]["template"]
    lost_misfit = float(hypotheses[person["chosen"][pair[1]]]["misfit"][limb])
    builder.start(row, PROPOSAL, now.tick, now.time, joints, confidence, np.ones(COUNT))
    # It has to look like the limb that the network saw, not merely like itself.
    misfit = part_misfit(proposal["template"][limb, 1], template[limb, 1], builder.model)
    proposal["confidence"][pair] *= np.exp(builder.model.unfamiliar * (lost_misfit - misfit))
    proposal["template"] = template
    return True
