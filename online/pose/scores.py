"""A joint's score: the probability that it is right, by a logistic model."""

import numpy as np

from ..probe import Features
from .score_weights import SCORE_WEIGHTS
from .skeleton import COUNT

_HEAD = np.arange(COUNT) < 5
_BODY = np.where(_HEAD, 0, 1 / 12).astype(np.float32)[:, None]


def joint_features(states: np.ndarray) -> Features:
    """From `estimate`'s (n, 17, 9) states. The `body_` features are means over a person."""
    _, _, error, visibility, confidence, innovation, occluded, misfit, covered = states.T
    return {
        "bias": np.float32(1),
        "error": error.T,
        "body_error": error.T @ _BODY,
        "confidence": confidence.T,
        "body_confidence": confidence.T @ _BODY,
        "visibility": visibility.T,
        "innovation": np.log(0.05 + innovation.T),
        "occluded": occluded.T,
        "misfit": misfit.T,
        "body_covered": covered.T @ _BODY,
        "head": _HEAD,
    }


def keypoints(states: np.ndarray, features: Features) -> np.ndarray:
    """(n, 17, 3): x, y and a score, which is 0 for a covered joint and at least 0.01 otherwise."""
    logits = sum(SCORE_WEIGHTS[name] * values for name, values in features.items())
    points = states[..., :3].copy()
    points[..., 2] = np.maximum(0.5 + 0.5 * np.tanh(logits / 2), 0.01) * (1 - states[..., -1])
    return points
