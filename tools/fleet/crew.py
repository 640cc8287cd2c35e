"""The launcher's side of one worker: hands it its cameras whenever Ray has (re)started it."""

import logging
import time
from collections.abc import Mapping
from typing import Any

import ray
from msgspec.structs import replace
from ray.exceptions import RayError, RayTaskError

from steertrack.sinks import messages
from steertrack.sinks.messages import StatusMessage, Totals
from steertrack.sinks.publisher import Publisher
from steertrack.sinks.state import TotalsStore
from steertrack.sinks.views import CameraView

from ..config import Config
from .proxy import Intake
from .worker import Orders, Report, Worker

_REPORT_SECONDS = 0.5
_STATUS_SECONDS = 1.0
_RETRY_SECONDS = 5.0
_STAND_IN_SECONDS = 2.5
"""Ray takes 15 s or more to give up on a node, so by now we also ask it for a worker elsewhere."""
_SILENCE_SECONDS = 5.0
_LOADING_SILENCE_SECONDS = 60.0

log = logging.getLogger("steertrack")


class _Actor:
    """A Ray actor, and the one call to it that is under way."""

    def __init__(self, cpus: float, avoid: str | None = None) -> None:
        placed: Any = ray.remote(Worker).options(
            num_cpus=cpus,
            max_restarts=-1,
            scheduling_strategy="SPREAD",
            label_selector={"ray.io/node-id": f"!{avoid}"} if avoid else None,
            enable_task_events=False,
        )
        self.handle = placed.remote()
        self.call: ray.ObjectRef | None = self.handle.report.remote()

    def take_answer(self) -> Report | RayError | None:
        if not (self.call and ray.wait([self.call], timeout=0)[0]):
            return None
        call, self.call = self.call, None
        try:
            return ray.get(call)
        except RayError as error:
            return error


class Crew:
    def __init__(
        self,
        config: Config,
        cpus: float,
        intake: Intake,
        announcer: Publisher,
        state: TotalsStore | None,
        views: Mapping[str, CameraView],
    ) -> None:
        self.ended = False
        self.failure: Exception | None = None
        self._config, self._cpus, self._intake = config, cpus, intake
        self._announcer, self._state, self._views = announcer, state, views
        self._names = ", ".join(config.cameras)
        self._totals = {name: state.load(name) if state else Totals() for name in config.cameras}
        self._statuses: dict[str, StatusMessage] = {}
        self._actor = _Actor(cpus)
        self._stand_in: _Actor | None = None
        self._node: str | None = None
        self._lost_at: float | None = None
        self._next_call = self._next_status = self._answered = time.monotonic()
        self._needs_orders = self._has_run = self._was_shaken = False

    def step(self) -> None:
        """Never waits. Raises what keeps the worker's very first start from succeeding."""
        if self.ended:
            return
        now = time.monotonic()
        if answer := self._actor.take_answer():
            self._hear(answer, now)
        elif self._actor.call and now - self._answered > self._patience():
            self._lose(now)
        if self._lost_at is not None:
            self._recover(now - self._lost_at, now)
        if not (self._actor.call or self.ended) and now >= self._next_call:
            self._actor.call = self._ask()

    def stop(self) -> ray.ObjectRef | None:
        """Ask for the last report, which `take` should be given."""
        return self._actor.handle.stop.remote() if self._node and self._lost_at is None else None

    def take(self, report: Report) -> None:
        for line in report.log:
            log.info("%s", line)
        self._totals |= report.totals
        for name, totals in report.totals.items():
            if self._state and (totals.zones or totals.lines):
                self._state.save(name, totals)
        for status in report.statuses:
            self._show(status)
            self._has_run |= status.frames > 0

    def _ask(self) -> ray.ObjectRef:
        if not self._needs_orders:
            return self._actor.handle.report.remote()
        self._needs_orders = False
        return self._actor.handle.start.remote(Orders(self._config, self._intake, self._totals))

    def _patience(self) -> float:
        tracking = any(status.frames for status in self._statuses.values())
        return _SILENCE_SECONDS if tracking else _LOADING_SILENCE_SECONDS

    def _hear(self, answer: Report | RayError, now: float) -> None:
        self._next_call = now + _REPORT_SECONDS
        if isinstance(answer, RayError):
            if not self._node or isinstance(answer, RayTaskError):
                cause = str(answer).strip().rpartition("\n")[2]
                raise RuntimeError(f"the worker for {self._names} cannot run: {cause}")
            self._lose(now)
            return
        self._node, self._answered, self._lost_at = answer.node, now, None
        if self._stand_in:
            ray.kill(self._stand_in.handle)
            self._stand_in = None
        self.take(answer)
        if answer.phase == "empty":
            self._needs_orders, self._next_call = True, now
            self._statuses.clear()
        elif answer.phase == "ended":
            self._conclude(answer, now)

    def _conclude(self, report: Report, now: float) -> None:
        if not report.failure or any(status.frames for status in report.statuses):
            self.ended, self.failure = True, report.failure
        elif self._has_run:  # on another machine, which may lack a model or a folder
            log.warning("%s: %s; retrying", self._names, report.failure)
            self._needs_orders, self._next_call = True, now + _RETRY_SECONDS
        else:
            raise report.failure

    def _lose(self, now: float) -> None:
        if self._lost_at is None:
            trouble = "their worker is lost" if self._node else "they have no worker yet"
            log.warning("%s: %s; Ray starts one where there is room", self._names, trouble)
            self._lost_at, self._was_shaken = now, False

    def _recover(self, lost_for: float, now: float) -> None:
        """Whichever answers first, the worker that Ray restarts or its stand-in, carries on."""
        if now >= self._next_status:
            self._next_status = now + _STATUS_SECONDS
            self._announce_loss()
        if not self._node:
            return
        if lost_for > _LOADING_SILENCE_SECONDS and not self._was_shaken:
            self._was_shaken = True  # it may be frozen, on the only node that has room
            ray.kill(self._actor.handle, no_restart=False)
        if not self._stand_in:
            if lost_for > _STAND_IN_SECONDS:
                self._stand_in = _Actor(self._cpus, avoid=self._node)
        elif answer := self._stand_in.take_answer():
            stand_in, self._stand_in = self._stand_in, None
            if isinstance(answer, Report):
                ray.kill(self._actor.handle)
                self._actor = stand_in
                self._hear(answer, now)

    def _announce_loss(self) -> None:
        """Speak for the worker, under its last `run`."""
        text = "the camera's worker is lost, and Ray starts another where there is room"
        for last in list(self._statuses.values()):
            status = replace(
                last, seq=last.seq + 1, state="reconnecting", reason="worker_lost", text=text,
                input_fps=0.0, fps=0.0, detect_rate=0.0, pose_rate=0.0, latency=None, shedding=[],
                healthy=False,
            )  # fmt: skip
            self._announcer.send(messages.topic("status", status.camera), messages.encode(status))
            self._show(status)

    def _show(self, status: StatusMessage) -> None:
        if self._statuses.get(status.camera) != status and status.camera in self._views:
            self._views[status.camera].report(status)
        self._statuses[status.camera] = status
