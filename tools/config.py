"""What the service is told to do, whether by a TOML file or by the command line.

Each setting is declared where it is used, as `online/options.py` describes. A group of settings
that is listed here becomes keys of the file and options of the command line.
"""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from steertrack.online.options import INTERNAL, PATH, Limits, Option, check_limits, declared, pick
from steertrack.online.settings import IgnoredRegion, Settings
from steertrack.online.types import InputError
from steertrack.sinks.alerts.settings import Mqtt, Webhook
from steertrack.sinks.messages import DEFAULT_ENDPOINT, check_camera_name
from steertrack.sinks.recording import Files, check_paths
from steertrack.sinks.zones import Layout, Line, Zone
from steertrack.stream.options import NetworkOptions, PipelineOptions
from steertrack.stream.sources import Source

from .sites.config import SiteConfig, check_sites

VERSION = 1
MAX_CAMERAS = 64
"""In one process. A fleet runs more."""
MAX_SECRET_BYTES = 4096

CAMERA_GROUPS: tuple[type, ...] = (Source, PipelineOptions, Settings)
SERVICE_GROUPS: tuple[type, ...] = (NetworkOptions,)

Fraction = Annotated[float, Meta(ge=0, le=1)]
Polygon = Annotated[tuple[tuple[Fraction, Fraction], ...], Meta(min_length=3, max_length=100)]


def _flattened(groups: Iterable[type], base: type[Struct] = Struct) -> Any:
    """A Struct with the fields of `base` and the settings of all `groups`."""
    fields = []
    for group in groups:
        is_struct = issubclass(group, Struct)
        found: Any = structs.fields(group) if is_struct else dataclasses.fields(group)
        defaults = {field.name: field.default for field in found}
        fields += [(name, hint, defaults[name]) for name, hint in declared(group).items()]
    return msgspec.defstruct("Keys", fields, bases=(base,), frozen=True, kw_only=True)


if TYPE_CHECKING:

    class _CameraKeys(Files, frozen=True):
        def __getattr__(self, key: str) -> Any: ...

    class _ServiceKeys(Struct, frozen=True):
        def __getattr__(self, key: str) -> Any: ...

else:
    _CameraKeys, _ServiceKeys = _flattened(CAMERA_GROUPS, Files), _flattened(SERVICE_GROUPS)


