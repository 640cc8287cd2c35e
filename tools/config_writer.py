"""Saves the shapes that are drawn on the page into the configuration file, and applies them."""

import codecs
import errno
import io
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from msgspec import structs
from tomlkit.exceptions import TOMLKitError

from steertrack.online.types import InputError
from steertrack.sinks.shapes import NotSavedError, Outline, Section, Shapes

from .config import Config
from .config_file import parse_config
from .toml_lists import Entry, edit_list, list_text

_KEYS = {"cameras": ("zones", "lines", "ignored", "ground"), "sites": ("zones", "lines")}
_BY_HAND = "Put the text below in the file yourself"

Changes = dict[str, list[Entry]]


class ConfigWriter:
    """`running` gives the configuration that is in force.

    `reload` applies the one that it is given, or else reads the file again.
    """

    def __init__(self, running: Callable[[], Config], reload: Callable[..., object]) -> None:
        self._running, self._reload = running, reload
        self._lock = threading.Lock()

    def read(self, section: Section, name: str) -> Shapes:
        return _shapes(_values(self._running(), section, name))

    def save(self, section: Section, name: str, shapes: Shapes) -> None:
        with self._lock:
            config = self._running()
            old = _values(config, section, name)
            if shapes.revision != _shapes(old).revision:
                entries = {key: _by_name(key, old[key], getattr(shapes, key)) for key in old}
                _with_changes(config, section, name, entries)
                raise NotSavedError(
                    "someone else has changed these shapes meanwhile. Discard yours to see theirs, "
                    "or put the text below in the file yourself.",
                    _offered_text(section, name, entries),
                )
            entries = {key: _entries(key, old[key], getattr(shapes, key)) for key in old}
            changes = {k: new for k, new in entries.items() if [e.value for e in new] != old[k]}
            wanted = _with_changes(config, section, name, changes)
            if changes and (reason := self._write(config, wanted, (section, name), changes)):
                raise NotSavedError(reason, _offered_text(section, name, changes))

    def _write(
        self, config: Config, wanted: Config, table: tuple[Section, str], changes: Changes
    ) -> str | None:
        """Why nothing was changed, if so."""
        if config.file is None:
            return "the service was started without --config. Put the text below in such a file."
        path = Path(config.file).resolve()
        try:
            before = _unchanged_content(path, config.digest)
            after = _edited(before, table, changes, config, wanted)
            if after is None:
                return f"the file is laid out in a way that cannot be edited safely. {_BY_HAND}."
            _replace(path, after, config.digest)
        except _EditedMeanwhileError:
            return (
                "the configuration file was edited after the service read it. Send the service "
                "SIGHUP and save again, or put the text below in the file yourself."
            )
        except OSError as error:
            read_only = error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)
            cause = "is read-only" if read_only else f"cannot be written: {error.strerror}"
            return f"the configuration file {cause}. {_BY_HAND}, and send the service SIGHUP."
        try:
            # Totals follow a new name by its unchanged points, so names change before points do.
            if renamed := _renames_alone(changes):
                self._reload(_with_changes(config, *table, renamed))
            self._reload()
        except (InputError, OSError) as error:
            with suppress(OSError, _EditedMeanwhileError):
                _replace(path, before, sha256(after).hexdigest())
            return f"the service cannot read its configuration again: {error}"
        return None


class _EditedMeanwhileError(Exception):
    pass


def _values(config: Config, section: Section, name: str) -> dict[str, list[Any]]:
    """The shapes in force, as TOML values, with those that come from [defaults]."""
    if name not in getattr(config, section):
        raise InputError(f"there is no [{section}.{name[:64]}] any more")
    table = getattr(config, section)[name]
    return {key: [_value(key, shape) for shape in getattr(table, key)] for key in _KEYS[section]}


def _value(key: str, shape: Any) -> Any:
    value = msgspec.json.decode(msgspec.json.encode(shape))
    if key not in ("zones", "lines"):
        return value
    usual = {field.name: field.default for field in structs.fields(shape)}
    return {name: item for name, item in value.items() if getattr(shape, name) != usual[name]}


def _shapes(values: dict[str, list[Any]]) -> Shapes:
    revision = sha256(msgspec.json.encode(values)).hexdigest()
    outlines = {
        key: [_outline(key, value) | {"origin": index} for index, value in enumerate(listed)]
        for key, listed in values.items()
    }
    return msgspec.convert({"revision": revision, **outlines}, Shapes)


def _outline(key: str, value: Any) -> dict[str, Any]:
    if key == "ground":
        return {"points": [value[:2]], "place": value[2:]}
    if isinstance(value, list):
        return {"points": value, "anchor": "center"}
    return {"anchor": "feet"} | {k: value[k] for k in ("name", "points", "anchor") if k in value}


