"""Visits to one zone. A visit can outlast its track, an outage and a restart of the service."""

import math
from collections import deque
from collections.abc import Callable, Sequence

from msgspec import structs

from ..history.records import ShapeKey
from ..zones import Zone
from .ledger import Ledger
from .positions import Outline
from .stays import Stays, Visit
from .tracks import TrackCounts

MAX_HIDDEN_SECONDS = 1.0
"""For which someone who vanishes in mid-picture still counts as inside."""
MAX_OUTAGE_SECONDS = 300.0
_RETURN_SECONDS = 5.0
"""After an outage, those first seen in a zone this soon are taken for those who were there."""
_STILL_SECONDS, _STILL_HEIGHTS = 30.0, 0.5
"""A new track this soon, and this near to where someone stood still, is that person."""
_FLICKER_SECONDS = 2.0
_MIN_LEAVING_MARGIN = 0.1
_SECONDS_PER_MARGIN = 4.0
"""Staying inside is an entry too, since a zone can be thinner than its margin."""
_MAX_VISITS = 64
"""Per track. Earlier ones can no longer be withdrawn."""
_MAX_VANISHED = 1000
_EPSILON = 1e-4


class ZoneState:
    """One track and one zone."""

    def __init__(self) -> None:
        self.visits: deque[Visit] = deque(maxlen=_MAX_VISITS)
        self.touching_since: float | None = None
        self.inherited: tuple[Visit, Visit] | None = None
        """Another track's visit that this one took over, and a copy of it from before."""

    @property
    def current(self) -> Visit | None:
        return self.visits[-1] if self.visits and self.visits[-1].inside else None


