"""Whether a track looks like a person, judged by how alike people are on this very site.

An appearance is held as the square roots of its colour histograms, a row for each band. A row's
squared length is the share of the band that has been seen.
"""

import numpy as np
from scipy.special import expit

from .params import FusionParams
from .people import SitePerson
from .tracks import CameraTrack

MAX_EXAMPLES = 500
"""The memory, in comparisons, of the distances at which one person and strangers lie."""
MIN_KNOWN = 4.0
"""Appearances of a person, before comparisons with them count as examples."""
_PRIOR_MEANS = np.array([[0.45, 0.37], [0.37, 0.22]])
"""Of strangers and of one person: across cameras, and within one."""
_PRIOR_DEVIATION, _PRIOR_WEIGHT = 0.09, 10.0
_MIN_DEVIATION = 0.05
_MIN_TRUST = 0.05


class AppearanceScorer:
    def __init__(self, params: FusionParams) -> None:
        self._params = params
        moments = [np.ones((2, 2)), _PRIOR_MEANS, _PRIOR_MEANS**2 + _PRIOR_DEVIATION**2]
        self._examples = _PRIOR_WEIGHT * np.stack(moments, 2)
        """Laid out as `_PRIOR_MEANS`: the sums of 1, of the distances and of their squares."""

    def renew(self, track: CameraTrack, histograms: np.ndarray, person: SitePerson | None) -> None:
        """Take a track's latest appearance. The one before it, having been judged, is learnt."""
        params = self._params
        if person and track.appearance is not None:
            known, weight = person.appearances.get(track.camera, (track.appearance, 0.0))
            own = track.likeness.pop(person.id, 0.0)
            lead = own - max([0.0, *track.likeness.values()]) if weight else np.inf
            trust = (_MIN_TRUST + 1 - track.doubt) * float(expit(lead)) + 1e-6
            known = known + trust / (weight + trust) * (track.appearance - known)
            person.appearances[track.camera] = known, min(weight + trust, params.person_memory)
        # After being hidden a track may be on somebody else, so what it looked like counts less.
        keep = params.track_memory * (1 - params.hidden_forgetting * track.hidden)
        summed = track.histograms = np.asarray(histograms, np.float32) + keep * track.histograms
        track.appearance = np.sqrt(summed / np.maximum(summed.sum(1, keepdims=True), 1))
        track.likeness, track.hidden = {}, 0.0

    def scores(self, pairs: list[tuple[list[CameraTrack], SitePerson]]) -> np.ndarray:
        """The sum over each group's tracks. A track's score is kept until it looks different."""
        due = [
            (track, person)
            for tracks, person in pairs
            for track in tracks
            if person.id not in track.likeness and person.appearances
            if track.appearance is not None
        ]
        if due:
            for (track, person), score in zip(due, self._compare(due).tolist(), strict=True):
                track.likeness[person.id] = score
        return np.array(
            [sum([t.likeness.get(person.id, 0.0) for t in tracks]) for tracks, person in pairs]
        )

    def _compare(self, pairs: list[tuple[CameraTrack, SitePerson]]) -> np.ndarray:
        """Linear discriminant analysis of the Hellinger distances."""
        params = self._params
        models, weights = zip(*(_model(p, track.camera) for track, p in pairs), strict=True)
        distances, shown = _distances(np.array([t.appearance for t, _ in pairs]), np.array(models))
        within = np.array([track.camera in person.appearances for track, person in pairs], np.intp)
        same = np.array([track.person == person.id for track, person in pairs])
        known = np.array(weights)
        certain = same | [track.person in person.distinct for track, person in pairs]
        examples = (
            distances[:, None] ** (0, 1, 2) * (shown * certain * (known > MIN_KNOWN))[:, None]
        )
        np.add.at(self._examples, (within, same.astype(np.intp)), examples)
        self._examples *= np.minimum(1, MAX_EXAMPLES / self._examples[:, :, :1])

        counts, sums, squares = self._examples.transpose(2, 0, 1)
        means = sums / counts
        variances = np.maximum((squares / counts - means**2).mean(1), _MIN_DEVIATION**2)
        slopes = params.likeness_gain * np.maximum(means[:, 0] - means[:, 1], 0) / variances
        scores = slopes[within] * (means.mean(1)[within] - distances)
        scores = np.clip(scores, -params.max_likeness, params.max_likeness)
        return scores * shown * known / (known + params.half_known)


def _model(person: SitePerson, camera: str) -> tuple[np.ndarray, float]:
    """What the person looks like in a camera, or else in the others, and how well that is known."""
    if camera in person.appearances:
        return person.appearances[camera]
    total = sum(weight for _, weight in person.appearances.values())
    parts = [weight / total * known for known, weight in person.appearances.values()]
    return sum(parts[1:], parts[0]), total


def _distances(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Row by row: the distance over the bands that both show, and the share that they show."""
    own, other, shared = (
        np.einsum("nbc,nbc->nb", a, b)
        for a, b in ((first, first), (second, second), (first, second))
    )
    apart = np.sqrt(np.maximum(1 - shared / np.sqrt(own * other + 1e-12), 0))
    shown = np.minimum(own, other)
    return (apart * shown).sum(1) / (shown.sum(1) + 1e-9), shown.mean(1)
