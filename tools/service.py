"""Many cameras in one process, sharing the networks and the publisher and nothing else."""

import gc
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import cv2

from steertrack.online.types import InputError
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.publisher import Publisher
from steertrack.sinks.state import TotalsStore
from steertrack.stream.pipeline import Pipeline
from steertrack.stream.plans import SharedNetworks, load_kernels
from steertrack.stream.reader import Reader
from steertrack.stream.stereo import open_reader

from .camera import Camera
from .config import MAX_CAMERAS, CameraConfig, Config, read_secret
from .listeners import Host, OpenFeatures, feature_settings, keeps_totals, open_preview, open_state

if TYPE_CHECKING:
    from steertrack.sinks.preview import Preview

SWITCH_INTERVAL = 0.001
"""A frame loop takes the GIL back after every kernel, and may wait this long each time."""
STOP_TIMEOUT = 10.0


class Service:
    """`start`, then `wait` or watch `cameras`, then `stop`, which any thread may call at any time.

    A `publisher` or `state` that is passed in replaces the configured one and is left open.
    With `persistent`, the default for several cameras or a given publisher, no source's failure
    at start is final: a refused password or a missing file is reported and tried again.
    """

    def __init__(
        self,
        config: Config,
        publisher: Publisher | None = None,
        state: TotalsStore | None = None,
        persistent: bool | None = None,
    ) -> None:
        if len(config.cameras) > MAX_CAMERAS:
            raise InputError(
                f"there are {len(config.cameras)} cameras, and one process takes {MAX_CAMERAS}; "
                "use steertrack fleet"
            )
        several = len(config.cameras) > 1 or publisher is not None
        self.config, self.publisher = config, publisher
        self.preview: Preview | None = None
        self.cameras: list[Camera] = []
        self._state = state
        self._listeners = OpenFeatures()
        self._is_worker = publisher is not None
        self._persistent = several if persistent is None else persistent
        self._resources = ExitStack()
        self._lock = threading.RLock()
        self._stopped = False

    def start(self) -> None:
        """Check everything that is quick to check, load networks and kernels, open the sources."""
        cv2.setNumThreads(1)
        sys.setswitchinterval(SWITCH_INTERVAL)
        try:
            with self._lock:
                if self._stopped:
                    return
                networks = self._open()
            pipelines = self._load(networks)
            # A full collection of all that is loaded by now would pause every camera.
            gc.freeze()
            with self._lock:
                for camera, pipeline in zip(self.cameras, pipelines, strict=True):
                    gate = None
                    if self.publisher and self.config.wait_for_subscriber:
                        gate = partial(self.publisher.wait_for_subscriber, camera.name)
                    if not self._stopped:
                        camera.start(pipeline, gate)
        except BaseException:
            self.stop()
            raise

    def wait(self, timeout: float | None = None) -> bool:
        """Whether every camera has ended within `timeout` seconds."""
        deadline = None if timeout is None else time.monotonic() + timeout
        return all(
            camera.ended.wait(deadline and deadline - time.monotonic()) for camera in self.cameras
        )

    def run(self) -> None:
        """Track until every source has ended or another thread calls `stop`."""
        with self:
            self.wait()

    def stop(self) -> None:
        """Settle the open tracks, complete the files and close the sockets."""
        with self._lock:
            self._stopped = True
            for camera in self.cameras:
                camera.stop()
            if not self.wait(STOP_TIMEOUT):
                for camera in self.cameras:
                    if not camera.ended.is_set():
                        camera.error = OSError("it did not stop; its files may be incomplete")
            self._resources.close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _open(self) -> SharedNetworks:
        config = self.config
        readers = {name: self._reader(name, camera) for name, camera in config.cameras.items()}
        self._open_shared_outputs()
        inputs = config.inputs()
        for name, camera in config.cameras.items():
            outputs = CameraOutputs(
                name,
                live=readers[name].live,
                publisher=self.publisher,
                preview=self.preview,
                state=self._state if keeps_totals(config, camera) else None,
                listeners=self._listeners,
                files=camera,
                zones=camera.zones,
                lines=camera.lines,
                ignored=camera.ignored,
                inputs=inputs,
            )
            self.cameras.append(Camera(name, readers[name], outputs))
        networks = SharedNetworks(_path(config.models), config.threads, len(config.cameras))
        self._resources.callback(networks.workers.close)
        return networks

    def _reader(self, name: str, camera: CameraConfig) -> Reader:
        with self._blaming(name):
            password = read_secret("password", camera.password_env, camera.password_file)
            left, *right = camera.views(password)
            reader = open_reader(left, next(iter(right), None), self._persistent)
            reader.check()
        return reader

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        """Say which table of the configuration file an error is about."""
        try:
            yield
        except InputError as error:
            if self.config.file is None:
                raise
            raise InputError(f"{self.config.file}: cameras.{name}: {error}") from None

    def _open_shared_outputs(self) -> None:
        config = self.config
        if self.publisher is None and config.publish != "none":
            self.publisher = Publisher(
                config.publish, keys=_path(config.keys), insecure=config.insecure
            )
            self._resources.callback(self.publisher.close)
        if config.wait_for_subscriber and self.publisher is None:
            raise InputError("wait_for_subscriber needs an endpoint to publish on")
        self.preview = open_preview(config, self._resources)
        self._state = self._state or open_state(config, self._resources)
        self._resources.callback(self._listeners.close)
        if not self._is_worker:
            send = self.publisher.send if self.publisher else lambda topic, payload: None
            host = Host(config, self.preview, send, lambda: None)
            self._listeners.configure(feature_settings(config), host)

    def _load(self, networks: SharedNetworks) -> list[Pipeline]:
        # OpenVINO loads without the GIL, so the kernels load meanwhile.
        loader = ThreadPoolExecutor(1, "kernels")
        kernels = loader.submit(load_kernels)
        loader.shutdown(wait=False)
        pipelines = []
        for camera in self.cameras:
            own = self.config.cameras[camera.name]
            with self._blaming(camera.name):
                plan = networks.plan(
                    own.detector, own.detections, own.detect_rate, own.pose, own.classes
                )
            pipelines.append(Pipeline(camera.reader, plan, own.settings(), own.frames))
        kernels.result()
        return pipelines


def _path(name: str | None) -> Path | None:
    return None if name is None else Path(name)
