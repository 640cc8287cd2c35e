"""What a person looks like: colour histograms of their own visible pixels, in bands."""

import numpy as np

from ..numerics.jit import kernel
from ..steering.shapes import COLUMNS, ROWS, likelihood

BANDS = 4
_BAND_OF_ROW = np.searchsorted([0.15, 0.36, 0.6], (np.arange(ROWS) + 0.5) / ROWS)
_LUMA_BINS, _CHROMA_BINS = 8, 5
BINS = _LUMA_BINS * _CHROMA_BINS**2
BAND_WEIGHTS = (0.5, 1.0, 1.0, 0.8)

Thumbnail = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Luma and chroma planes at half the working size."""


def describe(
    thumbnail: Thumbnail | None, boxes: np.ndarray, shapes: np.ndarray, in_front: np.ndarray
) -> np.ndarray:
    """(n, BANDS, BINS) histograms. Each band sums to the share of it that is visible.

    `in_front` (n, n) says which of the other boxes hide each one.
    """
    histograms = np.zeros((len(boxes), BANDS, BINS), np.float32)
    if thumbnail is not None:
        _count_colours(*thumbnail, boxes, shapes, in_front, histograms)
    return histograms


def distances(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, m) Hellinger distances over the bands that both show, and how much they both show."""
    roots, seen = [], []
    for histograms in (first, second):
        sums = histograms.sum(2)
        roots.append(np.sqrt(histograms / (sums[..., None] + 1e-9)).transpose(1, 0, 2))
        seen.append(np.minimum(sums, 1).T)
    apart = np.sqrt(np.maximum(1 - roots[0] @ roots[1].transpose(0, 2, 1), 0))
    weights = (
        np.minimum(seen[0][:, :, None], seen[1][:, None]) * np.array(BAND_WEIGHTS)[:, None, None]
    )
    shown = weights.sum(0)
    return (apart * weights).sum(0) / (shown + 1e-9), shown / sum(BAND_WEIGHTS)


@kernel
def _count_colours(
    luma: np.ndarray,
    blue: np.ndarray,
    red: np.ndarray,
    boxes: np.ndarray,
    shapes: np.ndarray,
    in_front: np.ndarray,
    histograms: np.ndarray,
) -> None:
    whole = np.empty(BANDS)
    for n in range(len(boxes)):
        hiders = np.flatnonzero(in_front[n])
        whole[:] = 1e-9
        for row in range(ROWS):
            y = boxes[n, 1] + (row + 0.5) / ROWS * (boxes[n, 3] - boxes[n, 1])
            band = _BAND_OF_ROW[row]
            for column in range(COLUMNS):
                weight = shapes[n, row, column] ** 3
                if weight < 0.02:
                    continue
                whole[band] += weight
                x = boxes[n, 0] + (column + 0.5) / COLUMNS * (boxes[n, 2] - boxes[n, 0])
                if not (0 <= x < 2 * luma.shape[1] and 0 <= y < 2 * luma.shape[0]):
                    continue
                for other in hiders:
                    weight *= max(0.0, 1 - 1.5 * likelihood(shapes, boxes, int(other), x, y))
                at = int(y / 2), int(x / 2)
                # Clothes are mostly dark and dull, so bins are finest there.
                light = np.sqrt(luma[at] / 256) * (_LUMA_BINS - 1)
                u, v = blue[at] - 128.0, red[at] - 128.0
                u = (u / (abs(u) + 10) + 1) / 2 * (_CHROMA_BINS - 1)
                v = (v / (abs(v) + 10) + 1) / 2 * (_CHROMA_BINS - 1)
                for a in range(int(light), int(light) + 2):
                    for b in range(int(u), int(u) + 2):
                        for c in range(int(v), int(v) + 2):
                            share = (1 - abs(light - a)) * (1 - abs(u - b)) * (1 - abs(v - c))
                            colour = (a * _CHROMA_BINS + b) * _CHROMA_BINS + c
                            histograms[n, band, colour] += weight * share
        for band in range(BANDS):
            for colour in range(BINS):
                histograms[n, band, colour] /= whole[band]
