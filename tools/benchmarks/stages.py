"""CPU time per stage. The tracker has no clock, so its parts are timed from outside."""

import inspect
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import Any
from unittest.mock import patch

from steertrack.online import Extras, Settings
from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.stream import networks
from steertrack.stream.mot_files import DetectionFile

from ..evaluation.replay import open_footage, prepare, replay
from ..evaluation.tables import markdown
from .choices import processor

PACKAGE = "steertrack.online."
STAGES = {
    "picture": "Pyramid",
    "trajectories.affinity": "Affinities",
    "trajectories": "Trajectories",
    "steering.cut": "Steering cut",
    "steering": "Detectlets and associations",
    "identity": "Identities",
    "pose": "Pose model",
    "segment": "Segmentation",
}
"""By the start of a module's name. The first that fits counts."""
OUTSIDE = ""


class StageClock:
    """Adds up the calling thread's CPU time by stage, each without the stages that it calls."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._stage, self._since = OUTSIDE, 0.0

    def timed(self, stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def run(*args: Any, **keywords: Any) -> Any:
            outer = self._enter(stage)
            try:
                return function(*args, **keywords)
            finally:
                self._enter(outer)

        return run

    @contextmanager
    def on_tracker(self) -> Iterator[None]:
        """Time the public methods of the classes that the tracker's stages are made of."""
        with ExitStack() as patches:
            for owner, stage in _stage_classes():
                for name, method in list(vars(owner).items()):
                    if inspect.isfunction(method) and (name[0] != "_" or owner is ImagePyramid):
                        patches.enter_context(patch.object(owner, name, self.timed(stage, method)))
            yield

    def _enter(self, stage: str) -> str:
        """Give the stage that was running."""
        before = self._stage
        if stage != before:
            now = time.thread_time()
            self.seconds[before] += now - self._since
            self._stage, self._since = stage, now
        return before


def _stage_classes() -> Iterator[tuple[type, str]]:
    for name, module in list(sys.modules.items()):
        if stage := next((STAGES[s] for s in STAGES if name.startswith(PACKAGE + s)), None):
            members = inspect.getmembers(module, inspect.isclass)
            yield from ((each, stage) for _, each in members if each.__module__ == name)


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
    clock = StageClock()
    with clock.on_tracker():
        run = replay(
            footage,
            Settings(motion_only=motion_only),
            Extras(masks=masks),
            detector=model,
            detections=file,
            detect_rate=detect_rate,
            pose=network,
        )
    inside = {stage: clock.seconds[stage] for stage in STAGES.values() if stage in clock.seconds}
    seconds = {
        "Decoding": run.seconds["decoding"],
        **inside,
        "Rest of the tracker": max(0.0, run.seconds["tracker"] - sum(inside.values())),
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
