"""Fit the logistic regression that re-ranks limb candidates (thesis 5.3.5), on seeded scenes.

python -m tools.fitting.parts > weights.py && mv weights.py online/pose/mrf/
"""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from steertrack.online import Settings, Tracker
from steertrack.online.params import Params
from steertrack.online.pose.model import DEFAULT_PARTS
from steertrack.online.pose.mrf.segmentability import INNER, OUTER
from steertrack.online.pose.skeleton import as_points, torso_height
from steertrack.online.probe import Features, Probe, Subject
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


class _Collector(Probe):
    """Keeps every part candidate's features, and the confidence that it deserves."""

    def __init__(self, scene: synthetic.SyntheticScene) -> None:
        self._scene = scene
        self.examples: list[tuple[Features, np.ndarray]] = []

    def judged(self, model: str, features: Features, subject: Subject) -> None:
        if model == "part":
            ends, joints = (
                as_points(subject.boxes) / subject.history.scale,
                np.column_stack([INNER, OUTER]),
            )
            errors = (
                np.abs(ends - true[joints][:, None, None]).sum(axis=-1) / torso_height(true)
                for true in as_points(self._scene.truth(subject.frame).joints[..., :2])
            )
            self.examples.append((features, np.exp(-min(errors, key=np.median) / _ERROR_SCALE)))


def examples(scenes: Iterable[synthetic.SyntheticScene]) -> tuple[Features, np.ndarray]:
    """Nothing is discarded meanwhile, so that a fit does not depend on the last one."""
    params = Params().changed({"segmentability.kept_share": 0})
    settings, found = Settings(pose_parts=DEFAULT_PARTS | {"segmentability"}, params=params), []
    for scene in scenes:
        collector = _Collector(scene)
        tracker, seen = Tracker(settings, probe=collector), list[PoseObservation]()
        for frame in scene:
            boxes = synthetic.noisy_detections(scene, frame.index) if frame.index % 5 == 1 else None
            tracker.update(frame, boxes, poses=seen)
            seen = [synthetic.noisy_pose(scene, crop) for crop in tracker.pose_requests()]
        found += collector.examples
    features, targets = zip(*found, strict=True)
    columns = {name: np.concatenate([f[name] for f in features], None) for name in features[0]}
    return columns, np.concatenate(targets, None)


def fit(
    columns: Features, targets: np.ndarray, shares: np.ndarray | None = None
) -> dict[str, float]:
    """The weights of least cross-entropy, for targets from 0 to 1. `shares` weigh the examples."""
    shares = np.full(len(targets), 1 / len(targets)) if shares is None else shares / shares.sum()
    features = np.column_stack(list(columns.values()))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ weights
        entropy = shares @ (np.logaddexp(0, logits) - targets * logits)
        slope = features.T @ (shares * (expit(logits) - targets))
        return entropy + _RIDGE * weights @ weights, slope + 2 * _RIDGE * weights

    weights = minimize(loss, np.zeros(len(columns)), jac=True, method="BFGS").x
    return dict(zip(columns, weights.tolist(), strict=True))


def main() -> None:
    weights = fit(*examples(training_scenes()))
    print('"""Written by `python -m tools.fitting.parts`."""\n\nPART_WEIGHTS = {')
    for name, weight in weights.items():
        print(f'    "{name}": {weight:.2f},')
    print("}")


if __name__ == "__main__":
    main()
