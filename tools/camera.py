"""One camera of the service: its frame loop and its status reports, each on a thread of its own."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from steertrack.online.types import Ending, Health, InputError
from steertrack.sinks.health import HealthLog
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.zones import Layout
from steertrack.stream.faults import Report, describe
from steertrack.stream.pipeline import Pipeline
from steertrack.stream.reader import Reader
from steertrack.stream.sources import hide_credentials

from .sites.feed import Feed

STATUS_INTERVAL = 1.0
MAX_WAITING_REPORTS = 32
RESTART_DELAY = 1.0


class Camera:
    """Reports `connecting` from the moment that it exists, and tracks once it is started."""

    def __init__(self, name: str, reader: Reader, outputs: CameraOutputs, feed: Feed) -> None:
        self.name, self.reader, self.outputs, self.feed = name, reader, outputs, feed
        self.error: Exception | None = None
        """What ended the camera, if it was not the end of its source or a stop."""
        self.ended = threading.Event()
        self.pipeline: Pipeline | None = None
        self._stopping = threading.Event()
        self._reports: queue.Queue[Report] = queue.Queue(MAX_WAITING_REPORTS)
        reader.condition.on_change = self._changed
        self._reporter = threading.Thread(target=self._report, name=f"{name}-status", daemon=True)
        self._reporter.start()

    def start(self, pipeline: Pipeline, gate: Callable[[threading.Event], object] | None) -> None:
        """`gate` may hold the source back; it must return once its event is set."""
        self.pipeline = pipeline
        threading.Thread(target=self._run, args=(gate,), name=self.name, daemon=True).start()

    def stop(self) -> None:
        """Returns at once; `ended` is set when the files are complete."""
        self._stopping.set()
        self.feed.stop()
        if self.pipeline:
            self.pipeline.stop()
        elif not self.ended.is_set():
            self._end()

    def abandon(self) -> None:
        """Complete the files of a camera whose frame loop does not stop, as far as that goes."""
        self.error = OSError("it did not stop; its files may be incomplete")
        self._changed(Report("ended"))
        with suppress(OSError):
            self.outputs.close()
        self.ended.set()

    def set_layout(self, layout: Layout) -> None:
        """Apply new zones, lines and ignored regions. No track ends."""
        if self.pipeline:
            self.pipeline.ignore(layout.ignored)
        self.outputs.set_layout(layout)

    def health(self, report: Report | None = None) -> Health:
        report = report or self.reader.condition.report
        return self.pipeline.health(report) if self.pipeline else Health(*report)

    def _run(self, gate: Callable[[threading.Event], object] | None) -> None:
        assert self.pipeline is not None
        try:
            if gate:
                gate(self._stopping)
            self.reader.start()
            while not self.reader.ended:
                self._track(self.pipeline)
        except Exception as error:
            self.error = error
        self.pipeline.stop()
        self._end()

    def _track(self, pipeline: Pipeline) -> None:
        """Run one tracker. A live camera outlasts a fault in it, under a new `run`."""
        try:
            for result in pipeline.results(self.outputs.extras, self._finish):
                self.outputs.write(self.feed.update(result))
        except Exception as error:
            with suppress(Exception):
                self._finish(pipeline.finish())
            if self.reader.decoder.recorded or (
                isinstance(error, InputError) and self.reader.ended
            ):
                raise
            pipeline.watchdog.tracker_failed(error)
            self.outputs.restart()
            self._changed(self.reader.condition.report)
            self._stopping.wait(RESTART_DELAY)
        else:
            self._finish(pipeline.finish())

    def _finish(self, ending: Ending) -> None:
        self.outputs.finish(self.feed.finish(ending))

    def _end(self) -> None:
        self.feed.close()
        error = self.error
        if error is None:
            last = self.reader.condition.report
            final = last if last.reason == "truncated" else Report("ended")
        elif isinstance(error, InputError | OSError):
            usual = "write_failed" if isinstance(error, OSError) else "unreadable"
            final = Report("ended", getattr(error, "reason", usual), hide_credentials(str(error)))
        else:
            text = describe(self.name, "internal_error", type(error).__name__)
            final = Report("ended", "internal_error", text)
        self.reader.condition.on_change = lambda report: None
        self.reader.condition.set("ended", final.reason, final.text)
        self._reports.put(Report("ended"))
        self._reporter.join()
        for step in (lambda: self.outputs.status(self.health()), self.outputs.close):
            try:
                step()
            except Exception as failure:
                self.error = self.error or failure
        self.ended.set()

    def _changed(self, report: Report) -> None:
        with suppress(queue.Full):
            self._reports.put_nowait(report)

    def _report(self) -> None:
        """Runs apart from the frame loop, so that a stalled camera still says how it is."""
        log, decoder = HealthLog(), self.reader.decoder
        report = None
        while report is None or report.state != "ended":
            health = self.health(report)
            if health.state != "ended" and (status := self.outputs.status(health)):
                greeting = f"live, {decoder.format or 'first frame'}" if self.reader.live else None
                log.update(status, time.monotonic(), greeting)
            try:
                report = self._reports.get(timeout=STATUS_INTERVAL)
            except queue.Empty:
                report = None
