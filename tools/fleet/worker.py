"""What runs in each Ray actor: the ordinary service, for a few of the cameras."""

import logging
import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import ray

from steertrack.online.types import InputError
from steertrack.sinks.history.updates import MemoryStore, Saved, Update
from steertrack.sinks.listener import Listener
from steertrack.sinks.messages import StatusMessage
from steertrack.stream.sources import hide_credentials

from ..config import Config
from ..reload import try_reload
from ..sites.link import Address, RemoteSites
from .proxy import Intake, Uplink

if TYPE_CHECKING:
    from ..service import Service

_MAX_LOG_LINES = 200


@dataclass(frozen=True, slots=True)
class WorkerConfiguration:
    """Holds passwords. It travels as a call's argument, which Ray neither logs nor shows."""

    config: Config = field(repr=False)
    intake: Intake
    saved: dict[str, Saved]
    """The state file stays with the launcher, since a camera can move to any machine."""
    sites: Address | None = None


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
    counts: dict[str, Update]
    log: list[str]
    failure: Exception | None
    """Why the service did not start, or why cameras ended early."""
    is_checking: bool
    refusal: Exception | None
    """Why the configuration of the latest finished `check` cannot be applied here."""


class Worker:
    """Starts empty, also when Ray restarts it, and is then given its configuration."""

    def __init__(self) -> None:
        self._phase: Literal["empty", "running", "ended"] = "empty"
        self._service: Service | None = None
        self._failure: Exception | None = None
        self._counts, self._log = MemoryStore(), _Log()
        self._loader = ThreadPoolExecutor(1, "load")
        """Runs starts, checks and reloads in order, while calls are answered at once."""
        self._check: Future[None] | None = None
        logger = logging.getLogger("steertrack")
        logger.addHandler(self._log)
        logger.setLevel(logging.INFO)
        logger.propagate = False

    def start(self, configuration: WorkerConfiguration) -> Report:
        # Imported late, so that an empty worker answers at once and is not taken for lost.
        from ..service import Service

        self.stop()
        self._counts, self._uplink = MemoryStore(configuration.saved), Uplink(configuration.intake)
        self._sites = RemoteSites(configuration.sites)
        self._service = Service(configuration.config, self._uplink, self._counts, sites=self._sites)
        self._phase, self._failure = "running", None
        started = self._loader.submit(self._service.start)
        threading.Thread(target=self._serve, args=(self._service, started), daemon=True).start()
        return self.report()

    def check(self, config: Config) -> Report:
        """Begin to find out whether a reload would be accepted. A later report says."""
        self._check = self._loader.submit(self._service.check, config) if self._service else None
        return self.report()

    def reload(self, configuration: WorkerConfiguration) -> Report:
        if service := self._service:
            self._sites.address = configuration.sites
            for name, saved in configuration.saved.items():
                if name not in service.config.cameras or not self._counts.load(name).shapes:
                    self._counts.preload(name, saved)
            self._loader.submit(try_reload, lambda: service.reload(configuration.config))
        return self.report()

    def report(self, launcher: LauncherState | None = None) -> Report:
        if launcher and self._service and self._service.listeners:
            self._service.listeners.members = [launcher]
        node, phase = ray.get_runtime_context().get_node_id(), self._phase
        cameras = self._service.cameras if self._service else []
        statuses = [status for camera in cameras if (status := camera.outputs.last_status)]
        lines = [self._log.lines.popleft() for _ in range(len(self._log.lines))]
        is_checking = bool(self._check and not self._check.done())
        error = self._check.exception() if self._check and not is_checking else None
        counts, refusal = self._counts.take(), _plain(error) if error else None
        return Report(node, phase, statuses, counts, lines, self._failure, is_checking, refusal)

    def stop(self) -> Report:
        if self._service:
            self._service.stop()
            self._uplink.close()
            self._sites.close()
        return self.report()

    def _serve(self, service: "Service", started: Future[None]) -> None:  # noqa: UP037 (Ray evaluates it)
        try:
            started.result()
            service.wait()
            service.stop()
            if failed := [f"{c.name}: {c.error}" for c in service.cameras if c.error]:
                raise RuntimeError("; ".join(failed))
        except Exception as error:
            self._failure = _plain(error)
        self._phase = "ended"


def _plain(error: BaseException) -> Exception:
    """Only plain text leaves: Ray would log an exception with all that it carries."""
    kind = InputError if isinstance(error, InputError) else OSError
    return kind(hide_credentials(str(error)))


class _Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: deque[str] = deque(maxlen=_MAX_LOG_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        self.lines.append(self.format(record))
