"""One camera's counter, joined to the store that keeps its totals and history."""

import logging
import time

from ..online.site.types import SiteResult
from ..online.types import Ending, Result
from .counting import Counter, Event
from .history.updates import CountStore, Saved, Update
from .messages import Totals
from .zones import Layout

_SAVE_INTERVAL = 1.0
_MAX_REPLAYS = 1000

log = logging.getLogger("steertrack")


class CameraCounts:
    """A recording's history is dated by its start time if it has one, and else from now."""

    def __init__(self, name: str, layout: Layout, store: CountStore | None, live: bool) -> None:
        self._name, self._store, self._live = name, store, live
        self._counter = Counter(Layout(), Totals())
        self._layout, self._saved = layout, Saved()
        self._loaded = self._began = False
        self._offset: float | None = None
        self._next_save = 0.0
        self.set_layout(layout)

    @property
    def error(self) -> OSError | None:
        return self._store.error if self._store and self._loaded else None

    def update(self, result: Result | SiteResult) -> list[Event]:
        moment = result if isinstance(result, SiteResult) else result.frame
        if self._live:
            # The machine's clock, which all cameras share and which no camera can set wrong.
            utc = time.time()
        elif moment.utc is not None:
            utc = moment.utc
            self._check_replay(utc - moment.time)
        else:
            self._offset = self._offset or time.time() - moment.time
            utc = self._offset + moment.time
        events = self._counter.update(result, utc)
        if self._counter.ledger.changed or time.monotonic() >= self._next_save:
            self._save()
        return events

    def finish(self, ending: Ending) -> list[Event]:
        """At an outage, a tracker's fault or a stop."""
        events = self._counter.finish(ending)
        self._save()
        return events

    def restart(self) -> None:
        self._counter.restart()

    def set_layout(self, layout: Layout) -> list[Event]:
        if self._store and not self._loaded and (layout.zones or layout.lines):
            self._saved, self._loaded = self._store.load(self._name), True
            self._counter.carry_over(self._saved.totals, self._saved.visits)
        self._layout = layout
        events = self._counter.set_layout(layout)
        self._save()
        return events

    def _check_replay(self, start: float) -> None:
        """A recording that is played twice must not be in the history twice."""
        if self._began or not self._loaded:
            return
        self._began, start = True, round(start, 2)
        if start in self._saved.replays:
            log.warning(
                "%s: a recording with this start time is in the history already; "
                "this run's counts are not added",
                self._name,
            )
            self._store, self._loaded = None, False
            self._counter = Counter(self._layout, Totals())
            self._save()
        else:
            self._saved.replays = [*self._saved.replays, start][-_MAX_REPLAYS:]

    def _save(self) -> None:
        counter = self._counter
        self.totals = counter.totals()
        self._next_save = time.monotonic() + _SAVE_INTERVAL
        minutes, renames, counter.renames = counter.ledger.take_minutes(), counter.renames, []
        if self._store and self._loaded:
            totals, replays = counter.totals(unused_too=True), self._saved.replays
            # Nobody stays on from one undated recording to the next.
            visits = counter.open_visits() if self._offset is None else {}
            saved = Saved(totals, counter.keys(), visits, replays)
            self._store.save(self._name, Update(saved, minutes, renames))
