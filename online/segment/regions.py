"""Superpixels, and the hierarchy of regions above them that stands in for globalPb's (3.3.2)."""

from typing import NamedTuple

import numpy as np

from ..numerics.dtypes import f32, i32, u32
from ..numerics.jit import kernel
from ..params.segment import SuperpixelParams

CELL = 4
"""Pixels between the centres that superpixels grow from. Above 8 their sums would overflow."""


class Regions(NamedTuple):
    """n superpixels. Nodes n and up are the regions that they merge into, weakest edge first."""

    labels: np.ndarray
    """(height, width) int32. Superpixel k grew from cell k of the grid, row by row."""
    sizes: np.ndarray
    """(n,) pixels; a few superpixels are empty."""
    pairs: np.ndarray
    """(m, 2): the superpixels that touch."""
    lengths: np.ndarray
    """(m,): the pixels of boundary that each pair shares."""
    strengths: np.ndarray
    """(m,): the probability of that boundary."""
    parents: np.ndarray
    """(nodes,): always a later node, or -1 for a root."""
    levels: np.ndarray
    """(nodes,): the boundary probability at which each node forms, the thesis's beta."""


def find_regions(image: np.ndarray, params: SuperpixelParams) -> Regions:
    """Divide a (3, height, width) uint8 YUV image whose sides are multiples of CELL."""
    labels, sizes, colours = _grow_superpixels(image, params)
    pairs, lengths, strengths = _measure_boundaries(image, labels, colours, params)
    parents, levels = _build_hierarchy(len(sizes), pairs, strengths)
    return Regions(labels, sizes, pairs, lengths, strengths, parents, levels)


