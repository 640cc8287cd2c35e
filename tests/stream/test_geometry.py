"""Pictures come as they should be shown: stretched, turned and mirrored."""

from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from steertrack.online.types import InputError
from steertrack.stream.reader import read_frames
from steertrack.stream.sources import Source
from steertrack.tools.config_file import lone_camera
from steertrack.tools.service import Service
from tests.clips import picture, write_clip
from tests.rtsp import Feed, server
from tests.watcher import Watcher

SHOWN = picture(5)
SQUEEZED = cv2.resize(SHOWN, (80, 96), interpolation=cv2.INTER_AREA)


def looks_like(frame, image):
    assert (frame.height, frame.width) == image.shape[:2]
    luma, _, red = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YUV))
    pairs = [(frame.bgr(), image), (frame.luma, luma)]
    pairs.append((cv2.resize(frame.chroma[1], luma.shape[::-1]), red))
    return all(np.abs(a.astype(int) - b).mean() < 18 for a, b in pairs)


def first(path, **source):
    return next(read_frames(Source(str(path), **source)))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "h264"])
def test_a_stated_pixel_aspect_is_honoured(tmp_path, suffix):
    clip = write_clip(tmp_path / f"a.{suffix}", images=[SQUEEZED] * 5, pixel_aspect=2)
    assert looks_like(first(clip), SHOWN)
    assert not looks_like(first(clip), SHOWN[::-1].copy())


def test_a_live_stream_states_it_too(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", images=[SQUEEZED] * 10, pixel_aspect=2)
    with server(tmp_path) as rtsp, Feed(rtsp.url(), clip), closing(Watcher(rtsp.url())) as reader:
        assert looks_like(reader.frames(1)[0], SHOWN)


@pytest.mark.parametrize("stated", [None, 3])
@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_aspect_replaces_what_is_stated_and_rotate_then_turns_clockwise(tmp_path, stated, rotate):
    clip = write_clip(tmp_path / "a.mp4", images=[SQUEEZED], pixel_aspect=stated)
    turned = np.rot90(SHOWN, -rotate // 90).copy()
    assert looks_like(first(clip, aspect="5:3", rotate=rotate), turned)


@pytest.mark.parametrize("rotate", [0, 90])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_is_read_as_pillow_reads_it(tmp_path, orientation, rotate):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(SHOWN[:, :, ::-1]).save(tmp_path / "1.jpg", exif=exif, quality=95)
    with Image.open(tmp_path / "1.jpg") as image:
        shown = np.asarray(ImageOps.exif_transpose(image))[:, :, ::-1]
    assert looks_like(first(tmp_path, rotate=rotate), np.rot90(shown, -rotate // 90).copy())


def test_a_mirror_in_the_display_matrix_is_no_half_turn(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", images=[SHOWN[:, ::-1].copy()], mirrored=True)
    assert looks_like(first(clip), SHOWN)


@pytest.mark.parametrize(
    "wrong", [{"rotate": 45}, {"aspect": "wide"}, {"aspect": "16:0"}, {"capture_size": "big"}]
)
def test_a_wrong_value_is_refused_by_name(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Source("0", **wrong)


def test_the_annotated_video_states_its_colours_and_they_are_true(tmp_path):
    colour = np.full((720, 1280, 3), (40, 200, 30), np.uint8)
    clip, video = write_clip(tmp_path / "a.mp4", images=[colour] * 2), tmp_path / "out.mp4"
    options = {"source": str(clip), "detector": "none", "video": str(video), "publish": "none"}
    Service(lone_camera("camera", options)).run()
    with av.open(video) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.colorspace, codec.color_range) == (6, 1)
    assert first(video).bgr()[360, 640] == pytest.approx([40, 200, 30], abs=6)
