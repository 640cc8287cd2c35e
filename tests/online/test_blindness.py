"""Whoever comes into an empty scene is found, however slowly they or the frames come."""

import numpy as np
import pytest

from steertrack.online import Detections, Tracker
from tests.online.playing import texture

GROUND, CLOTH = texture(1, 270, 480), texture(2, 120, 45) // 3
DELAY = 0.4


def watch(fps, seconds, left, light=lambda _: 1.0):
    """When someone is first plainly visible and first tracked, and the detector's runs."""
    tracker, pending, runs, plain = Tracker(), None, 0, np.inf
    noise = np.random.default_rng(0).normal(0, 1.5, (7, *GROUND.shape))
    for n in range(int(seconds * fps)):
        time = n / fps
        image, x = np.pad(GROUND, ((0, 0), (45, 0))), round(left(time))
        image[100:220, x + 45 : x + 90] = CLOTH
        image = np.clip(image[:, 45:] * light(time) + noise[n % 7], 0, 255).astype(np.uint8)
        visible = x >= 0 and light(time) > 0.4
        plain = min(plain, time) if visible else plain
        found = None
        if pending and time >= pending[0]:
            found, pending = pending[1], None
        if tracker.update(image, found, time=time).tracks:
            return plain, time, runs
        if not pending and (request := tracker.detection_request()):
            boxes = np.array([[x, 100.0, x + 45, 220]])[: int(visible)]
            pending = time + DELAY, Detections(boxes, np.full(len(boxes), 0.9), None, request.frame)
            runs += 1
    return plain, np.inf, runs


@pytest.mark.parametrize("fps", [0.999, 1 / 1.05, 0.2])
def test_a_slow_camera_finds_a_newcomer_within_two_frames(fps):
    plain, tracked, _ = watch(fps, 40, lambda time: 100 if time > 12 else -45)
    assert 0 <= tracked - plain <= 2 / fps


def test_someone_who_stands_through_a_dawn_is_found():
    plain, tracked, _ = watch(10, 30, lambda _: 100, lambda time: 0.1 + time / 60)
    assert 0 <= tracked - plain <= 3


def test_someone_who_edges_in_is_found():
    plain, tracked, _ = watch(10, 40, lambda time: 2 * time - 45)
    assert 0 <= tracked - plain <= 3


def test_a_scene_that_stays_empty_is_looked_at_once_a_minute():
    assert watch(5, 100, lambda _: -45)[2] == 2
