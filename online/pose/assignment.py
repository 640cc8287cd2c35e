"""Assign joint trajectories to tracks, by their distance to the clusters (thesis 5.3.6)."""

import numpy as np

from ..numerics.jit import kernel
from ..params.pose import JointAssignmentParams
from .skeleton import COUNT, MIRROR, squared
from .snapshots import OwnedPoints
from .table import RING

OWN, RIVAL = 0, 1
"""The rows of a hypothesis's `distances`."""


@kernel
def measure_distances(
    people: np.ndarray, rows: np.ndarray, row: int, k: int, tick: int, owned: OwnedPoints
) -> None:
    """Raise a hypothesis's worst distances (equation 5.20) by one frame's.

    Limbs carry few point trajectories, so a track's own joint counts as one of its cluster.
    """
    person, at = people[row], tick % RING
    hypothesis = person.hypotheses[k]
    owners, _, points = owned
    for joint in range(COUNT):
        point, own, rival = hypothesis.path[at, joint] + 0j, np.inf, np.inf
        for n in range(len(owners)):
            if owners[n] == person.id:
                own = min(own, squared(points[n] - point))
            else:
                rival = min(rival, squared(points[n] - point))
        for other in rows:
            track = people[other]
            if track.newest >= 0 and track.start_tick <= tick:
                same = squared(track.estimate[at, joint] - point)
                gap = min(same, squared(track.estimate[at, MIRROR[joint]] - point))
                if other == row:
                    own = min(own, gap)
                elif not track.covered[at, joint]:
                    rival = min(rival, gap)
        if own == np.inf:  # nothing is known of this person yet but the box
            x1, y1, x2, y2 = person.box
            nearest = complex(min(max(point.real, x1), x2), min(max(point.imag, y1), y2))
            own = squared(point - nearest)
        for side, gap in ((OWN, own), (RIVAL, rival)):
            distance = min(np.sqrt(gap) / person.torso, 100.0)
            hypothesis.distances[side, joint] = max(hypothesis.distances[side, joint], distance)


def assigned(distances: np.ndarray, params: JointAssignmentParams) -> np.ndarray:
    """The double threshold on (..., 2, 17) distances: near enough, and not far nearer another."""
    own, rival = distances[..., OWN, :], distances[..., RIVAL, :]
    margin = -params.sigma * np.log(params.runner_up)
    return (own < params.reach) & (own < rival + margin)
