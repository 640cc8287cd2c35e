"""Masks and detector-free tracking on labelled clips, beside OpenCV's DIS flow and MOG2."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from steertrack.online import Extras, Frame, Result, Settings, Tracker
from steertrack.online.geometry import iou
from steertrack.online.segment.masks import Masker
from steertrack.online.types import Mask
from steertrack.stream.mot_files import DetectionFile, read_rows
from steertrack.stream.networks import load_pose_network

from .. import synthetic
from ..evaluation.boxes import score_boxes
from ..evaluation.clips import LABELS, Clip, find_clips
from ..evaluation.masks import LazyLabels, MaskScores, paint_masks, read_masks, score_masks
from ..evaluation.replay import open_clip, replay
from ..evaluation.tables import markdown, means

NOT_PEOPLE = {"DAVIS-bmx-trees": [1]}
"""Labelled objects of public clips that a person tracker is not asked to find."""
WARM_UP = 10
"""Frames that are not timed."""


class _Collector:
    """Keeps each frame's masks, and paints them when they are scored."""

    def __init__(self) -> None:
        self._painters: dict[int, partial[np.ndarray]] = {}

    def add(self, frame: Frame, masks: Sequence[Mask]) -> None:
        self._painters[frame.index] = partial(paint_masks, masks, frame.luma.shape)

    def watch(self, result: Result) -> None:
        self.add(result.frame, result.masks or ())

    def score(self, clip: Clip, ignore: Sequence[int] = ()) -> MaskScores:
        return score_masks(read_masks(clip.labels, ignore), LazyLabels(self._painters))


def report_accuracy(places: Sequence[Path], pose: bool, models: Path | None) -> str:
    """Each clip's `det.txt` on every frame, and the pose network at its default rate."""
    network = load_pose_network(models) if pose else None
    clips, rows = find_clips(places, "masks"), []
    for clip in clips:
        masks = _Collector()
        replay(
            open_clip(clip), extras=Extras(masks=True), watch=masks.watch,
            detections=DetectionFile(clip.detections()), pose=network,
        )  # fmt: skip
        scores = masks.score(clip, NOT_PEOPLE.get(clip.name, ()))
        rows.append({"IoU": scores.iou, "One-to-one IoU": scores.exclusive_iou})
    names = [*(clip.name for clip in clips), "Mean"]
    return markdown(
        [{"Clip": n, **row} for n, row in zip(names, [*rows, means(rows)], strict=True)], 3
    )


def report_speed(seconds: float) -> str:
    """Ten synthetic people at 960x540. Masks and flow take turns on each frame."""
    cv2.setNumThreads(1)
    scene = synthetic.crowd(10, seconds, width=960, height=540)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    plain, watched, masker = Tracker(), Tracker(), Masker(Settings().params)
    waiting: tuple[list, list] = ([], [])
    spent, counts, identical, before = [], [], True, scene.frame(1).luma
    for frame in scene:
        found, results = synthetic.noisy_detections(scene, frame.index), []
        for tracker, poses in zip((plain, watched), waiting, strict=True):
            extras = Extras(masks=tracker is watched)
            results.append(tracker.update(frame, found, poses=tuple(poses), extras=extras))
            poses[:] = [synthetic.noisy_pose(scene, asked) for asked in tracker.pose_requests()]
        first, second = ([astuple(replace(t, pose=None)) for t in r.tracks] for r in results)
        identical &= first == second
        assert plain.scene
        began = time.thread_time()
        counts.append(len(masker.masks(plain.scene)))
        between = time.thread_time()
        flow.calc(before, frame.luma, None)  # type: ignore[call-overload]
        spent.append((between - began, time.thread_time() - between))
        before = frame.luma
    ours, theirs = 1000 * np.mean(spent[WARM_UP:], 0)
    row = {
        "Masks a frame": float(np.mean(counts[WARM_UP:])),
        "Masks, ms": ours,
        "DIS fast, ms": theirs,
        "Ratio": ours / theirs,
        "Tracks with masks on and off": "identical" if identical else "DIFFERENT",
    }
    return markdown([row], 2)


def report_motion(places: Sequence[Path]) -> str:
    """HOTA where a clip has labelled boxes, and IoU where it has masks."""
    rows = []
    for place in places:
        boxed = any((place / name).exists() for name in LABELS["boxes"])
        for clip in find_clips([place], "boxes" if boxed else "masks"):
            footage, ours, theirs = open_clip(clip), _Collector(), _Collector()
            run = replay(
                footage, Settings(motion_only=True), Extras(masks=not boxed), watch=ours.watch
            )
            found, seconds = _subtract_background(open_clip(clip).frames, theirs)
            for name, boxes, masks, cost in (
                ("steertrack", run.rows, ours, run.cost),
                ("MOG2 and connected components", found, theirs, seconds),
            ):
                row: dict[str, object] = {"Clip": clip.name, "Tracker": name, "HOTA": "", "IoU": ""}
                if boxed:
                    row["HOTA"] = score_boxes(read_rows(clip.labels), boxes, len(run.frames)).hota
                else:
                    row["IoU"] = masks.score(clip).iou
                row["CPU ms a frame"] = 1000 * cost / len(run.frames)
                rows.append(row | {"Share of real time": cost * footage.fps / len(run.frames)})
    return markdown(rows, 2)


def _subtract_background(frames: Iterable[Frame], masks: _Collector) -> tuple[np.ndarray, float]:
    """The usual recipe. A blob takes the id of the one that it overlaps most in the last second."""
    subtractor = cv2.createBackgroundSubtractorMOG2()
    rows, seconds, ids_used = [], 0.0, 0
    tracks: dict[int, tuple[np.ndarray, float]] = {}
    for frame in frames:
        image, began = frame.bgr(), time.thread_time()
        blobs = list(_blobs(subtractor.apply(image) == 255))
        tracks = {key: seen for key, seen in tracks.items() if frame.time - seen[1] <= 1}
        boxes = np.reshape([box for box, _ in blobs], (-1, 4))
        overlaps = iou(boxes, np.reshape([box for box, _ in tracks.values()], (-1, 4)))
        pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
        keys = list(tracks)
        matched = {blob: keys[track] for blob, track in pairs if overlaps[blob, track] > 0.1}
        found = []
        for number, (box, pixels) in enumerate(blobs):
            ids_used += number not in matched
            identity = matched.get(number, ids_used)
            tracks[identity] = box, frame.time
            rows.append([frame.index, identity, *box[:2], *box[2:] - box[:2]])
            found.append(Mask(identity, box[0], box[1], pixels))
        seconds += time.thread_time() - began
        masks.add(frame, found)
    return np.reshape(rows, (-1, 6)).astype(float), seconds


def _blobs(moving: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    cleaned = cv2.morphologyEx(moving.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    cleaned = cv2.morphologyEx(cleaned, cv2.MORPH_CLOSE, np.ones((15, 5), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(cleaned)
    for label, (x, y, width, height, area) in enumerate(stats.tolist()):
        if label and area >= moving.size / 1500:
            yield (
                np.array([x, y, x + width, y + height]),
                labels[y : y + height, x : x + width] == label,
            )
