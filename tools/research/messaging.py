"""What messages cost: in the frame loop, with a stalled subscriber, and in the fleet's proxy."""

import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from steertrack.online.types import Result

    from ..fleet.proxy import Intake

_PEOPLE = 10
_ANY_PORT = "tcp://127.0.0.1:*"
_PACED_RATE = 15_000


def outputs(frames: Annotated[int, typer.Option(min=1, help="Per row.")] = 5000) -> None:
    """The frame loop's time in its outputs, for ten people with poses, a zone and a line."""
    import psutil

    from steertrack.sinks.outputs import CameraOutputs
    from steertrack.sinks.publisher import Publisher
    from steertrack.sinks.zones import Line, Zone

    zone = Zone("zone", ((0.2, 0.5), (0.6, 0.5), (0.6, 1), (0.2, 1)))
    line, result = Line("line", ((0.7, 0), (0.7, 1))), _busy_result()
    rows = {
        "None": [],
        "One of `frame`": [("frame/", True)],
        "One of `frame`, and one that has stalled": [("frame/", True), ("frame/c", False)],
        "One of `frame` and `mask`": [("", True)],
    }
    print(
        "| Subscribers | CPU ms per frame | Wall ms per frame | Memory gained, MB |\n"
        + "|---" * 4
        + "|"
    )
    for name, subscribers in rows.items():
        with ExitStack() as stack:
            publisher = stack.enter_context(Publisher(_ANY_PORT))
            camera = CameraOutputs("c", live=True, publisher=publisher, zones=[zone], lines=[line])
            for prefix, reads in subscribers:
                stack.enter_context(_process(_subscribe, publisher.endpoint, prefix, reads, None))
            memory = psutil.Process().memory_info().rss
            cpu, wall = time.thread_time(), time.perf_counter()
            for _ in range(frames):
                camera.extras()
                camera.write(result)
            cpu, wall = time.thread_time() - cpu, time.perf_counter() - wall
            gained = (psutil.Process().memory_info().rss - memory) / 1e6
        print(f"| {name} | {1e3 * cpu / frames:.2f} | {1e3 * wall / frames:.2f} | {gained:.1f} |")


def proxy(seconds: Annotated[float, typer.Option(min=1, help="Per row.")] = 5) -> None:
    """The proxy's rate and CPU time for `frame` messages of ten people with poses.

    The sender and the subscriber are processes of their own, on the same machine.
    """
    from steertrack.sinks import bodies, messages
    from steertrack.sinks.keys import generate_keys

    from ..fleet.proxy import Proxy

    frame = messages.FrameMessage(1, "c", "0" * 16, 1, **bodies.frame_body(_busy_result()))
    payload = messages.encode(frame)
    print(f"Messages of {len(payload)} bytes\n")
    print("| Subscriber | Offered a second | Delivered a second | Proxy's CPU, µs a message |")
    print("|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as folder:
        generate_keys(Path(folder))
        for name, keys in (("Plain", None), ("CURVE", Path(folder))):
            for rate in (_PACED_RATE, None):
                with closing(Proxy(_ANY_PORT, 1000, keys)) as hub:
                    intake = hub.open_intake("127.0.0.1")
                    with (
                        _process(_subscribe, hub.endpoint, "frame/", True, keys) as received,
                        _process(_send, intake, payload, rate) as sent,
                    ):
                        before = (sent.value, received.value, time.process_time())
                        time.sleep(seconds)
                        after = (sent.value, received.value, time.process_time())
                offered, delivered, cpu = (b - a for a, b in zip(before, after, strict=True))
                rates = f"{offered / seconds:,.0f} | {delivered / seconds:,.0f}"
                print(f"| {name} | {rates} | {1e6 * cpu / delivered:.0f} |")


def _busy_result() -> Result:
    import numpy as np

    from steertrack.online.frames.images import frame_from_image
    from steertrack.online.types import Mask, Pose, Result, Track

    rng = np.random.default_rng(0)
    rows, columns = np.ogrid[-1:1:300j, -1:1:120j]
    tracks, masks = [], []
    for number in range(1, _PEOPLE + 1):
        x, y = rng.uniform(0, 1800), rng.uniform(0, 780)
        pose = Pose(rng.uniform((x, y, 0), (x + 120, y + 300, 1), (17, 3)), 0.12)
        box, velocity = (x, y, x + 120, y + 300), (rng.normal(0, 90), rng.normal(0, 20))
        tracks.append(
            Track(number, "person", 0.93, "carried", box, velocity, 0.87, number, None, pose)
        )
        masks.append(Mask(number, int(x), int(y), rows**2 + columns**2 < 1))
    frame = frame_from_image(np.zeros((1080, 1920), np.uint8), 1, 0.0)
    return Result(frame, tracks, masks=masks)


@contextmanager
def _process(work: Callable[..., None], *arguments: Any) -> Iterator[Any]:
    """Runs `work(count, ...)`, which sets `count` to 0 when ready, and then counts messages."""
    spawn = multiprocessing.get_context("spawn")
    count = spawn.RawValue("q", -1)
    process = spawn.Process(target=work, args=(count, *arguments), daemon=True)
    process.start()
    try:
        while count.value < 0 and process.is_alive():
            time.sleep(0.05)
        time.sleep(0.5)
        yield count
    finally:
        process.kill()
        process.join()


def _subscribe(count: Any, endpoint: str, prefix: str, reads: bool, keys: Path | None) -> None:
    import zmq

    from steertrack.sinks.keys import secure_client

    socket = zmq.Context().socket(zmq.SUB)
    if keys:
        secure_client(socket, keys)
    socket.subscribe(prefix)
    socket.connect(endpoint)
    count.value = 0
    while reads:
        socket.recv()
        socket.recv()
        count.value += 1
    time.sleep(3600)


def _send(count: Any, intake: Intake, payload: bytes, rate: int | None) -> None:
    from ..fleet.proxy import Uplink

    uplink, began, batch = Uplink(intake), time.monotonic(), 50
    count.value = 0
    while True:
        uplink.refresh()
        for _ in range(batch):
            uplink.send(b"frame/c/", payload)
        count.value += batch
        if rate:
            time.sleep(max(began + count.value / rate - time.monotonic(), 0))
