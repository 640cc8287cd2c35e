"""The trajectory kernel beside OpenCV's Lucas-Kanade, and the cut beside scipy's `eigsh`."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from steertrack.online import Frame
from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.numerics import spectral
from steertrack.online.params.points import CutParams
from steertrack.online.probe import Probe
from steertrack.online.trajectories.flow import track_points

POINTS = 2000
NOISE = 2.0
CLOSE = 0.5
"""Pixels from the true place within which a point counts as followed."""
REPEATS = 5
CUT_SIZES = (30, 300)
MAX_CUTS = 200
EIGSH_TOLERANCE = 1e-3
"""A cut does not need its default, machine precision, which takes longer."""


@dataclass(frozen=True, slots=True)
class Timing:
    seconds: float
    quality: dict[str, float]


def compare_flow(frames: Iterable[Frame]) -> tuple[Timing, Timing]:
    """Ours and OpenCV's, forward and back, with no first guess and with the pyramid included.

    Each frame is turned, zoomed and shifted by a known map, and both pictures get noise.
    """
    chance = np.random.default_rng(0)
    seconds = np.zeros(2)
    errors: tuple[list[np.ndarray], ...] = ([], [])
    cases = [_known_motion(ImagePyramid(frame.luma).luma, chance) for frame in frames]
    for first, second, points, truth in cases:
        runs = (
            _fastest(_our_flow, ImagePyramid(first), second, points),
            _fastest(_opencv_flow, first, second, points),
        )
        for side, (spent, (moved, passed)) in enumerate(runs):
            seconds[side] += spent * POINTS / len(points) / len(cases)
            errors[side].append(np.where(passed, np.linalg.norm(moved - truth, axis=1), np.nan))
    ours, theirs = (
        Timing(
            float(spent),
            {
                f"% within {CLOSE} px": 100 * float((error < CLOSE).mean()),
                "mean error in px": float(np.nanmean(error)),
            },
        )
        for spent, error in zip(seconds, map(np.concatenate, errors), strict=True)
    )
    return ours, theirs


def _known_motion(luma: np.ndarray, chance: np.random.Generator) -> tuple[np.ndarray, ...]:
    height, width = luma.shape
    turn, zoom = chance.uniform(-0.5, 0.5), chance.uniform(0.99, 1.01)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), turn, zoom)
    matrix = matrix + np.outer(chance.uniform(-4, 4, 2), (0, 0, 1))
    warped = cv2.warpAffine(
        luma, matrix, (width, height), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT
    )
    first, second = (
        np.rint(image + chance.normal(0, NOISE, image.shape)).clip(0, 255).astype(np.uint8)
        for image in (luma, warped)
    )
    inner = np.pad(np.ones((height - 40, width - 40), np.uint8), 20)
    points = cv2.goodFeaturesToTrack(luma, POINTS, 1e-4, 4, mask=inner).reshape(-1, 2)
    return first, second, points, points @ matrix[:, :2].T + matrix[:, 2]


def _our_flow(
    before: ImagePyramid, after: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, ...]:
    return track_points(before, ImagePyramid(after), points)


def _opencv_flow(
    before: np.ndarray, after: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, ...]:
    options: dict[str, Any] = {"nextPts": None, "winSize": (9, 9), "maxLevel": 3}
    moved, there, _ = cv2.calcOpticalFlowPyrLK(before, after, points, **options)
    back, again, _ = cv2.calcOpticalFlowPyrLK(after, before, moved, **options)
    return moved, np.logical_and(there, again).ravel() & (np.hypot(*(back - points).T) < 0.7)


Problem = tuple[spectral.Graph, int, np.ndarray]
"""A connected steered graph, its number of clusters, and the labels that the cut starts from."""


class CutCollector(Probe):
    def __init__(self) -> None:
        self._cuts: list[tuple[spectral.Graph, np.ndarray]] = []

    def cut(self, graph: spectral.Graph, start: np.ndarray) -> None:
        self._cuts.append((graph, start.copy()))

    def problems(self) -> list[Problem]:
        """A sample of the components that the trackers have met."""
        return _spread([problem for cut in _spread(self._cuts) for problem in _components(*cut)])


def compare_cuts(problems: list[Problem]) -> tuple[Timing, Timing]:
    """Both sides discretise and refine alike, so that only the eigensolver differs."""
    seconds, scores = np.zeros(2), np.zeros(2)
    for graph, count, start in problems:
        matrix = sparse.csr_array((graph.weights.astype(float), graph.neighbours, graph.starts))
        scale = spectral.degrees(graph).astype(float) ** -0.5
        normalised = sparse.diags_array(scale) @ matrix @ sparse.diags_array(scale)
        runs = (
            _fastest(spectral.normalized_cut, graph, count, start),
            _fastest(_scipy_cut, graph, count, normalised.tocsr(), scale),
        )
        for side, (spent, labels) in enumerate(runs):
            inside, degree = spectral.associations(graph, labels, count)
            seconds[side] += spent / len(problems)
            scores[side] += (inside / np.maximum(degree, 1e-9)).mean() / len(problems)
    ours, theirs = (
        Timing(float(spent), {"% normalised association": 100 * float(score)})
        for spent, score in zip(seconds, scores, strict=True)
    )
    return ours, theirs


def _components(graph: spectral.Graph, start: np.ndarray) -> Iterator[Problem]:
    parts = spectral.components(graph, CutParams().weakest_link)
    for part, size in enumerate(np.bincount(parts)):
        if CUT_SIZES[0] <= size <= CUT_SIZES[1]:
            nodes = np.flatnonzero(parts == part)
            owners, seeds = np.unique(start[nodes].clip(-1), return_inverse=True)
            yield spectral.subgraph(graph, nodes), min(max(len(owners), 2), 8), seeds


def _scipy_cut(graph: spectral.Graph, count: int, matrix: Any, scale: np.ndarray) -> np.ndarray:
    first = np.random.default_rng(0).random(len(scale))
    vectors = (
        eigsh(matrix, count, which="LA", v0=first, tol=EIGSH_TOLERANCE)[1][:, ::-1] * scale[:, None]
    )
    return spectral.refine(graph, spectral.rotate(np.ascontiguousarray(vectors), count), count)


def _spread[T](items: list[T]) -> list[T]:
    return items[:: -(-len(items) // MAX_CUTS) or 1]


def _fastest[T](function: Callable[..., T], *arguments: Any) -> tuple[float, T]:
    """The least CPU time of a few calls, and the result."""
    times = []
    for _ in range(REPEATS):
        began = time.thread_time()
        result = function(*arguments)
        times.append(time.thread_time() - began)
    return min(times), result
