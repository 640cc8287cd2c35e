"""The tracker's results as the fields of messages, rounded to what they can mean."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..online import types
from ..online.site.types import SiteResult
from . import messages
from .rle import encode_mask

Body = dict[str, Any]


def frame_body(result: types.Result) -> Body:
    frame = result.frame
    return {
        **moment(frame),
        "clock": frame.clock,
        "width": frame.width,
        "height": frame.height,
        "tracks": [_track(track) for track in result.tracks],
    }


def mask_body(result: types.Result) -> Body:
    frame = result.frame
    masks = [
        messages.TrackMask(int(mask.id), messages.Rle((frame.height, frame.width), counts))
        for mask in result.masks or ()
        if (counts := encode_mask(mask, frame.width, frame.height))
    ]
    return {"frame": int(frame.index), "time": _seconds(frame.time), "masks": masks}


def tracklet_body(tracklet: types.Tracklet, now: Body) -> Body:
    """`now` is the `moment` of the latest frame."""
    age = now["time"] - tracklet.samples[0].time if tracklet.samples else 0.0
    samples = [
        messages.Sample(
            int(s.frame), _seconds(s.time), _pixels(s.box), s.state, _pose(s.pose), *_on_floor(s)
        )
        for s in tracklet.samples
    ]
    return {
        "id": int(tracklet.id),
        "label": tracklet.label,
        "utc": None if now["utc"] is None else _seconds(now["utc"] - age),
        "samples": samples,
        "ended": bool(tracklet.ended),
        "withdrawn": bool(tracklet.withdrawn),
        "merged_ids": [int(merged) for merged in tracklet.merged_ids],
    }


def status_body(health: types.Health) -> Body:
    body = {
        name: _hundredths(value) if isinstance(value, float) else value
        for name, value in asdict(health).items()
    }
    latency = None if health.latency is None else _seconds(health.latency)
    return body | {"latency": latency, "shedding": list(health.shedding)}


def moment(frame: types.Frame) -> Body:
    utc = None if frame.utc is None else _seconds(frame.utc)
    return {"frame": int(frame.index), "time": _seconds(frame.time), "utc": utc}


def site_body(result: SiteResult) -> Body:
    people = [
        messages.SitePerson(
            person.id,
            person.label,
            _pixels(person.position),
            _pixels(person.velocity),
            dict(person.tracks),
            list(person.merged_ids),
        )
        for person in result.people
    ]
    when = site_moment(result)
    return {"time": when["time"], "utc": when["utc"], "people": people}


def site_moment(result: SiteResult) -> Body:
    utc = None if result.utc is None else _seconds(result.utc)
    return {"frame": result.index, "time": _seconds(result.time), "utc": utc}


def _track(track: types.Track) -> messages.Track:
    return messages.Track(
        int(track.id),
        track.label,
        _hundredths(track.score),
        track.state,
        _pixels(track.box),
        _pixels(track.velocity),
        _hundredths(track.visibility),
        int(track.depth_rank),
        None if track.depth is None else _hundredths(track.depth),
        _pose(track.pose),
        *_on_floor(track),
    )


def _on_floor(placed: types.Track | types.Sample) -> tuple[Any, float | None]:
    if placed.position is None or placed.speed is None:
        return None, None
    return _pixels(placed.position), _hundredths(placed.speed)


def _pose(pose: types.Pose | None) -> messages.Pose | None:
    if pose is None:
        return None
    keypoints = np.rint(pose.keypoints * _KEYPOINT_STEPS) / _KEYPOINT_STEPS
    return messages.Pose(keypoints.tolist(), _hundredths(pose.age))


_KEYPOINT_STEPS = np.array([10.0, 10.0, 100.0])


# round(value, digits) goes through a decimal string, and costs several times as much as these.
def _hundredths(value: float) -> float:
    return round(float(value) * 100) / 100


def _seconds(value: float) -> float:
    return round(float(value) * 1e6) / 1e6


def _pixels(values: tuple[float, ...]) -> Any:
    return tuple([round(float(value) * 100) / 100 for value in values])
