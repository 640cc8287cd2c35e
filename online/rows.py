"""Settled tracks as a table, with the merges and withdrawals applied."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from .types import Tracklet, TrackState


class Row(NamedTuple):
    frame: int
    time: float
    id: int
    label: str
    x1: float
    y1: float
    x2: float
    y2: float
    state: TrackState


def settled_rows(tracklets: Iterable[Tracklet]) -> list[Row]:
    """One row per track and frame, by frame and id, from tracklets in the order they came."""
    tracks: dict[int, list[tuple[int, int, Row]]] = {}
    for tracklet in tracklets:
        track, label = tracklet.id, tracklet.label
        rows = tracks.setdefault(track, [])
        for sample in tracklet.samples:
            row = Row(sample.frame, sample.time, track, label, *sample.box, sample.state)
            rows.append((sample.frame, track, row))
        if tracklet.merged_ids:
            rows += [row for merged in tracklet.merged_ids for row in tracks.pop(merged, ())]
            tracks[track] = apply_merges(rows, dict.fromkeys(tracklet.merged_ids, track))
        if tracklet.withdrawn:
            del tracks[track]
    every = apply_merges((row for rows in tracks.values() for row in rows), {})
    return [row._replace(id=track) for _, track, row in every]


def apply_merges[Value](
    rows: Iterable[tuple[int, int, Value]], renamed: Mapping[int, int | None]
) -> list[tuple[int, int, Value]]:
    """Rename the ids of (frame, id, value) rows and sort them. An id renamed to None is dropped.

    Where two rows then share a frame and an id, the one that had that id already is kept.
    """
    kept: dict[tuple[int, int], Value] = {}
    for frame, old, value in rows:
        track = renamed.get(old, old)
        if track is not None and (track == old or (frame, track) not in kept):
            kept[frame, track] = value
    return [(*key, kept[key]) for key in sorted(kept)]
