"""Fit the logistic regression that re-ranks limb candidates (thesis 5.3.5), on seeded scenes.

python -m steertrack.tools.fitting.parts > weights.py && mv weights.py online/pose/
"""

from collections.abc import Iterable
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from steertrack.online import Settings, Tracker
from steertrack.online.pose.model import DEFAULT_PARTS
from steertrack.online.pose.mrf import segmentability
from steertrack.online.pose.mrf.segmentability import FEATURES, INNER, OUTER
from steertrack.online.pose.skeleton import as_points
from steertrack.online.scene import Scene
from steertrack.online.types import PoseObservation

from .. import synthetic

_ERROR_SCALE = 0.3
"""Torso heights, summed over a part's two joints, at which its target falls to 1/e."""
_RIDGE = 1e-4


def training_scenes() -> list[synthetic.SyntheticScene]:
    """No test or benchmark uses these seeds."""
    return [
        synthetic.crowd(6, 4, seed=101),
        synthetic.crossing(3, 0.8, seed=102),
        synthetic.exercising(3, 4, seed=103),
        synthetic.side_by_side(3, seed=104, pan=0.03),
    ]


def examples(scenes: Iterable[synthetic.SyntheticScene]) -> tuple[np.ndarray, np.ndarray]:
    """Every part candidate's features, and the confidence that it deserves."""
    features: list[np.ndarray] = []
    targets: list[np.ndarray] = []
    measure = segmentability.part_features

    def recorded(scene: Scene, torso: float, points: np.ndarray, *scores: Any) -> np.ndarray:
        found = measure(scene, torso, points, *scores)
        people = as_points(made.truth(scene.frame.index).joints[..., :2])
        errors = min((np.abs(points - true[:, None]) / torso for true in people), key=np.median)
        features.append(found.reshape(-1, len(FEATURES)))
        targets.append(
            np.exp(-(errors[INNER, :, None] + errors[OUTER, None]) / _ERROR_SCALE).ravel()
        )
        return 0 * found  # nothing is discarded, so the fit does not depend on the last one

    with patch.object(segmentability, "part_features", recorded):
        for made in scenes:
            tracker = Tracker(Settings(pose_parts=DEFAULT_PARTS | {"segmentability"}))
            seen: list[PoseObservation] = []
            for frame in made:
                found = (
                    synthetic.noisy_detections(made, frame.index) if frame.index % 5 == 1 else None
                )
                tracker.update(frame, found, poses=seen)
                seen = [synthetic.noisy_pose(made, crop) for crop in tracker.pose_requests()]
    return np.concatenate(features), np.concatenate(targets)


def fit(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The weights of least cross-entropy, for targets from 0 to 1."""

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = features @ weights
        entropy = np.mean(np.logaddexp(0, odds) - targets * odds)
        slope = features.T @ (expit(odds) - targets) / len(targets)
        return entropy + _RIDGE * weights @ weights, slope + 2 * _RIDGE * weights

    return minimize(loss, np.zeros(features.shape[1]), jac=True, method="BFGS").x


def main() -> None:
    weights = fit(*examples(training_scenes()))
    print('"""Written by `python -m steertrack.tools.fitting.parts`."""\n\nPART_WEIGHTS = (')
    for name, weight in zip(FEATURES, weights, strict=True):
        print(f"    {weight:.2f},  # {name}")
    print(")")


if __name__ == "__main__":
    main()
