"""Many cameras in one process, sharing the networks and the publisher and nothing else."""

import gc
import logging
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import cv2

from steertrack.online.types import InputError
from steertrack.sinks.destination import check_unlocked
from steertrack.sinks.history.updates import CountStore
from steertrack.sinks.listener import Listeners
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.publisher import Publisher
from steertrack.stream.pipeline import Pipeline
from steertrack.stream.reader import Reader

from .camera import Camera
from .config import Config
from .listeners import layout_of
from .pipelines import Kernels, check_size, open_networks, open_pipeline, open_source
from .reload import Changes, Resolved, compare, read_again, resolve
from .shared import SharedOutputs, recordings
from .sites.feed import Feed, Inlet
from .storage import keeps_totals

if TYPE_CHECKING:
    from steertrack.sinks.preview import Preview

SWITCH_INTERVAL = 0.001
"""A frame loop takes the GIL back after every kernel, and may wait this long each time."""
STOP_TIMEOUT = 10.0

log = logging.getLogger("steertrack")


class Service:
    """`start`, then `wait` or watch `cameras`, then `stop`. Any thread may `stop` or `reload`.

    A fleet's worker passes in a `publisher`, a `state` and the launcher's `sites`, which replace
    the configured ones and are left open.
    With `persistent`, the default for several cameras or a given publisher, no source's failure
    at start is final: a refused password or a missing file is reported and tried again.
    """

    def __init__(
        self,
        config: Config,
        publisher: Publisher | None = None,
        state: CountStore | None = None,
        persistent: bool | None = None,
        sites: Inlet | None = None,
    ) -> None:
        check_size(config)
        self._is_worker = publisher is not None
        self.config, self.publisher = config, publisher
        self.preview: Preview | None = None
        self.listeners: Listeners | None = None
        self.cameras: list[Camera] = []
        """Replaced whole, since other threads iterate over it."""
        self._state, self._remote_sites = state, sites
        several = len(config.cameras) > 1 or self._is_worker
        self._persistent = several if persistent is None else persistent
        self._resources = ExitStack()
        self._lock = threading.RLock()
        """Held while cameras come or go."""
        self._loading = threading.Lock()
        """Held for the whole of a start or reload, which a stop does not wait for."""
        self._stopped = False
        self._kernels = Kernels()

    def start(self) -> None:
        """Check everything that is quick to check, load networks and kernels, open the sources."""
        cv2.setNumThreads(1)
        sys.setswitchinterval(SWITCH_INTERVAL)
        try:
            with self._loading:
                self._start()
        except BaseException:
            self.stop()
            raise

    def reload(self, config: Config | None = None) -> Changes:
        """Apply `config`, or else the file as it is now, with its secrets.

        All that can be wrong with it is found, and raised, before any camera is touched.
        """
        with self._loading:
            try:
                new, changes, pipelines = self._prepare(config or read_again(self.config))
                with self._lock:
                    if self._stopped:
                        raise OSError("the service is stopping")
                    self._configure_shared(new)
                    self._apply(new, changes, pipelines)
            finally:
                self._networks.keep_only({own.detector for own in self.config.cameras.values()})
        if not self._is_worker:
            log.info("Reloaded: %s", changes)
        return changes

    def check(self, config: Config) -> None:
        """Raise what a reload would, and apply nothing. Its networks stay loaded for that one."""
        with self._loading:
            self._prepare(config)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether every camera has ended within `timeout` seconds."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while _have_ended(cameras := self.cameras, deadline):
            with self._lock:  # a reload may be replacing them
                if cameras is self.cameras:
                    return True
        return False

    def run(self) -> None:
        """Track until every source has ended or another thread calls `stop`."""
        with self:
            self.wait()

    def stop(self) -> None:
        """Settle the open tracks, complete the files and close the sockets."""
        with self._lock:
            self._stopped = True
            _stop_all(self.cameras)
            self._resources.close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _start(self) -> None:
        config = self.config
        with self._lock:
            if self._stopped:
                return
            self._resolved = resolve(config, with_features=not self._is_worker)
            readers = {
                name: open_source(self._resolved, name, self._persistent) for name in config.cameras
            }
            self._open_shared()
            inputs = config.inputs()
            for name, reader in readers.items():
                self._add_camera(name, reader, inputs)
        # OpenVINO loads without the GIL, so the kernels load meanwhile.
        loader = ThreadPoolExecutor(1, "kernels")
        kernels = loader.submit(self._load_kernels, config)
        loader.shutdown(wait=False)
        pipelines = [open_pipeline(self._networks, config, *each) for each in readers.items()]
        kernels.result()
        # A full collection of all that is loaded by now would pause every camera.
        gc.freeze()
        with self._lock:
            for camera, pipeline in zip(self.cameras, pipelines, strict=True):
                if not self._stopped:
                    self._start_camera(camera, pipeline)

    def _open_shared(self) -> None:
        config = self.config
        if self.publisher is None and config.publish != "none":
            keys = Path(config.keys) if config.keys else None
            self.publisher = Publisher(config.publish, keys=keys, insecure=config.insecure)
            self._resources.callback(self.publisher.close)
        shared = SharedOutputs(self._resolved, self._resources, self.reload, self._state)
        self._shared, self.preview, self.listeners = shared, shared.preview, shared.listeners
        self._networks = open_networks(config)
        self._resources.callback(self._networks.workers.close)
        shared.connect(self.publisher)
        self._configure_shared(self._resolved)

    def _configure_shared(self, new: Resolved) -> None:
        if not self._is_worker:
            self._shared.configure(new)
        if self.publisher:
            self.publisher.reload_keys()

    def _prepare(self, config: Config) -> tuple[Resolved, Changes, dict[str, Pipeline]]:
        check_size(config)
        new = resolve(config, with_features=not self._is_worker)
        changes = compare(self._resolved, new, [c.name for c in self.cameras if c.error])
        arriving = [*changes.added, *changes.restarted]
        readers = {name: open_source(new, name, persistent=True) for name in arriving}
        pipelines = {n: open_pipeline(self._networks, config, n, r) for n, r in readers.items()}
        self._load_kernels(config)
        check_unlocked(recordings(config.only(arriving).cameras) - recordings(self.config.cameras))
        return new, changes, pipelines

    def _apply(self, new: Resolved, changes: Changes, pipelines: dict[str, Pipeline]) -> None:
        leaving = [c for c in self.cameras if c.name in (*changes.removed, *changes.restarted)]
        _stop_all(leaving)
        for camera in leaving:
            if camera.error:
                log.warning("%s: %s", camera.name, camera.error)
        self.cameras = [camera for camera in self.cameras if camera not in leaving]
        self.config, self._resolved = new.config, new
        if not self._is_worker:
            self._shared.announce(changes)
        for camera in self.cameras:
            camera.feed.configure(new.config)
            if camera.name in changes.updated:
                camera.set_layout(layout_of(new.config.cameras[camera.name]))
        inputs = new.config.inputs()
        for name, pipeline in pipelines.items():
            try:
                self._start_camera(self._add_camera(name, pipeline.reader, inputs), pipeline)
            except (InputError, OSError) as error:  # its files changed hands since the check
                log.error("%s: %s; the next reload tries again", name, error)
                del new.cameras[name]

    def _add_camera(self, name: str, reader: Reader, inputs: list[Path]) -> Camera:
        own = self.config.cameras[name]
        outputs = CameraOutputs(
            name,
            live=reader.live,
            dated=own.start_utc() is not None,
            publisher=self.publisher,
            preview=self.preview,
            state=self._shared.store if keeps_totals(self.config, own) else None,
            listeners=self.listeners,
            files=own,
            zones=own.zones,
            lines=own.lines,
            ignored=own.ignored,
            inputs=inputs,
        )
        feed = Feed(name, self.config, self._remote_sites or self._shared.sites)
        self.cameras = [*self.cameras, Camera(name, reader, outputs, feed)]
        return self.cameras[-1]

    def _load_kernels(self, config: Config) -> None:
        wanted = (camera.outputs.extras() for camera in self.cameras)
        masks = config.wait_for_subscriber or any(each.masks or each.boundaries for each in wanted)
        self._kernels.load(config, masks)

    def _start_camera(self, camera: Camera, pipeline: Pipeline) -> None:
        gate = None
        if self.publisher and self.config.wait_for_subscriber:
            gate = partial(self.publisher.wait_for_subscriber, camera.feed.companions)
        camera.start(pipeline, gate)


def _have_ended(cameras: list[Camera], deadline: float | None) -> bool:
    return all(camera.ended.wait(deadline and deadline - time.monotonic()) for camera in cameras)


def _stop_all(cameras: list[Camera]) -> None:
    for camera in cameras:
        camera.stop()
    _have_ended(cameras, time.monotonic() + STOP_TIMEOUT)
    for camera in cameras:
        if not camera.ended.is_set():
            camera.abandon()
