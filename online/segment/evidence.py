"""What each sample of a patch says about lying on one figure, as signed evidence."""

import numpy as np

from ..numerics.dtypes import f32, i32, u32
from ..numerics.jit import kernel
from ..params.segment import CueParams
from ..types import Box
from .background import UNKNOWN
from .regions import CELL

COLOUR_BINS = 8 * 16 * 16
BINS = COLOUR_BINS + 16
"""A histogram of colours, and after it one of the change from the background."""
_UPRIGHT = np.array([0.1, 0.38, 0.68, 0.75, 0.75, 0.68, 0.61, 0.55, 0.51, 0.47, 0.38], f32)
_ROUND = np.array([0.17, 0.47, 0.61, 0.7, 0.73, 0.75, 0.73, 0.7, 0.61, 0.47, 0.17], f32)
"""The usual width of a body, as a share of its box, from top to bottom."""


@kernel
def squash(evidence: float) -> float:
    """From log odds to -1..1."""
    return evidence / np.sqrt(f32(2) + evidence * evidence)


@kernel
def box_evidence(
    shape: tuple[int, int], box: Box, upright: bool, visibility: float, box_weight: float,
    weights: CueParams,
) -> np.ndarray:  # fmt: skip
    """Where a body usually lies in a box, which is given in samples."""
    height, width = shape
    profile = _UPRIGHT if upright else _ROUND
    across = np.empty(width, f32)
    for x in range(width):
        across[x] = abs(2 * (x + 0.5) - box[0] - box[2]) / (box[2] - box[0])
    pro, flank = f32(box_weight * weights.shape), f32(box_weight * weights.flank)
    contra = f32(box_weight * weights.outside)
    hidden = f32(weights.hidden * (1 - visibility))
    evidence = np.empty(shape, f32)
    for y in range(height):
        down = (y + 0.5 - box[1]) / (box[3] - box[1])
        knot = min(max(down, 0), 0.999) * (len(profile) - 1)
        body = f32(profile[int(knot)] + knot % 1 * (profile[int(knot) + 1] - profile[int(knot)]))
        beyond = f32(max(-down, down - 1) * 20)
        for x in range(width):
            inside = min(max(f32(2.5 * box_weight) * (body - across[x]), -flank), pro)
            outside = min(max(max(beyond, f32(5) * (across[x] - f32(1))), f32(0)), f32(1.5))
            evidence[y, x] = inside - contra * outside - hidden
    return evidence


@kernel
def add_seeds(
    evidence: np.ndarray, silhouette: np.ndarray, previous: np.ndarray, taken: np.ndarray,
    labels: np.ndarray, votes: np.ndarray, weights: CueParams,
) -> None:  # fmt: skip
    """Add the silhouette, the last mask, other figures' masks and the trajectories' votes.

    `taken` is 255 on a nearer mask, and half of that where any mask lay in the last frame.
    """
    points = np.empty(len(votes), f32)
    for k in range(len(votes)):
        own, free, others = min(votes[k, 0], 1), min(votes[k, 1], 1), min(votes[k, 2], 1)
        points[k] = (
            weights.own_points * own - weights.free_points * free - weights.others_points * others
        )
    values, names, others_masks = evidence.reshape(-1), labels.reshape(-1), taken.reshape(-1)
    seen, last = silhouette.reshape(-1), previous.reshape(-1)
    for at in range(len(values)):
        values[at] += f32(weights.silhouette) * seen[at] + f32(weights.previous) * last[at]
        values[at] -= f32(weights.nearer) * f32(others_masks[at] > 191)
        values[at] += f32(weights.rival) * f32(others_masks[at] > 63) * min(last[at], f32(0))
    for at in range(len(values)):
        values[at] += points[u32(names[at])]


