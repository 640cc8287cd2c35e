"""Runs a configuration on Ray, and keeps what the workers share: endpoint, totals and page."""

import logging
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from steertrack.online.types import InputError

from ..check import check_models
from ..config import Config
from ..console import Reloader, start_log
from ..listeners import layout_of
from ..reload import Changes, Resolved, compare, read_again, resolve
from ..shared import SharedOutputs
from ..signals import Signals
from ..sites.link import Collector
from ..storage import has_counts_to_keep
from . import cluster
from .proxy import Proxy, Tap, Uplink
from .shares import reassign, share_config, share_out

if TYPE_CHECKING:
    from .supervisor import WorkerSupervisor

_STEP_SECONDS = 0.1
_STOP_SECONDS = 10.0

log = logging.getLogger("steertrack")


class Launcher:
    def __init__(self, config: Config, cameras_per_worker: int, cpus_per_camera: float) -> None:
        if config.publish == "none":
            raise InputError("a fleet needs an endpoint to publish on")
        self._resolved = resolve(config)
        self._cameras_per_worker, self._cpus_per_camera = cameras_per_worker, cpus_per_camera
        self._supervisors: list[WorkerSupervisor] = []
        self._resources = ExitStack()
        self._lock = threading.Lock()
        """A reload runs on another thread than the supervisors' steps."""
        self._reloading = threading.Lock()
        self._is_running = False

    def run(self, address: str | None, worker_port: int | None) -> None:
        """Until the sources end, or until SIGINT or SIGTERM. SIGHUP reloads."""
        start_log()
        with self._resources:
            self._open(address, worker_port)
            signals = Signals()  # after Ray, which sets handlers of its own
            reloader = Reloader(signals, self.reload)
            try:
                self._start()
                self._is_running = True
                while not signals.stop and self._step():
                    reloader.poll()
                    time.sleep(_STEP_SECONDS)
            finally:
                self._is_running = False
                self._stop()
        if failures := [str(each.failure) for each in self._supervisors if each.failure]:
            raise RuntimeError("; ".join(failures))

    def reload(self, config: Config | None = None) -> Changes:
        """As `Service.reload`. Added cameras fill the workers' vacancies, or get new workers."""
        with self._reloading:
            self._check_running()
            new = resolve(config or read_again(self._resolved.config))
            changes = compare(self._resolved, new)
            check_models(new.config.only([*changes.added, *changes.restarted]))
            self._check_workers(new, changes)
            with self._lock:
                self._apply(new, changes)
        log.info("Reloaded: %s", changes)
        return changes

    def _open(self, address: str | None, worker_port: int | None) -> None:
        config, resources = self._resolved.config, self._resources
        keys = Path(config.keys) if config.keys else None
        self._proxy = Proxy(config.publish, len(config.cameras), keys, config.insecure)
        resources.callback(self._proxy.close)
        shared = self._shared = SharedOutputs(self._resolved, resources, self.reload)
        self._preview = shared.preview
        resources.enter_context(cluster.connected(address))

        from ray.util import get_node_ip_address

        from .supervisor import WorkerContext

        intake = self._proxy.open_intake(get_node_ip_address(), worker_port)
        announcer = resources.enter_context(Uplink(intake))
        self._context = WorkerContext(intake, announcer, None, shared.listeners)
        shared.connect(announcer, Tap(self._proxy, shared.listeners.on_message))
        self._site_port = (get_node_ip_address(), worker_port and worker_port + 1)

    def _start(self) -> None:
        resolved, names = self._resolved, list(self._resolved.cameras)
        shares = share_out(names, self._cameras_per_worker)
        self._check_room(shares)
        self._configure_shared(resolved)
        self._show_cameras(names)
        self._add_workers(shares, retries=False)
        counts = f"{len(names)} camera(s) from {len(shares)} worker(s)"
        log.info("Publishing %s on %s", counts, self._proxy.endpoint)
        if self._preview:
            log.info("Health and counts are at %s", self._preview.url)

    def _step(self) -> bool:
        """Whether any worker still runs."""
        with self._lock:
            self._context.announcer.refresh()
            for supervisor in self._supervisors:
                supervisor.step()
            self._supervisors = [each for each in self._supervisors if not each.is_retired]
            return not all(each.ended for each in self._supervisors)

    def _reassign(self, new: Resolved, changes: Changes) -> tuple[list[list[str]], list[str]]:
        # A worker whose sources have ended takes no camera, and keeps none that must start again.
        return reassign(
            [
                [name for name in each.cameras if not (each.ended and name in changes.restarted)]
                for each in self._supervisors
            ],
            [0 if each.ended or not each.cameras else each.capacity for each in self._supervisors],
            list(new.cameras),
        )

    def _check_workers(self, new: Resolved, changes: Changes) -> None:
        """Raise if a worker would refuse its share, for a model that its node lacks, say.

        A worker answers after it has applied the previous reload, so none is skipped.
        """
        changed = {*changes.added, *changes.restarted, *changes.updated}
        with self._lock:
            self._check_running()
            verdicts = [
                (share, each.check(share_config(new, share, each.cpus)))
                for each, share in zip(
                    self._supervisors, self._reassign(new, changes)[0], strict=True
                )
                if changed.intersection(share)
            ]
        for share, verdict in verdicts:
            if refusal := verdict.result():
                raise type(refusal)(f"the worker for {', '.join(share)} refuses: {refusal}")

    def _check_running(self) -> None:
        if not self._is_running:  # the page is up before the cluster is
            raise OSError("the fleet is starting or stopping")

    def _apply(self, new: Resolved, changes: Changes) -> None:
        self._check_running()
        shares, waiting = self._reassign(new, changes)
        more = share_out(waiting, self._cameras_per_worker)
        self._check_room(more)
        self._configure_shared(new)
        self._resolved = new
        self._shared.announce(changes)
        for name in changes.removed:
            self._context.views.pop(name, None)
        self._show_cameras([*changes.added, *changes.restarted, *changes.updated])
        for supervisor, share in zip(self._supervisors, shares, strict=True):
            supervisor.configure(share_config(new, share, supervisor.cpus))
        self._add_workers(more, retries=True)

    def _configure_shared(self, new: Resolved) -> None:
        context = self._context
        if new.config.sites and not context.sites:
            collector = Collector(self._shared.sites, *self._site_port)
            self._resources.callback(collector.close)
            context.sites = collector.address
        self._shared.configure(new)
        self._proxy.reload_keys()
        if has_counts_to_keep(new.config):
            context.state = self._shared.state_file

    def _show_cameras(self, names: list[str]) -> None:
        if self._preview is None:
            return
        views = self._context.views
        for name in names:
            layout = layout_of(self._resolved.config.cameras[name])
            if name not in views:
                views[name] = self._preview.add_camera(name, layout)
            views[name].layout = layout

    def _check_room(self, shares: list[list[str]]) -> None:
        if shares:
            cluster.check_room(len(shares), len(shares[0]) * self._cpus_per_camera)

    def _add_workers(self, shares: list[list[str]], retries: bool) -> None:
        from .supervisor import WorkerSupervisor

        for share in shares:
            capacity = len(shares[0])
            cpus = capacity * self._cpus_per_camera
            config = share_config(self._resolved, share, cpus)
            self._supervisors.append(
                WorkerSupervisor(config, capacity, cpus, self._context, retries)
            )

    def _stop(self) -> None:
        import ray

        with self._lock:
            calls = {call: each for each in self._supervisors if (call := each.stop())}
            for call in ray.wait(list(calls), num_returns=len(calls), timeout=_STOP_SECONDS)[0]:
                with suppress(ray.exceptions.RayError):
                    if report := ray.get(call):
                        calls[call].take_last(report)
