"""The intervals of a report, by the clock on a wall. Instants are minutes since 1970."""

import math
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal

from ...online.types import InputError

_DAY, _WEEK = 24 * 60, 7 * 24 * 60
_UNITS = {"m": 1, "min": 1, "h": 60, "d": _DAY, "w": _WEEK}
_FIRST_MONDAY = 4 * _DAY


def parse_length(text: str) -> int | None:
    found = re.fullmatch(r"(\d{1,5}) ?(min|[mhdw])", text.strip(), re.A)
    return int(found[1]) * _UNITS[found[2]] if found else None


def parse_every(text: str) -> int:
    minutes = parse_length(text)
    if not minutes or (_DAY % minutes and minutes != _WEEK):
        raise InputError(
            f"cannot report every {text[:40]!r}: give a length that divides a day, "
            "such as 1m, 15m, 2h or 1d, or 1w"
        )
    return minutes


def parse_zone(name: str | None) -> tzinfo:
    """None is this machine's."""
    try:
        return tzlocal.get_localzone() if name is None else ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        what = "this machine's setting" if name is None else repr(name[:60])
        raise InputError(f"{what} is no time zone; give one such as Europe/Berlin or UTC") from None


def parse_instant(text: str, zone: tzinfo) -> int:
    """A date, a date and a time, or how long ago."""
    if (ago := parse_length(text)) is not None:
        return max(now() - ago, 0)
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f"{text[:40]!r} is no time; write 2027-03-28, 2027-03-28T09:30, or 24h for a day ago"
        ) from None
    if not 1970 <= moment.year < 3000:
        raise InputError(f"{text!r} is not between 1970 and 2999")
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        twice = moment.timestamp() < moment.replace(fold=1).timestamp()
        if twice and (moment.hour, moment.minute) != (0, 0):
            raise InputError(f"{text!r} comes twice that day; add its offset, such as {moment:%z}")
    return int(moment.timestamp() // 60)


def now() -> int:
    return int(time.time() // 60)


def label(minute: int, zone: tzinfo) -> str:
    return datetime.fromtimestamp(60 * minute, zone).isoformat()


def edges(start: int, every: int, zone: tzinfo, backwards: bool = False) -> Iterator[int]:
    """The instants at which intervals begin, from `start` on.

    A day is as long as the clock makes it, and an hour that comes twice is two intervals.
    """

    def interval(minute: int) -> tuple[int, int]:
        wall = datetime.fromtimestamp(60 * minute, zone).replace(tzinfo=UTC)
        local = int(wall.timestamp() // 60)
        return (local - _FIRST_MONDAY) // every, local - minute if every <= 60 else 0

    # Every time zone is a whole number of quarter hours from UTC.
    step = math.gcd(every, 15)
    minute = start - start % step if backwards else start + -start % step
    while True:
        if interval(minute) != interval(minute - 1):
            yield minute
        minute += -step if backwards else step
