"""Which files a camera records, and the checks that keep them from destroying anything."""

import mimetypes
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from ..online.options import PATH, Option
from ..online.types import InputError
from .destination import inherited_descriptor
from .layers import DEFAULT_LAYERS, LAYERS
from .messages import KINDS, check_choices

_OUTPUTS = ("mot", "mot_settled", "mots", "jsonl", "video")
_VIDEO_SUFFIXES = (".mp4", ".mkv", ".mov")


class Files(Struct, frozen=True, forbid_unknown_fields=True):
    """`{camera}` in a path stands for the camera's name, and `-` for standard output."""

    mot: Annotated[str | None, Option("FILE", "Immediate boxes in MOTChallenge format."), PATH] = (
        None
    )
    mot_settled: Annotated[str | None, Option("FILE", "Boxes corrected with hindsight."), PATH] = (
        None
    )
    mots: Annotated[str | None, Option("FILE", "Masks in MOTS format."), PATH] = None
    jsonl: Annotated[str | None, Option("FILE", "Every message, one JSON object a line."), PATH] = (
        None
    )
    video: Annotated[str | None, Option("FILE", "An annotated video."), PATH] = None
    jsonl_kinds: tuple[str, ...] = KINDS
    overlay: Annotated[tuple[str, ...], Option("A,B", f"Drawn in it: {', '.join(LAYERS)}.")] = (
        DEFAULT_LAYERS
    )
    rotate_megabytes: Annotated[
        float | None, Option("N", "Start a new recording at this size.")
    ] = None
    rotate_minutes: Annotated[float | None, Option("N", "Start a new recording this often.")] = None
    keep_files: Annotated[
        int | None, Option("N", "Delete all but this many rotated recordings.")
    ] = None
    """How many full files of each recording to keep. None keeps them all."""

    def __post_init__(self) -> None:
        check_choices("kind of message", self.jsonl_kinds, KINDS)
        check_choices("overlay", self.overlay, LAYERS)
        if self.video and Path(self.video).suffix.lower() not in _VIDEO_SUFFIXES:
            raise InputError(f"the video {self.video} must end in {', '.join(_VIDEO_SUFFIXES)}")
        for name in ("rotate_megabytes", "rotate_minutes", "keep_files"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} is {value}; it must be above 0, or left out")

    def paths(self, camera: str) -> dict[str, Path]:
        return {
            output: _path(pattern, camera)
            for output in _OUTPUTS
            if (pattern := getattr(self, output))
        }


def check_paths(cameras: Mapping[str, Files], inputs: Sequence[Path] = ()) -> None:
    """Refuse outputs that cannot be written, or that would overwrite an input or each other."""
    read = {_identity(Path(path)) for path in inputs}
    written: dict[object, str] = {}
    for camera, files in cameras.items():
        for output, path in files.paths(camera).items():
            _check_writable(path)
            identity = _identity(path)
            in_input_folder = _identity(path.resolve().parent) in read and _is_picture(path)
            if identity in read or in_input_folder:
                raise InputError(f"the {output} output would overwrite the input {path}")
            if identity in written and not path.is_char_device():
                raise InputError(
                    f"{path} is both {written[identity]} and the {output} output of {camera}: "
                    "give each a file of its own; {camera} in a path stands for the camera's name"
                )
            written[identity] = f"the {output} output of {camera}"


def _path(pattern: str, camera: str) -> Path:
    return Path(
        "/dev/stdout" if pattern == "-" else pattern.replace("{camera}", camera)
    ).expanduser()


def _identity(path: Path) -> object:
    """The same for all names of one file, links included."""
    if os.path.exists(path):
        status = path.stat()
        return status.st_dev, status.st_ino
    return path.resolve()


def _is_picture(path: Path) -> bool:
    return (mimetypes.guess_type(path)[0] or "").startswith("image/")


def _check_writable(path: Path) -> None:
    descriptor = inherited_descriptor(path)
    if descriptor is not None and (descriptor <= 2 or path.exists()):
        return  # it is open already, whoever owns what is behind it
    if os.path.isdir(path):
        raise InputError(f"cannot write {path}: it is a folder")
    nearest = next(place for place in (path, *path.absolute().parents) if os.path.exists(place))
    if nearest != path and not nearest.is_dir():
        raise InputError(f"cannot write {path}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK):
        # It may be mounted otherwise later.
        if sys.platform != "win32" and os.statvfs(nearest).f_flag & os.ST_RDONLY:
            raise OSError(f"cannot write {path}: the disk is read-only")
        raise InputError(f"cannot write {path}: no permission to write to {nearest}")
