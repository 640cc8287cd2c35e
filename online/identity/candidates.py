"""Tracks for people who move saliently but have not been detected.

A candidate is never reported on motion alone, since cars and branches move too. It waits for the
pose network or the detector, and by then it has a velocity and a past.
"""

import numpy as np

from ..depth.ground_plane import GroundPlane
from ..geometry import centres, covered, sizes
from ..steering.salient import Movers
from ..steering.shapes import PERSON
from .hindsight import Hindsight
from .sightings import ASPECT
from .table import TrackTable

MOST_CANDIDATES = 6
EXPLAINED = 0.3
"""The share of a mover that a track must cover to account for it."""
EDGE_NOISE = 0.2


def unexplained(table: TrackTable, movers: Movers) -> np.ndarray:
    """Which movers are no tracked person's limb or shadow."""
    rows = table.rows[(table.score[table.rows] > 0.3) | (table.hits[table.rows] == 0)]
    boxes = table.filter.boxes[rows]
    reach = boxes + sizes(boxes)[:, 1:] * [-0.08, -0.03, 0.08, 0.08]
    return covered(movers.boxes, reach).sum(1) < EXPLAINED


def propose(
    table: TrackTable, hindsight: Hindsight, movers: Movers, perspective: GroundPlane, time: float
) -> None:
    room = MOST_CANDIDATES - np.count_nonzero(table.hits[table.rows] == 0)
    taken = np.empty((0, 4))
    for seen, velocity in zip(*movers, strict=True):
        (x, y), (width, height) = centres(seen), sizes(seen)
        # Points last longest on the torso, so a cluster is seldom the whole person.
        tall = perspective.height_at(x, y + 0.7 * height) or 1.25 * height
        if len(taken) >= room or not 0.3 * tall < height < 1.3 * tall or width > 0.8 * tall:
            continue
        top = y - height / 2 - 0.3 * (tall - height)
        box = np.array([[x - ASPECT * tall / 2, top, x + ASPECT * tall / 2, top + tall]])
        if covered(seen[None], taken).sum() > EXPLAINED or not len(rows := table.add(1)):
            continue
        taken = np.concatenate([taken, box])
        table.filter.start(rows, box, np.full((1, 4), (EDGE_NOISE * tall) ** 2))
        table.filter.velocities[rows] = velocity
        hindsight.start(rows, hindsight.tick, box, np.zeros((1, 2)))
        table.labels[rows], table.shapes[rows] = "person", PERSON
        table.born[rows] = table.detected[rows] = table.looked[rows] = time
        table.support[rows] = table.unhidden[rows] = table.corrected[rows] = 1
