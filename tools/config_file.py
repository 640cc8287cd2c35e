"""From TOML and command-line options to a checked `Config`, with errors that name the key."""

import io
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from datetime import date
from difflib import get_close_matches
from hashlib import sha256
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec

from steertrack.online.options import PATH, declared, marks
from steertrack.online.settings import Anchor, Method
from steertrack.online.types import InputError
from steertrack.sinks.messages import check_camera_name
from steertrack.stream.networks import DETECTORS

from .config import VERSION, CameraConfig, Config

MAX_FILE_BYTES = 4 << 20
MAX_FILE_CAMERAS = 10_000

CAMERA_KEYS = tuple(declared(CameraConfig))
SERVICE_KEYS = tuple(declared(Config))
_TOP_KEYS = (*SERVICE_KEYS, "version", "defaults", "cameras")
_RIVALS = ({"password_env", "password_file"}, {"detector", "detections"})
_TYPE_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list in [ ]",
    "object": "a table",
}

Table = dict[str, Any]


def load_config(path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Config:
    """Read a TOML file. `overrides` replace its keys, for the service and for every camera."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return parse_config(data, Path(path), overrides)


def parse_config(
    data: bytes | str, path: Path, overrides: Mapping[str, Any] | None = None
) -> Config:
    """What `load_config` gives if the file at `path` holds `data`."""
    data, overrides = data.encode() if isinstance(data, str) else data, dict(overrides or {})
    try:
        config = _from_toml(_parse_toml(data), path.absolute(), overrides)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return msgspec.structs.replace(config, digest=sha256(data).hexdigest(), overrides=overrides)


def lone_camera(name: str, options: Mapping[str, Any]) -> Config:
    """The configuration for one camera, from the command line's options."""
    check_camera_name(name)
    service, camera = _split(options)
    return _assemble(service, {name: _camera(camera, where="")})


def _parse_toml(data: bytes) -> Table:
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        return tomllib.loads(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read())
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None


def _from_toml(top: Table, path: Path, overrides: Table) -> Config:
    version = top.pop("version", VERSION)
    if version != VERSION:
        raise InputError(
            f"version: this steertrack reads format {VERSION}; set version = {VERSION}"
        )
    _check_keys(top, _TOP_KEYS, "")
    defaults, tables = top.pop("defaults", {}), top.pop("cameras", {})
    defaults = _prepared(defaults, CameraConfig, "defaults", path.parent)
    if not isinstance(tables, dict) or not tables:
        raise InputError('cameras: write a table for each, as [cameras.door] with source = "..."')
    if len(tables) > MAX_FILE_CAMERAS:
        raise InputError(f"cameras: there are {len(tables)}; the limit is {MAX_FILE_CAMERAS}")
    # Checked alone first, so that a wrong default is reported where it was written.
    _convert({"source": "0"} | defaults, CameraConfig, "defaults")
    service, for_all = _split(overrides)
    cameras = {}
    for name, table in tables.items():
        check_camera_name(name)
        own = _prepared(table, CameraConfig, f"cameras.{name}", path.parent)
        cameras[name] = _camera(_merge(_merge(defaults, own), for_all), f"cameras.{name}")
    top = _prepared(top, Config, "", path.parent)
    return _assemble(top | service | {"file": str(path)}, cameras)


def _split(options: Mapping[str, Any]) -> tuple[Table, Table]:
    service = {key: value for key, value in options.items() if key in SERVICE_KEYS}
    return service, {key: value for key, value in options.items() if key not in service}


def _merge(general: Table, particular: Table) -> Table:
    """A particular `password_file` also replaces a general `password_env`, and the like."""
    replaced = {key for rivals in _RIVALS if rivals & particular.keys() for key in rivals}
    return {key: value for key, value in general.items() if key not in replaced} | particular


def _prepared(table: Any, shape: type, where: str, folder: Path) -> Table:
    """`table` with its keys checked and its paths made absolute, in the tables within it too."""
    annotations = declared(shape)
    _check_keys(table, tuple(annotations), where)

    def prepare(key: str, value: Any, annotation: Any, place: str) -> Any:
        kinds = list(_kinds_in(annotation))
        if key in ("source", "right") and type(value) is int:
            return str(value)
        if key == "start_time" and isinstance(value, date):
            return value.isoformat()
        if key == "detector" and str(value) in DETECTORS:
            return value
        if isinstance(value, str) and (PATH in marks(annotation) or key.endswith("_file")):
            return _absolute(value, folder)
        inner = next(filter(_is_table, kinds), None)
        named = any(get_origin(kind) is dict for kind in kinds)
        if inner and isinstance(value, list):
            return [prepare(key, item, inner, f"{place}[{n}]") for n, item in enumerate(value)]
        if inner and isinstance(value, dict) and named:
            return {
                name: _prepared(v, inner, f"{place}.{name}", folder) for name, v in value.items()
            }
        if inner and isinstance(value, dict):
            return _prepared(value, inner, place, folder)
        return value

    return {
        key: prepare(key, value, annotations[key], f"{where}.{key}".lstrip("."))
        for key, value in table.items()
    }


def _kinds_in(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _kinds_in(argument)


def _is_table(kind: Any) -> bool:
    return isinstance(kind, type) and (issubclass(kind, msgspec.Struct) or is_dataclass(kind))


def _absolute(value: str, folder: Path) -> str:
    """Paths in the file are relative to the file, wherever the service is started."""
    no_path = re.fullmatch(r"\s*|-|\d{1,2}|none|\s*\w+:(//|.*@).*", value, re.S)
    return value if no_path else str(folder / os.path.expanduser(value))


def _camera(table: Table, where: str) -> CameraConfig:
    camera = _convert(table, CameraConfig, where)
    try:
        camera.check()
    except InputError as error:
        raise InputError(f"{where}: {error}" if where else error) from None
    return camera


def _assemble(service: Table, cameras: dict[str, CameraConfig]) -> Config:
    config = _convert(service | {"cameras": {}}, Config, "", options="file" not in service)
    config = msgspec.structs.replace(config, cameras=cameras)
    config.check()
    return config


def _check_keys(table: Any, known: tuple[str, ...], where: str) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{where}: expected a table, written [{where}]")
    for key in table:
        if key in known:
            continue
        close = get_close_matches(key.lower().replace("-", "_"), known, 1)
        if key == "password":
            fix = "keep it out of this file: use password_env or password_file"
        elif known == _TOP_KEYS and key in CAMERA_KEYS:
            fix = "it belongs under [defaults] or [cameras.NAME]"
        elif key in SERVICE_KEYS:
            fix = "it belongs at the top of the file, above the first table"
        elif key in CAMERA_KEYS and re.match(r"(cameras|defaults)\b", where):
            fix = "it belongs directly under the camera's table, above its zones and lines"
        elif key in ("url", "no_pose"):
            fix = "use source" if key == "url" else "use pose = false"
        elif isinstance(table[key], dict) and "source" in table[key]:
            fix = 'write a camera as [cameras.door], or [cameras."door.2"] if its name has a dot'
        else:
            fix = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
        raise InputError(f"{where}{'.' if where else ''}{key[:60]} is not a known key; {fix}")


def _convert[T](table: Table, shape: type[T], where: str, options: bool | None = None) -> T:
    """With `options`, which is the default outside any table, keys are named as --options."""
    try:
        converted = msgspec.convert(table, shape)
        empty = next((key for key, value in table.items() if value == ""), None)
        if empty is None:
            return converted
        problem, place = "it is empty; give a value or leave it out", f".{empty}"
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
    key = (where + place.rstrip("`")).lstrip(".")
    if key and (not where if options is None else options):
        key = "--" + key.replace("_", "-")
    problem = problem.replace(" | null", "").replace("Object missing required field", "add the key")
    problem = re.sub(r"`(\w+)`", lambda word: _TYPE_WORDS.get(word[1], word[1]), problem)
    if key.endswith("anchor"):
        problem = f"choose one of {', '.join(get_args(Anchor))}"
    if key.endswith("method"):
        problem = f"choose one of {', '.join(get_args(Method))}"
    if ".ignored[" in key and "ignored region" not in problem and "anchor" not in key:
        problem += "; write polygons as [[[x, y], [x, y], [x, y]]], in fractions of the frame"
    problem = problem.replace("Expected", "expected")
    raise InputError(f"{key}: {problem}" if key else problem)