@kernel
def _grow_superpixels(
    image: np.ndarray, params: SuperpixelParams
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two rounds of k-means in which each pixel chooses among the four centres around it.

    Pixels are regrouped by their place between those centres, which makes long, plain loops.
    """
    _, height, width = image.shape
    rows, columns = height // CELL, width // CELL
    stride, half = columns + 2, CELL // 2
    blocks = (rows + 1) * stride
    # Y, U, V and 1 share a word, so that one addition sums all four over a superpixel.
    words = np.zeros((CELL * CELL, blocks), np.int64)
    for y in range(height):
        for x in range(width):
            word = image[0, y, x] | image[1, y, x] << 16 | image[2, y, x] << 32 | 1 << 48
            words[_place(y + half, x + half, stride)] = word
    names = np.empty(blocks + stride + 1, np.int32)
    for at in range(len(names)):
        row = min(max(at // stride - 1, 0), rows - 1)
        column = min(max(at % stride - 1, 0), columns - 1)
        names[at] = row * columns + column
    sizes, colours = np.empty(rows * columns, np.float32), np.empty((rows * columns, 3), np.float32)
    for k in range(rows * columns):
        for c in range(3):
            colours[k, c] = image[c, k // columns * CELL + half, k % columns * CELL + half]
    centres, sums = np.empty((3, len(names)), np.float32), np.empty(len(sizes), np.int64)
    chosen = np.empty(words.shape, np.int32)
    for _ in range(2):
        for at in range(len(names)):
            for c in range(3):
                centres[c, at] = colours[u32(names[at]), c]
        sums[:] = 0
        for place in range(CELL * CELL):
            across, down = place % CELL + 0.5, place // CELL + 0.5
            _choose(words[place], across, down, centres, stride, chosen[place], params)
            for block in range(blocks):
                corner = chosen[place, block]
                name = names[u32(block + (corner & 1) + (corner >> 1 & 1) * stride)]
                chosen[place, block] = name
                sums[u32(name)] += words[place, block]
        for k in range(len(sizes)):
            sizes[k] = sums[k] >> 48
            for c in range(3 if sizes[k] else 0):
                colours[k, c] = f32(sums[k] >> 16 * c & 0xFFFF) / sizes[k]
    labels = np.empty((height, width), np.int32)
    for y in range(height):
        for x in range(width):
            labels[y, x] = chosen[_place(y + half, x + half, stride)]
    return labels, sizes, colours


@kernel
def _place(y: int, x: int, stride: int) -> tuple[int, int]:
    """A pixel's place within its block, and the block."""
    return u32(y % CELL * CELL + x % CELL), u32(y // CELL * stride + x // CELL)


@kernel
def _choose(
    words: np.ndarray, x: float, y: float, centres: np.ndarray, stride: int, best: np.ndarray,
    params: SuperpixelParams,
) -> None:  # fmt: skip
    """Leave the nearest of each block's four corners in the two low bits of `best`."""
    best[:] = 1 << 30
    for corner in range(4):
        across, down = corner & 1, corner >> 1
        first = across + down * stride
        lumas, blues, reds = centres[0, first:], centres[1, first:], centres[2, first:]
        distance = f32(params.compactness * ((x - across * CELL) ** 2 + (y - down * CELL) ** 2))
        for block in range(len(words)):
            word = words[block]
            dy = f32(i32(word & 255)) - lumas[block]
            du = f32(i32(word >> 16 & 255)) - blues[block]
            dv = f32(i32(word >> 32 & 255)) - reds[block]
            cost = dy * dy + f32(params.chroma_gain**2) * (du * du + dv * dv) + distance
            best[block] = min(best[block], i32(i32(cost) << 2 | corner))


@kernel
def _measure_boundaries(
    image: np.ndarray, labels: np.ndarray, colours: np.ndarray, params: SuperpixelParams
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A boundary is as strong as the edge along it and the contrast across it, averaged."""
    height, width = labels.shape
    columns = width // CELL
    # Touching superpixels grew at most two cells apart, so their difference indexes a small table.
    slot_of = np.empty(2 * columns + 3, np.uint32)
    step_of = np.empty(15, np.int32)
    for slot in range(15):
        step_of[slot] = slot // 5 * columns + slot % 5 - 2
        slot_of[max(step_of[slot], 0)] = slot
    sums = np.zeros((len(colours), 15), np.int32)
    for down in range(2):
        for y in range(height - down):
            here, there = labels[y], labels[y + down, 1 - down :]
            luma, beside = image[0, y], image[0, y + down, 1 - down :]
            for x in range(len(there)):
                a, b = here[x], there[x]
                edge = abs(i32(luma[x]) - i32(beside[x]))
                sums[u32(min(a, b)), slot_of[u32(abs(a - b))]] += edge << 8 | 1
    pairs = np.empty((sums.size, 2), np.int32)
    lengths, strengths = np.empty(sums.size, np.float32), np.empty(sums.size, np.float32)
    count = 0
    for a in range(len(colours)):
        for slot in range(3, 15):
            if sums[a, slot] and step_of[slot] > 0:
                b = a + step_of[slot]
                length = sums[a, slot] & 255
                light = (abs(colours[a, 0] - colours[b, 0]) + (sums[a, slot] >> 8) / length) / 2
                hue = abs(colours[a, 1] - colours[b, 1]) + abs(colours[a, 2] - colours[b, 2])
                pairs[count, 0], pairs[count, 1], lengths[count] = a, b, length
                contrast = light + params.chroma_gain * hue
                strengths[count] = min(contrast / params.full_contrast, 1.0)
                count += 1
    return pairs[:count], lengths[:count], strengths[:count]


@kernel
def _build_hierarchy(
    count: int, pairs: np.ndarray, strengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Kruskal's tree over `count` leaves: each node's parent, and the level at which it forms."""
    starts, order = np.zeros(257, np.int32), np.empty(len(pairs), np.uint32)
    for strength in strengths:
        starts[u32(strength * 255) + 1] += 1
    for grade in range(256):
        starts[grade + 1] += starts[grade]
    for n in range(len(pairs)):
        order[starts[u32(strengths[n] * 255)]] = n
        starts[u32(strengths[n] * 255)] += 1
    parents = np.full(2 * count, -1, np.int32)
    levels = np.zeros(2 * count, np.float32)
    tops = np.arange(2 * count)
    nodes, level = count, f32(0)
    for edge in order:
        a, b = _top(tops, pairs[edge, 0]), _top(tops, pairs[edge, 1])
        if a != b:
            level = max(level, strengths[edge])
            parents[a] = parents[b] = tops[a] = tops[b] = nodes
            levels[nodes] = level
            nodes += 1
    return parents[:nodes], levels[:nodes]


@kernel
def _top(tops: np.ndarray, start: int) -> int:
    node = u32(start)
    while tops[node] != node:
        tops[node] = tops[u32(tops[node])]
        node = u32(tops[node])
    return node
