"""A camera's counts in a state file, and their reports."""

from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from steertrack.online.types import Ending
from steertrack.sinks.camera_counts import CameraCounts
from steertrack.sinks.history.report import Query, rows
from steertrack.sinks.history.updates import Saved, Update
from steertrack.sinks.state import StateFile
from steertrack.sinks.zones import Layout
from tests.sinks.results import result
from tests.sinks.street import GATE, TILL

NOON = datetime.fromisoformat("2027-03-01T12:00Z").timestamp()


SHOP = Layout([TILL], [GATE])


@contextmanager
def serving(path, start=NOON, layout=SHOP, **options):
    """Gives a function that plays seconds of tracks, at two frames a second."""

    def play(seconds, *tracks, **more):
        for _ in range(round(2 * seconds)):
            play.frame += 5
            plain = result(play.frame, tracks, size=(320, 240), **more)
            counts.update(replace(plain, frame=replace(plain.frame, utc=start + plain.frame.time)))
        return counts.totals

    with StateFile(path, **options) as play.state:
        counts = play.counts = CameraCounts("door", layout, play.state, live=False)
        play.frame = -4
        yield play
        counts.finish(Ending())


def table(path, every="1m", timezone="UTC", **query):
    return list(rows(path, Query(every, timezone=timezone, **query)))


def column(report, name, kind="zone"):
    return [row[name] for row in report if row["kind"] == kind]


def sums(report):
    fields = ("in", "out", "entered", "left", "dwelt")
    return tuple(sum(row[field] or 0 for row in report) for field in fields)


def flat(totals):
    zone = totals.zones["till"]
    return (*totals.lines["gate"].values(), zone.entered, zone.left, zone.dwelt)


def fill(path, minutes, name="gate", **options):
    """One crossing in each of the minutes."""
    counts = {("line", name, minute): {"in": 1, "tracked": 60} for minute in minutes}
    with StateFile(path, **options) as state:
        state.save("door", Update(Saved(shapes=[("line", name)]), counts))