def _entries(key: str, old: list[Any], outlines: Sequence[Outline]) -> list[Entry]:
    origins = [outline.origin for outline in outlines if outline.origin is not None]
    if origins != sorted(set(origins).intersection(range(len(old)))):
        raise InputError(f"the origins of the {key} are out of order or unknown")
    entries = []
    for outline in sorted(outlines, key=lambda outline: outline.origin is None):
        before = None if outline.origin is None else old[outline.origin]
        entries.append(Entry(_edited_value(key, before, outline), outline.origin, before))
    return entries


def _by_name(key: str, old: list[Any], outlines: Sequence[Outline]) -> list[Entry]:
    """For outlines whose origins point into a list that is gone."""
    named = {value["name"]: value for value in old} if key in ("zones", "lines") else {}
    return [Entry(_edited_value(key, named.get(new.name), new)) for new in outlines]


def _edited_value(key: str, before: Any, outline: Outline) -> Any:
    points = [list(point) for point in outline.points]
    if key == "ground":
        return [number for point in (*points, outline.place or ()) for number in point]
    anchor = outline.anchor or "feet"
    if key == "ignored":
        stays_bare = isinstance(before, list) and anchor == "center"
        return points if stays_bare else {"points": points, "anchor": anchor}
    value = (before or {}) | {"name": outline.name or "", "points": points}
    return value | {"anchor": anchor} if anchor != value.get("anchor", "feet") else value


def _renames_alone(changes: Changes) -> Changes:
    """The lists in which a shape is both renamed and moved, with only their names changed."""
    lists = {}
    for key in changes.keys() & {"zones", "lines"}:
        kept = [entry for entry in changes[key] if entry.origin is not None]
        if any(all(e.old[part] != e.value[part] for part in ("name", "points")) for e in kept):
            lists[key] = [Entry(entry.old | {"name": entry.value["name"]}) for entry in kept]
    return lists


def _with_changes(config: Config, section: Section, name: str, changes: Changes) -> Config:
    """Raises InputError for whatever would stop a start."""
    tables = getattr(config, section)
    types = {field.name: field.type for field in structs.fields(tables[name])}
    try:
        shapes = {k: msgspec.convert([e.value for e in v], types[k]) for k, v in changes.items()}
    except msgspec.ValidationError as error:
        raise InputError(str(error).partition(" - at `")[0]) from None
    table = structs.replace(tables[name], **shapes)
    if section == "cameras":
        table.check()
    changed = structs.replace(config, **{section: tables | {name: table}})
    changed.check()
    return changed


def _offered_text(section: Section, name: str, changes: Changes) -> str:
    """The shapes alone, since the rest of the file may hold secrets."""
    header = tomlkit.key([section, name]).as_string()
    lists = "".join(list_text(key, [e.value for e in entries]) for key, entries in changes.items())
    return f"# Put this right under [{header}], and delete its other {', '.join(changes)}.\n{lists}"


def _edited(
    data: bytes, table: tuple[Section, str], changes: Changes, config: Config, wanted: Config
) -> bytes | None:
    """The file's new content, or None unless that reads back as exactly what is `wanted`."""
    reader = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig")
    text = reader.read()
    newline = reader.newlines if isinstance(reader.newlines, str) else "\n"
    with suppress(TOMLKitError, InputError):
        for key, entries in changes.items():
            text = edit_list(text, table, key, entries, as_tables=key in ("zones", "lines"))
        encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
        edited = text.replace("\n", newline).encode(encoding)
        found = parse_config(edited, Path(str(config.file)), config.overrides)
        if structs.replace(found, digest=wanted.digest) == wanted:
            return edited
    return None


def _unchanged_content(path: Path, digest: str | None) -> bytes:
    data = path.read_bytes()
    if sha256(data).hexdigest() != digest:
        raise _EditedMeanwhileError
    return data


def _replace(path: Path, data: bytes, digest: str | None) -> None:
    """Replace the file whole, with its owner and permissions, if it still has that digest."""
    status = path.stat()
    # A rename would succeed on a file that is marked read-only, and root may write to any.
    if not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "read-only")
    descriptor, draft = tempfile.mkstemp(".tmp", f".{path.name}.", path.parent)
    try:
        with open(descriptor, "wb") as file:
            if sys.platform != "win32":
                os.fchown(descriptor, status.st_uid if os.geteuid() == 0 else -1, status.st_gid)
            shutil.copystat(path, draft)
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        _unchanged_content(path, digest)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
