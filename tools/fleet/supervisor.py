"""The launcher's side of one worker: hands it its cameras whenever Ray has (re)started it."""

import logging
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import ray
from msgspec.structs import replace
from ray.exceptions import RayError, RayTaskError

from steertrack.sinks import messages
from steertrack.sinks.listener import Listeners
from steertrack.sinks.messages import StatusMessage
from steertrack.sinks.publisher import Publisher
from steertrack.sinks.state import StateFile
from steertrack.sinks.views import CameraView

from ..config import Config
from ..sites.link import Address
from .proxy import Intake
from .worker import LauncherState, Report, Worker, WorkerConfiguration

_REPORT_SECONDS = 0.5
_STATUS_SECONDS = 1.0
_RETRY_SECONDS = 5.0
_STANDBY_SECONDS = 2.5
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


@dataclass(slots=True)
class WorkerContext:
    """What the launcher keeps for all workers."""

    intake: Intake
    announcer: Publisher
    state: StateFile | None
    listeners: Listeners
    views: dict[str, CameraView] = field(default_factory=dict)
    sites: Address | None = None


@dataclass(slots=True)
class _Check:
    config: Config
    verdict: Future[Exception | None] = field(default_factory=Future)
    is_sent: bool = False


class WorkerSupervisor:
    """With `retries`, not even a first start that fails is final."""

    def __init__(
        self, config: Config, capacity: int, cpus: float, shared: WorkerContext, retries: bool
    ) -> None:
        self.capacity, self.cpus = capacity, cpus
        self.ended = self.is_retired = False
        self.failure: Exception | None = None
        self._config, self._shared, self._retries = config, shared, retries
        self._statuses: dict[str, StatusMessage] = {}
        self._actor = _Actor(cpus)
        self._standby: _Actor | None = None
        self._node: str | None = None
        self._lost_at: float | None = None
        self._next_call = self._next_status = self._answered = time.monotonic()
        self._needs_start = self._needs_reload = self._was_killed = False
        self._check: _Check | None = None

    @property
    def cameras(self) -> list[str]:
        return list(self._config.cameras)

    def check(self, config: Config) -> Future[Exception | None]:
        """Why the worker would refuse `config`, once later steps have found that out.

        A worker that is not running refuses nothing: its next start is retried until it succeeds.
        """
        self._check, self._next_call = _Check(config), 0.0
        return self._check.verdict

    def configure(self, config: Config) -> None:
        """A worker that is left with no camera is stopped, and gives its CPUs back."""
        self._config, self._needs_reload, self._next_call = config, True, 0.0
        self._statuses = {name: s for name, s in self._statuses.items() if name in config.cameras}

    def step(self) -> None:
        """Never waits. Raises what keeps the worker's very first start from succeeding."""
        now = time.monotonic()
        if not self.cameras and (self.ended or self._lost_at is not None):
            self._retire()
        if self.ended or self._needs_start or self._lost_at is not None:
            self._end_check(None)
        if self.ended:
            return
        if answer := self._actor.take_answer():
            self._handle(answer, now)
        elif self._actor.call and now - self._answered > self._timeout():
            self._mark_lost(now)
        if self._lost_at is not None:
            self._recover(now - self._lost_at, now)
        if not (self._actor.call or self.ended) and now >= self._next_call:
            self._actor.call = self._ask()

    def stop(self) -> ray.ObjectRef | None:
        """Ask for the last report, which `take_last` should be given."""
        self._end_check(OSError("the fleet is stopping"))
        return self._actor.handle.stop.remote() if self._node and self._lost_at is None else None

    def take_last(self, report: Report) -> None:
        """Each report holds counts that no other does, so one that is under way comes first."""
        if isinstance(earlier := self._actor.take_answer(), Report):
            self.take(earlier)
        self.take(report)

    def take(self, report: Report) -> None:
        for line in report.log:
            log.info("%s", line)
        if state := self._shared.state:
            for name, update in report.counts.items():
                state.save(name, update)
        for status in report.statuses:
            if status.camera in self._config.cameras:
                self._show(status)
            self._retries |= status.frames > 0

    def _ask(self) -> ray.ObjectRef:
        worker, shared = self._actor.handle, self._shared
        if not self.cameras:
            return worker.stop.remote()
        if not (self._needs_start or self._needs_reload):
            if self._check and not self._check.is_sent:
                self._check.is_sent = True
                return worker.check.remote(self._check.config)
            error = (shared.state and shared.state.error) or shared.listeners.error()
            lost = {name: shared.listeners.undelivered(name) for name in self.cameras}
            return worker.report.remote(LauncherState(error, lost))
        method = worker.start if self._needs_start else worker.reload
        self._needs_start = self._needs_reload = False
        saved = {name: shared.state.load(name) for name in self.cameras if shared.state}
        return method.remote(WorkerConfiguration(self._config, shared.intake, saved, shared.sites))

    def _end_check(self, refusal: Exception | None) -> None:
        if self._check:
            self._check.verdict.set_result(refusal)
            self._check = None

    def _retire(self) -> None:
        for actor in filter(None, (self._actor, self._standby)):
            ray.kill(actor.handle)
        self.ended = self.is_retired = True

    def _names(self) -> str:
        return ", ".join(self.cameras)

    def _timeout(self) -> float:
        tracking = any(status.frames for status in self._statuses.values())
        return _SILENCE_SECONDS if tracking else _LOADING_SILENCE_SECONDS

    def _handle(self, answer: Report | RayError, now: float) -> None:
        self._next_call = now + _REPORT_SECONDS
        if isinstance(answer, RayError):
            if not self._retries and (not self._node or isinstance(answer, RayTaskError)):
                cause = str(answer).strip().rpartition("\n")[2]
                raise RuntimeError(f"the worker for {self._names()} cannot run: {cause}")
            self._mark_lost(now)
            return
        self._node, self._answered, self._lost_at = answer.node, now, None
        if self._standby:
            ray.kill(self._standby.handle)
            self._standby = None
        self.take(answer)
        if self._check and self._check.is_sent and not answer.is_checking:
            self._end_check(answer.refusal if answer.phase == "running" else None)
        if not self.cameras:
            self.ended = answer.phase != "running"
        elif answer.phase == "empty":
            self._needs_start, self._next_call = True, now
            self._statuses.clear()
        elif answer.phase == "ended":
            self._handle_end(answer, now)

    def _handle_end(self, report: Report, now: float) -> None:
        if not report.failure or any(status.frames for status in report.statuses):
            self.ended, self.failure = True, report.failure
        elif self._retries:  # on another machine, which may lack a model or a folder
            log.warning("%s: %s; retrying", self._names(), report.failure)
            self._needs_start, self._next_call = True, now + _RETRY_SECONDS
        else:
            raise report.failure

    def _mark_lost(self, now: float) -> None:
        if self._lost_at is None:
            trouble = "their worker is lost" if self._node else "they have no worker yet"
            log.warning("%s: %s; Ray starts one where there is room", self._names(), trouble)
            self._lost_at, self._was_killed = now, False

    def _recover(self, lost_for: float, now: float) -> None:
        """Whichever answers first, the worker that Ray restarts or its standby, carries on."""
        if now >= self._next_status:
            self._next_status = now + _STATUS_SECONDS
            self._announce_loss()
        if not self._node:
            return
        if lost_for > _LOADING_SILENCE_SECONDS and not self._was_killed:
            self._was_killed = True  # it may be frozen, on the only node that has room
            ray.kill(self._actor.handle, no_restart=False)
        if not self._standby:
            if lost_for > _STANDBY_SECONDS:
                self._standby = _Actor(self.cpus, avoid=self._node)
        elif answer := self._standby.take_answer():
            standby, self._standby = self._standby, None
            if isinstance(answer, Report):
                ray.kill(self._actor.handle)
                self._actor = standby
                self._handle(answer, now)

    def _announce_loss(self) -> None:
        """Send `status` in the lost worker's place, under its last `run`."""
        text = "the camera's worker is lost, and Ray starts another where there is room"
        for last in list(self._statuses.values()):
            status = replace(
                last, seq=last.seq + 1, state="reconnecting", reason="worker_lost", text=text,
                input_fps=0.0, fps=0.0, detect_rate=0.0, pose_rate=0.0, latency=None, shedding=[],
                healthy=False,
            )  # fmt: skip
            self._shared.announcer.send(
                messages.topic("status", status.camera), messages.encode(status)
            )
            self._show(status)

    def _show(self, status: StatusMessage) -> None:
        if self._statuses.get(status.camera) != status and status.camera in self._shared.views:
            self._shared.views[status.camera].report(status)
        self._statuses[status.camera] = status
