"""MOTChallenge text files: `frame, id, left, top, width, height[, score, ...]`."""

import logging
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from steertrack.online.types import MAX_DETECTIONS, Detections, InputError

MAX_FILE_BYTES = 1 << 30
MAX_FRAME_NUMBER = 2**31 - 1
MAX_LINE = 1 << 16
BATCH_LINES = 4096
LAYOUT = "frame, id, left, top, width, height, score"

_BAD_SCORE = "the score, in column 7, must be from 0 to 1; rescale it, or give only six columns"
_FIRST_COLUMNS = ("frame", "id", "left", "top", "width", "height")
_COLUMN_NAMES = {
    "frame": "frame|frame_?(id|no|number|index|idx)",
    "id": "id|(track|object|obj|target)_?id",
    "left": "(bb_?|bbox_?)?(left|x|x1|x_?min)",
    "top": "(bb_?|bbox_?)?(top|y|y1|y_?min)",
    "width": "(bb_?|bbox_?)?(width|w)",
    "height": "(bb_?|bbox_?)?(height|h)",
    "score": "score|conf|confidence",
    "right": "(bb_?|bbox_?)?(right|x2|x_?max)",
    "bottom": "(bb_?|bbox_?)?(bottom|y2|y_?max)",
}
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?(e[-+]?\d+)?", re.I)

log = logging.getLogger("steertrack")


class _Table(NamedTuple):
    rows: np.ndarray
    lines: np.ndarray
    """The number of each row's line."""

    def refuse(self, path: Path, wrong: Any, fault: str) -> None:
        if wrong.any():
            raise InputError(f"{path}, line {self.lines[wrong.argmax()]}: {fault}")


def read_rows(path: str | PathLike[str]) -> np.ndarray:
    """The file's rows as (n, 6 to 10) float64, sorted by frame.

    Fields are split by commas, semicolons or white space. Titles and a header above the rows,
    blank lines and lines that start with `#` are passed over.
    """
    parts = [table.rows for table in _read_tables(Path(path))]
    rows = np.concatenate(parts) if parts else np.empty((0, 10))
    return rows[np.argsort(rows[:, 0], kind="stable")]


def _read_tables(path: Path) -> Iterator[_Table]:
    """The checked rows, a batch at a time, so that a large file's text is never held whole."""
    lines = _read_lines(path)
    titles, header, first = 0, None, None
    for number, line in lines:
        if _is_row(line):
            first = (number, line)
            break
        titles, header = titles + 1, (number, line)
    if first is None:
        if header is None or (titles == 1 and "frame" in header[1].lower()):
            return
        raise InputError(f"{path} has no rows of numbers; expected {LAYOUT}")
    delimiter = next((mark for mark in ";," if mark in first[1]), None)
    if header:
        _check_header(path, *header, delimiter)
    columns = len(first[1].split(delimiter))
    if not 6 <= columns <= 10:
        raise InputError(f"{path}, line {first[0]}: {columns} columns; expected 6 to 10: {LAYOUT}")
    lines = chain([first], lines)
    while batch := list(islice(lines, BATCH_LINES)):
        rows = _parse(path, batch, delimiter, columns)
        table, frame = _Table(rows, np.array([number for number, _ in batch])), rows[:, 0]
        table.refuse(path, ~np.isfinite(rows[:, :7]).all(axis=1), "a value is not a finite number")
        no_frame = (frame != np.floor(frame)) | (frame < 1) | (frame > MAX_FRAME_NUMBER)
        table.refuse(path, no_frame, "frames are whole numbers that count from 1")
        negative = (rows[:, 4:6] < 0).any(axis=1)
        table.refuse(path, negative, f"the width or height is negative; expected {LAYOUT}")
        yield table


