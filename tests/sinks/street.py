"""A counter at a gate and a till, and people who walk past them."""

from steertrack.online.types import TrackChange
from steertrack.sinks.counting import Counter
from steertrack.sinks.messages import Totals
from steertrack.sinks.zones import Layout, Line, Zone
from tests.sinks.results import person, result

# On the 320x240 frame: a line up x = 160, where `in` is rightwards, and a zone right of x = 240.
GATE = Line("gate", ((0.5, 0.9), (0.5, 0.3)))


TILL = Zone("till", ((0.75, 0), (1, 0), (1, 1), (0.75, 1)), dwell=2)


class Street:
    def __init__(self, layout=Layout([TILL], [GATE])):  # noqa: B008
        self.counter, self.frame, self.events = Counter(layout, Totals()), 0, []

    def step(self, *tracks, **more):
        self.frame += 1
        self.events += self.counter.update(result(self.frame, tracks, **more))

    def walk(self, id, *xs, **more):
        for x in xs:
            self.step(person(id, x, **more))

    def wait(self, seconds):
        for _ in range(round(10 * seconds)):
            self.step()

    def change(self, kind, id, **more):
        self.step(changes=[TrackChange(kind, id, "person", **more)])

    @property
    def crossed(self):
        return tuple(self.counter.totals().lines["gate"].values())

    @property
    def till(self):
        return self.counter.totals().zones["till"]
