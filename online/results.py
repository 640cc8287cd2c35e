"""The tracker's state as callers get it, in the pixels of the source frame."""

from collections.abc import Sequence

import numpy as np

from .depth.stereo import Stereo
from .identity.depth_order import feet_visibility
from .identity.tracks import Tracks
from .scene import Scene
from .types import Pose, Track, Trails

TRAIL_SECONDS = 1.0


def reported_tracks(
    scene: Scene, tracks: Tracks, stereo: Stereo, poses: dict[int, Pose]
) -> list[Track]:
    table, scale = tracks.table, scene.picture.scale
    rows = table.rows[table.scores.reported[table.rows]]
    columns = (
        [figure for figure in scene.figures if figure.reported],
        table.scores.score[rows].tolist(),
        feet_visibility(table.filter.boxes[rows], scene.picture.height).tolist(),
        rows,
        tracks.taken[rows].tolist(),
    )
    reported: list[Track] = []
    for figure, score, feet, row, taken in zip(*columns, strict=True):
        (x1, y1, x2, y2), (u, v) = figure.box, figure.velocity
        track = Track(
            figure.id, figure.label, score, figure.state,
            (x1 / scale, y1 / scale, x2 / scale, y2 / scale), (u / scale, v / scale),
            figure.visibility, len(reported), stereo.depth(figure), poses.get(figure.id),
            feet_visible=feet, detection=None if taken < 0 else taken,
            appearance=None if taken < 0 else table.appearance.latest[row].copy(),
        )  # fmt: skip
        reported.append(track)
    return reported


def trails(scene: Scene, tracks: Sequence[Track]) -> Trails:
    store = scene.trajectories
    owners = store.owner[store.living()]
    owners = owners * np.isin(owners, [track.id for track in tracks])
    return Trails(store.trails(TRAIL_SECONDS) / scene.picture.scale, owners)
