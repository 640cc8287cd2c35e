import time
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from steertrack.stream import stereo
from steertrack.stream.faults import SourceError
from steertrack.stream.reader import read_frames
from steertrack.stream.sources import Source
from steertrack.stream.stereo import StereoReader
from tests.clips import number_in, picture, until, write_clip
from tests.rtsp import Feed, server
from tests.stream.test_recordings import drain


def pair(tmp_path, left=None, right=None):
    clips = [
        write_clip(tmp_path / f"{name}.mp4", **{"frames": 12} | (options or {}))
        for name, options in (("left", left), ("right", right))
    ]
    return StereoReader(*(Source(str(clip)) for clip in clips))


def numbers(frames):
    return [(number_in(f.luma), None if f.right is None else number_in(f.right)) for f in frames]


def test_two_files_pair_frame_by_frame(tmp_path):
    frames, reports = drain(pair(tmp_path))
    assert numbers(frames) == [(n, n) for n in range(1, 13)]
    assert set(reports) == {None}


def test_a_side_by_side_picture_is_split(tmp_path):
    clip = write_clip(tmp_path / "both.mp4", images=[np.hstack([picture(3), picture(9)])])
    (frame,) = read_frames(Source(str(clip), side_by_side=True))
    assert numbers([frame]) == [(3, 9)]
    assert frame.bgr().shape == (96, 160, 3) and frame.chroma[0].shape == (48, 80)


def test_unequal_rates_pair_what_coincides_and_say_so(tmp_path):
    frames, reports = drain(pair(tmp_path, {"frames": 5}, {"frames": 3, "fps": 15}))
    assert numbers(frames) == [(1, 1), (2, None), (3, 2), (4, None), (5, 3)]
    assert "15 fps against 30" in reports["stereo_mismatch"]


def test_unequal_sizes_are_refused(tmp_path):
    with pytest.raises(SourceError, match="320x96 against 160x96"):
        drain(pair(tmp_path, right={"size": (320, 96)}))


@pytest.mark.parametrize("lost", ["left", "right"])
def test_when_one_file_ends_the_other_is_tracked_alone(tmp_path, lost):
    frames, reports = drain(pair(tmp_path, **{lost: {"frames": 8}}))
    assert numbers(frames) == [(n, n if n <= 8 else None) for n in range(1, 13)]
    assert [frame.index for frame in frames] == list(range(1, 13))
    assert f"the {lost} view" in reports["stereo_lost"]


def test_live_views_are_lost_and_found_in_turn(tmp_path, monkeypatch):
    monkeypatch.setattr(stereo, "LOST_AFTER", 0.2)
    clip = write_clip(tmp_path / "clip.mp4", fps=20, gop=2)
    frames = []

    def comes(paired, saying=""):
        since = time.monotonic()

        def next_is_so():
            frames.extend(filter(None, [reader.take(0.1)]))
            fresh = frames and frames[-1].arrival > since
            said = saying in reader.condition.report.text
            return fresh and said and (frames[-1].right is None) != paired

        until(next_is_so)

    with server(tmp_path) as rtsp:
        feeds = {side: Feed(rtsp.url(side), clip) for side in ("left", "right")}
        reader = StereoReader(*(Source(rtsp.url(side)) for side in feeds))
        reader.start()
        with closing(reader):
            for side in feeds:
                comes(paired=True)
                feeds[side].stop()
                comes(paired=False, saying=f"the {side} view")
                assert reader.condition.report.state == "live"
                feeds[side] = Feed(rtsp.url(side), clip)
            comes(paired=True)
    assert all(a.index < b.index and a.time < b.time for a, b in pairwise(frames))
