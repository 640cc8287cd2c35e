"""Made-up tracker results."""

import numpy as np

from steertrack.online.frames.images import frame_from_image
from steertrack.online.types import Mask, Pose, Result, Sample, Track, Tracklet
from tests.clips import until

WIDTH, HEIGHT, FPS = 320, 240, 10
_STANDING = np.array([
    (.5, .07), (.55, .05), (.45, .05), (.6, .07), (.4, .07), (.72, .2), (.28, .2), (.85, .36),
    (.15, .36), (.88, .5), (.12, .5), (.62, .52), (.38, .52), (.66, .75), (.34, .75), (.68, .97),
    (.32, .97),
])  # fmt: skip


def box_at(x, feet, height=60.0):
    return (x - height / 5, feet - height, x + height / 5, feet)


def person(id, x=100.0, feet=150.0, state="detected", posed=False, label="person", height=60.0):
    box = box_at(x, feet, height)
    joints = _STANDING * np.subtract(box[2:], box[:2]) + box[:2]
    pose = Pose(np.c_[joints, np.full(17, 0.9)].astype(np.float32), 0.1) if posed else None
    return Track(id, label, 0.9, state, box, (3.0, 0.0), 1.0, 0, pose=pose)


def mask_of(track):
    x1, y1, x2, y2 = map(int, track.box)
    rows, columns = np.ogrid[-1 : 1 : (y2 - y1) * 1j, -1 : 1 : (x2 - x1) * 1j]
    return Mask(track.id, x1, y1, rows**2 + columns**2 < 1)


def result(index, tracks=(), size=(WIDTH, HEIGHT), masks=False, **more):
    frame = frame_from_image(np.full((size[1], size[0], 3), 90, np.uint8), index, (index - 1) / FPS)
    return Result(frame, tracks, masks=list(map(mask_of, tracks)) if masks else None, **more)


def tracklet(id, frames, x=100.0, **more):
    samples = [Sample(n, (n - 1) / FPS, box_at(x, 150), "carried") for n in frames]
    return Tracklet(id, "person", samples, **more)


def await_subscription(publisher, topic, wanted=True):
    until(lambda: publisher.refresh() or publisher.wants(topic) == wanted)
