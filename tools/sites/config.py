"""A `[sites.NAME]` table: cameras that share a floor."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Protocol

from msgspec import Meta, Struct

from steertrack.online.options import PATH
from steertrack.online.types import InputError
from steertrack.sinks.recording import Files
from steertrack.sinks.zones import FloorLine, FloorZone, Layout

MAX_SITE_CAMERAS = 64


class SiteConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    cameras: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_SITE_CAMERAS)]
    gap: Annotated[float, Meta(ge=0, le=60)] = 10.0
    """Seconds for which someone whom no camera sees keeps their id."""
    zones: tuple[FloorZone, ...] = ()
    lines: tuple[FloorLine, ...] = ()
    jsonl: Annotated[str | None, PATH] = None
    rotate_megabytes: float | None = None
    rotate_minutes: float | None = None
    keep_files: int | None = None

    def layout(self) -> Layout:
        return Layout(self.zones, self.lines)

    def files(self) -> Files:
        return Files(
            jsonl=self.jsonl,
            rotate_megabytes=self.rotate_megabytes,
            rotate_minutes=self.rotate_minutes,
            keep_files=self.keep_files,
        )


class _Camera(Protocol):
    @property
    def live(self) -> bool: ...

    @property
    def ground(self) -> Sequence[Sequence[float]]: ...

    def start_utc(self) -> float | None: ...


def check_sites(sites: Mapping[str, SiteConfig], cameras: Mapping[str, _Camera]) -> None:
    taken: dict[str, str] = {}
    for name, site in sites.items():
        try:
            if name in cameras:
                raise InputError("a camera has this name too; their topics would be the same")
            site.layout()
            site.files()
            for camera in site.cameras:
                _check_member(camera, cameras, taken)
                taken[camera] = name
            if len({cameras[camera].live for camera in site.cameras}) > 1:
                raise InputError(
                    "it mixes files and live cameras; set realtime = true on the files"
                )
            if len({cameras[camera].start_utc() is None for camera in site.cameras}) > 1:
                raise InputError("give all of its files a start_time, or none of them")
        except InputError as error:
            raise InputError(f"sites.{name}: {error}") from None


def _check_member(camera: str, cameras: Mapping[str, _Camera], taken: Mapping[str, str]) -> None:
    if camera not in cameras:
        raise InputError(f"there is no camera {camera[:64]!r}; list the names of [cameras.NAME]")
    if camera in taken:
        raise InputError(f"{camera} is already listed in sites.{taken[camera]}")
    if not cameras[camera].ground:
        raise InputError(f"cameras.{camera} needs ground points, to place its tracks on the floor")
