"""Which tracks of different cameras are at one place, and so are one person, whoever that is."""

import math
from dataclasses import dataclass

import numpy as np

from .likelihood import position_scores, velocity_scores
from .matching import best_matching, nearest
from .params import FusionParams
from .tracks import CameraTrack, Snapshot

NEIGHBOURS_PER_CAMERA = 4
MAX_NEIGHBOURS = 24
_YOUNG_SECONDS, _YOUNG_VARIANCE = 0.3, 4.0
"""A new track's velocity is not known yet."""
_HIDDEN_WEIGHT = 0.2


@dataclass(frozen=True, slots=True, eq=False)
class Groups:
    """Tracks that are one person: never two of one camera."""

    tracks: list[list[CameraTrack]]
    of_row: np.ndarray
    """The group of each row of the snapshot."""
    states: np.ndarray
    """(n, 4): position and velocity, as the mean of the tracks' weighted by their precisions."""
    covariances: np.ndarray


class Grouper:
    def __init__(self, params: FusionParams) -> None:
        self._params = params
        self._keys = np.empty(0, np.int64)
        self._sums = np.empty((0, 2))
        """Each pair's weighted sum of scores over the window, and the sum of the weights."""

    def update(self, now: Snapshot, step: float) -> Groups:
        """Each camera's tracks are matched to the groups of the cameras before it."""
        params, count = self._params, len(now.tracks)
        first, second, scores = self._agreement(now, step)
        people = now.people()
        scores += params.hysteresis * ((people[first] == people[second]) & (people[first] > 0))
        groups, sizes = np.arange(count), np.ones(count)
        for camera in np.unique(now.cameras[second]):
            own = now.cameras[second] == camera
            keys, pair = np.unique(second[own] * count + groups[first[own]], return_inverse=True)
            rows, joined = np.divmod(keys, count)
            # A member that is not among a track's neighbours counts as far from it.
            means = np.bincount(pair, scores[own] - params.min_score) / sizes[joined]
            chosen = best_matching(rows, joined, means + params.min_score - params.apart)
            groups[rows[chosen]] = joined[chosen]
            sizes[joined[chosen]] += 1
        return _fused(now, np.unique(groups, return_inverse=True)[1])

    def _agreement(self, now: Snapshot, step: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pairs of rows, the earlier camera's first, and their mean scores over the window."""
        params, count = self._params, len(now.tracks)
        neighbours = min(NEIGHBOURS_PER_CAMERA * (now.cameras.max(initial=0) + 1), MAX_NEIGHBOURS)
        a, b = nearest(now.positions, now.positions, int(neighbours))
        labels = np.array([track.label for track in now.tracks], str)
        possible = (now.cameras[a] != now.cameras[b]) & (labels[a] == labels[b])
        a, b = np.divmod(np.unique((np.minimum(a, b) * count + np.maximum(a, b))[possible]), count)
        spread = now.covariances[a] + now.covariances[b]
        scores = position_scores(now.positions[a] - now.positions[b], spread, params)
        unsure = _YOUNG_VARIANCE * np.exp(-now.ages / _YOUNG_SECONDS)
        unsure += now.covariances[:, 0, 0] + now.covariances[:, 1, 1]
        apart = now.velocities[a] - now.velocities[b]
        scores += velocity_scores(apart, unsure[a] + unsure[b], params)

        serials = np.array([track.serial for track in now.tracks], np.int64)
        keys = serials[a] << 31 ^ serials[b]
        weights = _HIDDEN_WEIGHT + np.minimum(now.visibilities[a], now.visibilities[b])
        sums = np.column_stack([weights * np.maximum(scores, params.min_score), weights])
        _, new, old = np.intersect1d(keys, self._keys, assume_unique=True, return_indices=True)
        sums[new] += self._sums[old] * math.exp(-step / params.window)
        self._keys, self._sums = keys, sums
        return a, b, sums[:, 0] / sums[:, 1]


def _fused(now: Snapshot, groups: np.ndarray) -> Groups:
    tracks: list[list[CameraTrack]] = [[] for _ in range(groups.max(initial=-1) + 1)]
    for track, group in zip(now.tracks, groups.tolist(), strict=True):
        tracks[group].append(track)
    precisions = np.linalg.inv(now.covariances)
    measured = precisions @ np.stack([now.positions, now.velocities], 2)
    sums = np.zeros((len(tracks), 2, 4))
    np.add.at(sums, groups, np.concatenate([precisions, measured], 2))
    covariances = np.linalg.inv(sums[:, :, :2])
    states = (covariances @ sums[:, :, 2:]).transpose(0, 2, 1).reshape(-1, 4)
    return Groups(tracks, groups, states, covariances)