@kernel
def add_appearance(
    evidence: np.ndarray, image: np.ndarray, change: np.ndarray, counts: np.ndarray, kept: float,
    weights: CueParams,
) -> None:  # fmt: skip
    """Learn which colours, and how much change, go with the evidence so far; then add that.

    `counts` (2, BINS) is the figure's memory, for and against, of which a share is `kept`.
    """
    values, planes, changes = evidence.reshape(-1), image.reshape(3, -1), change.reshape(-1)
    size = len(values)
    colours, levels = np.empty(size, np.uint32), np.empty(size, np.uint32)
    beliefs = np.empty(size, f32)
    for at in range(size):
        # Nearly all real colours lie within 48 of grey, which 16 bins span.
        blue = min(max(i32(planes[1, at]) - 84, 0), 95) * 43 >> 8
        red = min(max(i32(planes[2, at]) - 84, 0), 95) * 43 >> 8
        colours[at] = i32(planes[0, at]) >> 5 << 8 | blue << 4 | red
        levels[at] = COLOUR_BINS + (15 if changes[at] == UNKNOWN else min(changes[at] >> 4, 14))
        beliefs[at] = squash(values[at]) / f32(size)
    for side in range(2):
        for place in range(BINS):
            faded = counts[side, place] * f32(kept)
            counts[side, place] = faded if faded > f32(1e-7) and place < COLOUR_BINS else f32(0)
    for at in range(size):
        against = u32(beliefs[at] < 0)
        counts[against, colours[at]] += abs(beliefs[at])
        counts[against, levels[at]] += abs(beliefs[at])
    table, n = np.empty(BINS, f32), COLOUR_BINS
    _weigh_bins(counts[0, :n], counts[1, :n], weights.colour, weights.rare, table)
    _weigh_bins(counts[0, n:], counts[1, n:], weights.change, weights.rare, table[n:])
    table[BINS - 1] = 0
    for at in range(size):
        values[at] += table[colours[at]] + table[levels[at]]


@kernel
def _weigh_bins(
    pro: np.ndarray, contra: np.ndarray, weight: float, rare: float, table: np.ndarray
) -> None:
    figure = ground = f32(1e-6)
    for place in range(len(pro)):
        figure += pro[place]
        ground += contra[place]
    for place in range(len(pro)):
        on, off = pro[place] / figure, contra[place] / ground
        table[place] = f32(weight) * (on - off) / (on + off + f32(rare))


@kernel
def seed_superpixels(
    evidence: np.ndarray, labels: np.ndarray, sizes: np.ndarray, costs: np.ndarray,
    weights: CueParams,
) -> tuple[np.ndarray, np.ndarray, float]:  # fmt: skip
    """The seeds, their weights, and how much of the figure moves against the background.

    Such motion counts for a superpixel as far as it sets this figure apart.
    """
    means = np.zeros(len(sizes), f32)
    for y in range(len(labels)):
        for x in range(labels.shape[1]):
            means[u32(labels[y, x])] += evidence[y, x]
    moving, totals = np.empty(len(sizes), f32), np.full((2, 2), 1e-3)
    for k in range(len(sizes)):
        means[k] /= max(sizes[k], 1)
        moving[k] = max(costs[k, 1] - costs[k, 0], 0) / (costs[k, 1] + 12)
        totals[int(means[k] < 0), 0] += moving[k]
        totals[int(means[k] < 0), 1] += 1
    figure, ground = totals[0, 0] / totals[0, 1], totals[1, 0] / totals[1, 1]
    slope = weights.motion * max(figure - ground, 0)
    seeds, holds = np.empty(len(sizes), f32), np.empty(len(sizes), f32)
    for k in range(len(sizes)):
        seeds[k] = squash(f32(means[k] + slope * (moving[k] - (figure + ground) / 2)))
        holds[k] = weights.hold * (sizes[k] + 1) / CELL**2 * (0.25 + seeds[k] ** 2)
    return seeds, holds, figure


@kernel
def belief(
    evidence: np.ndarray, labels: np.ndarray, potentials: np.ndarray, weights: CueParams
) -> np.ndarray:
    """The belief in -1..1: a superpixel's potential, adjusted by its own samples' evidence."""
    values, names = evidence.reshape(-1), labels.reshape(-1)
    beliefs = np.empty(len(values), f32)
    for at in range(len(values)):
        beliefs[at] = potentials[u32(names[at])]
    for at in range(len(values)):
        beliefs[at] = squash(f32(weights.walker) * beliefs[at] + squash(values[at]))
    return beliefs.reshape(evidence.shape)
