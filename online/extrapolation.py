"""A result for a frame that there is no time to track."""

from dataclasses import replace

import numpy as np

from .types import Frame, Pose, Result


def extrapolated(last: Result, frame: Frame) -> Result:
    """A later frame's result with no look at its picture: each track goes on at its velocity."""
    seconds, tracks = frame.time - last.frame.time, []
    for track in last.tracks:
        (x1, y1, x2, y2), (u, v), pose = track.box, track.velocity, track.pose
        x, y = u * seconds, v * seconds
        moved = replace(
            track,
            state="carried" if track.state == "detected" else track.state,
            box=(x1 + x, y1 + y, x2 + x, y2 + y),
            pose=pose
            and Pose(pose.keypoints + np.array([x, y, 0], np.float32), pose.age + seconds),
            appearance=None,
            detection=None,
        )
        tracks.append(moved)
    return replace(last, frame=frame, tracks=tracks, tracklets=(), changes=())
