"""steertrack beside the usual alternatives, as ratios of CPU time within one run.

Decoding and the conversion to BGR are left out on both sides. Times and HOTA are plain means
over the clips.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from steertrack.online import InputError
from steertrack.online.probe import Probe
from steertrack.stream import networks
from steertrack.stream.mot_files import DetectionFile
from steertrack.stream.networks.detr import Detr
from steertrack.stream.networks.exported import ExportedDetector
from steertrack.stream.networks.files import DETR, locate

from ..benchmarks.choices import chosen, processor
from ..evaluation.clips import Clip, find_clips
from ..evaluation.replay import (
    Footage,
    Run,
    in_colour,
    open_clip,
    prepare,
    replay,
    warm_up,
    with_progress,
)
from ..evaluation.reports import box_figures
from ..evaluation.tables import markdown
from . import baselines, kernels
from .kernels import Timing

Pair = tuple[Timing, Timing]


class Comparison:
    """Each public method measures one row, and gives our side and then the other."""

    def __init__(
        self, clips: list[Clip], small: Path | None, frames: int | None, models: Path | None
    ) -> None:
        self._clips, self._small, self._frames, self._models = clips, small, frames, models

    def tracker(self, rate: float = 1) -> Pair:
        runs = [self._on_file(clip, rate) for clip in self._clips]
        return self._summary([(run.rows, run.cost) for run in runs]), self._bot_sort

    def kernel(self) -> Pair:
        frames = (f for clip in self._clips for f in islice(open_clip(clip, 21).frames, 0, None, 5))
        return kernels.compare_flow(frames)

    def cut(self) -> Pair:
        collector = kernels.CutCollector()
        for clip in self._clips:
            self._on_file(clip, probe=collector)
        if not (problems := collector.problems()):
            raise InputError("the clips gave no graph to cut")
        return kernels.compare_cuts(problems)

    def boxes(self) -> Pair:
        return self._end_to_end(self._small_detector(), None), self._summary(self._usual)

    def poses(self) -> Pair:
        return self._end_to_end(self._small_detector(), self._pose), self._usual_with_poses

    def detr_with_poses(self) -> Pair:
        detector = networks.load_detector("detr-r50", self._models)
        return self._end_to_end(detector, self._pose), self._usual_with_poses

    def detr(self) -> Pair:
        def once_a_second(plain: bool) -> Timing:
            detector = Detr(locate(DETR, self._models), plain=plain)
            runs = [self._replay(clip, detector, detect_rate=1) for clip in self._clips]
            call = fmean(run.seconds["detect"] / max(run.calls["detect"], 1) for run in runs)
            return Timing(call, self._summary([(run.rows, 0) for run in runs]).quality)

        return once_a_second(plain=False), once_a_second(plain=True)

    @cached_property
    def _pose(self) -> networks.PoseNetwork:
        return networks.load_pose_network(self._models)

    @cached_property
    def _bot_sort(self) -> Timing:
        def track(clip: Clip) -> tuple[np.ndarray, float]:
            file = DetectionFile(clip.detections())
            return baselines.track(baselines.BOT_SORT, self._open(clip), lambda f: file.at(f.index))

        return self._summary([track(clip) for clip in self._clips])

    @cached_property
    def _usual(self) -> list[tuple[np.ndarray, float]]:
        """The small detector on every frame, with C-BIoU."""
        detector = self._small_detector(as_exported=True)
        for clip in self._clips:
            warm_up(detector, open_clip(clip))
        return [
            baselines.track(baselines.C_BIOU, self._open(clip), detector.detect)
            for clip in self._clips
        ]

    @cached_property
    def _usual_with_poses(self) -> Timing:
        return self._summary(
            [
                (
                    rows,
                    spent + baselines.pose_seconds(open_clip(clip, self._frames), rows, self._pose),
                )
                for clip, (rows, spent) in zip(self._clips, self._usual, strict=True)
            ]
        )

    @cached_property
    def _lengths(self) -> list[int]:
        return [sum(1 for _ in open_clip(clip, self._frames).frames) for clip in self._clips]

    def _small_detector(self, as_exported: bool = False) -> networks.Detector:
        assert self._small
        return ExportedDetector(self._small, as_exported=as_exported)

    def _open(self, clip: Clip) -> Footage:
        return in_colour(open_clip(clip, self._frames))

    def _replay(self, clip: Clip, detector: networks.Detector, **plan: Any) -> Run:
        warm_up(detector, open_clip(clip))
        return replay(self._open(clip), detector=detector, **plan)

    def _on_file(self, clip: Clip, rate: float = 1, probe: Probe | None = None) -> Run:
        file = DetectionFile(clip.detections())
        return replay(self._open(clip), probe=probe, detections=file, detect_rate=rate)

    def _end_to_end(self, detector: networks.Detector, pose: networks.PoseNetwork | None) -> Timing:
        runs = [self._replay(clip, detector, pose=pose) for clip in self._clips]
        return self._summary([(run.rows, run.cost) for run in runs])

    def _summary(self, results: Sequence[tuple[np.ndarray, float]]) -> Timing:
        """CPU seconds a frame and HOTA, from each clip's rows and seconds."""
        clips = list(zip(self._clips, self._lengths, results, strict=True))
        hota = fmean(box_figures(c, rows, range(1, n + 1))["HOTA"] for c, n, (rows, _) in clips)
        return Timing(fmean(spent / n for _, n, (_, spent) in clips), {"HOTA": hota})


