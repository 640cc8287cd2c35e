"""Who each group of tracks is: by whom its tracks were, by its place, and by its appearance."""

import numpy as np

from .appearance import AppearanceScorer
from .grouping import Groups
from .likelihood import position_scores
from .matching import best_matching, nearest
from .params import FusionParams
from .people import SitePerson
from .tracks import CameraTrack

NEAREST_SEEN = 4
NEAREST_LOST = 4


def identify(
    groups: Groups,
    people: list[SitePerson],
    predicted: np.ndarray,
    appearance: AppearanceScorer,
    time: float,
    params: FusionParams,
) -> dict[int, int]:
    """An index into `people` for each group that is more likely that person than a new one."""
    if not people or not groups.tracks:
        return {}
    rows, columns, stays = _candidates(groups, people, predicted, params)
    spread = groups.covariances[rows] + predicted[columns, 4, None, None] * np.eye(2)
    course = position_scores(groups.states[rows, :2] - predicted[columns, :2], spread, params)
    unseen = time - np.array([person.seen for person in people])
    course = np.maximum(course, params.min_course) - unseen[columns] / params.return_seconds
    course = np.minimum(course, params.max_course)

    pairs = [
        (groups.tracks[row], people[column]) for row, column in zip(rows, columns, strict=True)
    ]
    likeness = appearance.scores(pairs)
    # A person who has only just been started knows no more than their own tracks do.
    lived = np.array([person.seen - person.started for person in people])
    own = np.minimum(1, (0.05 + lived) / params.maturity)[columns]
    gains = (stays + course + likeness - params.new_person) * np.where(stays > 0, own, 1)
    gains = np.where(stays > 0, np.maximum(gains, 1e-3), gains)
    gains *= [tracks[0].label == person.label for tracks, person in pairs]
    _note_distinct(pairs)
    chosen = best_matching(rows, columns, gains)
    return dict(zip(rows[chosen].tolist(), columns[chosen].tolist(), strict=True))


def _candidates(
    groups: Groups, people: list[SitePerson], predicted: np.ndarray, params: FusionParams
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of a group and a person, and what the group's tracks score for having been them."""
    index, width = {person.id: number for number, person in enumerate(people)}, len(people)
    claims = [
        (
            row * width + index[claimed],
            params.stay + track.doubt * (params.doubtful_stay - params.stay),
        )
        for row, tracks in enumerate(groups.tracks)
        for track in tracks
        for claimed in {track.person, track.former}
        if claimed in index
    ]
    keys = [np.array([key for key, _ in claims], np.int64)]
    seen = np.array([bool(person.tracks) for person in people])
    for kind, count in ((seen, NEAREST_SEEN), (~seen, NEAREST_LOST)):
        rows, found = nearest(groups.states[:, :2], predicted[kind, :2], count)
        keys.append(rows * width + np.flatnonzero(kind)[found])
    unique, pair = np.unique(np.concatenate(keys), return_inverse=True)
    stays = np.bincount(pair[: len(claims)], [stay for _, stay in claims], len(unique))
    return unique // width, unique % width, stays


def _note_distinct(pairs: list[tuple[list[CameraTrack], SitePerson]]) -> None:
    for tracks, other in pairs:
        for track in tracks:
            if track.person and track.person != other.id and track.person not in other.distinct:
                rival = other.tracks.get(track.camera)
                if rival and max(track.doubt, rival.doubt) < 0.9:
                    other.set_apart(track.person)
