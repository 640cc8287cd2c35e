"""Runs a configuration on Ray, and keeps what is one per site: endpoint, totals and health page."""

import logging
import math
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from steertrack.online.types import InputError
from steertrack.sinks.zones import Layout

from ..config import CameraConfig, Config, read_secret
from ..console import Signals, start_log
from ..listeners import open_preview, open_state, read_token
from . import cluster
from .proxy import Proxy, Uplink

if TYPE_CHECKING:
    from .crew import Crew

_STEP_SECONDS = 0.1
_STOP_SECONDS = 10.0

log = logging.getLogger("steertrack")


def share_out(config: Config, cameras_per_worker: int, cpus_per_camera: float) -> list[Config]:
    """A configuration for each worker, of even sizes, with the passwords of this machine."""
    cameras = [(name, _with_password(name, camera)) for name, camera in config.cameras.items()]
    workers = math.ceil(len(cameras) / cameras_per_worker)
    shares = [dict(cameras[first::workers]) for first in range(workers)]
    threads = config.threads or math.ceil(len(shares[0]) * cpus_per_camera)
    alone = dict.fromkeys(("preview", "preview_token_env", "preview_token_file", "keys"))
    return [replace(config, cameras=share, threads=threads, **alone) for share in shares]


def launch(
    config: Config,
    address: str | None,
    cameras_per_worker: int,
    cpus_per_camera: float,
    worker_port: int | None,
) -> None:
    """Run until the sources end, or until SIGINT or SIGTERM."""
    if config.publish == "none":
        raise InputError("a fleet needs an endpoint to publish on")
    start_log()
    shares = share_out(config, cameras_per_worker, cpus_per_camera)
    cpus = len(shares[0].cameras) * cpus_per_camera
    with ExitStack() as resources:
        keys = Path(config.keys) if config.keys else None
        proxy = Proxy(config.publish, len(config.cameras), keys, config.insecure)
        resources.callback(proxy.close)
        state, preview = (
            open_state(config, resources),
            open_preview(config, read_token(config), resources),
        )
        resources.enter_context(cluster.connected(address))
        signals = Signals()  # after Ray, which sets handlers of its own
        cluster.check_room(len(shares), cpus)

        from ray.util import get_node_ip_address

        from .crew import Crew

        intake = proxy.open_intake(get_node_ip_address(), worker_port)
        announcer = resources.enter_context(Uplink(intake))
        views = {name: preview.add_camera(name, Layout()) for name in config.cameras if preview}
        crews = [Crew(share, cpus, intake, announcer, state, views) for share in shares]
        resources.callback(_stop, crews)
        log.info(
            "Publishing %d camera(s) from %d worker(s) on %s",
            len(config.cameras),
            len(crews),
            proxy.endpoint,
        )
        if preview:
            log.info("Health and counts are at %s", preview.url)
        while not signals.stop and not all(crew.ended for crew in crews):
            announcer.refresh()
            for crew in crews:
                crew.step()
            time.sleep(_STEP_SECONDS)
    if failures := [str(crew.failure) for crew in crews if crew.failure]:
        raise RuntimeError("; ".join(failures))


def _stop(crews: list["Crew"]) -> None:
    import ray

    calls = {call: crew for crew in crews if (call := crew.stop())}
    for call in ray.wait(list(calls), num_returns=len(calls), timeout=_STOP_SECONDS)[0]:
        with suppress(ray.exceptions.RayError):
            if report := ray.get(call):
                calls[call].take(report)


def _with_password(name: str, camera: CameraConfig) -> CameraConfig:
    try:
        password = read_secret("password", camera.password_env, camera.password_file)
        views = camera.views(password)
    except InputError as error:
        raise InputError(f"cameras.{name}: {error}") from None
    source, *right = (
        view.secret_url() if password and view.url else view.address for view in views
    )
    return replace(
        camera, source=source, right=next(iter(right), None), password_env=None, password_file=None
    )
