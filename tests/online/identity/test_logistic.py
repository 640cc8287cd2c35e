import numpy as np
import pytest

from steertrack.online.identity.logistic import LogisticModels, probability
from steertrack.online.probe import Probe, Subject

MODELS = LogisticModels({"link": {"bias": 1, "near": 2, "old": -1}}, Probe())
SUBJECT = Subject(1, np.empty((0, 4)), 1.0)


def test_features_of_detections_and_of_tracks_add_up_to_a_table():
    features = {"near": np.array([[0.0], [1]]), "old": np.array([0.0, 1, 2])}
    assert MODELS.logits("link", features, SUBJECT).tolist() == [[1, 0, -1], [3, 2, 1]]


@pytest.mark.parametrize(
    ("names", "named"), [("near age", "'age', 'old'"), ("near", "'old'"), ("near old new", "'new'")]
)
def test_a_renamed_missing_or_new_feature_is_refused_by_name(names, named):
    with pytest.raises(KeyError, match=f"link model.*{named}"):
        MODELS.logits("link", dict.fromkeys(names.split(), np.zeros(1)), SUBJECT)


def test_probabilities_do_not_overflow():
    with np.errstate(all="raise"):
        assert probability(np.array([-1e4, 0, np.log(3), 1e4])) == pytest.approx([0, 0.5, 0.75, 1])