BOT_SORT = "BoT-SORT with camera compensation, every frame"
USUAL = "{small} on every frame, C-BIoU"
ROWS: dict[str, tuple[Callable[[Comparison], Pair], str, str]] = {
    "tracker": (Comparison.tracker, "The tracker alone, detections at 1 Hz, a frame", BOT_SORT),
    "dense": (lambda it: it.tracker(0), "The same with detections on every frame", BOT_SORT),
    "kernel": (Comparison.kernel, "2000 points, forward and back", "OpenCV's Lucas-Kanade"),
    "cut": (Comparison.cut, "One windowed cut", "scipy's eigsh from scratch"),
    "boxes": (Comparison.boxes, "Boxes with {small}, a frame", USUAL),
    "poses": (Comparison.poses, "Boxes and poses with {small}", USUAL + ", every pose"),
    "detr-poses": (
        Comparison.detr_with_poses,
        "Boxes and poses with DETR-R50",
        USUAL + ", every pose",
    ),
    "detr": (Comparison.detr, "One DETR-R50 call; HOTA at 1 Hz", "The plain graph"),
}


def report(
    places: Sequence[Path],
    rows: Sequence[str],
    small: Path | None,
    frames: int | None,
    models: Path | None,
) -> str:
    names = chosen("row", rows, ROWS)
    if (needy := [name for name in names if "{small}" in ROWS[name][2]]) and not small:
        raise InputError(f"give --small-detector FILE, or leave out of --rows {', '.join(needy)}")
    if small and not small.is_file():
        raise InputError(f"{small} is not a file")
    clips = find_clips(places)
    prepare()
    comparison, table = Comparison(clips, small, frames, models), []
    for name in with_progress(names, "Measuring"):
        measure, what, against = ROWS[name]
        ours, theirs = measure(comparison)
        quality = [f"{k} {v:.2f} / {theirs.quality[k]:.2f}" for k, v in ours.quality.items()]
        table.append(
            {
                "What": what.format(small=small and small.stem),
                "Against": against.format(small=small and small.stem),
                "Ours, ms": 1000 * ours.seconds,
                "Theirs, ms": 1000 * theirs.seconds,
                "Ratio": ours.seconds / theirs.seconds,
                "Quality, ours / theirs": "; ".join(quality),
            }
        )
    extent = f"the first {frames} frames of " if frames else ""
    return f"CPU time on {extent}{len(clips)} clips, on {processor()}\n\n{markdown(table, 2)}"
