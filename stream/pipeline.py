"""One camera: its reader, its tracker and its share of the networks."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any

from steertrack import online
from steertrack.online import Settings
from steertrack.online.types import Ending, Extras, Frame, Health, InputError, Result

from .faults import Report
from .kernels import without_waiting
from .meter import Meter
from .overload import SHEDDING_ORDER, Governor
from .picture_check import PictureCheck
from .reader import Reader
from .schedule import Plan, Schedule
from .watchdog import Watchdog

OUTAGE_MARGIN = 1.0
"""Seconds past the occlusion limit after which a silent camera's tracks are ended."""


class Pipeline:
    """One thread iterates over `results`; any thread may call `health`, `ignore` and `stop`.

    With `checks_picture`, frames are not tracked while the picture is frozen or black.
    """

    def __init__(
        self,
        reader: Reader,
        plan: Plan,
        settings: Settings,
        frames: int | None = None,
        checks_picture: bool = False,
    ) -> None:
        if frames is not None and frames < 1:
            raise InputError(f"frames is {frames}; it must be 1 or more")
        self.reader = reader
        self.frames = 0
        self.started = 0
        """How many tracks have started."""
        self._settings, self._limit = settings, frames
        self._detector = plan.detector.name if plan.detector else None
        self.watchdog = Watchdog(reader.source.label)
        on_failure = self.watchdog.network_failed if reader.live else None
        self._schedule = Schedule(plan, reader.live, on_failure)
        self._picture = PictureCheck() if checks_picture else None
        self._governor = Governor(self._schedule.patience)
        self._meter = Meter()
        self._tracker: online.Tracker | None = None
        self._tracks = 0
        self._next_id = 1
        self._running: list[Future[Any]] = []

    def results(
        self, extras: Callable[[], Extras], on_outage: Callable[[Ending], None] | None = None
    ) -> Iterator[Result]:
        """A result per frame, until the source ends or `stop`. The reader must be started.

        The time that the caller spends on a result counts towards latency and overload.
        `on_outage` gets the tracks that a long silence or a useless picture has ended; without
        it they end with the next frame.
        """
        reader, settings = self.reader, self._settings
        tracker = self._tracker = online.Tracker(settings, first_id=self._next_id)
        tracked_at = None
        while not reader.ended:
            frame = reader.take(OUTAGE_MARGIN)
            is_blind = frame is not None and self._is_blind(frame)
            if frame is None or is_blind:
                silence = time.monotonic() - tracked_at if tracked_at else 0.0
                is_outage = silence > settings.occlusion_limit + OUTAGE_MARGIN
                if on_outage and is_outage and (is_blind or not reader.decoder.recorded):
                    tracked_at, self._tracks = None, 0
                    on_outage(tracker.finish())
                continue
            if settings is not self._settings:
                settings = self._settings
                tracker.ignore(settings.ignored)
            began = time.monotonic()
            cpu = time.thread_time()
            wanted = without_waiting(extras()) if reader.live else extras()
            result = self._schedule.advance(
                tracker, frame, reader.decoder.fps, wanted, self._governor.allowance
            )
            self.frames += 1
            self._tracks = len(result.tracks)
            self.started += sum(change.kind == "started" for change in result.changes)
            position = frame.index if reader.decoder.recorded else self.frames
            if self._limit and position >= self._limit:
                reader.close()
            yield result
            self.watchdog.frame_tracked()
            ended = tracked_at = time.monotonic()
            if frame.arrival is not None:
                self._meter.add_latency(ended - frame.arrival)
                worked = time.thread_time() - cpu
                self._governor.record(began, ended, worked, reader.dropped, self._schedule.awaited)

    def finish(self) -> Ending:
        """Settle what is still in the window. Another call of `results` starts a new tracker.

        Its ids go on from this one's, since both may write to the same files.
        """
        tracker, self._tracker, self._tracks = self._tracker, None, 0
        self._running = self._schedule.abandon()
        if tracker is None:
            return Ending()
        self._next_id = tracker.next_id
        return tracker.finish()

    def ignore(self, regions: Sequence[Any]) -> None:
        """Replace the ignored regions from the next frame on."""
        self._settings = replace(self._settings, ignored=regions)

    def stop(self) -> None:
        self.reader.close()
        self._schedule.stop()

    def wait_for_networks(self) -> None:
        """A network that is still running when Python exits takes the process down."""
        wait([*self._running, *self._schedule.abandon()])

    def health(self, report: Report | None = None) -> Health:
        """The running figures, with `report` or else the source's present condition."""
        reader, schedule = self.reader, self._schedule
        report = report or reader.condition.report
        if reader.live:
            failures = list(schedule.failures.values())
            report = self.watchdog.fault(report, failures, schedule.awaited)
        state, reason, text = report
        totals = (reader.decoder.index, self.frames, schedule.detector_runs, schedule.pose_runs)
        input_fps, fps, detect_rate, pose_rate = self._meter.rates(totals)
        shed = self._governor.shedding | schedule.starved if state == "live" else set()
        return Health(
            state,
            reason,
            text,
            input_fps=input_fps,
            fps=fps,
            detect_rate=detect_rate,
            pose_rate=pose_rate,
            latency=self._meter.latency(),
            shedding=[name for name in SHEDDING_ORDER if name in shed],
            frames=self.frames,
            dropped=reader.dropped,
            reconnects=reader.reconnects,
            detections=schedule.detector_runs,
            detector=self._detector,
            poses=schedule.pose_runs,
            tracks=self._tracks,
        )

    def _is_blind(self, frame: Frame) -> bool:
        keyframe = self.reader.decoder.keyframe
        fault = self._picture.update(frame, keyframe) if self._picture else None
        self.watchdog.frame_taken(fault)
        return fault is not None
