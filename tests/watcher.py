"""A started `Reader` that keeps what it was told and what it gave."""

from itertools import islice, pairwise

from steertrack.stream.reader import Reader
from steertrack.stream.sources import Source
from tests.clips import until


class Watcher(Reader):
    def __init__(self, address, **source):
        super().__init__(Source(address, **source))
        self.reports, self.taken = [], []
        self.condition.on_change = self.reports.append
        self.start()

    def frames(self, count):
        for _ in range(count):
            self.taken.append(self.take(30))
            assert self.taken[-1], self.reports
        return self.taken[-count:]

    def to_the_end(self, limit=1000):
        frames = list(islice(iter(lambda: self.take(30), None), limit))
        assert self.ended
        return frames

    def says(self, reason):
        return until(lambda: next((r for r in self.reports if r.reason == reason), None))

    def recovers(self, since):
        """Frames come again, numbered and timed after all earlier ones."""
        until(lambda: self.frames(1)[0].arrival > since)
        self.frames(3)
        assert self.condition.report.state == "live"
        assert all(a.index < b.index and a.time < b.time for a, b in pairwise(self.taken))