class ZoneCounter:
    def __init__(
        self, zone: Zone, ledger: Ledger, emit: Callable[..., None], saved: Sequence[Visit] = ()
    ) -> None:
        self._emit = emit
        self._stays = Stays(ledger, ("zone", zone.name))
        self._states: dict[int, ZoneState] = {}
        self._vanished: deque[Visit] = deque(maxlen=_MAX_VANISHED)
        """Visits that ended without the person being seen to walk out."""
        self.ignored: Sequence[Outline] = ()
        self.set_shape(zone)
        for visit in saved:
            visit.inside, visit.interrupted = False, True
            self._stays.book(visit)
            self._vanished.append(visit)

    @property
    def key(self) -> ShapeKey:
        return self._stays.key

    def set_shape(self, zone: Zone) -> None:
        self.shape, self._outline = zone, Outline(zone.points)
        self._stays.key = ("zone", zone.name)

    def open_visits(self) -> list[Visit]:
        """Those that could go on after a restart."""
        inside = [visit for state in self._states.values() if (visit := state.current)]
        return inside + [visit for visit in self._vanished if visit.interrupted or visit.still]

    def begin(self, time: float) -> None:
        """Frames have begun to come, after a start or an outage."""
        self._stays.begin(time)
        for state in self._states.values():
            state.touching_since = None

    def interrupt(self) -> None:
        """Frames have stopped, so the tracks that end now did not leave."""
        for visit in self.open_visits():
            visit.interrupted = True
        self._stays.book_peaks(math.inf)

    def advance(self, time: float) -> None:
        self._stays.book_peaks(time)
        if self._vanished:
            waiting = [visit for visit in self._vanished if self._is_awaited(visit, time)]
            self._vanished = deque(waiting, _MAX_VANISHED)

    def move(self, track: TrackCounts) -> None:
        """A hidden track's box is a guess, so it neither enters nor leaves."""
        zone, here, time = self.shape, track.last, track.reported
        admitted = zone.admits(track.label, track.best_score)
        if not (state := self._states.get(track.id)):
            state = self._states[track.id] = ZoneState()
        depth = self._outline.depth(here, zone.anchor) if admitted else -math.inf
        if depth < 0:
            state.touching_since = None
            if depth < -max(zone.margin, _MIN_LEAVING_MARGIN) * here.height and state.visits:
                self._walk_out(track, state.visits[-1])
                return
        elif state.touching_since is None and not track.hidden:
            state.touching_since = time
        if not state.current and depth >= 0 and not track.hidden:
            self._try_entering(track, state, depth)
        if visit := state.current:
            visit.position, visit.still, visit.interrupted = here, track.is_still(), False
            self._stays.extend(visit, time)
            if visit.dwelt is None and time - visit.since >= zone.dwell - _EPSILON:
                visit.dwelt = time
                self._announce("dwelt", track, visit)

    def miss(self, track: TrackCounts, time: float, ended: bool = False) -> None:
        """The track is not reported now."""
        if not (state := self._states.get(track.id)):
            return
        visit = state.current
        if visit is None:
            state.touching_since = None
            return
        # The smallest step into an ignored region takes a track out of view.
        exiting = track.is_beside(self.ignored) or (track.is_at_frame_edge() and not visit.still)
        exiting &= not visit.interrupted
        if ended or exiting or time - track.reported > MAX_HIDDEN_SECONDS:
            visit.inside, visit.exited, state.touching_since = False, exiting, None
            self._vanished.append(visit)
            self._announce("left", track, visit)

    def merge(self, older: TrackCounts, younger: TrackCounts, into: int) -> None:
        """Join two ids, and the two parts of a visit that they had split."""
        ours = self._states.pop(older.id, None) or ZoneState()
        theirs = self._states.pop(younger.id, None) or ZoneState()
        self._states[into] = ours
        ours.touching_since = theirs.touching_since or ours.touching_since
        ours.inherited = ours.inherited or theirs.inherited
        for visit in theirs.visits:
            last = ours.visits[-1] if ours.visits else None
            if last and (visit.since <= last.until or _can_continue(last, visit.since)):
                self._forget_vanished(last)
                self._forget_vanished(visit)
                self._stays.join(last, visit)
                if not (last.inside or last.walked_out):
                    self._vanished.append(last)
            else:
                ours.visits.append(visit)

    def withdraw(self, track: TrackCounts) -> None:
        if not (state := self._states.pop(track.id, None)):
            return
        for visit in state.visits:
            self._forget_vanished(visit)
            if state.inherited and visit is state.inherited[0]:
                self._stays.revert(*state.inherited)
                self._vanished.append(visit)
            else:
                self._stays.remove(visit)

    def forget(self, track: TrackCounts) -> None:
        self._states.pop(track.id, None)

    def _try_entering(self, track: TrackCounts, state: ZoneState, depth: float) -> None:
        zone, time, since = self.shape, track.reported, state.touching_since
        assert since is not None
        visit = state.visits[-1] if state.visits else None
        if not (visit and _can_continue(visit, since)):
            visit = self._predecessor(track, since)
        if visit is None:
            stay = time - since + _EPSILON
            deep = depth > zone.margin * track.last.height
            # Someone who comes into view inside the zone has no edge to jitter on.
            appeared = since == track.appeared and (
                track.is_at_frame_edge() or track.is_beside(self.ignored)
            )
            passed = deep or appeared or stay >= _SECONDS_PER_MARGIN * zone.margin
            if not passed or stay < zone.min_stay:
                return
            state.visits.append(self._stays.start(since, track.last))
            self._emit("entered", track, zone=zone.name)
            return
        if not (state.visits and visit is state.visits[-1]):
            self._take_over(state, visit)
        self._forget_vanished(visit)
        visit.inside, visit.exited = True, False
        self._stays.book(visit)
        self._emit("entered", track, zone=zone.name, resumed=True)

    def _predecessor(self, track: TrackCounts, since: float) -> Visit | None:
        """The visit that a track which began inside the zone continues."""
        if not self._vanished or self._outline.depth(track.first, self.shape.anchor) < 0:
            return None

        def distance(visit: Visit) -> float:
            return track.last.heights_from(visit.position) if visit.position else math.inf

        returning = since - self._stays.tracked_since < _RETURN_SECONDS
        candidates = [
            visit
            for visit in self._vanished
            if self._is_awaited(visit, since)
            and (visit.interrupted or visit.until <= track.first.time)
            and (
                (visit.interrupted and returning)
                or (visit.still and not visit.exited and distance(visit) < _STILL_HEIGHTS)
            )
        ]
        return min(candidates, key=distance, default=None)

    def _take_over(self, state: ZoneState, visit: Visit) -> None:
        for other in self._states.values():
            if other.visits and other.visits[-1] is visit:
                other.visits.pop()
        state.inherited = (visit, structs.replace(visit))
        state.visits.append(visit)

    def _is_awaited(self, visit: Visit, time: float) -> bool:
        watched = time - max(visit.until, self._stays.tracked_since)
        return watched < _STILL_SECONDS and abs(time - visit.until) < MAX_OUTAGE_SECONDS

    def _walk_out(self, track: TrackCounts, visit: Visit) -> None:
        if visit.walked_out:
            return
        visit.walked_out = True
        self._forget_vanished(visit)
        if visit.inside:
            self._stays.extend(visit, track.reported)
            visit.inside = False
            self._announce("left", track, visit)

    def _forget_vanished(self, visit: Visit) -> None:
        if visit in self._vanished:
            self._vanished.remove(visit)

    def _announce(self, kind: str, track: TrackCounts, visit: Visit) -> None:
        self._stays.book(visit)
        self._emit(kind, track, zone=self.shape.name, duration=round(visit.until - visit.since, 3))


def _can_continue(visit: Visit, time: float) -> bool:
    """Whether the same person, found inside at `time`, has not been out meanwhile."""
    return not visit.walked_out and (not visit.exited or time - visit.until <= _FLICKER_SECONDS)
