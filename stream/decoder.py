"""From a source to numbered, timed frames, over any number of connections."""

import struct
import time
from collections.abc import Generator, Iterator
from dataclasses import replace

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from steertrack.online.types import Frame

from .clock import DEFAULT_FPS, Backlog, StreamClock
from .containers import READ_TIMEOUT, check_size, list_images, open_video
from .faults import Condition, SourceError
from .frames import split_side_by_side, wrap
from .sources import Source

MAX_BACKLOG = 0.5
"""Seconds of undecoded live video beyond which packets are skipped up to a keyframe."""
MAX_BLIND = 30.0
"""Seconds of packets without a picture after which a connection is given up."""
MAX_CLOCK_ERROR = 60.0
"""A camera whose clock is further from ours has not had it set."""

# FFmpeg makes up timestamps at 25 fps for these, whatever their real rate.
_UNTIMED_FORMATS = {"mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc"}


class Decoder:
    def __init__(self, source: Source, condition: Condition) -> None:
        self.source = source
        self.clock = StreamClock()
        self.index = 0
        """Frames so far, including those that were skipped or damaged."""
        self.skipped = 0
        self.keyframe: Frame | None = None
        """The latest frame that was coded on its own."""
        self.recorded = source.path is not None
        """The source has an end. A file that is served over HTTP turns out to have one."""
        self.fps: float | None = None
        """A recording's stated rate."""
        self.length: int | None = None
        """A recording's stated number of frames."""
        self.format = ""
        """The codec and size of the last frame."""
        self._condition = condition
        self._start_utc = source.start_utc
        self._camera_epoch: float | None = None
        self._last_picture = 0.0

    def frames(self) -> Generator[Frame, None, None]:
        """The frames of one connection, or of a whole recording. Raises `SourceError`."""
        self.clock.reconnect()
        self._camera_epoch = None
        if self.source.kind == "folder":
            yield from self._images()
            return
        with open_video(self.source) as (container, stream):
            if self.source.kind == "http" and container.duration and container.size:
                self.recorded = True
            yield from (self._recording if self.recorded else self._live)(container, stream)

    def _images(self) -> Iterator[Frame]:
        assert self.source.path is not None
        images = list_images(self.source.path)
        self.fps, self.length = self.source.fps or DEFAULT_FPS, len(images)
        for path in images:
            with open_video(Source(str(path))) as (container, stream):
                picture = next(container.decode(stream), None)
            if picture is None:
                raise SourceError(str(path), "unreadable", "it holds no picture")
            yield self._frame(picture, "images", self.index / self.fps)

    def _recording(self, container: InputContainer, stream: VideoStream) -> Iterator[Frame]:
        self.fps = self.source.fps or float(
            stream.average_rate or stream.guessed_rate or DEFAULT_FPS
        )
        self.clock.period = 1 / self.fps
        self.length = stream.frames or round((container.duration or 0) / 1e6 * self.fps) or None
        tick = float(stream.time_base or 0)
        # AVI has only decoding times, and what FFmpeg makes of them does not follow B-frames.
        by_decoding, reached = container.format.name == "avi", 0.0
        for packet in container.demux(stream):
            for picture in self._decode(packet):
                ticks = picture.dts if by_decoding else picture.pts
                stamp = None if ticks is None else ticks * tick
                reached = max(reached, stamp or 0)
                if self.source.fps:
                    stamp = self.index / self.fps
                yield self._frame(picture, stream.codec_context.name, stamp)
        if not self.format:
            raise SourceError(self.source.label, "not_video", "no frame can be decoded")
        if _is_cut_short(container, stream, reached + self.clock.period):
            self._notice("truncated", f"it ends after frame {self.index} of {self.length}")

    def _live(self, container: InputContainer, stream: VideoStream) -> Iterator[Frame]:
        timed = container.format.name not in _UNTIMED_FORMATS
        self._last_picture = time.monotonic()
        for packet, arrival in self._keeping_up(container.demux(stream), timed):
            self._read_camera_clock(packet)
            for picture in self._decode(packet):
                self._last_picture = arrival
                stamp = picture.time if timed else None
                frame = self._frame(picture, stream.codec_context.name, stamp, arrival)
                if timed and self.clock.doubted:
                    self._notice("bad_timestamps", "arrival times are used")
                    self._camera_epoch = None
                yield self._with_utc(frame, stamp, arrival)

    def _keeping_up(
        self, packets: Iterator[av.Packet], timed: bool
    ) -> Iterator[tuple[av.Packet, float]]:
        """Packets and their arrival times, from a keyframe on, less those there is no time for.

        Joining between keyframes would give grey pictures.
        """
        backlog, synchronised, joined = Backlog(), False, False
        local = self.source.kind == "device"
        ready = started = time.monotonic()
        for packet in packets:
            arrival = time.monotonic()
            waited = arrival - ready
            # At a timeout FFmpeg hands over what it has, and would then wait as long again.
            if waited >= READ_TIMEOUT:
                raise SourceError(self.source.label, "stalled")
            if arrival - self._last_picture > MAX_BLIND:
                raise SourceError(self.source.label, "damaged" if joined else "awaiting_keyframe")
            if backlog.seconds > MAX_BACKLOG:
                synchronised = False
                self._notice("decoder_behind")
            elif packet.is_keyframe or local:
                synchronised = joined = True
            if synchronised:
                yield packet, arrival
            elif joined:
                self.index += 1
                self.skipped += 1
            elif arrival - started > READ_TIMEOUT:
                self._notice("awaiting_keyframe")
            ready = time.monotonic()
            backlog.add(waited, ready - arrival, self.clock.period if timed else None, synchronised)

    def _decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        try:
            pictures = [each for each in packet.decode() if isinstance(each, av.VideoFrame)]
        except av.FFmpegError:
            self.index += 1
            self.skipped += 1
            self._notice("damaged")
            return []
        if packet.is_corrupt or any(picture.is_corrupt for picture in pictures):
            self._notice("damaged")
        return pictures

    def _frame(
        self, picture: av.VideoFrame, codec: str, stamp: float | None, arrival: float | None = None
    ) -> Frame:
        check_size(self.source, picture.width, picture.height)
        self.index += 1
        frame = wrap(picture, self.index, self.clock.tick(stamp, arrival))
        if self.recorded and self._start_utc is not None:
            frame = replace(frame, utc=self._start_utc + frame.time, clock="camera")
        before, self.format = self.format, f"{codec} {frame.width}x{frame.height}"
        if before not in ("", self.format):
            self._notice("format_changed", f"from {before} to {self.format}")
        frame = split_side_by_side(frame) if self.source.side_by_side else frame
        if picture.key_frame:
            self.keyframe = frame
        return frame

    def _read_camera_clock(self, packet: av.Packet) -> None:
        """RTCP sender reports tie timestamps to the camera's wall clock."""
        if packet.pts is not None and packet.time_base and packet.has_sidedata("prft"):
            (microseconds,) = struct.unpack_from("q", packet.get_sidedata("prft"))
            self._camera_epoch = microseconds / 1e6 - float(packet.pts * packet.time_base)

    def _with_utc(self, frame: Frame, stamp: float | None, arrival: float) -> Frame:
        utc = time.time() - (time.monotonic() - arrival)
        if self._camera_epoch is not None and stamp is not None:
            camera = self._camera_epoch + stamp
            if abs(camera - utc) < MAX_CLOCK_ERROR:
                return replace(frame, utc=camera, clock="camera", arrival=arrival)
        return replace(frame, utc=utc, clock="arrival", arrival=arrival)

    def _notice(self, reason: str, detail: str = "") -> None:
        self._condition.notice(self.source.label, reason, detail)


def _is_cut_short(container: InputContainer, stream: VideoStream, reached: float) -> bool:
    """Whether the index points past the file's end, or the pictures stop before the stated one."""
    entries, size = stream.index_entries, container.size
    if size and len(entries) and entries[-1].pos + entries[-1].size > size:
        return True
    # Sound may rightly outlast the pictures.
    return len(container.streams) == 1 and reached + 1 < (container.duration or 0) / 1e6
