"""How soon frames come again after each kind of outage."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

FAULTS = (
    "camera absent at start",
    "server killed",
    "server frozen",
    "publisher stopped",
    "size and codec changed",
    "timestamps jump",
    "packets damaged",
)
FPS = 25


def recovery(
    outage: Annotated[float, typer.Option(min=0.1, help="Seconds that each fault lasts.")] = 10.0,
) -> None:
    """Seconds from a stream's first keyframe after a fault to frames again. Needs mediamtx."""
    import av

    from ..benchmarks.cameras import encode_like_a_camera
    from ..synthetic import crowd

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(len(FAULTS)) as pool:
        folder = Path(name)
        scene = crowd(3, 4.0, fps=FPS)
        pictures = [av.VideoFrame.from_ndarray(frame.bgr(), "bgr24") for frame in scene]
        encode_like_a_camera(folder / "usual.mp4", pictures, Fraction(FPS), (640, 360))
        encode_like_a_camera(folder / "other.mp4", pictures, Fraction(FPS), (480, 272), "libx265")
        results = pool.map(lambda fault: _suffer(fault, outage, folder), FAULTS)
        print(f"{'fault':24}{'seconds':>8}  reasons in status (a keyframe every 2 s)")
        for fault, (seconds, reasons) in zip(FAULTS, results, strict=True):
            print(f"{fault:24}{seconds:8.2f}  {', '.join(reasons)}")


def _suffer(fault: str, outage: float, folder: Path) -> tuple[float, list[str]]:
    from steertrack.stream.faults import Report
    from steertrack.stream.reader import Reader
    from steertrack.stream.sources import Source

    from ..benchmarks.rtsp import Feed, RtspServer, damage, leap

    with ExitStack() as stack:
        server = RtspServer(folder)
        stack.callback(server.kill)
        reader = stack.enter_context(closing(Reader(Source(server.url()))))
        reports: list[Report] = []
        reader.condition.on_change = reports.append

        def publish(clip: str = "usual.mp4") -> Feed:
            return stack.enter_context(Feed(server.url(), folder / clip))

        def frame_after(moment: Callable[[], float]) -> float:
            while (frame := reader.take(30)) and (frame.arrival or 0) < moment():
                pass
            return time.monotonic()

        reader.start()
        if fault != "camera absent at start":
            server.start()
            feed, settled = publish(), time.monotonic() + 2.5
            frame_after(lambda: settled)
            reports.clear()
        if fault == "server killed":
            server.kill()
        elif fault == "server frozen":
            server.freeze()
        elif fault in ("publisher stopped", "size and codec changed"):
            feed.stop()
        elif fault in ("timestamps jump", "packets damaged"):
            feed.tamper = leap if fault == "timestamps jump" else damage
        time.sleep(outage)
        if fault in ("camera absent at start", "server killed"):
            server.start()
        elif fault == "server frozen":
            server.freeze(False)
        elif fault == "packets damaged":
            feed.tamper = lambda packet: packet
        returned = time.monotonic()
        if fault not in ("server frozen", "timestamps jump", "packets damaged"):
            feed = publish("other.mp4" if fault == "size and codec changed" else "usual.mp4")

        def keyframe() -> float:
            return next((sent for sent in feed.keyframes.copy() if sent >= returned), float("inf"))

        seconds = frame_after(keyframe) - keyframe()
        return seconds, list(dict.fromkeys(report.reason for report in reports if report.reason))
