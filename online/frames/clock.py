"""A clock for motion. Frames that are stamped on arrival come in bursts that were never shot."""

from ..types import Frame

BURST = 0.2
"""The share of the usual period under which a step is not believed."""


class Pace:
    def __init__(self) -> None:
        self.time = 0.0
        """The frames' own time, but for the steps in a burst and the pause after it."""
        self._period = self._lead = self._borrowed = 0.0
        self._steps = 0

    def advance(self, last: Frame | None, frame: Frame) -> None:
        if last is not None:
            step, frames = frame.time - last.time, frame.index - last.index
            usual = frames * self._period
            if step < BURST * usual:
                self._borrowed += usual - step
                self._lead += usual - step
            else:
                self._lead -= min(self._borrowed, max(step - usual, 0))
                self._borrowed = 0.0
            self._steps += 1
            # An outage says little about the period.
            period = min(step / frames, 3 * self._period + 0.1)
            self._period += max(1 / self._steps, 0.1) * (period - self._period)
        self.time = frame.time + self._lead
