"""Loading what cameras share: each network once, and the worker threads."""

from collections.abc import Collection, Sequence
from pathlib import Path

from steertrack.online.types import InputError

from . import networks
from .mot_files import DetectionFile
from .schedule import Plan

MAX_THREADS = 1024
MAX_TEAM = 4
"""The most threads on one detector run."""


class SharedNetworks:
    def __init__(
        self,
        models: Path | None = None,
        threads: int | None = None,
        cameras: int = 1,
        device: str = "CPU",
    ) -> None:
        if threads is not None and not 1 <= threads <= MAX_THREADS:
            raise InputError(f"threads is {threads}; it must be 1 to {MAX_THREADS}")
        self._models, self._threads = models, threads or networks.default_threads()
        # A camera has one detection under way at a time, and the sooner it lands the better.
        self._team = min(max(self._threads // cameras, 1), MAX_TEAM)
        self._device = device
        self._detectors: dict[str | None, networks.Detector] = {}
        self._pose: networks.PoseNetwork | None = None
        self.workers = networks.Workers(self._threads, cameras)

    def keep_only(self, detectors: Collection[str | None]) -> None:
        """Let the other detectors go. One that is asked for again is read from its file anew."""
        self._detectors = {k: v for k, v in self._detectors.items() if k in detectors}

    def plan(
        self,
        detector: str | None,
        detections: str | None,
        detect_rate: float | None,
        pose: bool,
        classes: Sequence[str],
    ) -> Plan:
        """One camera's plan. `detector` is None for the default model, and may be `none`."""
        if detections is not None and len(classes) != 1:
            raise InputError("a file of detections holds one class; name just that one")
        classes = [networks.class_label(name) for name in classes]
        file = None if detections is None else DetectionFile(detections, classes[0])
        detects = file is None and detector != "none"
        if detects and detector not in self._detectors:
            self._detectors[detector] = self.workers.load(
                networks.load_detector,
                detector,
                self._models,
                self._threads,
                self._team,
                self._device,
            )
        pose = pose and "person" in classes and (detects or file is not None)
        if pose and self._pose is None:
            self._pose = self.workers.load(
                networks.load_pose_network, self._models, self._threads, self._device
            )
        return Plan(
            self.workers,
            self._detectors[detector] if detects else None,
            self._pose if pose else None,
            file,
            detect_rate,
            tuple(classes),
        )
