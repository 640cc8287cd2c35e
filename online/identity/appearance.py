"""What a person looks like: colour histograms of their own visible pixels, in bands."""

import numpy as np

from ..frames.pyramid import ImagePyramid
from ..geometry import sizes
from ..numerics.dtypes import f32
from ..numerics.jit import kernel
from ..params.identity import AppearanceParams
from ..steering.detectlets import CAPACITY
from ..steering.figure_ground import (
    BAND_OF_ROW,
    BANDS,
    BINS,
    CHROMA_BINS,
    CHROMA_PLACE,
    LUMA_PLACE,
)
from ..steering.shapes import COLUMNS, ROWS, likelihood
from .logistic import probability
from .records import Columns

_WIDER = 2.0
"""Box widths in the strip that a figure's ground is taken from."""
_GROUND = np.ones((ROWS, COLUMNS), np.float32)
_GROUND[:, COLUMNS // 4 + 1 : -COLUMNS // 4 - 1] = 0
_DEFAULT = AppearanceParams()


class Appearance(Columns):
    def __init__(self, params: AppearanceParams) -> None:
        self._params = params
        self.histograms = np.zeros((CAPACITY, BANDS, BINS), np.float32)
        """Each band is scaled by how much of it has been seen."""
        self.latest = np.zeros_like(self.histograms)
        """Those of the last detection alone."""
        self.usual_distance = np.zeros(CAPACITY)
        """How far matched detections tend to be from the histograms."""
        self.contrasts = np.zeros_like(self.histograms)
        """The log-odds that a colour is the figure's and not its ground's."""
        self._ground = np.zeros_like(self.histograms)

    def distances(self, histograms: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(n, rows): below 0 for one person. It shrinks to 0 where the two show little."""
        apart, shown = distances(histograms, self.histograms[rows], self._params)
        return (apart - self._params.alike) * np.sqrt(shown)

    def start(self, rows: np.ndarray, histograms: np.ndarray, weight: float = 0.0) -> None:
        self.latest[rows] = histograms
        self.histograms[rows] += histograms * max(weight, self._params.first_gain)

    def learn(
        self,
        rows: np.ndarray,
        histograms: np.ndarray,
        logits: np.ndarray,
        weights: np.ndarray,
        sure: np.ndarray,
        distances: np.ndarray,
    ) -> None:
        self.latest[rows] = histograms
        params, usual = self._params, self.usual_distance[rows]
        self.usual_distance[rows] += params.usual_gain * weights * (distances - usual)
        gain = weights * probability(logits) * sure**2
        self.histograms[rows] *= np.exp(-gain[:, None] * histograms.sum(2) / params.memory)[
            ..., None
        ]
        self.histograms[rows] += gain[:, None, None] * histograms

    def contrast(self, picture: ImagePyramid, rows: np.ndarray, boxes: np.ndarray) -> None:
        """Set these figures' colours against what is beside them now."""
        params = self._params
        strips = boxes + sizes(boxes)[:, :1] * (_WIDER - 1) / 2 * [-1, 0, 1, 0]
        shapes, nobody = np.tile(_GROUND, (len(rows), 1, 1)), np.zeros((len(rows), 0), bool)
        seen = describe(picture, strips, shapes, nobody, params)
        _contrast(rows, seen, self.histograms, self._ground, self.contrasts, params)

    def merge(self, young: int, old: int) -> None:
        self.histograms[young] += self.histograms[old]


@kernel
def _contrast(
    rows: np.ndarray,
    seen: np.ndarray,
    figures: np.ndarray,
    grounds: np.ndarray,
    contrasts: np.ndarray,
    params: AppearanceParams,
) -> None:
    """Add what was `seen` to the grounds. A band of which either has shown little says little."""
    kept, rare = f32(1 - params.surround_gain), f32(params.rare)
    for n, row in enumerate(rows):
        for band in range(BANDS):
            figure, ground = figures[row, band], grounds[row, band]
            on = off = f32(1e-6)
            for colour in range(BINS):
                # Flushed before it becomes a denormal number, on which arithmetic is slow.
                ground[colour] = max(ground[colour] * kept + seen[n, band, colour], f32(1e-12))
                on, off = on + figure[colour], off + ground[colour]
            trust = min(f32(4) * min(on, off), f32(1))
            for colour in range(BINS):
                ratio = (figure[colour] / on + rare) / (ground[colour] / off + rare)
                contrasts[row, band, colour] = trust * np.log(ratio) if ratio != 1 else 0


def describe(
    picture: ImagePyramid | None,
    boxes: np.ndarray,
    shapes: np.ndarray,
    in_front: np.ndarray,
    params: AppearanceParams,
) -> np.ndarray:
    """(n, BANDS, BINS) histograms. Each band sums to the share of it that is visible.

    `in_front` (n, m) says which of all m `boxes` hide each of the first n.
    """
    histograms = np.zeros((len(in_front), BANDS, BINS), np.float32)
    if picture is not None:
        _count_colours(*picture.thumbnail(), boxes, shapes, in_front, params.opacity, histograms)
    return histograms


def distances(
    first: np.ndarray, second: np.ndarray, params: AppearanceParams = _DEFAULT
) -> tuple[np.ndarray, np.ndarray]:
    """(n, m) Hellinger distances over the bands that both show, and how much they both show."""
    (roots, seen), (other_roots, other_seen) = _roots(first), _roots(second)
    apart = np.sqrt(np.maximum(1 - roots @ other_roots.transpose(0, 2, 1), 0))
    bands = np.array(params.band_weights)[:, None, None]
    weights = np.minimum(seen[:, :, None], other_seen[:, None]) * bands
    shown = weights.sum(0)
    return (apart * weights).sum(0) / (shown + 1e-9), shown / sum(params.band_weights)


@kernel
def _roots(histograms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(BANDS, n, BINS) roots of each band's shares, and (BANDS, n) how much of it was seen."""
    roots = np.empty((BANDS, len(histograms), BINS), f32)
    seen = np.empty((BANDS, len(histograms)), f32)
    for n in range(len(histograms)):
        for band in range(BANDS):
            whole = f32(1e-9)
            for colour in range(BINS):
                whole += histograms[n, band, colour]
            seen[band, n] = min(whole, f32(1))
            for colour in range(BINS):
                roots[band, n, colour] = np.sqrt(histograms[n, band, colour] / whole)
    return roots, seen


@kernel
def _count_colours(
    luma: np.ndarray,
    blue: np.ndarray,
    red: np.ndarray,
    boxes: np.ndarray,
    shapes: np.ndarray,
    in_front: np.ndarray,
    opacity: float,
    histograms: np.ndarray,
) -> None:
    whole = np.empty(BANDS)
    for n in range(len(in_front)):
        hiders = np.flatnonzero(in_front[n])
        whole[:] = 1e-9
        for row in range(ROWS):
            y = boxes[n, 1] + (row + 0.5) / ROWS * (boxes[n, 3] - boxes[n, 1])
            band = BAND_OF_ROW[row]
            for column in range(COLUMNS):
                weight = shapes[n, row, column] ** 3
                if weight < 0.02:
                    continue
                whole[band] += weight
                x = boxes[n, 0] + (column + 0.5) / COLUMNS * (boxes[n, 2] - boxes[n, 0])
                if not (0 <= x < 2 * luma.shape[1] and 0 <= y < 2 * luma.shape[0]):
                    continue
                for other in hiders:
                    weight *= max(0.0, 1 - opacity * likelihood(shapes, boxes, int(other), x, y))
                at = int(y / 2), int(x / 2)
                light, u, v = LUMA_PLACE[luma[at]], CHROMA_PLACE[blue[at]], CHROMA_PLACE[red[at]]
                for a in range(int(light), int(light) + 2):
                    for b in range(int(u), int(u) + 2):
                        for c in range(int(v), int(v) + 2):
                            share = (1 - abs(light - a)) * (1 - abs(u - b)) * (1 - abs(v - c))
                            colour = (a * CHROMA_BINS + b) * CHROMA_BINS + c
                            histograms[n, band, colour] += weight * share
        for band in range(BANDS):
            for colour in range(BINS):
                histograms[n, band, colour] /= whole[band]
