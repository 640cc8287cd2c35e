import numpy as np
import pytest
from scipy.special import expit

from steertrack.online.pose.mrf.weights import PART_WEIGHTS
from steertrack.tools import synthetic
from steertrack.tools.fitting import parts


def test_the_fit_recovers_the_weights_that_made_its_targets():
    columns = dict(zip("ab", np.random.default_rng(0).normal(size=(2, 500)), strict=True))
    weights = parts.fit(columns, expit(2 * columns["a"] - columns["b"]))
    assert weights == pytest.approx({"a": 2, "b": -1}, abs=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_the_shipped_weights_rank_the_probes_examples_by_their_error(seed):
    columns, targets = parts.examples([synthetic.exercising(2, 1.5, seed=seed)])
    assert columns.keys() == PART_WEIGHTS.keys()
    logits = sum(weight * columns[name] for name, weight in PART_WEIGHTS.items())
    likely = logits > np.median(logits)
    assert targets[likely].mean() > 1.05 * targets[~likely].mean()
