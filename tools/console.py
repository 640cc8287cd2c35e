"""Running the service in the foreground: signals, the log, and progress on a terminal."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn
from rich.table import Column

from steertrack.sinks.messages import StatusMessage

from .camera import Camera
from .config import Config
from .reload import try_reload
from .service import Service
from .signals import Signals

REFRESH = 0.5
POLL = 0.05
SLOW_START = 6.0

log = logging.getLogger("steertrack")


class _ConsoleHandler(logging.Handler):
    """Prints above the progress display, and as plain lines into a pipe."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a log that cannot be written must stop no camera
            self._console.out(self.format(record), highlight=False)


def start_log() -> Console:
    console = Console(stderr=True)
    log.addHandler(_ConsoleHandler(console))
    log.setLevel(logging.INFO)
    log.propagate = False
    return console


def serve(config: Config, hints: bool = False) -> None:
    """Run until the sources end, or until SIGINT or SIGTERM. Raises what ended a camera early."""
    console = start_log()
    service = Service(config)
    signals = Signals()
    try:
        if not _start(service, signals):
            return
        _announce(service, hints)
        began = time.monotonic()
        _watch(service, console, signals)
    finally:
        service.stop()
    for camera in service.cameras:
        if camera.error is None:
            log.info("%s: %s", camera.name, _summary(camera, time.monotonic() - began))
    failed = [camera for camera in service.cameras if camera.error]
    if failed and len(service.cameras) > 1:
        raise RuntimeError("; ".join(f"{camera.name}: {camera.error}" for camera in failed))
    if failed and failed[0].error:
        raise failed[0].error


class Reloader:
    """Reloads after SIGHUP, on a thread of its own, since that may have to load a model."""

    def __init__(self, signals: Signals, reload: Callable[[], object]) -> None:
        self._signals, self._reload = signals, reload
        self._thread = threading.Thread()

    def poll(self) -> None:
        if not self._thread.is_alive() and self._signals.take_reload():
            self._thread = threading.Thread(
                target=try_reload, args=(self._reload,), name="reload", daemon=True
            )
            self._thread.start()


def _start(service: Service, signals: Signals) -> bool:
    """Start on another thread, so that a signal need not wait for a compiler or a download."""
    starting = ThreadPoolExecutor(1, "start").submit(service.start)
    slow = time.monotonic() + SLOW_START
    while not wait([starting], POLL).done:
        if signals.stop:
            return False
        if time.monotonic() > slow:
            log.info("Preparing models; later starts are quick.")
            slow = float("inf")
    starting.result()
    return True


def _announce(service: Service, hints: bool) -> None:
    """Only a person at a terminal, or at the demo, needs to be told what they asked for."""
    if service.publisher and (hints or os.isatty(2) or service.config.wait_for_subscriber):
        endpoint = service.publisher.endpoint
        log.info(
            "Publishing. To subscribe, run in another terminal:\n    steertrack listen %s", endpoint
        )
    if service.preview:
        log.info("The live page is at %s", service.preview.url)


def _watch(service: Service, console: Console, signals: Signals) -> None:
    reloader = Reloader(signals, service.reload)
    with _progress(service, console) as draw:
        while not signals.stop and not service.wait(2 * POLL):
            reloader.poll()
            draw()


@contextmanager
def _progress(service: Service, console: Console) -> Iterator[Callable[[], None]]:
    """Gives a function that shows a line for each camera, on a terminal."""
    if not console.is_terminal:
        yield lambda: None
        return
    recordings = any(camera.reader.source.path for camera in service.cameras)
    text = Column(no_wrap=True, overflow="ellipsis", ratio=1)
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        *([BarColumn(16)] if recordings else []),
        TextColumn("{task.fields[line]}", markup=False, table_column=text),
        console=console,
        auto_refresh=False,
        transient=True,
        expand=True,
        redirect_stdout=False,
    )
    tasks: dict[Camera, TaskID] = {}
    drawn = 0.0

    def draw() -> None:
        nonlocal drawn
        if time.monotonic() - drawn < REFRESH:
            return
        drawn, cameras, configs = time.monotonic(), service.cameras, service.config.cameras
        for gone in tasks.keys() - cameras:
            progress.remove_task(tasks.pop(gone))
        for camera in cameras:
            if camera not in tasks:
                tasks[camera] = progress.add_task(camera.name, total=None, line="")
            health, length = camera.health(), camera.reader.decoder.length
            if limit := camera.name in configs and configs[camera.name].frames:
                length = min(limit, length or limit)
            done, status = health.frames + health.dropped, camera.outputs.last_status
            line = (f"{done}/{length}  " if length else "") + (
                status_line(status) if status else ""
            )
            progress.update(tasks[camera], total=length, completed=done, line=line)
        progress.refresh()

    with suppress(OSError), progress:  # the terminal may have closed
        yield draw


def status_line(status: StatusMessage) -> str:
    if not status.healthy:
        state = status.reason if status.state == "live" else status.state
        return f"{state}: {status.text}" if status.text else status.state
    parts = [f"{status.fps:.1f} fps", f"{status.tracks} tracks"]
    if status.latency is not None:
        parts += [f"{1000 * status.latency:.0f} ms", f"{status.dropped} dropped"]
    parts += [f"detector {status.detect_rate:.1f}/s", f"pose {status.pose_rate:.0f}/s"]
    if status.shedding:
        parts.insert(0, f"shedding {', '.join(status.shedding)}")
    return "  ".join(parts)


def _summary(camera: Camera, seconds: float) -> str:
    health, started = camera.health(), camera.pipeline.started if camera.pipeline else 0
    dropped = f" ({health.dropped} dropped)" if health.dropped else ""
    totals = camera.outputs.totals()
    counts = [f"; {name}: {zone.entered} entered" for name, zone in totals.zones.items()]
    counts += [f"; {name}: {n['in']} in, {n['out']} out" for name, n in totals.lines.items()]
    return (
        f"{health.frames} frames{dropped} in {seconds:.1f} s, {started} tracks, "
        f"{health.detections} detector runs, {health.poses} pose runs{''.join(counts)}"
    )
