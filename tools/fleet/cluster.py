"""Starting or joining Ray, quietly, and checking that it has room."""

import logging
import os
import re
import secrets
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import ModuleType
from unittest import mock

from steertrack.online.types import InputError
from steertrack.sinks.endpoints import is_loopback

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would copy the working folder, password files included, to every node.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
# Despite its name, this is the switch by which Ray keeps to 127.0.0.1, on Linux too.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_LOCAL = _LOOPBACK | {
    # Without a token, every user of the machine could run code as us.
    "RAY_AUTH_MODE": "token",
    "RAY_worker_niceness": "0",
}
_OBJECT_STORE_BYTES = 80 << 20
"""Ray's minimum. Frames never pass through it."""
_PORT_SECONDS = 3.0
_JOIN_SECONDS = 20.0


def import_ray(local: bool) -> ModuleType:
    """Ray reads its settings from the environment on import."""
    os.environ.update(_QUIET)
    if local:
        os.environ.update(_LOCAL, RAY_AUTH_TOKEN=secrets.token_hex())
    try:
        import ray
    except ModuleNotFoundError:
        raise InputError(
            "fleet needs Ray: install steertrack with its [fleet] extra, on Python 3.14"
        ) from None
    return ray


@contextmanager
def without_api_server() -> Iterator[None]:
    """With no dashboard, Ray's API server only gathers usage statistics. Even when they are off it
    asks three clouds' metadata addresses where it is running, and no setting leaves it out.
    """
    with mock.patch("ray._private.node.Node.start_api_server"):
        yield


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Join the cluster at `address`, or start a Ray on this machine that ends with the block."""
    options: dict[str, object] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
    if address is not None:
        # Ray would take the address that leads to the internet, which workers may not reach.
        options["_node_ip_address"] = ours = _reach(address)
        os.environ.update(_LOOPBACK if is_loopback(ours) else {})
    ray = import_ray(local=address is None)
    if address is None:
        with without_api_server():
            ray.init(
                "local",
                include_dashboard=False,
                num_gpus=0,
                object_store_memory=_OBJECT_STORE_BYTES,
                **options,
            )
    else:
        # Left alone, Ray goes on trying for many minutes.
        joining = ThreadPoolExecutor(1, "ray").submit(ray.init, address, **options)
        try:
            joining.result(_JOIN_SECONDS)
        except Exception as error:
            cause = " ".join(str(error).split()) or "it does not answer as Ray does"
            raise OSError(f"cannot join the Ray cluster at {address}: {cause}") from None
    try:
        yield
    finally:
        ray.shutdown()


def check_room(workers: int, cpus: float) -> None:
    """Ray would wait in silence for CPUs that are not there."""
    import ray

    nodes = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
    free = ray.available_resources().get("CPU", 0)
    places = min(sum(int(node / cpus + 1e-6) for node in nodes), int(free / cpus + 1e-6))
    if places < workers:
        raise InputError(
            f"too few CPUs: {workers} worker(s) need {cpus:g} each, and the cluster, with {free:g} "
            f"free on {len(nodes)} node(s), has room for {places}; add nodes, or lower "
            "--cpus-per-camera or --cameras-per-worker"
        )


def _reach(address: str) -> str:
    """Returns our own address on the way to the head."""
    parts = re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address)
    if not parts or int(parts[2]) > 65535:
        raise InputError("--address takes the HOST:PORT of a Ray cluster's head")
    try:
        with socket.create_connection((parts[1], int(parts[2])), _PORT_SECONDS) as probe:
            return str(probe.getsockname()[0])
    except OSError as error:
        raise OSError(
            f"cannot reach the Ray cluster at {address}: {error.strerror or error}"
        ) from None
