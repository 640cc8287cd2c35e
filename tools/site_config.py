"""A `[sites.NAME]` table: cameras that share a floor."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from steertrack.online.types import InputError
from steertrack.sinks.recording import Files
from steertrack.sinks.zones import Layout, Line, Zone

if TYPE_CHECKING:
    from .config import CameraConfig

MAX_SITE_CAMERAS = 64


class SiteConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    cameras: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_SITE_CAMERAS)]
    gap: Annotated[float, Meta(ge=0, le=60)] = 10.0
    """Seconds for which someone whom no camera sees keeps their id."""
    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()
    jsonl: str | None = None

    def layout(self) -> Layout:
        return Layout(self.zones, self.lines)

    def files(self) -> Files:
        return Files(jsonl=self.jsonl)


def is_replay(camera: "CameraConfig") -> bool:
    return not camera.views(password=None)[0].live


def check_sites(sites: Mapping[str, SiteConfig], cameras: Mapping[str, "CameraConfig"]) -> None:
    taken: dict[str, str] = {}
    for name, site in sites.items():
        try:
            if name in cameras:
                raise InputError("a camera has this name too; their topics would be the same")
            site.layout()
            for camera in site.cameras:
                _check_member(camera, cameras, taken)
                taken[camera] = name
            if len({is_replay(cameras[camera]) for camera in site.cameras}) > 1:
                raise InputError(
                    "it mixes files and live cameras; set realtime = true on the files"
                )
        except InputError as error:
            raise InputError(f"sites.{name}: {error}") from None


def _check_member(
    camera: str, cameras: Mapping[str, "CameraConfig"], taken: Mapping[str, str]
) -> None:
    if camera not in cameras:
        raise InputError(f"there is no camera {camera[:64]!r}; list the names of [cameras.NAME]")
    if camera in taken:
        raise InputError(f"{camera} is already listed in sites.{taken[camera]}")
    if not getattr(cameras[camera], "ground", ()):
        raise InputError(f"cameras.{camera} needs ground points, to place its tracks on the floor")
