"""Fit the identity models of `online/identity/weights.json` on labelled clips.

    python -m tools.fitting.identity CLIP... > weights.json

The clips are tracked with the present weights, so a large change of features takes two passes.
Standard error gets each clip's HOTA at 1 Hz with the new weights, and with weights that were
fitted on the other clips alone.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from steertrack.online.identity.logistic import FITTED, probability
from steertrack.online.params import Params
from steertrack.stream.mot_files import read_rows

from ..benchmarks.accuracy import Inputs, measure
from ..evaluation.clips import Clip, find_clips
from .examples import Examples, Recorder

RUNS = (
    (Inputs(), 1),
    (Inputs(pose=False), 1),
    (Inputs(pose=False), 5),
    (Inputs("det-nano.txt", pose=False), 2),
)
FIXED = {"link": {"manoeuvre": 6.0}, "report": {"manoeuvre": -1.5}}
"""Weights for people who run or fall, of whom clips of pedestrians have too few."""

Run = dict[str, list[Examples]]


def record(clip: Clip) -> list[Run]:
    runs = []
    for inputs, rate in RUNS:
        recorder = Recorder(read_rows(clip.labels))
        measure(clip, inputs, rate, probe=recorder)
        runs.append(recorder.examples)
    return runs


def fit(model: str, runs: Sequence[Run]) -> dict[str, float]:
    """Ridge logistic regression in which each run counts alike, however crowded it is."""
    parts = [run[model] for run in runs if run[model]]
    every = [examples for part in parts for examples in part]
    columns = {
        name: np.concatenate([e.features[name] for e in every]) for name in every[0].features
    }
    answers = np.concatenate([e.answers for e in every])
    run = np.repeat(np.arange(len(parts)), [sum(len(e.answers) for e in part) for part in parts])
    weights = 1 / (np.bincount(run, answers) + 100)[run]
    weights /= weights.mean()
    fixed = FIXED.get(model, {})
    offset = sum(weight * columns.pop(name) for name, weight in fixed.items())
    design = np.column_stack([np.ones(len(answers)), *columns.values()])
    choices = np.concatenate([e.choices for e in every]) * len(parts) + run
    choices = np.unique(choices, return_inverse=True)[1]

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ coefficients + offset
        value, slopes = (
            _choice_loss(odds, answers, choices)
            if model == "link"
            else (np.logaddexp(0, odds) - answers * odds, probability(odds) - answers)
        )
        penalty = coefficients @ coefficients
        return weights @ value + penalty, design.T @ (weights * slopes) + 2 * coefficients

    best = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    return dict(zip(["bias", *columns], best.round(2).tolist(), strict=True)) | fixed


def _choice_loss(
    odds: np.ndarray, answers: np.ndarray, choices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A detection picks one track or none: a softmax in which none has log-odds 0."""
    shares = np.exp(np.minimum(odds, 40))
    total = (1 + np.bincount(choices, shares))[choices]
    return np.log(total) / np.bincount(choices)[choices] - answers * odds, shares / total - answers


def main(places: Sequence[Path]) -> None:
    clips = find_clips(places)
    recorded = [record(clip) for clip in clips]

    def fitted(without: int | None) -> dict[str, dict[str, float]]:
        runs = [run for n, runs in enumerate(recorded) if n != without for run in runs]
        return {model: fit(model, runs) for model in FITTED}

    everything = fitted(None)
    print(json.dumps(everything, indent=2), flush=True)
    for n, clip in enumerate(clips if len(clips) > 1 else []):
        figures = []
        for weights in (everything, fitted(n)):
            params = Params(weights=weights)
            figures.append(measure(clip, Inputs(pose=False), 1, params=params)["HOTA"])
        print(f"{clip.name}: {figures[0]:.1f}, held out {figures[1]:.1f}", file=sys.stderr)


if __name__ == "__main__":
    main([Path(place) for place in sys.argv[1:]])
