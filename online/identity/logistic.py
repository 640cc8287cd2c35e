"""Logistic models over named features, for the tracker's five judgements."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..probe import Features, Probe, Subject

Weights = Mapping[str, Mapping[str, float]]
FITTED: Weights = json.loads(Path(__file__).with_name("weights.json").read_bytes())
"""Written by `tools/fitting/identity.py`."""


class LogisticModels:
    def __init__(self, weights: Weights | None, probe: Probe) -> None:
        self._weights, self._probe = weights or FITTED, probe

    def logits(self, model: str, features: Features, subject: Subject) -> np.ndarray:
        weights = self._weights[model]
        if unmatched := weights.keys() ^ {"bias", *features}:
            raise KeyError(f"the {model} model's weights and features differ: {sorted(unmatched)}")
        self._probe.judged(model, features, subject)
        total = np.asarray(weights["bias"])
        for name, values in features.items():
            total = total + weights[name] * values
        return total


def probability(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)
