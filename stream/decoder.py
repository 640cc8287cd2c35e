"""From a source to numbered, timed frames, over any number of connections."""

import struct
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from steertrack.online.types import Frame

from . import faults
from .body import Body
from .clock import DEFAULT_FPS, Backlog, StreamClock, UtcClock
from .containers import check_size, is_cut_short, is_raw, list_images, open_video, states_its_end
from .faults import Condition, SourceError, describe
from .frames import split_side_by_side, wrap
from .geometry import geometry_of
from .packets import look_ahead, paced
from .sources import Source
from .srt import open_srt
from .web import WebSource

MAX_BACKLOG = 0.5
"""Seconds of undecoded live video beyond which packets are skipped up to a keyframe."""
MAX_BLIND = 30.0
"""Seconds of packets without a picture after which a connection is given up."""
MAX_DECODER_DELAY = 8
"""Packets that a sound decoder may take before it gives a picture."""


class Decoder:
    def __init__(self, source: Source, condition: Condition) -> None:
        self.source = source
        self.clock = StreamClock()
        self.clock.period = 1 / (source.fps or DEFAULT_FPS)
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
        self._kind = source.kind
        self._web = WebSource(source)
        self._utc = UtcClock()
        self._start_utc, self._aspect = source.start_utc, source.aspect_ratio
        self._container_pixel_aspect = 0.0
        self._last_picture = 0.0

    def frames(self) -> Generator[Frame]:
        """The frames of one connection, or of a whole recording. Raises `SourceError`."""
        self.clock.reconnect()
        self._utc.camera_epoch = None
        kind = self._kind = self.source.kind
        if kind == "folder":
            yield from self._images()
        elif kind == "http":
            with closing(self._web.bodies()) as bodies:
                for body in bodies:
                    yield from self._video(body)
        else:
            yield from self._video(open_srt(self.source) if kind == "srt" else None)

    def _images(self) -> Iterator[Frame]:
        assert self.source.path is not None
        images = list_images(self.source.path)
        self.fps, self.length = self.source.fps or DEFAULT_FPS, len(images)
        for path in images:
            with open_video(Source(str(path))) as (container, stream):
                picture = next(container.decode(stream), None)
                if picture is None:
                    raise SourceError(str(path), "unreadable", "it holds no picture")
                frame = self._frame(picture, stream, self.index / self.fps)
            yield frame

    def _video(self, body: Body | None) -> Iterator[Frame]:
        delivery, began = body.delivery if body else None, time.monotonic()
        with open_video(self.source, body) as (container, stream):
            # A container may overrule the shape of pixels that the codec states.
            stated = stream.sample_aspect_ratio
            overrules = stated and stated != stream.codec_context.sample_aspect_ratio
            self._container_pixel_aspect = float(stated or 0) if overrules else 0.0
            packets: Iterator[av.Packet] = container.demux(stream)
            # A camera that has been live stays so, however its next connection begins.
            if body and delivery in ("file", "unknown") and not self.format:
                if delivery == "file" or states_its_end(container, stream):
                    self.recorded = True
                elif container.format.name != "mpjpeg":
                    ends, packets = look_ahead(packets, began)
                    self.recorded = ends and body.fault is None
            if self.recorded:
                yield from self._recording(container, stream, packets)
            else:
                packets = paced(packets) if delivery == "segments" else packets
                yield from self._live(stream, packets, not is_raw(container), body is None)

    def _recording(
        self, container: InputContainer, stream: VideoStream, packets: Iterator[av.Packet]
    ) -> Iterator[Frame]:
        # FFmpeg makes up 25 fps for a raw stream, and a duration from its bit rate.
        raw, codec = is_raw(container), stream.codec_context
        rate = codec.framerate if raw else stream.average_rate or stream.guessed_rate
        self.fps = self.source.fps or float(rate or DEFAULT_FPS)
        self.clock.period = 1 / self.fps
        duration = 0 if raw else (container.duration or 0) / av.time_base
        self.length = stream.frames or round(duration * float(rate or self.fps)) or None
        tick = float(stream.time_base or 0)
        # AVI has only decoding times, and what FFmpeg makes of them does not follow B-frames.
        by_decoding, reached = container.format.name == "avi", 0.0
        for packet in packets:
            for picture in self._decode(packet):
                ticks = picture.dts if by_decoding else picture.pts
                stamp = None if ticks is None else ticks * tick
                reached = max(reached, stamp or 0)
                if self.source.fps or raw:
                    stamp = self.index / self.fps
                if self.index == 1 and not rate and not self.source.fps:
                    self._notice("bad_timestamps", "it states no rate, so 25 is assumed; set fps")
                yield self._frame(picture, stream, stamp)
        if not self.format:
            raise SourceError(self.source.label, "not_video", "no frame can be decoded")
        if not raw and is_cut_short(container, stream, reached + self.clock.period):
            self._notice("truncated", f"it ends after frame {self.index} of {self.length}")

    def _live(
        self, stream: VideoStream, packets: Iterator[av.Packet], timed: bool, times_out: bool
    ) -> Iterator[Frame]:
        self._last_picture = time.monotonic()
        fruitless, blind = 0, False
        for packet, arrival in self._keeping_up(packets, timed, times_out):
            self._read_camera_clock(packet)
            fruitless += 1
            for picture in self._decode(packet):
                if blind:
                    self._condition.set("live")
                self._last_picture, fruitless, blind = arrival, 0, False
                stamp = picture.time if timed else None
                frame = self._frame(picture, stream, stamp, arrival)
                if timed and self.clock.doubted:
                    self._notice("bad_timestamps", "arrival times are used")
                    self._utc.camera_epoch = None
                arrived = time.time() - (time.monotonic() - arrival)
                utc, clock = self._utc.tick(frame.time, stamp, arrived)
                yield replace(frame, utc=utc, clock=clock, arrival=arrival)
            overdue = arrival - self._last_picture > faults.READ_TIMEOUT
            if overdue and fruitless > MAX_DECODER_DELAY and not blind:
                blind, text = True, describe(self.source.label, "undecodable")
                self._condition.set(self._condition.report.state, "undecodable", text)

    def _keeping_up(
        self, packets: Iterator[av.Packet], timed: bool, times_out: bool
    ) -> Iterator[tuple[av.Packet, float]]:
        """Packets and their arrival times, from a keyframe on, less those there is no time for.

        Joining between keyframes would give grey pictures.
        """
        backlog, synchronised, joined = Backlog(), False, False
        local = self._kind == "device"
        ready = started = time.monotonic()
        for packet in packets:
            arrival = time.monotonic()
            waited = arrival - ready
            # At a timeout FFmpeg hands over what it has, and would then wait as long again.
            if times_out and waited >= faults.READ_TIMEOUT:
                raise SourceError(self.source.label, "stalled")
            if ready - self._last_picture > MAX_BLIND:
                reason = "undecodable" if joined else "awaiting_keyframe"
                raise SourceError(self.source.label, reason)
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
            elif arrival - started > faults.READ_TIMEOUT:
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
        self,
        picture: av.VideoFrame,
        stream: VideoStream,
        stamp: float | None,
        arrival: float | None = None,
    ) -> Frame:
        codec = stream.codec_context
        pixel_aspect = self._container_pixel_aspect or float(codec.sample_aspect_ratio or 1)
        geometry = geometry_of(picture, pixel_aspect, self._aspect, self.source.rotate)
        check_size(self.source, round(picture.width * geometry.stretch), picture.height)
        self.index += 1
        frame = wrap(picture, self.index, self.clock.tick(stamp, arrival), geometry)
        if self.recorded and self._start_utc is not None:
            frame = replace(frame, utc=self._start_utc + frame.time, clock="camera")
        name = "images" if self._kind == "folder" else codec.name
        before, self.format = self.format, f"{name} {frame.width}x{frame.height}"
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
            self._utc.camera_epoch = microseconds / 1e6 - float(packet.pts * packet.time_base)

    def _notice(self, reason: str, detail: str = "") -> None:
        self._condition.notice(self.source.label, reason, detail)
