import numpy as np
import pytest

from steertrack.online import Settings
from steertrack.online.identity.logistic import FITTED, probability
from steertrack.tools.evaluation.boxes import score_boxes
from steertrack.tools.evaluation.clips import find_clips
from steertrack.tools.fitting.copies import Copy
from steertrack.tools.fitting.examples import Examples
from steertrack.tools.fitting.identity import fit_models
from steertrack.tools.fitting.runs import Recipe, play
from steertrack.tools.fitting.training import fit
from tests import needs


@pytest.mark.parametrize("seed", range(3))
def test_known_weights_are_recovered_and_fixed_ones_kept(seed):
    chance = np.random.default_rng(seed)
    features = dict(zip("abc", chance.normal(size=(3, 20_000)), strict=True))
    logits = 0.5 + 2 * features["a"] - features["b"] + features["c"]
    answers = (chance.random(len(logits)) < probability(logits)) * 1.0
    weights = fit([Examples(features, answers, np.arange(len(logits)))], 1e-5, {"c": 1.0})
    assert weights == pytest.approx({"bias": 0.5, "a": 2, "b": -1, "c": 1}, abs=0.1)
    assert weights["c"] == 1


@pytest.mark.parametrize("copy", [Copy(), Copy(flipped=True, scale=0.7, panned=True, fps=8)])
def test_a_fit_on_a_real_clip_names_the_trackers_features_and_learns_their_sense(copy):
    (clip,) = find_clips([needs.shared("clips/TUD-Stadtmitte")])
    outcome = play(clip, Recipe(rate=0, pose=copy.flipped, copy=copy), Settings())
    assert score_boxes(outcome.labels, outcome.run.rows).hota > 50  # the labels follow the copy
    weights = fit_models([(clip, outcome.examples)])
    assert {m: set(w) for m, w in weights.items()} == {m: set(w) for m, w in FITTED.items()}
    assert weights["link"] != FITTED["link"]
    assert weights["detection"]["logit"] > 0 > weights["link"]["across"]
