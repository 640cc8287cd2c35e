"""A real RTSP server on loopback, and video files that play to it as cameras would."""

import base64
import hashlib
import json
import socket
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, count, takewhile
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import av
import psutil

START_TIMEOUT = 20.0
REMEMBERED = 1_000_000


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class RtspServer:
    """MediaMTX, which must be on PATH. With a `password`, reading takes it, as user `viewer`."""

    def __init__(self, folder: Path, password: str | None = None) -> None:
        self.port = free_port()
        self._process: subprocess.Popen[bytes] | None = None
        reader = {"user": "any", "permissions": [{"action": "read"}]}
        if password is not None:
            digest = base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
            reader |= {"user": "viewer", "pass": f"sha256:{digest}"}
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "writeQueueSize": 4096,
            "authInternalUsers": [{"user": "any", "permissions": [{"action": "publish"}]}, reader],
            "paths": {"all_others": None},
        }
        self._settings = folder / f"mediamtx-{self.port}.yml"
        self._settings.write_text(json.dumps(settings))

    def url(self, path: str = "camera", login: str = "") -> str:
        return f"rtsp://{login}{'@' if login else ''}127.0.0.1:{self.port}/{path}"

    def start(self) -> Self:
        self._process = subprocess.Popen(
            ["mediamtx", self._settings], cwd=self._settings.parent, stdout=subprocess.DEVNULL
        )
        deadline = time.monotonic() + START_TIMEOUT
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.01)
        self.kill()
        raise RuntimeError("MediaMTX did not start")

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def freeze(self, frozen: bool = True) -> None:
        assert self._process is not None
        process = psutil.Process(self._process.pid)
        (process.suspend if frozen else process.resume)()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()


class Feed:
    """Publishes a file's packets unchanged and at their own speed, until it is stopped.

    While `hold` is true it repeats the first picture. `tamper` may replace each packet.
    """

    def __init__(
        self,
        url: str,
        clip: Path,
        *,
        loop: bool = True,
        hold: bool = False,
        tamper: Callable[[av.Packet], av.Packet] = lambda packet: packet,
    ) -> None:
        self.hold, self.tamper = hold, tamper
        self.sent: deque[float] = deque(maxlen=REMEMBERED)
        self.keyframes: deque[float] = deque(maxlen=REMEMBERED)
        """When the packets, and the keyframes among them, were sent, by `time.monotonic`."""
        self._url, self._clip, self._loop = url, clip, loop
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._publish, name="feed", daemon=True)
        self._thread.start()

    @property
    def playing(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(START_TIMEOUT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _publish(self) -> None:
        # Like a camera whose server has gone, it just ends.
        with (
            suppress(av.FFmpegError),
            av.open(self._clip) as clip,
            av.open(self._url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output,
        ):
            original = clip.streams.video[0]
            stream = output.add_stream_from_template(original)
            rate = original.average_rate or Fraction(25)
            packets = [packet for packet in clip.demux(original) if packet.size]
            output.start_encoding()
            _send_at_once(urlsplit(self._url).port)
            began = time.monotonic()
            for number, recorded in enumerate(self._sequence(packets)):
                if self._stopped.wait(began + number / rate - time.monotonic()):
                    return
                assert recorded.pts is not None and recorded.dts is not None and recorded.time_base
                packet = av.Packet(bytes(recorded))
                packet.time_base, packet.is_keyframe = 1 / rate, recorded.is_keyframe
                reordering = round((recorded.pts - recorded.dts) * recorded.time_base * rate)
                packet.dts, packet.pts = number, number + reordering
                packet = self.tamper(packet)
                packet.stream = stream
                self.sent.append(time.monotonic())
                if recorded.is_keyframe:
                    self.keyframes.append(self.sent[-1])
                output.mux(packet)

    def _sequence(self, packets: list[av.Packet]) -> Iterator[av.Packet]:
        held = takewhile(lambda _: self.hold, (packets[0] for _ in count()))
        rounds = count() if self._loop else range(1)
        return chain(held, (packet for _ in rounds for packet in packets))


def _send_at_once(port: int | None) -> None:
    """FFmpeg's RTSP muxer leaves Nagle's algorithm on, which holds frames back for 40 ms."""
    for connection in psutil.Process().net_connections("tcp4"):
        if connection.raddr and connection.raddr.port == port:
            with (
                suppress(OSError),
                socket.fromfd(connection.fd, socket.AF_INET, socket.SOCK_STREAM) as copy,
            ):
                copy.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def leap(packet: av.Packet) -> av.Packet:
    """A `tamper` that puts timestamps an hour ahead."""
    assert packet.pts is not None and packet.dts is not None and packet.time_base
    hour = round(3600 / packet.time_base)
    packet.pts, packet.dts = packet.pts + hour, packet.dts + hour
    return packet


def damage(packet: av.Packet) -> av.Packet:
    """A `tamper` that overwrites the second half of each packet."""
    data = bytes(packet)
    damaged = av.Packet(data[: len(data) // 2].ljust(len(data), b"\x55"))
    assert packet.time_base
    damaged.pts, damaged.dts, damaged.time_base = packet.pts, packet.dts, packet.time_base
    return damaged
