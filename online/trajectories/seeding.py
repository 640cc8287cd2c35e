"""Where trajectories start: densely inside figures and on change, sparsely on the background."""

import cv2
import numpy as np

from ..frames.pyramid import ImagePyramid
from ..geometry import centres
from ..numerics.jit import kernel
from ..params.points import SeedingParams
from ..steering.detectlets import Detectlets
from ..steering.figure_ground import colour_at, figure_logit
from ..steering.shapes import likelihood
from .flow import SCRATCH, SIDE, patch_corner, structure
from .store import CAPACITY, Trajectories

CHANGE_TILE = 32
"""Working pixels along a tile of the change map."""
_CHANGE_LEVEL = 2
_MAX_CELLS = 32
"""Along a side of one region's grid."""


def changed_tiles(
    previous: ImagePyramid, current: ImagePyramid, camera: np.ndarray, params: SeedingParams
) -> np.ndarray:
    """Which tiles changed by more than the camera's motion explains."""
    before, after = previous.levels[_CHANGE_LEVEL], current.levels[_CHANGE_LEVEL]
    matrix = camera / [1, 1, 1 << _CHANGE_LEVEL]
    if np.abs((matrix - np.eye(2, 3)) * [*after.shape[::-1], 1]).max() > 0.05:
        before = cv2.warpAffine(before, matrix, after.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    changed = cv2.threshold(
        cv2.absdiff(before, after), params.change_contrast, 255, cv2.THRESH_BINARY
    )[1]
    side = CHANGE_TILE >> _CHANGE_LEVEL
    below, beside = -after.shape[0] % side, -after.shape[1] % side
    changed = cv2.copyMakeBorder(changed, 0, below, 0, beside, cv2.BORDER_CONSTANT)
    tiles = cv2.resize(changed, None, fx=1 / side, fy=1 / side, interpolation=cv2.INTER_AREA)
    return tiles / np.float32(255) > params.changed_share


def reseed(
    trajectories: Trajectories,
    picture: ImagePyramid,
    detectlets: Detectlets,
    changed: np.ndarray,
    share: float,
    params: SeedingParams,
) -> np.ndarray:
    """Fill gaps, thin out crowded places, and return the new slots.

    `changed` marks the change map's tiles that get dense points. `share` scales their number.
    """
    boxes, velocities = detectlets.boxes[detectlets.rows], detectlets.velocities[detectlets.rows]
    if trajectories.camera.motion:
        velocities = (
            velocities + trajectories.camera.flow(centres(boxes)) / trajectories.history.elapsed()
        )
    sizes = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    cells = share * min(params.cells_per_person, params.shares[0] * CAPACITY / max(len(boxes), 1))
    spacing = np.maximum(np.sqrt(sizes.prod(1) / cells), params.min_spacing)
    rows, columns = np.nonzero(changed)
    corners = np.stack([columns, rows], 1) * CHANGE_TILE
    tile_cells = min(params.cells_per_tile, params.shares[1] * CAPACITY / max(len(rows), 1))
    tile_spacing = CHANGE_TILE / np.sqrt(share * tile_cells)
    area, typical = picture.width * picture.height, picture.height / params.people_high

    # Columns: x1, y1, x2, y2, spacing, unit, velocity x and y.
    regions = np.zeros((len(boxes) + len(rows) + 1, 8), np.float32)
    people, tiles = regions[: len(boxes)], regions[len(boxes) : -1]
    people[:] = np.column_stack([boxes, spacing, sizes[:, 1], velocities])
    tiles[:, :2], tiles[:, 2:4] = corners, corners + CHANGE_TILE
    tiles[:, 4:6] = tile_spacing, typical
    regions[-1, 2:6] = (
        picture.width,
        picture.height,
        np.sqrt(area / params.background_cells),
        typical,
    )

    living = trajectories.living()
    points = np.empty((2, CAPACITY), np.float32)
    points[:, : len(living)] = trajectories.positions().take(living, 0).T
    origins, kept = np.empty(CAPACITY, np.intp), np.zeros(CAPACITY, np.bool_)
    turn = trajectories.history.tick if len(living) > params.background_cells // 8 else -1
    count = _fill_cells(
        picture.atlas, picture.layout, picture.luma, picture.half_chroma, regions, detectlets, turn,
        points, len(living), origins, kept, params,
    )  # fmt: skip
    new, origins = points[:, len(living) : count].T, origins[len(living) : count]
    guesses = regions[origins, 6:]
    if trajectories.camera.motion > params.moving_camera:
        loose = origins >= len(boxes)
        guesses[loose] = trajectories.camera.flow(new[loose]) / trajectories.history.elapsed()
    trajectories.end(~kept[: len(living)])
    return trajectories.seed(new, guesses, regions[origins, 5])


@kernel
def _fill_cells(
    atlas: np.ndarray,
    layout: np.ndarray,
    luma: np.ndarray,
    chroma: np.ndarray,
    regions: np.ndarray,
    detectlets: Detectlets,
    turn: int,
    points: np.ndarray,
    count: int,
    origins: np.ndarray,
    kept: np.ndarray,
    params: SeedingParams,
) -> int:
    """Lay a grid on each region: keep each cell's oldest points, and seed the empty cells."""
    width, height, people = layout[0, 1], layout[0, 2], len(detectlets.rows)
    scratch = np.empty(SCRATCH, np.float32)
    occupancy = np.empty(_MAX_CELLS**2, np.int32)
    for r in range(len(regions)):
        x1, y1, x2, y2 = regions[r, 0], regions[r, 1], regions[r, 2], regions[r, 3]
        columns = min(max(1, int((x2 - x1) / regions[r, 4] + 0.5)), _MAX_CELLS)
        rows = min(max(1, int((y2 - y1) / regions[r, 4] + 0.5)), _MAX_CELLS)
        cell_width, cell_height = max(x2 - x1, 1) / columns, max(y2 - y1, 1) / rows
        background = r == len(regions) - 1
        occupancy[: rows * columns] = 0
        for i in range(count):
            x, y = points[0, i], points[1, i]
            if (x1 <= x) & (x < x2) & (y1 <= y) & (y < y2):
                row = min(int((y - y1) / cell_height), rows - 1)
                cell = row * columns + min(int((x - x1) / cell_width), columns - 1)
                occupancy[cell] += 1
                kept[i] |= occupancy[cell] <= (1 if background else params.points_per_cell)
        for cell in range(rows * columns):
            if occupancy[cell] or count == len(kept):
                continue
            if background and turn >= 0 and (cell + turn) % params.background_turns:
                continue
            best = SIDE * SIDE * params.min_texture[0 if r < people else 1]
            found = False
            for spot in range(3):
                x = int(x1 + (cell % columns + (0.5, 0.2, 0.8)[spot]) * cell_width)
                y = int(y1 + (cell // columns + (0.5, 0.25, 0.75)[spot]) * cell_height)
                if not (2 <= x < width - 2 and 2 <= y < height - 2):
                    continue
                if r < people:
                    wanted = _on_figure(luma, chroma, detectlets, detectlets.rows[r], x, y, params)
                else:
                    wanted = background or not (
                        params.min_figure and _in_any(regions[:people], x, y)
                    )
                if wanted:
                    corner = patch_corner(layout[0, 0], atlas.shape[1], x, y)
                    xx, xy, yy, _ = structure(atlas, corner, scratch)
                    texture = (xx + yy) / 2 - np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
                    if texture > best:
                        best, found = params.centre_bias * texture, True
                        points[0, count], points[1, count] = x, y
            if found:
                origins[count] = r
                count += 1
    return count


@kernel
def _on_figure(
    luma: np.ndarray,
    chroma: np.ndarray,
    detectlets: Detectlets,
    row: int,
    x: int,
    y: int,
    params: SeedingParams,
) -> bool:
    """By its place in the box, and by the colours at it and beside it. Outlines lose points."""
    boxes, logit = detectlets.boxes, np.inf
    inset = params.inset * (boxes[row, 3] - boxes[row, 1])
    for side in range(-1, 2):
        colour = colour_at(luma, chroma, min(max(x + side * inset, 0), luma.shape[1] - 1), y)
        logit = min(logit, figure_logit(detectlets.contrasts, boxes, row, y, colour))
    prior = likelihood(detectlets.shapes, boxes, row, x, y)
    figure = prior * np.exp(logit)
    return figure >= params.min_figure * (figure + 1 - prior)


@kernel
def _in_any(boxes: np.ndarray, x: int, y: int) -> bool:
    inside = False
    for n in range(len(boxes)):
        inside |= boxes[n, 0] <= x < boxes[n, 2] and boxes[n, 1] <= y < boxes[n, 3]
    return inside
