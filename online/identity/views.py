"""Which tracks need a closer view by the detector, and the crops or the tile that give it."""

import numpy as np

from ..geometry import centres, covered, sizes
from .table import TrackTable

CROP_ASPECT = 0.75


def needs(table: TrackTable) -> np.ndarray:
    """Per row of the table: the time since it was looked for, over the time that suits it."""
    rows, seen, state, params = table.rows, table.seen, table.filter, table.params.views
    score, heights = table.scores.score[rows], sizes(state.boxes[rows])[:, 1]
    speed = np.hypot(*state.velocities[rows].T) / heights
    rate = params.calm + params.fast * speed + params.manoeuvre * state.manoeuvre[rows] ** 2
    rate += params.undecided * 4 * score * (1 - score) + params.new * np.exp(-seen.hits[rows])
    rate += params.overlapped * (1 - table.depth.visible[rows])
    rate /= 1 + params.discouraged * seen.misses[rows] / (1 + seen.hits[rows]) ** 0.5
    rate *= np.minimum(table.depth.visible[rows] / params.hidden, 1)
    return rate * (table.history.time - np.maximum(seen.searched[rows], seen.zoomed[rows]))


def crops_round(table: TrackTable, rows: np.ndarray) -> np.ndarray:
    """Each figure fills most of its crop, and less of it the less sure its place is."""
    params, boxes = table.params.views, table.filter.boxes[rows]
    width, height = sizes(boxes).T
    spread = np.sqrt(table.filter.edge_variances(rows)[:, ::2].mean(1))
    tall = np.maximum(
        height / params.fill, (width / params.fill + params.margin * spread) / CROP_ASPECT
    )
    tall = np.minimum(tall, np.maximum(height, width / CROP_ASPECT) / params.min_fill)
    halves = tall[:, None] * (CROP_ASPECT / 2, 0.5)
    return np.hstack([centres(boxes) - halves, centres(boxes) + halves])


def best_tile(table: TrackTable, need: np.ndarray) -> np.ndarray | None:
    """The tile with the most small people in need, if it is worth a run."""
    rows, params, size = table.rows, table.params.views, table.history.size
    corners = np.linspace(0, 1 - params.tile, 4)
    tiles = np.array([[x, y, x + params.tile, y + params.tile] for x in corners for y in corners])
    tiles, boxes = tiles * np.tile(size, 2), table.filter.boxes[rows]
    small = sizes(boxes)[:, 1] < params.small * np.sqrt(size.prod())
    inside = covered(boxes, tiles) > 0.95
    gains = (small * np.minimum(need, 1) * table.scores.score[rows]) @ inside
    best = int(gains.argmax())
    if gains[best] < params.tile_gain:
        return None
    table.seen.zoom(rows[inside[:, best]], table.history.time)
    return tiles[best]
