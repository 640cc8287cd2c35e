"""Frozen and black pictures against still rooms, through a real encoder."""

import av
import cv2
import numpy as np
import pytest

from steertrack.online.frames.images import frame_from_image
from steertrack.stream.picture_check import PictureCheck

FPS = 5
ENCODERS = {
    "fine": ("libx264", "yuv420p", {"preset": "ultrafast", "tune": "zerolatency", "crf": "20"}),
    "coarse": ("libx264", "yuv420p", {"preset": "veryfast", "tune": "zerolatency", "crf": "30"}),
    "jpeg": ("mjpeg", "yuvj420p", {}),
}


def room(seed):
    blocks = np.random.default_rng(seed).uniform(30, 220, (12, 20))
    return cv2.resize(blocks, (160, 96), interpolation=cv2.INTER_CUBIC)


def filmed(scene, seconds, noise, seed=0):
    rng = np.random.default_rng(seed)
    return [scene + rng.normal(0, noise, scene.shape) for _ in range(seconds * FPS)]


def faults(images, encoder="fine", gop=FPS):
    """The verdict on each frame."""
    name, layout, options = ENCODERS[encoder]
    coder = av.CodecContext.create(name, "w")
    coder.height, coder.width = images[0].shape
    coder.pix_fmt, coder.options, coder.gop_size, coder.thread_count = layout, options, gop, 1
    coder.framerate = FPS
    decoder = av.CodecContext.create("h264" if name == "libx264" else name, "r")
    decoder.thread_count = 1
    check, keyframe, found = PictureCheck(), None, []
    for image in images:
        grey = av.VideoFrame.from_ndarray(image.round().clip(0, 255).astype(np.uint8), "gray")
        for packet in coder.encode(grey.reformat(format=layout, threads=1)):
            for picture in decoder.decode(packet):
                luma = picture.to_ndarray()[: coder.height]
                frame = frame_from_image(luma, len(found) + 1, len(found) / FPS)
                keyframe = frame if picture.key_frame else keyframe
                found.append(check.update(frame, keyframe))
    assert len(found) == len(images)
    return found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_freeze_is_found_and_a_still_room_is_none(encoder, seed):
    still = filmed(room(seed), 20, noise=1.0, seed=seed)
    found = faults([*still, *[still[-1]] * (50 * FPS), *still], encoder)
    assert set(found[: 24 * FPS]) == {None}
    settled = 20 + {"jpeg": 6, "fine": 15, "coarse": 45}[encoder]  # rate control drifts at first
    assert set(found[settled * FPS : 70 * FPS]) == {"frozen"}
    assert set(found[74 * FPS :]) == {None}


@pytest.mark.parametrize("encoder", ENCODERS)
def test_plain_walls_with_little_noise_are_not_frozen(encoder):
    walls = np.full((96, 160), 120.0)
    walls[30:70, 50:70] = room(0)[30:70, 50:70]
    assert set(faults(filmed(walls, 20, noise=0.5), encoder)) == {None}


def test_a_still_room_is_not_frozen_however_far_apart_its_keyframes():
    assert set(faults(filmed(room(0), 70, noise=0.5), "coarse", gop=30 * FPS)) == {None}


def test_a_camera_that_repeats_each_picture_a_few_times_is_not_frozen():
    slow = [image for image in filmed(room(0), 3, noise=1.0) for _ in range(2 * FPS)]
    assert set(faults(slow, "jpeg")) == {None}


@pytest.mark.parametrize("top, fault", [(1, "frozen"), (40, None)])
def test_a_running_clock_hides_no_freeze_but_a_small_mover_is_none(top, fault):
    images = [room(0) for _ in range(12 * FPS)]
    for number, image in enumerate(images):
        image[top : top + 5, number : number + 3] = 255
    assert faults(images, "jpeg")[-1] == fault


def test_a_covered_lens_is_black_and_a_dim_room_or_a_brief_blackout_is_not():
    lit, dark = filmed(room(0), 2, noise=1.0), filmed(np.full((96, 160), 1.0), 8, noise=2.0)
    found = faults([*lit, *dark, *lit])
    assert set(found[: 6 * FPS]) == {None} and set(found[8 * FPS : 10 * FPS]) == {"black"}
    assert found[-1] is None
    assert set(faults(filmed(room(0) / 8, 12, noise=2.0))) == {None}
