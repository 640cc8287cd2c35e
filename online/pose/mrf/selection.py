"""Choose among one person's joint trajectories, whenever a new one starts (thesis 5.3)."""

from collections.abc import Callable

import numpy as np

from ..assignment import assigned
from ..estimates import NOW, THEN
from ..model import Model
from ..skeleton import COUNT, PARENT
from ..table import RING
from .inference import summed_max_marginals
from .potentials import IMPOSSIBLE, Candidates, potentials

Pruner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From the present (17, candidates) points, max-marginals and unary scores, which to discard."""

_FOREIGN = 0.01
"""What is left of the confidence in a joint that belongs to another track."""
_JOINTS = np.arange(COUNT)


def choose(
    person: np.void,
    now: int,
    times: np.ndarray,
    model: Model,
    parts: frozenset[str],
    pruner: Pruner | None = None,
) -> None:
    """Set the person's `chosen` and `occluded`, and each hypothesis's `trust`.

    The MRF's frames are those of the hypotheses, and the present one. Between them every joint
    stays on its trajectory. `times` is the ring of the frames' times.
    """
    hypotheses = person["hypotheses"]
    used = np.flatnonzero(hypotheses["used"])
    own_ticks = hypotheses["tick"][used].clip(now - RING + 1)
    ticks = np.unique(np.append(own_ticks, now))
    at = ticks % RING
    points = hypotheses["path"][used[:, None], at].transpose(1, 2, 0) / person["torso"]
    confidence, visibility = hypotheses["confidence"][used].T, hypotheses["visibility"][used].T
    if "assignment" in parts:
        ours = assigned(hypotheses["distances"][used], model).T
        confidence, visibility = confidence * np.where(ours, 1, _FOREIGN), visibility * ours

    if "mrf" in parts:
        drift = np.abs(person["drift"][at, :, None] - hypotheses["drift"][used].T)
        candidates = Candidates(
            times[at],
            np.ascontiguousarray(points, complex),
            *(np.ascontiguousarray(array, float) for array in (drift, confidence, visibility)),
        )
        unary, articulation, temporal = potentials(candidates, model)
        scores = summed_max_marginals(PARENT, unary, articulation, temporal)
        if pruner is not None:
            present = points[-1] * person["torso"], scores[-1, :, :-1] / COUNT, unary[-1, :, :-1]
            unary[-1, :, :-1] += 0.1 * IMPOSSIBLE * pruner(*present)
            scores = summed_max_marginals(PARENT, unary, articulation, temporal)
        best = scores[..., :-1].argmax(axis=2)
        person["occluded"] = scores[-1].argmax(axis=1) == len(used)
    else:
        distance = np.abs(ticks[:, None, None] - own_ticks) + RING * (confidence <= _FOREIGN)
        best = distance.argmin(axis=2)
        person["occluded"] = visibility[_JOINTS, best[-1]] < 0.5

    person["chosen"] = used[best[-1]]
    gaps = np.abs(points - np.take_along_axis(points, best[..., None], axis=2))
    if "averaging" in parts:
        trust = confidence * np.exp(-((gaps / model.agreement) ** 2))
    else:
        trust = confidence * (best[..., None] == np.arange(len(used)))
    hypotheses["trust"][used, NOW] = trust[-1].T
    then = trust[np.searchsorted(ticks, own_ticks), :, np.arange(len(used))]
    hypotheses["trust"][used, THEN] = np.maximum(then, 1e-6 * confidence.T)
