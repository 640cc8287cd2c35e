"""One running site: fusion on a thread of its own, between its clock and its outputs."""

import logging
import math
import threading
import time
from dataclasses import replace

from steertrack.online.site.fusion import Fusion
from steertrack.online.types import Ending, Health
from steertrack.sinks.site_outputs import SiteOutputs

from .clocks import STEP, Clock, LiveClock, ReplayClock, Step
from .config import SiteConfig

STATUS_INTERVAL = 1.0
MAX_SILENCE = 3.0
"""Seconds without a frame after which a camera is said to be missing."""
RESTART_DELAY = 1.0

log = logging.getLogger("steertrack")


class Site:
    def __init__(self, config: SiteConfig, outputs: SiteOutputs, live: bool) -> None:
        self.config, self.outputs, self.live = config, outputs, live
        self.clock: Clock = LiveClock() if live else ReplayClock()
        self.clock.set_cameras(config.cameras)
        self._error: Exception | None = None
        self._runs: dict[str, int] = {}
        self._heard: dict[str, float] = {}
        self._steps = self._people = 0
        self._time, self._reported = 0.0, -math.inf
        self._thread = threading.Thread(target=self._run, name=outputs.name, daemon=True)
        self._thread.start()

    def reconfigure(self, config: SiteConfig) -> None:
        """Apply new cameras, zones, lines and `gap`. Nobody loses their id."""
        if config.layout() != self.config.layout():
            self.outputs.set_layout(config.layout())
        self.config = config
        self.clock.set_cameras(config.cameras)

    def close(self) -> None:
        """Raises what ended a replay early, or kept its file from being completed."""
        self.clock.close()
        self._thread.join()
        self.outputs.close()
        if self._error:
            raise self._error

    def _run(self) -> None:
        while True:
            try:
                self._fuse()
                if not self.clock.wait_for_more():
                    return
            except Exception as error:
                if not self.live:
                    self._error = error
                    self.clock.close()  # the files go on without it
                    return
                log.exception("%s: fusion met an internal error; restarting it", self.outputs.name)
                time.sleep(RESTART_DELAY)
            self.outputs.restart()

    def _fuse(self) -> None:
        fusion = Fusion()
        for step in self.clock.steps():
            if step:
                self._step(fusion, step)
            if time.monotonic() - self._reported >= STATUS_INTERVAL:
                self._reported = time.monotonic()
                self.outputs.status(self._health())
        self.outputs.finish(Ending(changes=fusion.finish()))
        self.outputs.status(Health("ended", frames=self._steps))

    def _step(self, fusion: Fusion, step: Step) -> None:
        fusion.gap = self.config.gap
        for update in step.updates:
            if self._runs.get(update.camera) != update.run:
                self._runs[update.camera] = update.run
                fusion.forget(update.camera)
            if update.view:
                self._heard[update.camera] = step.time
                fusion.observe(update.camera, update.view)
        for gone in self._runs.keys() - self.config.cameras:
            fusion.forget(gone)
            del self._runs[gone]
            self._heard.pop(gone, None)
        result = replace(fusion.step(step.time), utc=step.utc)
        self._steps, self._people, self._time = self._steps + 1, len(result.people), step.time
        self.outputs.write_site(result, bool(self._runs))

    def _health(self) -> Health:
        cameras, since = self.config.cameras, self._time - MAX_SILENCE
        missing = [camera for camera in cameras if self._heard.get(camera, -math.inf) < since]
        health = Health("live", fps=1 / STEP, frames=self._steps, tracks=self._people)
        if len(missing) == len(cameras):
            health = replace(health, state="reconnecting" if self._heard else "connecting")
        if missing and self._heard:
            text = f"no frames come from {', '.join(missing)}"
            health = replace(health, reason="camera_missing", text=text)
        return health
