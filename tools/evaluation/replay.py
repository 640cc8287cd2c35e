"""Replays footage as `steertrack run` does, and keeps the boxes and the CPU time of each part."""

import io
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rich.console import Console
from rich.progress import track

from steertrack.online import Detections, Extras, Frame, InputError, Result, Settings, Tracker
from steertrack.online.probe import Probe
from steertrack.sinks.rotation import Rotation
from steertrack.sinks.text_files import SettledFile, mot_rows
from steertrack.stream.decoder import Decoder
from steertrack.stream.faults import Condition
from steertrack.stream.kernels import load_kernels
from steertrack.stream.mot_files import DetectionFile, read_rows
from steertrack.stream.networks import Detector, Workers
from steertrack.stream.schedule import Plan, Schedule
from steertrack.stream.sources import Source

from .clips import Clip


@dataclass(frozen=True, slots=True)
class Footage:
    frames: Iterable[Frame]
    fps: float


@dataclass(slots=True)
class Run:
    rows: np.ndarray = field(default_factory=lambda: np.empty((0, 10)))
    """What `--mot` writes."""
    settled: np.ndarray = field(default_factory=lambda: np.empty((0, 10)))
    """What `--mot-settled` writes."""
    frames: list[int] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    """CPU time of `decoding`, the `tracker`, and the `detect` and `pose` networks."""
    calls: Counter[str] = field(default_factory=Counter)
    """Runs of `detect` and `pose`."""

    @property
    def cost(self) -> float:
        """CPU seconds without decoding."""
        return sum(self.seconds.values()) - self.seconds["decoding"]


class ComputedDetections(DetectionFile):
    """Detections that a function gives by frame. They land at once, as a file's do."""

    def __init__(self, compute: Callable[[int], Detections]) -> None:
        self._compute = compute

    def at(self, frame: int) -> Detections:
        return self._compute(frame)


class _TimedWorkers(Workers):
    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.spent: list[tuple[str, float]] = []

    def submit[T](self, camera: Any, kind: Any, function: Callable[..., T], *args: Any) -> Any:
        def timed() -> T:
            began = time.thread_time()
            result = function(*args)
            self.spent.append((kind, time.thread_time() - began))
            return result

        return super().submit(camera, kind, timed)


def open_footage(path: Path, fps: float | None = None, limit: int | None = None) -> Footage:
    source = Source(str(path), fps=fps)
    if source.path is None:
        raise InputError(f"{source.label} is not a video file or a folder of images")
    decoder = Decoder(source, Condition())
    frames = decoder.frames()
    first = next(frames)
    assert decoder.fps
    return Footage(islice(chain([first], frames), limit), decoder.fps)


def open_clip(clip: Clip, limit: int | None = None) -> Footage:
    return open_footage(*clip.footage, limit)


def in_colour(footage: Footage) -> Footage:
    """Convert each frame as it is decoded, so that the conversion counts as decoding."""

    def convert(frame: Frame) -> Frame:
        frame.bgr()
        return frame

    return replace(footage, frames=map(convert, footage.frames))


@cache
def prepare() -> None:
    """Load the kernels, and keep OpenCV on the calling thread, where its time is counted."""
    cv2.setNumThreads(1)
    load_kernels()


def warm_up(detector: Detector, footage: Footage) -> None:
    """The first run at each size compiles a graph, which a running service has behind it."""
    frame = next(iter(footage.frames))
    detector.detect(frame, None, classes := list(detector.classes)[:1])
    for count in range(1, detector.max_crops + 1):
        detector.detect_crops(frame, np.tile([0, 0, 3, 4], (count, 1)), classes)


def replay(
    footage: Footage,
    settings: Settings | None = None,
    extras: Extras | None = None,
    *,
    threads: int = 1,
    watch: Callable[[Result], None] | None = None,
    probe: Probe | None = None,
    **plan: Any,
) -> Run:
    """`plan` holds the fields of a `Plan`, but for its workers. `watch` sees each result."""
    prepare()
    tracker, extras = Tracker(settings, probe=probe), extras or Extras()
    run, immediate = Run(), io.BytesIO()
    seconds = dict.fromkeys(("decoding", "tracker", "detect", "pose"), 0.0)
    with tempfile.TemporaryDirectory() as folder, _TimedWorkers(threads) as workers:
        schedule = Schedule(Plan(workers, **plan))
        settled = SettledFile(Rotation(Path(folder, "settled.txt"), live=False))
        for frame, decoding in _timed(footage.frames):
            began = time.thread_time()
            result = schedule.advance(tracker, frame, footage.fps, extras)
            seconds["tracker"] += time.thread_time() - began
            seconds["decoding"] += decoding
            run.frames.append(frame.index)
            immediate.write(mot_rows(result))
            settled.add(result.tracklets, frame.time)
            if watch:
                watch(result)
        for future in schedule.abandon():
            future.result()
        settled.add(tracker.finish().tracklets, 0)
        settled.close()
        settled.rotation.release()
        Path(folder, "immediate.txt").write_bytes(immediate.getvalue())
        run.rows, run.settled = (
            read_rows(Path(folder, n)) for n in ("immediate.txt", "settled.txt")
        )
    for kind, spent in workers.spent:
        seconds[kind] += spent
        run.calls[kind] += 1
    run.seconds = seconds
    return run


def with_progress[T](items: Sequence[T], description: str = "") -> Iterable[T]:
    """Show a bar on a terminal. It is drawn between items only, so it costs no CPU time."""
    console = Console(stderr=True)
    hidden = not console.is_terminal
    return track(
        items, description, console=console, transient=True, auto_refresh=False, disable=hidden
    )


def _timed(frames: Iterable[Frame]) -> Iterator[tuple[Frame, float]]:
    began = time.thread_time()
    for frame in frames:
        yield frame, time.thread_time() - began
        began = time.thread_time()
