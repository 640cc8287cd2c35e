"""Tracks for people who move saliently but have not been detected.

A candidate is never reported on motion alone, since cars and branches move too. It waits for the
pose network or the detector, and by then it has a velocity and a past.
"""

import numpy as np

from ..depth.ground_plane import GroundPlane
from ..geometry import centres, covered, sizes
from ..steering.movers import Movers
from ..steering.shapes import PERSON
from .table import TrackTable


def explained(table: TrackTable, boxes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which boxes of motion are the limbs or the shadows of the tracks in `rows`."""
    params = table.params.candidate
    rows = rows[(table.scores.score[rows] > params.explaining) | (table.seen.hits[rows] == 0)]
    figures = table.filter.boxes[rows]
    return covered(boxes, figures + sizes(figures)[:, 1:] * params.reach).sum(1) >= params.explained


def propose(table: TrackTable, movers: Movers, ground: GroundPlane) -> None:
    if not len(movers.boxes):
        return
    params, aspect = table.params.candidate, table.params.measurement.aspect
    room = min(params.max_count - int((table.seen.hits[table.rows] == 0).sum()), table.room)
    taken, (least, most, widest) = np.empty((0, 4)), params.sizes
    for cluster, velocity in zip(*movers, strict=True):
        (x, y), (width, height) = centres(cluster), sizes(cluster)
        # Points last longest on the torso, so a cluster is seldom the whole person.
        tall = ground.height_at(x, y + params.feet * height) or params.height * height
        if len(taken) >= room or not least * tall < height < most * tall or width > widest * tall:
            continue
        if covered(cluster[None], taken).sum() <= params.explained:
            top = y - height / 2 - params.above * (tall - height)
            box = np.array([[x - aspect * tall / 2, top, x + aspect * tall / 2, top + tall]])
            taken = np.concatenate([taken, box])
            noise = np.full((1, 4), (params.edge_noise * tall) ** 2)
            state = table.filter.first_state(box, noise, velocity[None])
            table.spawn(np.array(["person"], object), PERSON, table.history.tick, box, state)
