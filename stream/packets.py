"""When a live stream's packets are decoded: not before their time, and not once it is too late."""

import time
from collections.abc import Iterator
from itertools import chain

import av

from .clock import DEFAULT_FPS

MAX_STEP = 10.0
"""Seconds between two packets beyond which their timestamps have jumped."""
CATCH_UP = 1.25
"""How much faster than real time footage plays while it is behind."""
MAX_LATENESS = 10.0
MAX_BURST = 20.0
"""Seconds of footage that a live server may send at once to a new viewer."""
MAX_HELD_BYTES = 128 << 20
MIN_FILE_SPEED = 2.0
"""A file arrives at least this much faster than it plays."""
MIN_LOOK = 0.5


def _steps(packets: Iterator[av.Packet]) -> Iterator[tuple[av.Packet, float]]:
    """Each packet, and the seconds by which it follows the one before."""
    last, step = None, 1 / DEFAULT_FPS
    for packet in packets:
        has_time = packet.dts is not None and packet.time_base
        stamp = float(packet.dts * packet.time_base) if has_time else None  # type: ignore[operator]
        if stamp is not None and last is not None and 0 < stamp - last <= MAX_STEP:
            step = stamp - last
        last = stamp
        yield packet, step


def paced(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
    """Packets that arrive a segment at a time, spread out by their timestamps."""
    due = released = -MAX_LATENESS - MAX_STEP
    for packet, step in _steps(packets):
        now = time.monotonic()
        due = due + step if now - due < MAX_LATENESS else now
        released = max(due, released + step / CATCH_UP, now)
        time.sleep(released - now)
        yield packet


def look_ahead(packets: Iterator[av.Packet], began: float) -> tuple[bool, Iterator[av.Packet]]:
    """Whether the packets come from a file, judged by their speed since `began`, and all again."""
    held: list[av.Packet] = []
    footage, size = 0.0, 0
    for packet, step in _steps(packets):
        held.append(packet)
        footage, size, waited = footage + step, size + packet.size, time.monotonic() - began
        if footage > MAX_BURST + waited or size > MAX_HELD_BYTES:
            return True, chain(held, packets)
        if waited > MIN_LOOK + footage / MIN_FILE_SPEED:
            return False, chain(held, packets)
    return footage > MIN_FILE_SPEED * (time.monotonic() - began), iter(held)
