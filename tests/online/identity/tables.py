"""A track table that a test moves by hand, with no points, detector or fitted weights."""

import numpy as np

from steertrack.online.frames.history import FrameHistory
from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.identity.smoother import CARRIED, DETECTED
from steertrack.online.identity.table import TrackTable
from steertrack.online.params import Params
from steertrack.online.steering.cluster_motion import GROWTH, SHIFT_X, SHIFT_Y, WEIGHT
from steertrack.online.steering.detectlets import CAPACITY
from steertrack.online.steering.shapes import PERSON
from steertrack.online.trajectories.camera import CameraMotion

FPS = 10
PICTURE = ImagePyramid(np.zeros((300, 400), np.uint8))
BOX = np.array([100.0, 100, 140, 200])
ACROSS = np.array([1.0, 0, 1, 0])


def new_table(params=None):
    table = TrackTable(params or Params(), FrameHistory())
    step(table)
    return table


def step(table, shift=0.0, frames=1):
    """Go on by some frames, in each of which every track's cluster moves `shift` to the right."""
    history = table.history
    motion = np.zeros((CAPACITY, 1 + max(GROWTH, SHIFT_X, SHIFT_Y, WEIGHT)))
    motion[:, SHIFT_X], motion[:, WEIGHT] = shift, 1e4
    for _ in range(frames):
        history.advance(history.tick + 2, (history.tick + 1) / FPS, PICTURE)
        table.filter.predict(table.rows, motion, CameraMotion(), 1 / FPS)
        table.smoother.advance(table.rows, table.filter)
        table.smoother.mark(table.rows, np.full(len(table.rows), CARRIED), table.filter)


def spawn(table, box=BOX, label="person"):
    state = table.filter.first_state(box[None].copy(), np.ones((1, 4)), np.zeros((1, 2)))
    labels = np.array([label], object)
    rows = table.spawn(labels, PERSON[None], table.history.tick, box[None], state)
    table.smoother.mark(rows, np.array([CARRIED]), table.filter)
    return int(rows[0])


def detect(table, row, box=None):
    """An exact detection in the present frame; by default just where the track is."""
    rows = np.array([row])
    error = np.zeros((1, 4)) if box is None else box - table.filter.boxes[rows]
    table.smoother.correct(rows, table.filter.correct(rows, error, np.full((1, 4), 0.01)))
    table.smoother.mark(rows, np.array([CARRIED]), table.filter)
    table.filter.mark_corrected(rows)
    table.smoother.confirm(rows, table.history.tick)
    table.seen.hit(rows, np.full(1, 3.0), np.ones(1), np.ones(1), table.history.time)
    table.smoother.mark(rows, np.array([DETECTED]), table.filter)
