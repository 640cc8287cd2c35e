"""Events and running totals from the tracks of one camera, or the people of one site."""

import math
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from ...online.settings import ignored_regions
from ...online.site.types import Person, SiteResult
from ...online.types import Ending, Result, Track, TrackChange, Tracklet
from ..history.records import ShapeKey
from ..messages import EventType, Totals
from ..zones import Layout, Line, Zone
from .ledger import Ledger
from .lines import LineCounter
from .positions import Outline, Position, in_frame, on_floor
from .stays import Visit
from .tracks import MAX_PATH, TrackCounts
from .visits import ZoneCounter

MAX_ENDED_TRACKS = 1000
"""An ended track can still be withdrawn or merged."""
_MAX_ENDED_PATH = 32
_MIN_OUTAGE_SECONDS = 2.0

Event = dict[str, Any]


class Counter:
    """Counts at once from each frame's tracks, and corrects the totals when hindsight comes."""

    def __init__(self, layout: Layout, start: Totals) -> None:
        self.ledger = Ledger()
        self.renames: list[tuple[ShapeKey, str]] = []
        """For the caller to pass on to the history, and clear."""
        self._zones: list[ZoneCounter] = []
        self._lines: list[LineCounter] = []
        self._living: dict[int, TrackCounts] = {}
        self._ended: OrderedDict[int, TrackCounts] = OrderedDict()
        self._events: list[Event] = []
        self._size = (1, 1)
        self._origin: float | None = None
        self._time, self._step = -math.inf, 0.0
        self._tracking = False
        self.carry_over(start, {})
        self.set_layout(layout)

    def carry_over(self, totals: Totals, visits: Mapping[str, list[Visit]]) -> None:
        """Go on from an earlier run's totals and `open_visits`, before any shape is set."""
        self.ledger.carry_over(totals)
        self._saved_visits = dict(visits)

    def keys(self) -> list[ShapeKey]:
        return [counter.key for counter in self._counters()]

    def totals(self, unused_too: bool = False) -> Totals:
        return self.ledger.totals(self.ledger.keys() + self.keys() if unused_too else self.keys())

    def open_visits(self) -> dict[str, list[Visit]]:
        """In Unix time."""
        return self._saved_visits | {
            zone.shape.name: [visit.shifted(self.ledger.drift) for visit in zone.open_visits()]
            for zone in self._zones
        }

    def update(self, result: Result | SiteResult, utc: float | None = None) -> list[Event]:
        """`utc` dates the history; without it, time goes on from the first frame's, or from 0."""
        tracklets: Sequence[Tracklet] = ()
        self._advance(result.time if isinstance(result, SiteResult) else result.frame.time, utc)
        self._apply(change for change in result.changes if change.kind == "merged")
        if isinstance(result, SiteResult):
            reported = [
                self._report(person, on_floor(self._time, person.position))
                for person in result.people
            ]
        else:
            self._size, tracklets = (result.frame.width, result.frame.height), result.tracklets
            reported = [
                self._report(track, in_frame(self._time, track.box, *self._size))
                for track in result.tracks
            ]
        self._apply(change for change in result.changes if change.kind == "started")
        for counts in reported:
            self._move(counts)
        for zone in self._zones:
            for counts in self._living.values():
                if counts.reported < self._time:
                    zone.miss(counts, self._time)
        self._close_tracks([c for c in result.changes if c.kind == "ended"], tracklets)
        return self._take_events()

    def finish(self, ending: Ending) -> list[Event]:
        """The frames have stopped. Whoever is in a zone may be found there when they resume."""
        self._interrupt()
        self._close_tracks(ending.changes, ending.tracklets)
        # A tracker that has failed cannot end its tracks.
        for track in list(self._living):
            self._end(track)
        return self._take_events()

    def restart(self) -> None:
        """After `finish`: the ids may be used again."""
        for counts in self._ended.values():
            for counter in self._counters():
                counter.forget(counts)
        self._ended.clear()

    def set_layout(self, layout: Layout) -> list[Event]:
        """Totals go by name, and follow a shape whose name alone has changed."""
        zones = {zone.shape.name: zone for zone in self._zones}
        lines = {line.shape.name: line for line in self._lines}
        self._follow_renames(zones, layout.zones)
        self._follow_renames(lines, layout.lines)
        kept = {zone.name for zone in layout.zones}
        for counter in (counter for name, counter in zones.items() if name not in kept):
            for counts in self._living.values():
                counter.miss(counts, self._time, ended=True)
        self._zones = [self._zone_counter(zone, zones.get(zone.name)) for zone in layout.zones]
        self._lines = [self._line_counter(line, lines.get(line.name)) for line in layout.lines]
        ignored = [Outline(region.points) for region in ignored_regions(layout.ignored)]
        for counter in self._zones:
            counter.ignored = ignored
        return self._take_events()

    def _follow_renames(self, counters: dict[str, Any], shapes: Sequence[Zone | Line]) -> None:
        names, known = {shape.name for shape in shapes}, set(self.ledger.keys())
        gone = {each.shape.points: name for name, each in counters.items() if name not in names}
        for shape in shapes:
            is_new = shape.name not in counters and (shape.kind, shape.name) not in known
            if is_new and (old := gone.pop(shape.points, None)):
                self.ledger.rename((shape.kind, old), shape.name)
                self.renames.append(((shape.kind, old), shape.name))
                counters[shape.name] = counters.pop(old)

    def _zone_counter(self, zone: Zone, counter: ZoneCounter | None) -> ZoneCounter:
        if counter is None:
            saved = [v.shifted(-self.ledger.drift) for v in self._saved_visits.pop(zone.name, ())]
            counter = ZoneCounter(zone, self.ledger, self._emit, saved)
            counter.begin(self._time)
        counter.set_shape(zone)
        return counter

    def _line_counter(self, line: Line, counter: LineCounter | None) -> LineCounter:
        if counter and replace(counter.shape, name=line.name) == line:
            counter.shape = line
            return counter
        return LineCounter(line, self.ledger, self._emit, since=self._time)

    def _counters(self) -> list[ZoneCounter | LineCounter]:
        return [*self._zones, *self._lines]

    def _advance(self, stream_time: float, utc: float | None) -> None:
        """The counter's time starts as Unix time, and then runs as smoothly as the stream's."""
        if self._origin is None:
            self._origin = 0.0 if utc is None else utc - stream_time
        time = self._origin + stream_time
        step = time - self._time
        if step > max(_MIN_OUTAGE_SECONDS, 2 * self._step):
            self._interrupt()
        # Following every jitter of `utc` would make minutes of more or less than 60 seconds.
        if utc is not None and abs(utc - time - self.ledger.drift) > 1:
            self.ledger.drift = utc - time
        for counter in self._counters() if self._tracking else ():
            self.ledger.add_seconds(counter.key, "tracked", self._time, time)
        for zone in self._zones:
            if not self._tracking:
                zone.begin(time)
            zone.advance(time)
        self._time, self._step, self._tracking = time, step if step < math.inf else 0.0, True

    def _interrupt(self) -> None:
        self._tracking = False
        for zone in self._zones:
            zone.interrupt()

    def _report(self, track: Track | Person, position: Position) -> TrackCounts:
        counts = self._living.get(track.id) or self._ended.pop(track.id, None)
        counts = self._living[track.id] = counts or TrackCounts(track.id, track.label, position)
        counts.report(track, position, self._time - self._step - 1e-4)
        return counts

    def _move(self, counts: TrackCounts) -> None:
        for line in () if counts.hidden else self._lines:
            line.move(counts)
        for zone in self._zones:
            zone.move(counts)
        if len(counts.path) > MAX_PATH:
            self._settle(counts, list(counts.path)[: MAX_PATH // 8])

    def _close_tracks(self, changes: Sequence[TrackChange], tracklets: Sequence[Tracklet]) -> None:
        for tracklet in tracklets:
            counts = self._living.get(tracklet.id) or self._ended.get(tracklet.id)
            if counts and not tracklet.withdrawn:
                origin = self._origin or 0.0
                samples = tracklet.samples if self._lines else tracklet.samples[-1:]
                self._settle(
                    counts, [in_frame(origin + s.time, s.box, *self._size) for s in samples]
                )
        self._apply(changes)

    def _take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def _settle(self, counts: TrackCounts, positions: list[Position]) -> None:
        positions = [position for position in positions if position.time > counts.settled_until]
        if positions:
            counts.settled_until = positions[-1].time
            while counts.path and counts.path[0].time <= counts.settled_until:
                counts.path.popleft()
            for line in self._lines:
                line.recount(counts, positions, ended=counts.id in self._ended)

    def _apply(self, changes: Iterable[TrackChange]) -> None:
        for change in changes:
            counts = self._find(change)
            if change.withdrawn:
                self._take(change.id)
                for counter in self._counters():
                    counter.withdraw(counts)
            elif change.kind == "ended":
                self._end(change.id)
            elif change.into is not None:
                self._merge(change.id, change.into)
            into, withdrawn = None if change.into is None else int(change.into), change.withdrawn
            self._emit(change.kind, counts, id=int(change.id), into=into, withdrawn=bool(withdrawn))

    def _find(self, change: TrackChange) -> TrackCounts:
        known = self._living.get(change.id) or self._ended.get(change.id)
        return known or TrackCounts(change.id, change.label, on_floor(self._time, (0, 0)))

    def _take(self, track: int) -> TrackCounts | None:
        return self._living.pop(track, None) or self._ended.pop(track, None)

    def _end(self, track: int) -> None:
        if not (counts := self._living.pop(track, None)):
            return
        self._ended[track] = counts
        self._settle(counts, list(counts.path)[:-_MAX_ENDED_PATH])
        for line in self._lines:
            line.recount(counts, ended=True)
        for zone in self._zones:
            zone.miss(counts, self._time, ended=True)
        if len(self._ended) > MAX_ENDED_TRACKS:
            _, oldest = self._ended.popitem(last=False)
            for counter in self._counters():
                counter.forget(oldest)

    def _merge(self, track: int, into: int) -> None:
        alive = track in self._living or into in self._living
        found = [counts for counts in (self._take(track), self._take(into)) if counts]
        if not found:
            return
        older = min(found, key=lambda counts: counts.first.time)
        unseen = TrackCounts(track + into - older.id, older.label, older.first)
        younger = next((counts for counts in found if counts is not older), unseen)
        for counter in self._counters():
            counter.merge(older, younger, into)
        older.absorb(younger, into)
        (self._living if alive else self._ended)[into] = older
        for line in self._lines:
            line.recount(older, ended=not alive)

    def _emit(self, kind: EventType, track: TrackCounts, **details: Any) -> None:
        self._events.append(
            {"type": kind, **track.description(), "totals": self.totals()} | details
        )
