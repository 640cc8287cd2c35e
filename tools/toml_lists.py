"""Changing one list of a TOML text, and leaving its comments and all else as they were written."""

import re
import secrets
import tomllib
from collections.abc import Sequence
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import AoT, Array, Table

_INDENT = "  "


class Entry(NamedTuple):
    """An item that the list is to have. Those that it has already keep their order."""

    value: Any
    origin: int | None = None
    """Its index in the old list, or None if it is new."""
    old: Any = None
    """Its value before. Only what differs from this is written."""


def list_text(key: str, values: Sequence[Any]) -> str:
    """`key = [...]`, with an item on each line."""
    lines = "".join(f"{_INDENT}{_inline(value).as_string()},\n" for value in values)
    return f"{key} = [\n{lines}]\n" if values else f"{key} = []\n"


def edit_list(
    text: str, path: Sequence[str], key: str, entries: Sequence[Entry], as_tables: bool
) -> str:
    """Make `key` in the table at `path` hold `entries`.

    A list keeps the form that it has. A new one is written as [[tables]] if `as_tables` is set
    and TOML allows that there.
    """
    document = tomlkit.parse(text)
    table = _at(document, path)
    values = [entry.value for entry in entries]
    if isinstance(existing := table.get(key), Array):
        _edit_array(existing, entries)
    elif existing is not None:
        return _edit_tables(text, path, key, entries)
    elif as_tables and values and _has_header(text, path):
        return _insert_after(text, path, _tables_text([*path, key], values))
    elif _has_header(text, path):
        return _insert_after(text, path, list_text(key, values))
    else:
        table[key] = _inline(values)
    return document.as_string()


def _edit_array(array: Array, entries: Sequence[Entry]) -> None:
    kept = {entry.origin: entry for entry in entries}
    for index in reversed(range(len(array))):
        if index in kept:
            _update(array, index, kept[index].old, kept[index].value)
        else:
            del array[index]
    for entry in entries:
        if entry.origin is None:
            array.append(_inline(entry.value))


def _edit_tables(text: str, path: Sequence[str], key: str, entries: Sequence[Entry]) -> str:
    """tomlkit files the comments above a header under the table before it, and would delete or
    displace them with that table. So tables come and go as lines of text, at marks that it sets.
    """
    count = len(_at(tomlkit.parse(text), [*path, key]))
    if new := [entry.value for entry in entries if entry.origin is None]:
        text = _insert_after(text, [*path, key, count - 1], _tables_text([*path, key], new))
    document, mark = tomlkit.parse(text), _mark()
    tables: AoT = _at(document, [*path, key])
    kept = {entry.origin: entry for entry in entries}
    for index in range(count):
        if index in kept:
            _update(tables, index, kept[index].old, kept[index].value)
        else:
            for name in list(tables[index]):
                del tables[index][name]
            tables[index].comment(mark)
    text = re.sub(rf"(?m)(^\n)?^.*{mark}.*\n?", "", document.as_string())
    # An empty list must be written out, or the key's default would take its place.
    return text if entries else edit_list(text, path, key, (), as_tables=False)


def _update(container: Any, key: str | int, old: Any, new: Any) -> None:
    """Write the smallest parts that differ, so that the comments among them stay."""
    if old == new:
        return
    item = container[key]
    if isinstance(new, dict) and isinstance(item, dict):
        for name in (name for name in new if new[name] != old.get(name)):
            if name in item:
                _update(item, name, old[name], new[name])
            else:
                item[name] = _inline(new[name])
    elif isinstance(new, list) and isinstance(item, list):
        for index, value in enumerate(new):
            if index < len(old):
                _update(item, index, old[index], value)
            else:
                item.append(_inline(value))
        for index in reversed(range(len(new), len(old))):
            del item[index]
    else:
        container[key] = _inline(new)


def _insert_after(text: str, path: Sequence[str | int], lines: str) -> str:
    """Put `lines` after a table's own keys, and before comments that lead the next table."""
    document, mark = tomlkit.parse(text), _mark()
    _own_table(document, path).comment(mark)
    header = document.as_string().partition(mark)[0].count("\n")
    old = text.split("\n")
    end = _last_key_line(old, header) + 1
    # Comments that touch the last key belong to it, unless they touch the next header too.
    after = next((n for n in range(end, len(old)) if not old[n].lstrip().startswith("#")), len(old))
    end = end if after < len(old) and old[after].strip() else after
    return "\n".join([*old[:end], lines.removesuffix("\n"), *(old[end:] or [""])])


def _last_key_line(lines: Sequence[str], header: int) -> int:
    last = header
    for number in range(header + 1, len(lines)):
        line = lines[number].strip()
        # Within an array a line can look like a header; the text up to it then does not parse.
        if line.startswith("[") and _parses("\n".join(lines[header + 1 : number])):
            break
        if line and not line.startswith("#"):
            last = number
    return last


def _parses(text: str) -> bool:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True


def _has_header(text: str, path: Sequence[str]) -> bool:
    """Whether the table is written as [a.b], and not inline or by dotted keys."""
    return _own_table(tomlkit.parse(text), path) is not None


def _own_table(document: Any, path: Sequence[str | int]) -> Any:
    """The part of a table that stands under its own header. Other parts may lie anywhere."""
    parts = [document]
    for step in path:
        if isinstance(step, int):
            parts = [[table for tables in parts for table in tables][step]]
            continue
        bodies = [(part if part is document else part.value).body for part in parts]
        parts = [
            item
            for body in bodies
            for key, item in body
            if key and key.key == step and not key.is_dotted() and isinstance(item, Table | AoT)
        ]
    return next((part for part in parts if not part.is_super_table()), None)


def _at(document: Any, path: Sequence[str]) -> Any:
    for key in path:
        document = document[key]
    return document


def _tables_text(path: Sequence[str], values: Sequence[dict[str, Any]]) -> str:
    header = f"\n[[{tomlkit.key(path).as_string()}]]\n"
    return "".join(
        header + "".join(f"{key} = {_inline(item).as_string()}\n" for key, item in value.items())
        for value in values
    )


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(item) for key, item in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    return tomlkit.item(value)


def _mark() -> str:
    return f"mark-{secrets.token_hex(8)}"
