"""CPU time per stage, through the tracker's probe."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from steertrack.online import Extras, Settings
from steertrack.online.probe import Probe
from steertrack.stream import networks
from steertrack.stream.mot_files import DetectionFile

from ..evaluation.replay import open_footage, prepare, replay, warm_up
from ..evaluation.tables import markdown
from .choices import processor


class StageClock(Probe):
    """Adds up the calling thread's CPU time by stage, each without the stages inside it."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._open: list[str] = []

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._open.append(name)
        began = time.thread_time()
        try:
            yield
        finally:
            spent = time.thread_time() - began
            self.seconds[self._open.pop()] += spent
            if self._open:
                self.seconds[self._open[-1]] -= spent


def report(
    video: Path | None,
    frames: int | None,
    detector: str | None,
    detections: Path | None,
    detect_rate: float | None,
    pose: bool,
    masks: bool,
    models: Path | None,
) -> str:
    video = video or networks.demo_clip(models)
    footage = open_footage(video, limit=frames)
    file = DetectionFile(detections) if detections else None
    motion_only = detector == "none" and not file
    model = None if file or motion_only else networks.load_detector(detector, models)
    network = networks.load_pose_network(models) if pose else None
    prepare()
    if model:
        warm_up(model, open_footage(video))
    clock = StageClock()
    run = replay(
        footage,
        Settings(motion_only=motion_only),
        Extras(masks=masks),
        probe=clock,
        detector=model,
        detections=file,
        detect_rate=detect_rate,
        pose=network,
    )
    seconds = {
        "Decoding": run.seconds["decoding"],
        **clock.seconds,
        "Rest of the tracker": max(0.0, run.seconds["tracker"] - sum(clock.seconds.values())),
    }
    count, duration = len(run.frames), len(run.frames) / footage.fps
    notes = {}
    for kind, name in (("detect", model.name if model else ""), ("pose", "Pose network")):
        if calls := run.calls[kind]:
            seconds[name] = run.seconds[kind]
            notes[name] = (
                f"{calls / duration:.1f} a second, {1000 * seconds[name] / calls:.0f} ms each"
            )
    total = seconds["Total"] = sum(seconds.values())
    rows = [
        {
            "Stage": stage,
            "CPU ms a frame": 1000 * spent / count,
            "%": round(100 * spent / total),
            "Runs": notes.get(stage, ""),
        }
        for stage, spent in seconds.items()
    ]
    cores, tracks = total / duration, len(run.rows) / count
    return (
        f"{video.name}: {count} frames at {footage.fps:.3g} fps, {tracks:.1f} tracks a frame, "
        f"on {processor()}\n\n{markdown(rows, 2)}\n\n"
        f"In real time this takes {cores:.2f} cores: {1 / cores:.1f} cameras a core."
    )
