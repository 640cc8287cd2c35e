"""Choose among one person's joint trajectories, whenever a new one starts (thesis 5.3)."""

from collections.abc import Callable

import numpy as np

from ...frames.history import FrameHistory
from ...params import Params
from ..assignment import assigned
from ..estimates import NOW, THEN
from ..model import Parts
from ..skeleton import COUNT, PARENT
from ..table import RING
from .inference import summed_max_marginals
from .potentials import IMPOSSIBLE, Candidates, potentials

Pruner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From the present (17, candidates) points, max-marginals and unary scores, which to discard."""

_JOINTS = np.arange(COUNT)


def choose(
    person: np.void, history: FrameHistory, params: Params, parts: Parts,
    pruner: Pruner | None = None,
) -> None:  # fmt: skip
    """Set the person's `chosen` and `occluded`, and each hypothesis's `trust`.

    The MRF's frames are those of the hypotheses, and the present one. Between them every joint
    stays on its trajectory.
    """
    hypotheses, rejected = person["hypotheses"], params.hypotheses.rejected
    used = np.flatnonzero(hypotheses["used"])
    own_ticks = hypotheses["tick"][used].clip(history.tick - RING + 1)
    ticks = np.unique(np.append(own_ticks, history.tick))
    at = ticks % RING
    points = hypotheses["path"][used[:, None], at].transpose(1, 2, 0) / person["torso"]
    confidence, visibility = hypotheses["confidence"][used].T, hypotheses["visibility"][used].T
    if parts.assignment:
        ours = assigned(hypotheses["distances"][used], params.joint_assignment).T
        confidence, visibility = confidence * np.where(ours, 1, rejected), visibility * ours

    if parts.mrf:
        drift = np.abs(person["drift"][at, :, None] - hypotheses["drift"][used].T)
        candidates = Candidates(
            history.stamps(ticks)[1],
            np.ascontiguousarray(points, complex),
            *(np.ascontiguousarray(array, float) for array in (drift, confidence, visibility)),
        )
        unary, articulation, temporal = potentials(candidates, params.mrf)
        scores = summed_max_marginals(PARENT, unary, articulation, temporal)
        if pruner is not None:
            present = points[-1] * person["torso"], scores[-1, :, :-1] / COUNT, unary[-1, :, :-1]
            unary[-1, :, :-1] += 0.1 * IMPOSSIBLE * pruner(*present)
            scores = summed_max_marginals(PARENT, unary, articulation, temporal)
        best = scores[..., :-1].argmax(axis=2)
        person["occluded"] = scores[-1].argmax(axis=1) == len(used)
    else:
        distance = np.abs(ticks[:, None, None] - own_ticks) + RING * (confidence <= rejected)
        best = distance.argmin(axis=2)
        person["occluded"] = visibility[_JOINTS, best[-1]] < 0.5

    person["chosen"] = used[best[-1]]
    gaps = np.abs(points - np.take_along_axis(points, best[..., None], axis=2))
    if parts.averaging:
        trust = confidence * np.exp(-((gaps / params.mrf.agreement) ** 2))
    else:
        trust = confidence * (best[..., None] == np.arange(len(used)))
    hypotheses["trust"][used, NOW] = trust[-1].T
    then = trust[np.searchsorted(ticks, own_ticks), :, np.arange(len(used))]
    hypotheses["trust"][used, THEN] = np.maximum(then, 1e-6 * confidence.T)
