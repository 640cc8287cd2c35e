"""HOTA over clips, detection rates and methods, and over altered copies that nobody tuned on."""

import math
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from steertrack.online import Detections, Frame, InputError, Settings
from steertrack.online.frames.images import frame_from_image
from steertrack.online.params import Params
from steertrack.online.probe import Probe
from steertrack.online.variants import Method
from steertrack.stream import networks
from steertrack.stream.mot_files import DetectionFile

from ..evaluation.clips import Clip, find_clips
from ..evaluation.replay import (
    ComputedDetections,
    Footage,
    open_clip,
    prepare,
    replay,
    with_progress,
)
from ..evaluation.reports import box_figures
from ..evaluation.tables import markdown, means
from .choices import chosen

COPIES = ("original", "flipped", "rescaled", "dropped")
RESCALED = 0.7
DROPPED = 0.2

_detector = cache(networks.load_detector)
_pose_network = cache(networks.load_pose_network)


@dataclass(frozen=True, slots=True)
class Inputs:
    detections: str = "det.txt"
    detector: str | None = None
    """A model to run in place of the `detections` file: a name for `--detector`, or `default`."""
    pose: bool = True
    frames: int | None = None
    models: Path | None = None


class Copy:
    """One way to alter a clip's frames and detections, and to bring the results back."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._gain, self._shift = np.ones(2), np.zeros(2)

    def footage(self, footage: Footage) -> Footage:
        if self._name == "dropped":
            chance = np.random.default_rng(0)
            kept = (f for f in footage.frames if chance.random() >= DROPPED)
            return replace(footage, frames=kept)
        if self._name == "original":
            return footage
        return replace(footage, frames=map(self._frame, footage.frames))

    def detections(self, found: Detections) -> Detections:
        corners = found.boxes.reshape(-1, 2, 2) * self._gain + self._shift
        return replace(found, boxes=np.sort(corners, 1).reshape(-1, 4))

    def restore(self, rows: np.ndarray) -> np.ndarray:
        corners = np.stack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]], 1)
        low, high = np.sort((corners - self._shift) / self._gain, 1).transpose(1, 0, 2)
        return np.hstack([rows[:, :2], low, high - low])

    def _frame(self, frame: Frame) -> Frame:
        if self._name == "flipped":
            image = cv2.flip(frame.bgr(), 1)
            self._gain, self._shift = np.array([-1, 1]), np.array([frame.width, 0])
        else:
            image = cv2.resize(frame.bgr(), None, None, RESCALED, RESCALED, cv2.INTER_AREA)
            self._gain = np.full(2, RESCALED)
        return frame_from_image(image, frame.index, frame.time)


def measure(
    clip: Clip,
    inputs: Inputs,
    rate: float | None,
    method: Method = "full",
    copy: str = "original",
    params: Params | None = None,
    probe: Probe | None = None,
) -> dict[str, float]:
    """One clip's figures. A `rate` of None lets the tracker choose."""
    altered, file, detector = Copy(copy), None, None
    if inputs.detector is None:
        read = DetectionFile(clip.detections(inputs.detections))
        file = ComputedDetections(lambda frame: altered.detections(read.at(frame)))
    elif inputs.detector != "none":
        detector = _detector(
            None if inputs.detector == "default" else inputs.detector, inputs.models
        )
    footage = altered.footage(open_clip(clip, inputs.frames))
    run = replay(
        footage,
        Settings(method=method, params=params or Params(), motion_only=inputs.detector == "none"),
        probe=probe,
        detector=detector,
        detections=file,
        detect_rate=rate,
        pose=_pose_network(inputs.models) if inputs.pose else None,
    )
    figures = box_figures(clip, altered.restore(run.rows), run.frames)
    return {
        "HOTA": figures["HOTA"],
        "Settled": box_figures(clip, altered.restore(run.settled), run.frames)["HOTA"],
        **{name: figures[name] for name in ("MOTA", "IDF1", "Recall", "FP%", "IDSW")},
        "Tracker ms": 1000 * run.seconds["tracker"] / len(run.frames),
        "Networks ms": 1000 * (run.cost - run.seconds["tracker"]) / len(run.frames),
    }


def report(
    places: Sequence[Path],
    inputs: Inputs,
    rates: Sequence[str],
    methods: Sequence[str],
    copies: Sequence[str],
    jobs: int | None,
) -> str:
    clips = find_clips(places)
    rates = rates or (["auto"] if inputs.detector else ["0", "5", "2", "1"])
    cases = list(
        product(
            [_rate(text, inputs) for text in rates],
            chosen("method", methods, get_args(Method), ["full"]),
            chosen("copy", copies, COPIES, ["original"]),
        )
    )
    prepare()  # once, and not in every process at the same time
    pool = ProcessPoolExecutor(jobs or networks.default_threads(), get_context("spawn"))
    try:
        futures = [
            pool.submit(measure, clip, inputs, *case)  # type: ignore[arg-type]
            for case, clip in product(cases, clips)
        ]
        results = iter([future.result() for future in with_progress(futures, "Tracking")])
    finally:
        pool.shutdown(cancel_futures=True)
    summary, per_clip = [], []
    for rate, method, copy in cases:
        figures = [next(results) for _ in clips]
        when = "as needed" if rate is None else f"{rate:g} Hz" if rate else "every frame"
        case = {"Detections": when, "Method": method, "Copy": copy}
        summary.append({**case, **means(figures)})
        per_clip.append(
            {**case, **{c.name: f["HOTA"] for c, f in zip(clips, figures, strict=True)}}
        )
    return (
        f"Means over {len(clips)} clips, with {inputs.detector or inputs.detections} and "
        f"{'the' if inputs.pose else 'no'} pose network. Times are CPU time a frame.\n\n"
        f"{markdown(summary)}\n\nHOTA by clip:\n\n{markdown(per_clip)}"
    )


def _rate(text: str, inputs: Inputs) -> float | None:
    if text == "auto":
        if inputs.detector is None:
            raise InputError("the rate auto needs a --detector")
        return None
    try:
        rate = float(text)
    except ValueError:
        rate = math.nan
    if not 0 <= rate <= 1000:
        raise InputError(f"the rate {text!r} must be 0 to 1000, or auto")
    return rate
