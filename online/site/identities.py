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
MAX_DISTINCT_DOUBT = 0.9
"""A track that is more hidden than this may be a second box on its neighbour."""
_LEAST = 0.02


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
    seen = np.array([bool(person.tracks) for person in people])
    rows, columns, stays = _candidates(groups, people, predicted, seen, params)
    pairs = [
        (groups.tracks[row], people[column])
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
    ]
    _note_distinct(pairs)
    started, last_seen = np.array([(person.started, person.seen) for person in people])[columns].T

    spread = groups.covariances[rows] + predicted[columns, 4, None, None] * np.eye(2)
    course = position_scores(groups.states[rows, :2] - predicted[columns, :2], spread, params)
    floor = np.where(seen[columns], params.min_seen_course, params.min_course)
    course = np.clip(course, np.where(stays > 0, params.min_own_course, floor), params.max_course)
    course -= (time - last_seen) / params.return_time
    gains = stays + course + appearance.scores(pairs) - params.new_person
    # People seldom vanish or appear but at the pictures' edges.
    inside = np.array([not any(track.at_edge for track in tracks) for tracks in groups.tracks])
    vanished = np.array([not (person.tracks or person.left_view) for person in people])
    gains += params.reappearing * (inside[rows] & vanished[columns])
    # A person who has only just been started is no evidence of their own tracks, so these can
    # still turn out to be someone older. No group leaves its person merely to become a new one.
    maturity = np.clip((last_seen - started) / params.maturity, _LEAST, 1)
    gains = np.where(stays > 0, np.maximum(gains, _LEAST) * maturity, gains)
    gains *= [tracks[0].label == person.label for tracks, person in pairs]
    chosen = best_matching(rows, columns, gains)
    return dict(zip(rows[chosen].tolist(), columns[chosen].tolist(), strict=True))


def _candidates(
    groups: Groups,
    people: list[SitePerson],
    predicted: np.ndarray,
    seen: np.ndarray,
    params: FusionParams,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of a group and a person, and what the group's tracks score for having been them."""
    index, width = {person.id: number for number, person in enumerate(people)}, len(people)
    claims = [
        (row * width + index[claimed], track.doubt)
        for row, tracks in enumerate(groups.tracks)
        for track in tracks
        for claimed in (track.person, track.former)
        if claimed in index
    ]
    keys = [np.array([key for key, _ in claims], np.int64)]
    for kind, count in ((seen, NEAREST_SEEN), (~seen, NEAREST_LOST)):
        rows, found = nearest(groups.states[:, :2], predicted[kind, :2], count)
        keys.append(rows * width + np.flatnonzero(kind)[found])
    unique, pair = np.unique(np.concatenate(keys), return_inverse=True)
    stays = np.interp([doubt for _, doubt in claims], (0, 1), (params.stay, params.doubtful_stay))
    return unique // width, unique % width, np.bincount(pair[: len(claims)], stays, len(unique))


def _note_distinct(pairs: list[tuple[list[CameraTrack], SitePerson]]) -> None:
    """Two people whom one camera sees at once can never be merged."""
    for tracks, other in pairs:
        for track in tracks:
            if track.person and track.person != other.id and track.person not in other.distinct:
                rival = other.tracks.get(track.camera)
                if rival and max(track.doubt, rival.doubt) < MAX_DISTINCT_DOUBT:
                    other.set_apart(track.person)
