"""The threads on which every camera's networks run."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

from ..turns import Turns

Kind = Literal["detect", "pose"]

NICENESS_PER_CAMERA, MAX_NICENESS = 3, 10
"""Added to a worker's nice value, so that a frame loop that wakes up takes the core from it.

Other programs do so too, and therefore it is no higher than the frame loops need.
"""


@dataclass(slots=True)
class _Queue:
    """One camera's jobs of one kind."""

    kind: Kind
    jobs: deque[tuple[Future[Any], Callable[[], Any]]]
    served: float = 0.0
    """Seconds of work received, on the clock that all queues share."""
    running: int = 0


class Workers:
    """Runs at most `threads` jobs at once. The queue that has had the least time goes next.

    Each camera has a queue for detections and one for poses. With several threads, one is kept
    from detections, so that a short pose run never waits behind a long detector run.
    """

    def __init__(self, threads: int, cameras: int = 1) -> None:
        self.turns = Turns(threads)
        """For the frame loops of the same cameras."""
        self._niceness = min(NICENESS_PER_CAMERA * cameras, MAX_NICENESS)
        self._queues: dict[tuple[Hashable, Kind], _Queue] = {}
        self._changed = threading.Condition()
        self._clock = 0.0
        self._max_detections = max(1, threads - 1)
        self._closed = False
        for number in range(threads):
            threading.Thread(target=self._work, name=f"networks-{number}", daemon=True).start()

    def submit[T](
        self, camera: Hashable, kind: Kind, function: Callable[..., T], *args: Any
    ) -> Future[T]:
        """Queue `function(*args)`. After `close`, the future comes back cancelled."""
        future: Future[T] = Future()
        with self._changed:
            if self._closed:
                future.cancel()
                return future
            # Idle queues that owe no time are forgotten, so cameras can come and go for ever.
            self._queues = {
                key: queue
                for key, queue in self._queues.items()
                if queue.jobs or queue.running or queue.served > self._clock
            }
            queue = self._queues.setdefault((camera, kind), _Queue(kind, deque()))
            if not queue.jobs:  # time spent idle is not saved up
                queue.served = max(queue.served, self._clock)
            queue.jobs = deque(job for job in queue.jobs if not job[0].cancelled())
            queue.jobs.append((future, partial(function, *args)))
            self._changed.notify()
        return future

    def load[T](self, function: Callable[..., T], *args: Any) -> T:
        """Call `function(*args)` at the workers' priority, without taking one of them.

        OpenVINO starts its helper threads while it loads a network, and they inherit the priority.
        """
        loader = ThreadPoolExecutor(1, "load", self._lower_priority)
        future = loader.submit(function, *args)
        loader.shutdown(wait=False)
        return future.result()

    def waiting(self, kind: Kind) -> int:
        """How many jobs of a kind have not started yet."""
        with self._changed:
            queues = [queue for queue in self._queues.values() if queue.kind == kind]
            return sum(not future.cancelled() for queue in queues for future, _ in queue.jobs)

    def close(self) -> None:
        """Cancel the jobs that wait. Those that run finish by themselves."""
        with self._changed:
            self._closed = True
            waiting = [future for queue in self._queues.values() for future, _ in queue.jobs]
            self._queues.clear()
            self._changed.notify_all()
        for future in waiting:
            future.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _next_queue(self) -> _Queue | None:
        queues = self._queues.values()
        detecting = sum(queue.running for queue in queues if queue.kind == "detect")
        room = detecting < self._max_detections
        ready = (queue for queue in queues if queue.jobs and (room or queue.kind == "pose"))
        return min(ready, key=lambda queue: queue.served, default=None)

    def _lower_priority(self) -> None:
        if sys.platform == "linux":  # elsewhere the nice value belongs to the whole process
            with suppress(OSError):
                os.nice(self._niceness)

    def _work(self) -> None:
        self._lower_priority()
        while self._run_one():
            pass

    def _run_one(self) -> bool:
        with self._changed:
            while (queue := self._next_queue()) is None:
                if self._closed:
                    return False
                self._changed.wait()
            future, job = queue.jobs.popleft()
            self._clock = max(self._clock, queue.served)
            queue.running += 1
        began = time.monotonic()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
        with self._changed:
            queue.served += time.monotonic() - began
            queue.running -= 1
            if not any(each.jobs or each.running for each in self._queues.values()):
                self._queues.clear()  # nobody waited, so nobody is owed anything
            self._changed.notify()
        return True
