"""A clip played over RTSP to a service with several cameras, as a subscriber sees it."""

import json
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import zmq
from msgspec import structs

from steertrack.online.types import Result

from ..camera import Camera
from ..config_file import lone_camera
from ..service import Service
from .rtsp import Feed, RtspServer

LEAD_IN = 2.0
"""Seconds for which the first picture is held, so that every camera is connected for the clip."""
PATIENCE = 60.0


@dataclass
class Observed:
    """One camera's play of the clip. Frames are numbered as in the clip."""

    frames: dict[int, dict[str, Any]] = field(default_factory=dict)
    latencies: list[float] = field(default_factory=list)
    """From each packet's arrival at the reader to its message's at the subscriber."""
    delays: list[float] = field(default_factory=list)
    """The same from the packet's sending, which adds the server and FFmpeg's RTP parser."""
    detector_runs: int = 0
    pose_runs: int = 0
    shed: set[str] = field(default_factory=set)


def encode_like_a_camera(
    path: Path,
    pictures: Iterable[av.VideoFrame],
    fps: Fraction,
    size: tuple[int, int],
    codec: str = "libx264",
) -> Path:
    """With no B-frames and a keyframe every two seconds."""
    with av.open(path, "w") as output:
        options = {"preset": "veryfast", "crf": "23", "bf": "0", "g": str(round(2 * fps))}
        if codec == "libx265":
            options["x265-params"] = "log-level=none"
        stream = output.add_stream(codec, fps, options)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width, stream.codec_context.height = size
        for number, picture in enumerate(pictures):
            scaled = picture.reformat(*size, format="yuv420p")
            scaled.pts, scaled.time_base, scaled.pict_type = number, 1 / fps, 0
            output.mux(stream.encode(scaled))
        output.mux(stream.encode())
    return path


def play(
    clip: Path, cameras: int, options: dict[str, Any], folder: Path
) -> tuple[dict[str, Observed], float]:
    """What each camera published while the clip played once, and the cores used meanwhile."""
    with av.open(clip) as container:
        stream = container.streams.video[0]
        length, period = stream.frames, 1 / float(stream.average_rate or 25)
    with ExitStack() as stack:
        server = stack.enter_context(RtspServer(folder))
        config = lone_camera("any", options | {"source": "0", "publish": "tcp://127.0.0.1:*"})
        names = [f"camera{number + 1}" for number in range(cameras)]
        sources = {n: structs.replace(config.cameras["any"], source=server.url(n)) for n in names}
        service = stack.enter_context(Service(structs.replace(config, cameras=sources)))
        assert service.publisher is not None
        socket = stack.enter_context(zmq.Context().socket(zmq.SUB))
        socket.connect(service.publisher.endpoint)
        for kind in ("frame/", "tracklet/", "status/"):
            socket.subscribe(kind)
        arrivals = {camera.name: _note_arrivals(camera) for camera in service.cameras}
        feeds = []
        for name in names:
            feeds.append(stack.enter_context(Feed(server.url(name), clip, loop=False, hold=True)))
            # Real cameras are not in step.
            time.sleep(period / cameras)
        _receive(socket, lambda: all(arrivals.values()), PATIENCE)
        _receive(socket, lambda: False, LEAD_IN)
        before = [camera.health() for camera in service.cameras]
        began, cpu = time.monotonic(), time.process_time()
        for feed in feeds:
            feed.hold = False
        received = _receive(socket, lambda: not any(feed.playing for feed in feeds), float("inf"))
        cores = (time.process_time() - cpu) / (time.monotonic() - began)
        after = [camera.health() for camera in service.cameras]
        received += _receive(socket, lambda: False, 1.0)
        lead_ins = {c.name: c.reader.decoder.index - length for c in service.cameras}
    observed = {
        name: Observed(detector_runs=b.detections - a.detections, pose_runs=b.poses - a.poses)
        for name, a, b in zip(names, before, after, strict=True)
    }
    sent = {name: list(feed.sent)[-length:] for name, feed in zip(names, feeds, strict=True)}
    for moment, payload in received:
        message = json.loads(payload)
        name = message["camera"]
        if message["kind"] == "status":
            observed[name].shed.update(message["shedding"])
        elif message["kind"] == "frame" and message["frame"] > lead_ins[name]:
            number = message["frame"] - lead_ins[name]
            observed[name].frames[number] = message
            observed[name].delays.append(moment - sent[name][number - 1])
            observed[name].latencies.append(moment - arrivals[name][message["frame"]])
    return observed, cores


def _note_arrivals(camera: Camera) -> dict[int, float]:
    """Messages do not say when their packet arrived, so look over the frame loop's shoulder."""
    arrivals: dict[int, float] = {}
    write = camera.outputs.write

    def noting(result: Result) -> None:
        arrivals[result.frame.index] = result.frame.arrival or 0.0
        write(result)

    camera.outputs.write = noting  # type: ignore[method-assign]
    return arrivals


def _receive(
    socket: zmq.Socket, done: Callable[[], bool], seconds: float
) -> list[tuple[float, bytes]]:
    received, deadline = [], time.monotonic() + seconds
    while not done() and time.monotonic() < deadline:
        if socket.poll(50):
            received.append((time.monotonic(), socket.recv_multipart()[1]))
    return received