class CameraConfig(_CameraKeys, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One camera: these fields, those of `Files`, and the settings of `CAMERA_GROUPS`."""

    source: Annotated[str, PATH]
    password_env: Annotated[
        str | None, Option("VAR", "The environment variable that holds the URL's password.")
    ] = None
    password_file: Annotated[
        str | None, Option("FILE", "The file that holds the URL's password."), PATH
    ] = None
    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()
    ignored: Annotated[tuple[Polygon | IgnoredRegion, ...], Meta(max_length=100)] = ()

    def __repr__(self) -> str:
        # The source may hold a password.
        return f"CameraConfig({Source(self.source).label})"

    def part[T](self, group: type[T], **internal: Any) -> T:
        """This camera's settings of one of `CAMERA_GROUPS`."""
        return pick(group, structs.asdict(self), **internal)

    def check(self) -> None:
        """Raise for values that are wrong or do not go together. Reads no secret and no file."""
        self.views(password=None)
        for group in CAMERA_GROUPS:
            if group is not Source:
                self.part(group)
        for shape in Layout(self.zones, self.lines, self.ignored).shapes():
            if self.detector != "none" and (untracked := set(shape.classes) - set(self.classes)):
                what = f"{shape.kind} {shape.name!r}"
                raise InputError(f"{what} counts {min(untracked)!r}, which is not in classes")
        if self.password_env and self.password_file:
            raise InputError("give password_env or password_file, not both")
        if self.detector and self.detections:
            raise InputError("give a detector or a file of detections, not both")
        if self.stereo_baseline and not (self.right or self.side_by_side):
            raise InputError("stereo_baseline needs a second view: set right or side_by_side")

    def settings(self) -> Settings:
        return self.part(Settings, motion_only=self.detector == "none")

    @property
    def live(self) -> bool:
        return self.views(password=None)[0].live

    def views(self, password: str | None) -> list[Source]:
        """The source, and a stereo pair's right view."""
        addresses = [self.source] if self.right is None else [self.source, self.right]
        return [self.part(Source, address=address, password=password) for address in addresses]

    def start_utc(self) -> float | None:
        return self.views(password=None)[0].start_utc

    def inputs(self) -> list[Path]:
        """The files and folders that this camera reads."""
        names = (self.detections, self.password_file, self.detector, self.ca_file)
        recordings = [view.path for view in self.views(password=None) if view.path]
        return recordings + [Path(name) for name in names if name and os.path.exists(name)]


class Config(_ServiceKeys, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The whole service: these fields and the settings of `SERVICE_GROUPS`.

    Secrets from the environment or a file stay references until it starts.
    """

    cameras: Annotated[dict[str, CameraConfig], INTERNAL]
    publish: Annotated[str, Option("ENDPOINT", "Where messages go; none turns them off.")] = (
        DEFAULT_ENDPOINT
    )
    keys: Annotated[
        str | None, Option("DIR", "CURVE keys from keygen, to publish beyond loopback."), PATH
    ] = None
    insecure: Annotated[bool, Option(None, "Serve beyond loopback without keys or a token.")] = (
        False
    )
    wait_for_subscriber: Annotated[
        bool, Option(None, "Hold the source back until someone listens.")
    ] = False
    preview: Annotated[
        int | None, Option("PORT", "Serve the live page, /metrics and /health."), Limits(0, 65535)
    ] = None
    preview_host: Annotated[str, Option("HOST", "The page's address.")] = "127.0.0.1"
    preview_token_env: Annotated[
        str | None, Option("VAR", "The environment variable with the page's token.")
    ] = None
    preview_token_file: Annotated[str | None, PATH] = None
    state_file: Annotated[str | None, PATH] = None
    history_megabytes: Annotated[float, Limits(0, 1_000_000)] = 4096
    mqtt: Mqtt | None = None
    webhooks: tuple[Webhook, ...] = ()
    sites: dict[str, SiteConfig] = msgspec.field(default_factory=dict)
    file: Annotated[str | None, INTERNAL] = None
    """The TOML file that this came from."""
    digest: Annotated[str | None, INTERNAL] = None
    """The SHA-256 of that file as it was read."""
    overrides: Annotated[dict[str, Any], INTERNAL] = msgspec.field(default_factory=dict)
    """The command line's options, which replace the file's keys."""

    def __repr__(self) -> str:
        # The options may hold a password.
        return f"Config({self.cameras})"

    def part[T](self, group: type[T], **internal: Any) -> T:
        """The service's settings of one of `SERVICE_GROUPS`."""
        return pick(group, structs.asdict(self), **internal)

    def check(self) -> None:
        """Raise for values that are wrong or do not go together. Reads no secret."""
        check_limits(self)
        for group in SERVICE_GROUPS:
            self.part(group)
        for name in self.sites:
            check_camera_name(name)
        check_sites(self.sites, self.cameras)
        site_files = {name: site.files() for name, site in self.sites.items()}
        check_paths({**self.cameras, **site_files}, self.inputs())

    def is_live(self, site: str) -> bool:
        return self.cameras[self.sites[site].cameras[0]].live

    def site_of(self, camera: str) -> str | None:
        return next((name for name, site in self.sites.items() if camera in site.cameras), None)

    def only(self, names: Iterable[str]) -> Config:
        return structs.replace(self, cameras={name: self.cameras[name] for name in names})

    def inputs(self) -> list[Path]:
        own = [Path(name) for name in (self.file, self.preview_token_file, self.state_file) if name]
        for folder in (self.models, self.keys):
            own += Path(folder).glob("*") if folder else ()
        return own + [path for camera in self.cameras.values() for path in camera.inputs()]


def read_secret(key: str, variable: str | None, file: str | None) -> str | None:
    """The secret in an environment variable or a file. `key` names the pair of settings.

    The names are never quoted back, since people put the secret itself there by mistake.
    """
    if variable is not None:
        if not os.environ.get(variable):
            raise InputError(
                f"the environment variable that {key}_env names is not set or is empty; "
                "give the variable's name, without $"
            )
        return os.environ[variable]
    if file is None:
        return None
    try:
        with open(file, encoding="utf-8-sig") as text:
            secret = text.readline(MAX_SECRET_BYTES).rstrip("\n")
    except OSError as error:
        raise InputError(f"cannot read the file that {key}_file names: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"the file that {key}_file names is not UTF-8 text") from None
    if not secret:
        raise InputError(f"the file that {key}_file names has nothing on its first line")
    return secret
