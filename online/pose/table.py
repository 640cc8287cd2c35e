"""What is kept about each person: one record each in one array, so that a kernel sees them all."""

from collections.abc import Iterable

import numpy as np

from .limbs.appearance import SAMPLES
from .skeleton import COUNT, LIMBS

HYPOTHESES = 5
"""Candidates per joint: the latest observations, and last a proposal of pose from flow."""
PROPOSAL = HYPOTHESES - 1
RING = 64
"""Frames of history. The frame of tick `t` is at `t % RING`."""

HYPOTHESIS = np.dtype(
    [
        ("used", "?"),
        ("tick", "i8"),
        ("time", "f8"),
        ("path", "c8", (RING, COUNT)),  # the joint trajectories that it started
        ("velocity", "c8", COUNT),  # pixels a second, apart from the trunk's
        ("confidence", "f4", COUNT),  # c of equation 5.4
        ("visibility", "f4", COUNT),
        ("innovation", "f4", COUNT),  # torso heights from where the joint had been tracked to
        ("drift", "f8", COUNT),  # the person's drift in the frame that was observed
        ("distances", "f4", (2, COUNT)),  # worst distances from this track and from any other
        ("trust", "f4", (2, COUNT)),  # agreement with the choice now, and in its own frame
        ("tracked", "u1", len(LIMBS) + 1),  # the other groups follow the chosen trajectory
        ("bones", "f4", (len(LIMBS), 2)),  # their observed lengths
        ("misfit", "f4", len(LIMBS)),
        ("template", "f4", (len(LIMBS), 2, SAMPLES, 4)),  # Y, U, V and a weight
    ],
    align=True,
)
PERSON = np.dtype(
    [
        ("id", "i8"),
        ("start_tick", "i8"),
        ("newest", "i8"),  # a hypothesis, or -1 until the network has seen the person
        ("torso", "f8"),  # the torso's height in pixels
        ("box", "f8", 4),
        ("hidden", "?"),
        ("step", "c8", RING),  # the box's, into each frame
        ("motion", "c16", (RING, COUNT)),  # the sum of the chosen trajectories' steps
        ("drift", "f8", (RING, COUNT)),  # the sum of those steps' likely errors
        ("estimate", "c8", (RING, COUNT)),
        ("covered", "u1", (RING, COUNT)),  # by someone nearer, or out of the frame
        ("chosen", "i8", COUNT),  # a hypothesis per joint
        ("occluded", "u1", COUNT),
        ("side_support", "f4", 2),  # support for our left and right: of the arms, of the legs
        ("hypotheses", HYPOTHESIS, HYPOTHESES),
    ],
    align=True,
)


class PoseTable:
    """Gives each track a row of `records` for as long as it lives."""

    def __init__(self) -> None:
        self.records = np.zeros(4, PERSON)
        self.rows: dict[int, int] = {}

    def keep(self, ids: Iterable[int], tick: int) -> np.ndarray:
        """The rows of these tracks, new ones included. All others are forgotten."""
        rows = {track: self.rows.get(track, -1) for track in ids}
        if len(rows) > len(self.records):
            self.records = np.concatenate([self.records, np.zeros(len(rows), PERSON)])
        if new := [track for track, row in rows.items() if row < 0]:
            free = sorted(set(range(len(self.records))) - set(rows.values()))
            for track, row in zip(new, free, strict=False):
                rows[track] = row
                self.records[row] = np.zeros((), PERSON)
                person = self.records[row]
                person["id"], person["start_tick"], person["newest"] = track, tick, -1
        self.rows = rows
        return np.fromiter(rows.values(), np.intp, len(rows))
