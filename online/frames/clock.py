"""A clock for motion. Frames that are stamped on arrival come in bursts that were never shot."""

from ..params.frames import ClockParams
from ..types import Frame


class MotionClock:
    def __init__(self, params: ClockParams) -> None:
        self._params = params
        self.time = 0.0
        """The frames' own time, but for the steps in a burst and the pause after it."""
        self._period = self._lead = self._borrowed = 0.0
        self._steps = 0

    def advance(self, last: Frame | None, frame: Frame) -> None:
        if last is not None:
            step, frames = frame.time - last.time, frame.index - last.index
            usual = frames * self._period
            if step < self._params.burst * usual:
                self._borrowed += usual - step
                self._lead += usual - step
            else:
                self._lead -= min(self._borrowed, max(step - usual, 0))
                self._borrowed = 0.0
            self._steps += 1
            # An outage says little about the period.
            times, slack = self._params.max_period
            period = min(step / frames, times * self._period + slack)
            self._period += max(1 / self._steps, self._params.period_gain) * (period - self._period)
        self.time = frame.time + self._lead
