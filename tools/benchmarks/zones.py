"""Zones' occupancy, stays and alarms from the tracker, beside those that the labels give."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from .counts import Clips, Detector, scored_rows

if TYPE_CHECKING:
    import numpy as np

    from steertrack.online.types import Result
    from steertrack.sinks.counting import Event
    from steertrack.sinks.zones import Layout

ALARM = {"margin": 0.0}
"""The settings that the manual gives for alarms."""

Rectangle = tuple[float, float, float, float]
_WHOLE, _IGNORED, _BESIDE = (0.0, 0.0, 1.0, 1.0), (0.0, 0.0, 0.55, 1.0), (0.55, 0.0, 1.0, 1.0)
_THIRDS = [(third / 3, 0.0, (third + 1) / 3, 1.0) for third in range(3)]
_MIN_VISIT = 1.0
"""A shorter visit of the labels needs no alert, though one is not false."""
_MAX_LABEL_GAP = 0.5
_MIN_OVERLAP = 0.3


class _Visit(NamedTuple):
    person: int
    start: float
    end: float


class Replay(NamedTuple):
    times: np.ndarray
    """Of each frame."""
    size: tuple[int, int]
    occupancy: np.ndarray
    """Of the first zone, on each frame."""
    events: list[Event]


def occupancy(clips: Clips, detector: Detector = None) -> None:
    """Occupancy and mean stay of the whole frame, and of a zone beside an ignored region."""
    from steertrack.online import Settings
    from steertrack.sinks.zones import Layout, Zone
    from steertrack.stream import track
    from steertrack.stream.mot_files import read_rows

    from ..evaluation.clips import find_clips

    print("| Clip | Zone | Labels | Occupancy right | Mean stay, labels | Tracker | Difference |")
    print("|---" * 7 + "|")
    for clip in find_clips(clips):
        for name, place, ignored in (("whole", _WHOLE, []), ("beside", _BESIDE, [_IGNORED])):
            layout = Layout([Zone(name, _corners(place))], [], list(map(_corners, ignored)))
            (footage, fps), settings = clip.footage, Settings(ignored=layout.ignored)
            replay = count(track(footage, fps=fps, detector=detector, settings=settings), layout)
            sets = {"scored": scored_rows(clip.labels), "all": read_rows(clip.labels)}
            # Nine-column files also label things that are no people.
            if sets["all"].shape[1] == 9 or len(sets["all"]) == len(sets["scored"]):
                del sets["all"]
            for which, labels in sets.items():
                right, theirs, ours = score_occupancy(replay, labels, place)
                stays = f"{theirs:.1f} s | {ours:.1f} s | {ours / theirs - 1:+.0%}"
                print(f"| {clip.name} | {name} | {which} | {right:.1%} | {stays} |")


def alarms(
    clips: Clips,
    detector: Detector = None,
    defaults: Annotated[bool, typer.Option("--defaults", help="Not the alarm settings.")] = False,
) -> None:
    """How soon visits to the left, middle and right third of the picture raise `entered`."""
    import numpy as np

    from steertrack.stream import track

    from ..evaluation.clips import find_clips

    print("| Clip | Visits | Alerted within 1 s | Alerts | False |\n" + "|---" * 5 + "|")
    sums = np.zeros(4, int)
    for clip in find_clips(clips):
        (footage, fps), layout = clip.footage, thirds(**({} if defaults else ALARM))
        replay = count(track(footage, fps=fps, detector=detector), layout)
        sums += (figures := score_alarms(replay, clip.labels))
        print(f"| {clip.name} | {' | '.join(map(str, figures))} |")
    visits, prompt, alerts, false = sums
    print(f"| All | {visits} | {prompt / visits:.1%} | {alerts} | {false / max(alerts, 1):.1%} |")


def thirds(**settings: float) -> Layout:
    from steertrack.sinks.zones import Layout, Zone

    return Layout([Zone(str(n), _corners(at), **settings) for n, at in enumerate(_THIRDS)])  # type: ignore[arg-type]


def count(results: Iterable[Result], layout: Layout) -> Replay:
    import numpy as np

    from steertrack.sinks.counting import Counter
    from steertrack.sinks.messages import Totals

    counter, times, inside, events = Counter(layout, Totals()), [], [], []
    for result in results:
        frame = result.frame
        events += [event | {"frame": frame.index} for event in counter.update(result)]
        times.append(frame.time)
        inside.append(counter.totals().zones[layout.zones[0].name].occupancy)
    minutes = counter.ledger.take_minutes().values()
    sums = {field: sum(row.get(field, 0) for row in minutes) for field in ("stayed", "left")}
    events.append({"type": "history"} | sums)
    return Replay(np.array(times), (frame.width, frame.height), np.array(inside), events)


def score_occupancy(
    replay: Replay, labels: np.ndarray, place: Rectangle
) -> tuple[float, float, float]:
    """The share of frames that are right, and the labels' and the history's mean stay."""
    import numpy as np

    frames = labels[_inside(labels, replay.size, place), 0].astype(int)
    truth = np.bincount(frames, minlength=len(replay.times) + 1)[1 : len(replay.times) + 1]
    stays = [visit.end - visit.start for visit in _visits(replay, labels, place)]
    history = replay.events[-1]
    ours = history["stayed"] / max(history["left"], 1)
    return float(np.mean(truth == replay.occupancy)), float(np.mean(stays)), ours


def score_alarms(replay: Replay, path: Path) -> tuple[int, int, int, int]:
    """Visits, those with an alert about that person within a second, alerts, and false alerts.

    An alert is false if its box is on no labelled person who is in the zone within a second.
    """
    from steertrack.stream.mot_files import read_rows

    scored, everyone = scored_rows(path), read_rows(path)
    if everyone.shape[1] == 9:
        everyone = everyone[[kind in (1, 2, 7) for kind in everyone[:, 7]]]
    visits = prompt = alerts = false = 0
    for number, place in enumerate(_THIRDS):
        raised = [
            (replay.times[event["frame"] - 1], _people_under(event, everyone))
            for event in replay.events
            if event["type"] == "entered" and event["zone"] == str(number)
            if not event.get("resumed")
        ]
        for visit in _visits(replay, scored, place):
            if visit.end - visit.start >= _MIN_VISIT:
                visits += 1
                prompt += any(
                    visit.person in who and abs(at - visit.start) <= 1 for at, who in raised
                )
        real = list(_visits(replay, everyone, place))
        alerts += len(raised)
        false += sum(
            not any(v.person in who and v.start - 1 <= at <= v.end + 1 for v in real)
            for at, who in raised
        )
    return visits, prompt, alerts, false


def _people_under(event: Event, labels: np.ndarray) -> set[int]:
    import numpy as np

    from steertrack.online.geometry import iou

    rows = labels[labels[:, 0] == event["frame"]]
    boxes = np.c_[rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]
    return set(rows[iou(np.array([event["box"]]), boxes)[0] >= _MIN_OVERLAP, 1].astype(int))


def _visits(replay: Replay, labels: np.ndarray, place: Rectangle) -> Iterator[_Visit]:
    rows = labels[_inside(labels, replay.size, place) & (labels[:, 0] <= len(replay.times))]
    for person, own in groupby(sorted(rows[:, [1, 0]].astype(int).tolist()), lambda row: row[0]):
        start, *times = (float(replay.times[frame - 1]) for _, frame in own)
        last = start
        for time in times:
            if time - last > _MAX_LABEL_GAP:
                yield _Visit(person, start, last)
                start = time
            last = time
        yield _Visit(person, start, last)


def _inside(labels: np.ndarray, size: tuple[int, int], place: Rectangle) -> np.ndarray:
    """The zones here span the picture's height."""
    x = ((labels[:, 2] + labels[:, 4] / 2) / size[0]).clip(1e-3, 1 - 1e-3)
    return (place[0] <= x) & (x < place[2])


def _corners(place: Rectangle) -> tuple[tuple[float, float], ...]:
    x1, y1, x2, y2 = place
    return (x1, y1), (x2, y1), (x2, y2), (x1, y2)
