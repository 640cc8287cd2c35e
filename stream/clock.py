"""Stream time, which always moves forward, from timestamps that need not."""

import math
from typing import Literal

DEFAULT_FPS = 25.0
MIN_STEP = 1e-3
MAX_LEAD = 1.0
"""Seconds by which a live timestamp may outrun the wall clock in one step and still be believed."""
MAX_RECORDED_GAP = 600.0
SPEED_WINDOW = 1.0
"""Seconds over which the speed of live timestamps is measured, given `MIN_WINDOW_FRAMES`."""
MIN_WINDOW_FRAMES = 3
MAX_SPEED_ERROR = 1.4
"""The factor by which they may run fast or slow."""
MAX_CLOCK_ERROR = 2.0
"""Seconds from our wall clock within which a camera's is adopted. At thrice that, it is dropped."""
MAX_SLEW = 60.0
"""`utc` follows our own clock back at once when that is set back by more seconds than this."""


class SpeedCheck:
    """Tells timestamps that run at a wrong speed from a hold-up, which a burst then makes good."""

    def __init__(self) -> None:
        self.wrong = False
        self._stamped = self._waited = self._drift = 0.0
        self._frames = self._side = 0

    def reconnect(self) -> None:
        self._stamped = self._waited = 0.0
        self._frames = 0

    def add(self, stamped: float, waited: float) -> None:
        """Count the step from one frame to the next, by timestamps and by arrival."""
        self._stamped += stamped
        self._waited += waited
        self._frames += 1
        if self._waited < SPEED_WINDOW or self._frames < MIN_WINDOW_FRAMES:
            return
        speed = self._stamped / self._waited
        side = 1 if speed > MAX_SPEED_ERROR else -1 if speed < 1 / MAX_SPEED_ERROR else 0
        self._drift = self._drift + self._stamped - self._waited if side else 0.0
        self.wrong = side != 0 and side == self._side and side * self._drift > MAX_LEAD
        self._side = side
        self.reconnect()


class StreamClock:
    """Follows timestamps while they are plausible, and else the arrival times or the usual step."""

    def __init__(self) -> None:
        self.period = 1 / DEFAULT_FPS
        """The usual seconds between frames."""
        self.doubted = False
        """Whether the last timestamp was missing, had jumped or ran at a wrong speed."""
        self._speed = SpeedCheck()
        self._time: float | None = None
        self._stamp: float | None = None
        self._arrival: float | None = None
        self._since_connect = 0

    def reconnect(self) -> None:
        """Timestamps start afresh, and the outage counts as time that has passed."""
        self._stamp, self._since_connect = None, 0
        self._speed.reconnect()

    def tick(self, stamp: float | None, arrival: float | None = None) -> float:
        """The time of the next frame. Recordings have no `arrival`."""
        if arrival is None or self._arrival is None:
            fallback, longest = self.period, MAX_RECORDED_GAP
        else:
            fallback = max(arrival - self._arrival, MIN_STEP)
            longest = fallback + MAX_LEAD
        step = 0.0 if stamp is None or self._stamp is None else stamp - self._stamp
        believed = 0 < step <= longest
        if believed and arrival is not None and self._arrival is not None:
            self._speed.add(step, arrival - self._arrival)
            believed = not self._speed.wrong
        self._since_connect += 1
        # Healthy RTSP streams begin with a missing timestamp and an odd step.
        self.doubted = not believed and self._since_connect > 3
        if not believed:
            step = fallback
        if self._since_connect > 1 and (believed or arrival is not None):
            weight = max(0.05, 1 / (self._since_connect - 1))
            self.period += weight * (step - self.period)
        self._time = 0.0 if self._time is None else self._time + step
        self._stamp, self._arrival = stamp, arrival
        return self._time


class UtcClock:
    """Wall-clock times that never step back: the camera's if they are near ours, else ours."""

    def __init__(self) -> None:
        self.camera_epoch: float | None = None
        """The camera's wall-clock time at timestamp zero."""
        self._adopted = False
        self._last: tuple[float, float] | None = None

    def tick(
        self, time: float, stamp: float | None, arrived: float
    ) -> tuple[float, Literal["camera", "arrival"]]:
        """The `utc` of the frame at stream `time`, which came at our wall-clock time `arrived`."""
        camera = math.inf
        if self.camera_epoch is not None and stamp is not None:
            camera = self.camera_epoch + stamp
        self._adopted = abs(camera - arrived) < MAX_CLOCK_ERROR * (3 if self._adopted else 1)
        utc = camera if self._adopted else arrived
        if self._last and 0 <= self._last[1] - utc < MAX_SLEW:
            # Run slowly until the clock that is behind has caught up.
            utc = self._last[1] + (time - self._last[0]) / 4
        self._last = (time, utc)
        return utc, "camera" if self._adopted else "arrival"


class Backlog:
    """How many seconds of a live stream are waiting undecoded, by Lindley's recursion."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._slack = 0.0

    def add(self, waited: float, busy: float, period: float | None, decoded: bool) -> None:
        """Count a packet: the seconds to get it, to deal with it, and that it lasts if known."""
        if period is None:
            # With no timestamps, only having to wait shows time to spare.
            change = busy - 5 * waited
        elif not decoded:
            change = busy - max(period, waited)
        else:
            # A reader that mostly waits is up to date, whatever the timestamps claim. One that
            # does not may be waiting for a core, so there its waits count as time lost.
            self._slack += 0.1 * (waited - busy - self._slack)
            change = -self.seconds if self._slack > 0 else waited + busy - period
        self.seconds = max(0.0, self.seconds + change)
