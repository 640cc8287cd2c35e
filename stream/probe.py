"""What a source is, or what exactly is wrong with it."""

import time
from contextlib import closing
from dataclasses import dataclass

from .containers import open_video
from .decoder import Decoder
from .faults import Condition, SourceError
from .sources import Source
from .tls import check_ca_file

LIVE_SECONDS = 1.5


@dataclass(frozen=True, slots=True)
class Facts:
    format: str
    """The codec and the upright size, such as `h264 1920x1080`."""
    fps: float
    length: int | None
    """A recording's number of frames."""
    troubles: list[str]


def probe(source: Source) -> Facts:
    """Decode a recording's first frames, or watch a live source briefly. Raises `SourceError`."""
    check_ca_file(source)
    condition, troubles = Condition(), []
    decoder = Decoder(source, condition)
    condition.on_change = lambda report: troubles.append(report.text)
    with closing(decoder.frames()) as frames:
        if next(frames, None) is None:
            raise SourceError(source.label, "stream_ended", "before any frame could be decoded")
        next(frames, None)
        began = time.monotonic()
        while not decoder.recorded and time.monotonic() - began < LIVE_SECONDS:
            if next(frames, None) is None:
                break
    fps = decoder.fps or round(1 / decoder.clock.period, 1)
    length = decoder.length
    if length is None and source.path and source.path.is_file():
        with open_video(source) as (container, stream):
            length = sum(packet.size > 0 for packet in container.demux(stream))
    return Facts(decoder.format, fps, length, list(dict.fromkeys(troubles)))
