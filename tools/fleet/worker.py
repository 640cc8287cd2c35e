"""What runs in each Ray actor: the ordinary service, for a few of the cameras."""

import logging
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import ray

from steertrack.online.types import InputError
from steertrack.sinks.listener import Listener
from steertrack.sinks.messages import StatusMessage, Totals
from steertrack.stream.sources import hide_credentials

from ..config import Config
from ..reload import try_reload
from .proxy import Intake, Uplink

if TYPE_CHECKING:
    from ..service import Service

_MAX_LOG_LINES = 200


@dataclass(frozen=True, slots=True)
class WorkerConfiguration:
    """Holds passwords. It travels as a call's argument, which Ray neither logs nor shows."""

    config: Config = field(repr=False)
    intake: Intake
    totals: dict[str, Totals]


@dataclass(slots=True)
class LauncherState(Listener):
    """How the launcher's state file and listeners are doing, for the cameras' `status`."""

    error: OSError | None = None
    lost: dict[str, int] = field(default_factory=dict)

    def undelivered(self, camera: str) -> int:
        return self.lost.get(camera, 0)


@dataclass(frozen=True, slots=True)
class Report:
    node: str
    phase: Literal["empty", "running", "ended"]
    statuses: list[StatusMessage]
    totals: dict[str, Totals]
    log: list[str]
    failure: Exception | None
    """Why the service did not start, or why cameras ended early."""


class Worker:
    """Starts empty, also when Ray restarts it, and is then given its configuration."""

    def __init__(self) -> None:
        self._phase: Literal["empty", "running", "ended"] = "empty"
        self._service: Service | None = None
        self._failure: Exception | None = None
        self._totals, self._log = _Totals({}), _Log()
        self._loader = ThreadPoolExecutor(1, "load")
        """Runs starts and reloads in order, while calls are answered at once."""
        logger = logging.getLogger("steertrack")
        logger.addHandler(self._log)
        logger.setLevel(logging.INFO)
        logger.propagate = False

    def start(self, configuration: WorkerConfiguration) -> Report:
        # Imported late, so that an empty worker answers at once and is not taken for lost.
        from ..service import Service

        self.stop()
        self._totals, self._uplink = (
            _Totals(dict(configuration.totals)),
            Uplink(configuration.intake),
        )
        self._service = Service(configuration.config, self._uplink, self._totals)
        self._phase, self._failure = "running", None
        started = self._loader.submit(self._service.start)
        threading.Thread(target=self._serve, args=(self._service, started), daemon=True).start()
        return self.report()

    def reload(self, configuration: WorkerConfiguration) -> Report:
        if service := self._service:
            for name in configuration.config.cameras.keys() - service.config.cameras.keys():
                self._totals.cameras[name] = configuration.totals[name]
            self._loader.submit(try_reload, lambda: service.reload(configuration.config))
        return self.report()

    def report(self, launcher: LauncherState | None = None) -> Report:
        if launcher and self._service:
            self._service.listeners.members = [launcher]
        node, phase = ray.get_runtime_context().get_node_id(), self._phase
        cameras = self._service.cameras if self._service else []
        statuses = [status for camera in cameras if (status := camera.outputs.last_status)]
        lines = [self._log.lines.popleft() for _ in range(len(self._log.lines))]
        return Report(node, phase, statuses, self._totals.cameras.copy(), lines, self._failure)

    def stop(self) -> Report:
        if self._service:
            self._service.stop()
            self._uplink.close()
        return self.report()

    def _serve(self, service: "Service", started: Future[None]) -> None:
        """Only plain text leaves: Ray would log an exception with all that it carries."""
        try:
            started.result()
            service.wait()
            service.stop()
            if failed := [f"{c.name}: {c.error}" for c in service.cameras if c.error]:
                raise RuntimeError("; ".join(failed))
        except Exception as error:
            kind = InputError if isinstance(error, InputError) else RuntimeError
            self._failure = kind(hide_credentials(str(error)))
        self._phase = "ended"


@dataclass(slots=True)
class _Totals:
    """The state file stays with the launcher, since a camera can move to any machine."""

    cameras: dict[str, Totals]
    error: OSError | None = None

    def load(self, camera: str) -> Totals:
        return self.cameras.get(camera, Totals())

    def save(self, camera: str, totals: Totals) -> None:
        self.cameras[camera] = totals


class _Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: deque[str] = deque(maxlen=_MAX_LOG_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(self.format(record))
