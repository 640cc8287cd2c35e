"""Putting the cameras' updates on a site's clock, and releasing them to fusion step by step."""

import logging
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Collection, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from .feed import PATIENCE, Update

STEP = 0.08
"""Seconds between two steps of fusion."""
LIVE_DELAY = 0.25
"""Seconds for which a step waits for the frames of its moment. Later ones are extrapolated."""
MAX_CLOCK_ERROR = 1.0
"""Seconds between a frame's `utc` and its arrival, beyond which the camera's clock is ignored."""
MAX_WAITING = 256
"""Updates of one camera."""
READ_AHEAD = 8
"""Frames by which a file may be ahead of its site."""
MAX_EMPTY_SECONDS = 60.0
"""A longer stretch that none of a site's files covers is skipped."""

log = logging.getLogger("steertrack")


@dataclass(frozen=True, slots=True)
class Step:
    time: float
    utc: float | None
    updates: list[Update]
    """Those up to `time`, with their views on the site's clock."""


class Clock:
    """Takes updates from any thread, and gives one thread `steps` until it is closed."""

    def __init__(self) -> None:
        self._cameras: list[str] = []
        self._queues: dict[str, deque[Update]] = defaultdict(lambda: deque(maxlen=MAX_WAITING))
        self._changed = threading.Condition()
        self.closed = False

    def set_cameras(self, cameras: Collection[str]) -> None:
        with self._changed:
            self._cameras = sorted(cameras)
            for gone in self._queues.keys() - cameras:
                del self._queues[gone]
            self._changed.notify_all()

    def offer(self, update: Update, patience: float | None) -> bool:
        raise NotImplementedError

    def steps(self) -> Iterator[Step | None]:
        """None stands for a moment of waiting."""
        raise NotImplementedError

    def wait_for_more(self) -> bool:
        """After the steps have ended: whether a restarted camera has made more of them."""
        return False

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify_all()


class LiveClock(Clock):
    """Steps with the wall clock, and so waits for no camera."""

    def __init__(self) -> None:
        super().__init__()
        self._began = time.monotonic()
        self._unsynchronised: set[str] = set()

    def offer(self, update: Update, patience: float | None) -> bool:
        with self._changed:
            if update.view:
                taken = time.monotonic() - self._began - self._age(update)
                update = replace(update, view=replace(update.view, time=taken))
            self._queues[update.camera].append(update)
        return True

    def steps(self) -> Iterator[Step | None]:
        moment = 0.0
        while True:
            with self._changed:
                due = self._began + moment + LIVE_DELAY
                if self._changed.wait_for(lambda: self.closed, due - time.monotonic()):
                    return
                # Steps that a busy machine has missed are not made up for.
                late = time.monotonic() - due
                moment, late = moment + late // STEP * STEP, late % STEP
                updates = []
                for queue in (self._queues[camera] for camera in self._cameras):
                    while queue and not (queue[0].view and queue[0].view.time > moment):
                        updates.append(queue.popleft())
            yield Step(moment, time.time() - late - LIVE_DELAY, updates)
            moment += STEP

    def _age(self, update: Update) -> float:
        """Seconds since the frame was taken: by its `utc`, unless that is plainly wrong."""
        if update.utc is None:
            return update.age
        age, camera = time.time() - update.utc, update.camera
        error = abs(age - update.age)
        if error > MAX_CLOCK_ERROR and camera not in self._unsynchronised:
            self._unsynchronised.add(camera)
            log.warning("%s: its clock is %.1f s off, so its site goes by arrival", camera, error)
        elif error < MAX_CLOCK_ERROR / 2:
            self._unsynchronised.discard(camera)
        return update.age if camera in self._unsynchronised else age


class ReplayClock(Clock):
    """Steps when every file has passed the step's time, so threads cannot change the result.

    Files begin together, unless all of them have a start time.
    """

    def __init__(self) -> None:
        super().__init__()
        self._ended: set[str] = set()

    def offer(self, update: Update, patience: float | None) -> bool:
        def has_room() -> bool:
            return self.closed or len(self._queues[update.camera]) < READ_AHEAD

        with self._changed:
            if patience is not None and not self._changed.wait_for(has_room, patience):
                return False
            self._queues[update.camera].append(update)
            (self._ended.add if update.last else self._ended.discard)(update.camera)
            self._changed.notify_all()
        return True

    def steps(self) -> Iterator[Step | None]:
        heads = yield from self._heads()
        starts = [head.utc for head in heads if head.utc is not None]
        origin = min(starts, default=None) if len(starts) == len(heads) else None

        def moment_of(update: Update) -> float:
            if origin is not None and update.utc is not None:
                return update.utc - origin
            return update.view.time if update.view else -math.inf

        count = 0
        while heads:
            moment = round(count * STEP, 6)
            # A file's end is told in the step after its last frame.
            updates = self._take_endings()
            while due := [head for head in heads if moment_of(head) <= moment + 1e-4]:
                for head in due:
                    assert head.view
                    updates.append(replace(head, view=replace(head.view, time=moment_of(head))))
                self._remove(due)
                heads = yield from self._heads()
            yield Step(moment, None if origin is None else origin + moment, updates)
            count += 1
            if heads and (coming := min(map(moment_of, heads))) > moment + MAX_EMPTY_SECONDS:
                count = math.ceil(coming / STEP)

    def _take_endings(self) -> list[Update]:
        endings = []
        with self._changed:
            for queue in (self._queues[camera] for camera in self._cameras):
                while queue and queue[0].view is None:
                    endings.append(queue.popleft())
        return endings

    def _remove(self, updates: list[Update]) -> None:
        with self._changed:
            for update in updates:
                with suppress(ValueError):  # a reload has taken its camera away
                    self._queues[update.camera].remove(update)
            self._changed.notify_all()

    def _heads(self) -> Generator[None, None, list[Update]]:
        """Returns the next frame of each file that has one more, and yields while it waits."""

        def head(camera: str) -> Update | None:
            return next((update for update in self._queues[camera] if update.view), None)

        def ready() -> bool:
            coming = all(head(camera) or camera in self._ended for camera in self._cameras)
            return self.closed or coming

        while True:
            with self._changed:
                if self._changed.wait_for(ready, PATIENCE):
                    return [update for camera in self._cameras if (update := head(camera))]
            yield None

    def wait_for_more(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self.closed or not self._ended >= set(self._cameras))
            return not self.closed
