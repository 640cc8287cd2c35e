"""Whether a track looks like a person, judged against how unlike this site's strangers look.

An appearance is held as the square roots of its colour histograms, a row for each band.
"""

import math

import numpy as np

from .locator import APPEARANCE_INTERVAL
from .params import FusionParams
from .people import SitePerson
from .tracks import CameraTrack

MAX_STRANGERS = 500
"""The memory, in comparisons, of the usual distance between strangers."""
_USUAL_DISTANCE, _USUAL_WEIGHT = 0.4, 5.0


def as_roots(histograms: np.ndarray) -> np.ndarray:
    """A band's squared length is the share of it that has been seen."""
    histograms = histograms.astype(np.float32)
    return np.sqrt(histograms / np.maximum(histograms.sum(1, keepdims=True), 1))


class AppearanceScorer:
    def __init__(self, params: FusionParams) -> None:
        self._params = params
        self._strangers = np.array([[_USUAL_DISTANCE * _USUAL_WEIGHT, _USUAL_WEIGHT]] * 2)
        """The sum of their distances and their number: across cameras, and within one."""

    def remember(self, person: SitePerson, track: CameraTrack) -> None:
        """A track that may have been confused, or that looks wrong, teaches little."""
        if track.appearance is None:
            return
        known, seconds = person.appearances.get(track.camera, (track.appearance, 0.0))
        trust = (1.05 - track.doubt) / (1 + math.exp(-track.likeness.get(person.id, 0.0)))
        seconds += trust * APPEARANCE_INTERVAL
        known = known + trust * APPEARANCE_INTERVAL / seconds * (track.appearance - known)
        person.appearances[track.camera] = known, min(seconds, self._params.appearance_seconds)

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
            self._compare(due)
        return np.array(
            [sum([t.likeness.get(person.id, 0.0) for t in tracks]) for tracks, person in pairs]
        )

    def _compare(self, pairs: list[tuple[CameraTrack, SitePerson]]) -> None:
        within = np.array([track.camera in person.appearances for track, person in pairs], np.intp)
        ours = np.array([track.appearance for track, _ in pairs])
        theirs = np.array([_model(person, track.camera) for track, person in pairs])
        own, other, shared = (
            np.einsum("nbc,nbc->nb", a, b)
            for a, b in ((ours, ours), (theirs, theirs), (ours, theirs))
        )
        apart = np.sqrt(np.maximum(1 - shared / np.sqrt(own * other + 1e-12), 0))
        shown = np.minimum(own, other)
        distances = (apart * shown).sum(1) / (shown.sum(1) + 1e-9)

        strangers = np.array([track.person in person.distinct for track, person in pairs])
        counted = np.column_stack([distances, np.ones(len(pairs))]) * shown.mean(1)[:, None]
        np.add.at(self._strangers, within[strangers], counted[strangers])
        self._strangers *= np.minimum(1, MAX_STRANGERS / self._strangers[:, 1:])
        usual = (self._strangers[:, 0] / self._strangers[:, 1])[within]
        params = self._params
        weight, margin = np.array([params.across_cameras, params.within_camera])[within].T
        scores = weight * (usual - margin - distances)
        scores = np.clip(scores, -params.max_likeness, params.max_likeness) * shown.mean(1)
        for (track, person), score in zip(pairs, scores.tolist(), strict=True):
            track.likeness[person.id] = score


def _model(person: SitePerson, camera: str) -> np.ndarray:
    if camera in person.appearances:
        return person.appearances[camera][0]
    return np.mean([known for known, _ in person.appearances.values()], 0)
