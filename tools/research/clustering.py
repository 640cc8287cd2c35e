"""The thesis's experiments on motion clustering, topology and stereo, on synthetic scenes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from warnings import catch_warnings

import cv2
import numpy as np
from scipy.cluster.vq import kmeans2

from steertrack.online import Result, Settings, Tracker
from steertrack.online.geometry import iou
from steertrack.online.scene import Scene
from steertrack.online.segment.boundaries import frame_graph
from steertrack.online.segment.discontinuities import Embedding, embed, fragment
from steertrack.online.segment.motion.objects import MovingObjects
from steertrack.online.trajectories.flow import SIDE

from ..evaluation.masks import VOID, MaskScores, score_masks
from ..evaluation.tables import markdown
from ..synthetic import Person, SyntheticScene

GAMMA = 0.3
"""The threshold of figure 3.11."""
THRESHOLDS = (0.99, 0.97, 0.95, 0.92, 0.88, 0.84, 0.8, 0.7)
"""The least eigenvalue of the eigenvectors that are used."""
BASELINE = 0.25
MOTION_ONLY = Settings(motion_only=True)
PARAMS = MOTION_ONLY.params
FPS = 15.0

Curve = list[tuple[float, float]]
"""The miss rate and the over-segmentation at each of THRESHOLDS."""


def slow_walkers(seed: int) -> SyntheticScene:
    """Two to four people, near or far and brisk or barely moving. Every other camera pans."""
    random = np.random.default_rng(seed)
    people = []
    for x in np.linspace(-2.2, 2.2, 2 + seed % 3):
        pace = random.choice([-1, 1]) * np.exp(random.uniform(np.log(0.12), np.log(1.0)))
        z = random.uniform(6, 12)
        x *= z / 8
        people.append(Person([(-1, x - 1.5 * pace, z), (3, x + 2.5 * pace, z)]))
    return SyntheticScene(people, 1.2, fps=FPS, pan=0.03 * (seed % 2), seed=seed)


def touch_and_part(seed: int) -> SyntheticScene:
    """Two people meet, go on shoulder to shoulder at one pace, and part."""
    random = np.random.default_rng(seed)
    pace, z, gap = random.uniform(0.3, 0.7), random.uniform(7, 9), random.uniform(0.17, 0.22)
    people = [
        Person(
            [
                (t, pace * (t - 2.3) + side * reach, z + 0.1 * side)
                for t, reach in ((-1, 1.7), (1.3, gap), (3.3, gap), (5.6, 1.7))
            ],
            phase=random.uniform(0, 6),
        )
        for side in (-1, 1)
    ]
    return SyntheticScene(people, 4.2, fps=FPS, seed=seed)


def alike_at_two_depths(seed: int, stereo: bool) -> SyntheticScene:
    """One person half hides another, 3 m behind, and they cross the picture at one speed."""
    pace = np.random.default_rng(seed).uniform(0.07, 0.12)
    people = [
        Person([(t, z * (start + pace * (t - 1)), z) for t in (-1, 4)])
        for start, z in ((0.0, 7.0), (0.03, 10.0))
    ]
    view = {"camera_height": 1.6, "horizon": 0.35, "stereo_baseline": BASELINE if stereo else None}
    return SyntheticScene(people, 2.0, fps=FPS, seed=seed, **view)  # type: ignore[arg-type]


def discretisations(seeds: Iterable[int]) -> dict[str, Curve]:
    """Figure 3.11: three ways from an embedding to clusters, as more eigenvectors are used."""
    scores = defaultdict(list)
    for seed in seeds:
        clip = slow_walkers(seed)
        *_, (scene, _) = _play(clip)
        points, graph = frame_graph(scene, PARAMS)
        truth = _labels_at(clip, scene, points)
        for threshold in THRESHOLDS:
            parts = embed(graph, 24, PARAMS.embedding._replace(min_eigenvalue=threshold))
            fragments = fragment(parts, points)
            for name, labels in (
                ("k-means", _k_means(parts, len(points))),
                ("Rotation", fragments.labels),
                ("Rotation and merging", fragments.merged(GAMMA)),
            ):
                found = _score(truth, labels)
                scores[name].append((found.missed, found.over_segmentation))
    means = {
        name: np.reshape(rows, (-1, len(THRESHOLDS), 2)).mean(0) for name, rows in scores.items()
    }
    return {
        name: [(missed, extra) for missed, extra in rows.tolist()] for name, rows in means.items()
    }


def at_equal_misses(curves: dict[str, Curve]) -> tuple[float, dict[str, float]]:
    """The lowest miss rate that all methods reach, and each one's least over-segmentation at it."""
    rate = max(min(missed for missed, _ in curve) for curve in curves.values())
    return rate, {
        name: min(extra for missed, extra in curve if missed <= rate)
        for name, curve in curves.items()
    }