def _read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that hold something, each with its number."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        with path.open(encoding="utf-8-sig") as file:
            for number, text in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
                if len(text) == MAX_LINE:
                    raise InputError(f"{path}, line {number}: it is too long; expected {LAYOUT}")
                line = text.replace('"', "").strip().rstrip(",; \t")
                if line[:1] not in "#":
                    yield number, line
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def _is_row(line: str) -> bool:
    """Mostly numbers, so that a first row with a fault in it is not taken for a title."""
    fields = re.split(r"[\s,;]+", line)
    return 2 * sum(bool(_NUMBER.fullmatch(field)) for field in fields) > len(fields)


def _check_header(path: Path, number: int, line: str, delimiter: str | None) -> None:
    """Columns are read by position, so a header that says otherwise must not pass unnoticed."""
    names = [re.sub(r"[\s-]+", "_", name.strip(" <>\t")) for name in line.split(delimiter)]
    if len(names) < len(_FIRST_COLUMNS):
        return
    for column, (name, expected) in enumerate(zip(names, (*_FIRST_COLUMNS, "score"), strict=False)):
        meanings = [key for key, known in _COLUMN_NAMES.items() if re.fullmatch(known, name, re.I)]
        if meanings and expected not in meanings:
            raise InputError(
                f"{path}, line {number}: column {column + 1} is {name!r}; expected {LAYOUT}"
            )


def _parse(
    path: Path, lines: list[tuple[int, str]], delimiter: str | None, columns: int
) -> np.ndarray:
    with suppress(ValueError):
        rows = np.loadtxt([line for _, line in lines], delimiter=delimiter, comments=None, ndmin=2)
        if rows.shape[1] == columns:
            return rows
    for number, line in lines:
        fields = line.split(delimiter)
        if len(fields) != columns:
            raise InputError(
                f"{path}, line {number}: {len(fields)} columns, where the first row has {columns}"
            )
        for field in fields:
            try:
                float(field)
            except ValueError:
                raise InputError(
                    f"{path}, line {number}: {field.strip()[:40]!r} is not a number such as 12.5"
                ) from None
    raise InputError(f"{path} has numbers in a form that cannot be read; write them as 12.5")


class DetectionFile:
    """A file of detections that stands in for a detector. With no score column, scores are 1."""

    def __init__(self, path: str | PathLike[str], label: str = "person") -> None:
        self._label = label
        path = Path(path)
        # Grown in place, since joining batches would hold everything twice.
        frames, values = array("i"), array("d")
        for table in _read_tables(path):
            rows = table.rows
            scores = rows[:, 6] if rows.shape[1] > 6 else np.ones(len(rows))
            table.refuse(path, (scores < 0) | (scores > 1), _BAD_SCORE)
            has_area = (rows[:, 4:6] > 0).all(axis=1)
            frames.frombytes(rows[has_area, 0].astype(np.intc).tobytes())
            values.frombytes(np.column_stack([rows[:, 2:6], scores])[has_area].tobytes())
        if not frames:
            log.warning("%s holds no detections, so nothing will be tracked", path)
        self._frames = np.frombuffer(frames, np.intc)
        self._values = np.frombuffer(values).reshape(-1, 5)
        self._order = None
        if (self._frames[1:] < self._frames[:-1]).any():
            self._order = np.argsort(self._frames)
            self._frames.sort()
        crowded = self._frames[MAX_DETECTIONS:] == self._frames[:-MAX_DETECTIONS]
        if crowded.any():
            frame = self._frames[crowded.argmax()]
            raise InputError(
                f"{path} has {(self._frames == frame).sum()} detections in frame {frame}; "
                f"the limit is {MAX_DETECTIONS} a frame"
            )

    def at(self, frame: int) -> Detections:
        key = np.intc(frame)
        span = slice(self._frames.searchsorted(key), self._frames.searchsorted(key, "right"))
        rows = self._values[span if self._order is None else self._order[span]]
        # One order within a frame, so that the order of the file's rows cannot change the tracks.
        rows = rows[np.lexsort((*rows[:, :4].T, -rows[:, 4]))]
        boxes = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
        return Detections(boxes, rows[:, 4].copy(), [self._label] * len(rows), frame)
