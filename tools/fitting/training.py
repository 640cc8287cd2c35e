"""Fitting one of the tracker's logistic models to its examples."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize

from steertrack.online.identity.logistic import probability

from .examples import Examples

MAX_EXAMPLES = 400_000
_MIN_SPREAD = 0.1
"""Keeps a rare feature from getting a weight that nothing holds back."""
_SMALL_RUN = 100
"""Right answers under which a run counts for less than the others."""


def fit(
    runs: Sequence[Examples], decay: float, fixed: Mapping[str, float], choice: bool = False
) -> dict[str, float]:
    """The weights of least cross-entropy, in which each run counts alike, however crowded it is.

    `fixed` weights stay as they are. With `choice`, the examples of one group are the options
    of a softmax.
    """
    names, design, answers, groups, weights = gather(runs)
    given = np.array([fixed.get(name, 0.0) for name in names])
    offsets, design = design @ given, design * (given == 0)
    mean, spread = design.mean(0), design.std(0) + _MIN_SPREAD
    design = np.column_stack([np.ones(len(design)), (design - mean) / spread])
    penalties = decay * (np.arange(design.shape[1]) > 0)

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        losses, slopes = loss(design @ scaled + offsets, answers, groups if choice else None)
        return weights @ losses + penalties @ scaled**2, (
            weights * slopes
        ) @ design + 2 * penalties * scaled

    scaled = minimize(objective, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    slopes = scaled[1:] / spread
    values = np.append(scaled[0] - mean @ slopes, slopes + given).round(2) + 0.0
    return dict(zip(["bias", *names], values.tolist(), strict=True))


def gather(
    runs: Sequence[Examples],
) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The features' names, their matrix, the answers, the groups and the examples' weights."""
    names, parts, count = list(runs[0].features), [], 0
    for run in runs:
        # Whole groups are left out of a run that has more than its share.
        kept = run.groups % -(-len(run.answers) * len(runs) // MAX_EXAMPLES) == 0
        groups = np.unique(run.groups[kept], return_inverse=True)[1]
        design = np.column_stack([run.features[name][kept] for name in names]).astype(np.float32)
        weight = 1 / max(kept.mean(), 1e-9) / (run.answers.sum() + _SMALL_RUN)
        parts.append((design, run.answers[kept], groups + count, np.full(len(groups), weight)))
        count += len(groups)
    design, answers, groups, weights = map(np.concatenate, zip(*parts, strict=True))
    return names, design, answers, groups, weights / (weights @ answers)


def loss(
    logits: np.ndarray, answers: np.ndarray, groups: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each example's cross-entropy and its slope. A group picks one option, or none at logit 0."""
    if groups is None:
        return np.logaddexp(0, logits) - answers * logits, probability(logits) - answers
    shares = np.exp(np.minimum(logits, 40), dtype=float)
    total = (1 + np.bincount(groups, shares))[groups]
    return np.log(total) / np.bincount(groups)[groups] - answers * logits, shares / total - answers