def leakages(seeds: Iterable[int]) -> dict[str, list[MaskScores]]:
    """Table 3.3: the clusters of every third frame, on the trajectories that lie on people."""
    scores = defaultdict(list)
    for seed in seeds:
        clip = touch_and_part(seed)
        finders = {
            "Saliency and components, no repulsions": MovingObjects(Settings(method="no-steering")),
            "Topological tracking": MovingObjects(MOTION_ONLY),
        }
        for scene, _ in _play(clip):
            for finder in finders.values():
                finder.update(scene)
            if scene.frame.time < 0.5 or scene.frame.index % 3:
                continue
            points, graph = frame_graph(scene, PARAMS)
            truth = _labels_at(clip, scene, points)
            parts = embed(graph, PARAMS.boundaries.eigenvectors, PARAMS.embedding)
            labels = fragment(parts, points).merged(MOTION_ONLY.merge_threshold)
            scores["Motion affinities alone"].append(_score(np.where(truth, truth, VOID), labels))
            slots = scene.trajectories.living()
            truth = _labels_at(clip, scene, scene.trajectories.positions()[slots])
            for name, finder in finders.items():
                labels = np.full(len(slots), -1)
                for number, own in enumerate(finder.clusters):
                    labels[np.isin(slots, own)] = number
                scores[name].append(_score(np.where(truth, truth, VOID), labels))
    return scores


def separations(seeds: Iterable[int], stereo: bool) -> tuple[float, float]:
    """The percentage of frames in which each figure has its own track, and the depth's error."""
    settings = Settings(motion_only=True, stereo_baseline=BASELINE, stereo_focal=1.0)
    apart, errors = [], []
    for seed in seeds:
        clip = alike_at_two_depths(seed, stereo)
        for scene, result in _play(clip, settings):
            if scene.frame.time < 0.8:
                continue
            truth = clip.truth(scene.frame.index)
            overlaps = iou(truth.boxes, np.reshape([track.box for track in result.tracks], (-1, 4)))
            best = [int(row.argmax()) for row in overlaps if row.max(initial=0) > 0.3]
            apart.append(len(set(best)) == 2)
            for number, depth in zip(best, truth.depths, strict=True) if apart[-1] else ():
                if (found := result.tracks[number].depth) is not None:
                    errors.append(abs(found / depth - 1))
    return 100 * float(np.mean(apart)), 100 * float(np.mean(errors)) if errors else np.nan


def report(scenes: int) -> str:
    seeds = range(scenes)
    curves = discretisations(seeds)
    rate, least = at_equal_misses(curves)
    tables: list[Sequence[dict[str, object]]] = [
        [
            {"Least eigenvalue": threshold}
            | {name: "{:.0f}% missed, {:.2f}".format(*curve[n]) for name, curve in curves.items()}
            for n, threshold in enumerate(THRESHOLDS)
        ],
        [
            {"Discretisation": name, f"Over-segmentation at {rate:.0f}% missed": extra}
            for name, extra in least.items()
        ],
        [
            {
                "Clusters": name,
                "Leakage, %": float(np.mean([score.leakage for score in scores])),
                "Clustering error, %": float(np.mean([score.clustering_error for score in scores])),
                "Over-segmentation": float(np.mean([score.over_segmentation for score in scores])),
            }
            for name, scores in leakages(seeds).items()
        ],
        [
            {"Views": 1 + stereo}
            | dict(
                zip(
                    ("Frames with both figures, %", "Depth error, %"),
                    separations(seeds, stereo),
                    strict=True,
                )
            )
            for stereo in (False, True)
        ],
    ]
    return "\n\n".join(markdown(rows, 2) for rows in tables)


def _play(clip: SyntheticScene, settings: Settings = MOTION_ONLY) -> Iterator[tuple[Scene, Result]]:
    tracker = Tracker(settings)
    for frame in clip:
        result = tracker.update(frame)
        assert tracker.scene
        yield tracker.scene, result


def _labels_at(clip: SyntheticScene, scene: Scene, points: np.ndarray) -> np.ndarray:
    """A point just off an outline is not scored, since its patch holds both sides."""
    columns, rows = np.rint(points).astype(int).T
    labels = clip.truth(scene.frame.index).labels
    beside = cv2.dilate(labels, np.ones((SIDE - 1, SIDE - 1), np.uint8)) > 0
    labels = np.where(beside & (labels == 0), VOID, labels)
    return labels[rows.clip(0, clip.height - 1), columns.clip(0, clip.width - 1)]


def _score(truth: np.ndarray, labels: np.ndarray) -> MaskScores:
    """Trajectories stand in for pixels. As in the thesis, only the clustered ones count."""
    return score_masks({1: np.where(labels < 0, VOID, truth)}, {1: labels + 1})


def _k_means(parts: list[Embedding], size: int) -> np.ndarray:
    """Ng, Jordan and Weiss: on rows of unit length, the best of five starts."""
    labels = np.full(size, -1)
    for nodes, values, vectors in parts:
        rows = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        with catch_warnings(action="ignore"):  # an empty cluster is harmless
            tries = [kmeans2(rows, len(values), minit="++", rng=seed) for seed in range(5)]
        errors = [((rows - centres[found]) ** 2).sum() for centres, found in tries]
        labels[nodes] = tries[int(np.argmin(errors))][1] + labels.max() + 1
    return labels
