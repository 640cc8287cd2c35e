"""Plays synthetic scenes through the tracker, with stand-ins for the networks."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from steertrack.online import Settings, Tracker
from steertrack.online.geometry import iou
from steertrack.online.steering import detectlets, figure_ground, shapes
from steertrack.tools import synthetic


@dataclass
class Played:
    scene: object
    tracker: Tracker
    results: list = field(default_factory=list)
    tracklets: list = field(default_factory=list)
    changes: list = field(default_factory=list)

    def ids(self):
        return {track.id for result in self.results for track in result.tracks}

    def on(self, person, index):
        """The track that overlaps a person by half on a frame, or None."""
        truth = self.scene.truth(index)
        tracks = next(r.tracks for r in self.results if r.frame.index == index)
        boxes = np.array([track.box for track in tracks]).reshape(-1, 4)
        overlaps = iou(truth.boxes[truth.ids == person], boxes)[0]
        return tracks[overlaps.argmax()] if overlaps.max(initial=0) > 0.5 else None

    def samples(self, track):
        return [s for tracklet in self.tracklets if tracklet.id == track for s in tracklet.samples]


def play(scene, rate=1, settings=None, *, pose=False, delay=0, alter=None, detect=None, **update):
    """`alter` changes or drops frames, `detect` is the detector, and `delay` is in frames."""
    played = Played(scene, Tracker(settings or Settings()))
    tracker, step = played.tracker, max(1, round(scene.fps / rate))
    detect = detect or (lambda index: synthetic.noisy_detections(scene, index))
    poses = []
    for frame in scene:
        looked = frame.index - delay
        found = None
        if looked >= 1 and (looked - 1) % step == 0 and not tracker.settings.motion_only:
            found = replace(detect(looked), frame=looked)
        if alter and (frame := alter(frame)) is None:
            continue
        result = tracker.update(frame, found, poses=poses, **update)
        poses = (
            [synthetic.noisy_pose(scene, crop) for crop in tracker.pose_requests()] if pose else []
        )
        played.results.append(result)
        played.tracklets += result.tracklets
        played.changes += result.changes
    ending = tracker.finish()
    played.tracklets += ending.tracklets
    played.changes += ending.changes
    return played


def detectlets_at(*boxes, velocity=(0, 0)):
    """Sure detectlets in the first rows, of which no colour is known."""
    count, every = detectlets.CAPACITY, np.tile([0.0, 0, 1, 1], (detectlets.CAPACITY, 1))
    every[: len(boxes)] = np.reshape(boxes, (-1, 4))
    return detectlets.Detectlets(
        np.arange(len(boxes)), np.arange(count) + 1, every,
        np.tile(np.array(velocity, float), (count, 1)), np.zeros(count),
        np.tile(shapes.PERSON, (count, 1, 1)), np.ones(count), np.zeros(count, bool),
        np.ones(count, bool),
        np.zeros((count, figure_ground.BANDS, figure_ground.BINS), np.float32),
    )  # fmt: skip


def texture(seed, height=120, width=160):
    noise = np.random.default_rng(seed).normal(size=(height, width)).astype(np.float32)
    layers = sum(cv2.GaussianBlur(noise, (0, 0), blur) * blur for blur in (1.2, 3, 8))
    return np.clip(128 + 45 * layers / layers.std(), 0, 255).astype(np.uint8)


def moved(image, x, y):
    matrix = np.array([[1.0, 0, x], [0, 1, y]])
    return cv2.warpAffine(image, matrix, image.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_WRAP)
