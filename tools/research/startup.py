"""How long the program takes to start, and what it costs while nothing happens."""

import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import typer

PROGRAM = [sys.executable, "-m", "steertrack.tools"]
PATIENCE = 600_000
"""Milliseconds: the first run may have to fill the caches."""
SETTLING = 6.0

Model = Annotated[str | None, typer.Option(metavar="MODEL", help="As for steertrack run.")]


def startup(
    clip: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A video file.")],
    detector: Model = None,
    repeats: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    """Median seconds from launch to help, to a subscription and to the first frame's message.

    Also the seconds from SIGTERM, sent while the detector is busy, to the exit.
    """
    import zmq

    from ..benchmarks.rtsp import free_port

    stops: list[float] = []

    def until_message(kind: int, arguments: Callable[[str], list[str]]) -> float:
        endpoint = f"tcp://127.0.0.1:{free_port()}"
        with zmq.Context().socket(kind) as socket:
            socket.reconnect_ivl = 5
            if kind == zmq.SUB:
                socket.subscribe(b"frame/")
            (socket.connect if kind == zmq.SUB else socket.bind)(endpoint)
            began = time.monotonic()
            with subprocess.Popen(
                PROGRAM + arguments(endpoint), stderr=subprocess.DEVNULL
            ) as process:
                heard = socket.poll(PATIENCE)
                seconds = time.monotonic() - began
                process.terminate()
            stops.append(time.monotonic() - began - seconds)
        if not heard:
            raise RuntimeError("the program sent nothing")
        return seconds

    def until_help() -> float:
        began = time.monotonic()
        subprocess.run([*PROGRAM, "--help"], check=True, capture_output=True)
        return time.monotonic() - began

    run = ["run", str(clip), *(["--detector", detector] if detector else [])]
    trials = {
        "--help": until_help,
        "listen": lambda: until_message(zmq.XPUB, lambda endpoint: ["listen", endpoint]),
        "run": lambda: until_message(zmq.SUB, lambda endpoint: [*run, "--publish", endpoint]),
    }
    for name, trial in trials.items():
        trial()
        print(f"{name:8}{statistics.median(trial() for _ in range(repeats)):6.2f} s")
    print(f"{'SIGTERM':8}{max(stops[-repeats:]):6.2f} s at most")


def idle(
    detector: Model = None,
    seconds: Annotated[float, typer.Option(min=2, help="How long to measure each.")] = 60.0,
) -> None:
    """CPU of the whole service on an empty, still 1080p scene over RTSP, against decoding alone.

    Needs mediamtx, and Linux for the time of each thread.
    """
    import av

    from ..benchmarks.cameras import encode_like_a_camera
    from ..benchmarks.rtsp import Feed, RtspServer
    from ..config_file import lone_camera
    from ..service import Service
    from ..synthetic import SyntheticScene

    scene = SyntheticScene([], 2.0, width=1920, height=1080, fps=30)
    pictures = (av.VideoFrame.from_ndarray(frame.bgr(), "bgr24") for frame in scene)
    with tempfile.TemporaryDirectory() as folder, RtspServer(Path(folder)) as server:
        clip = encode_like_a_camera(
            Path(folder) / "empty.mp4", pictures, Fraction(30), (1920, 1080)
        )
        print(f"the stream has {8 * clip.stat().st_size / 2e6:.1f} Mbit/s")
        options = {"source": server.url(), "publish": "tcp://127.0.0.1:*", "detector": detector}
        with Feed(server.url(), clip):
            with Service(lone_camera("frame-loop", options)):
                time.sleep(SETTLING)
                before = _thread_times()
                time.sleep(seconds)
                spent = {name: cpu - before.get(name, 0) for name, cpu in _thread_times().items()}
            decoding = _decoding(server.url(), seconds)
    del spent["feed"]
    for name, cpu in [*spent.items(), ("all", sum(spent.values())), ("decoding alone", decoding)]:
        print(f"{name:18}{1000 * cpu / seconds / 30:6.2f} ms a frame{cpu / decoding:6.2f}x")


def _thread_times() -> dict[str, float]:
    """CPU seconds by the name of the thread, with a pool's threads added up."""
    times: dict[str, float] = {}
    for thread in threading.enumerate():
        name = thread.name.rstrip("-0123456789")
        cpu = time.clock_gettime(time.pthread_getcpuclockid(thread.ident or 0))
        times[name] = times.get(name, 0) + cpu
    return times | {"other": time.process_time() - sum(times.values())}


def _decoding(url: str, seconds: float) -> float:
    import av

    with av.open(url, options={"rtsp_transport": "tcp", "probesize": "32"}) as container:
        container.streams.video[0].thread_count = 1
        pictures = container.decode(video=0)
        next(pictures)
        began = time.thread_time()
        for _ in range(round(30 * seconds)):
            next(pictures)
        return time.thread_time() - began
