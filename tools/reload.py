"""Reading a configuration and its secrets again, and telling what has changed."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from steertrack.online.types import InputError
from steertrack.sinks.endpoints import check_exposure
from steertrack.sinks.keys import check_server_keys
from steertrack.stream.sources import hide_credentials

from .config import CameraConfig, Config, read_secret
from .config_file import load_config
from .listeners import feature_settings, read_token

LIVE_KEYS = ("zones", "lines", "ignored", "ground")
"""Keys of a camera that change while it tracks."""
FIXED_KEYS = (
    *("publish", "keys", "insecure", "wait_for_subscriber", "preview", "preview_host"),
    *("state_file", "history_megabytes", "models", "threads", "device"),
)

log = logging.getLogger("steertrack")


@dataclass(frozen=True, slots=True, repr=False)
class Resolved:
    """A configuration with its secrets."""

    config: Config
    cameras: dict[str, tuple[CameraConfig, str | None]]
    """Each with its password."""
    token: str | None
    features: list[Any]


class Changes(NamedTuple):
    """Names of cameras."""

    added: list[str]
    removed: list[str]
    restarted: list[str]
    updated: list[str]

    def __str__(self) -> str:
        parts = [f"{what} {', '.join(names)}" for what, names in self._asdict().items() if names]
        return "; ".join(parts) or "no camera changed"


def read_again(config: Config) -> Config:
    """The file as it is now, under the same options. Raises if it cannot apply to this process."""
    if config.file is None:
        return config
    new = load_config(config.file, config.overrides)
    changed = [key for key in FIXED_KEYS if getattr(new, key) != getattr(config, key)]
    if changed:
        raise InputError(f"{config.file}: {', '.join(changed)} can change only with a restart")
    return new


def resolve(config: Config, with_features: bool = True) -> Resolved:
    """Read every secret, and check what the service would refuse when it opens its sockets."""
    cameras = {}
    for name, camera in config.cameras.items():
        with blaming(config, name):
            password = read_secret("password", camera.password_env, camera.password_file)
            camera.views(password)
        cameras[name] = (camera, password)
    if config.publish != "none":
        check_exposure(config.publish, bool(config.keys or config.insecure))
        if config.keys:
            check_server_keys(Path(config.keys))
    elif config.wait_for_subscriber:
        raise InputError("wait_for_subscriber needs an endpoint to publish on")
    features = feature_settings(config) if with_features else []
    return Resolved(config, cameras, read_token(config), features)


def compare(old: Resolved, new: Resolved, failed: Collection[str] = ()) -> Changes:
    """Cameras that have `failed` are restarted even if nothing about them has changed."""
    before, after = old.cameras, new.cameras
    kept = [name for name in after if name in before]
    restarted = [
        name
        for name in kept
        if name in failed or _fixed_part(*before[name]) != _fixed_part(*after[name])
    ]
    return Changes(
        added=[name for name in after if name not in before],
        removed=[name for name in before if name not in after],
        restarted=restarted,
        updated=[name for name in kept if name not in restarted and before[name] != after[name]],
    )


def try_reload(reload: Callable[[], object]) -> None:
    try:
        reload()
    except Exception as error:
        cause = hide_credentials(" ".join(str(error).splitlines()))
        log.error("Not reloaded, and nothing has changed: %s", cause or type(error).__name__)


@contextmanager
def blaming(config: Config, camera: str) -> Iterator[None]:
    """Say which table of the configuration file an error is about."""
    try:
        yield
    except InputError as error:
        if config.file is None:
            raise
        raise InputError(f"{config.file}: cameras.{camera}: {error}") from None


def _fixed_part(camera: CameraConfig, password: str | None) -> object:
    free = (*LIVE_KEYS, "password_env", "password_file")
    return [getattr(camera, key) for key in camera.__struct_fields__ if key not in free], password
