"""Files and folders."""

import wave

import cv2
import numpy as np
import pytest

from steertrack.stream.faults import SourceError
from steertrack.stream.probe import probe
from steertrack.stream.reader import Reader, read_frames
from steertrack.stream.sources import Source
from tests import needs
from tests.clips import number_in, picture, write_clip


def drain(reader):
    reports = []
    reader.condition.on_change = reports.append
    reader.start()
    frames = []
    while not reader.ended:
        frames += filter(None, [reader.take(30)])
    return frames, {report.reason: report.text for report in reports}


def test_a_file_gives_every_frame_on_the_decoders_own_planes(tmp_path):
    frames, reports = drain(Reader(Source(str(write_clip(tmp_path / "a:b %d é.mp4", fps=10)))))
    assert [number_in(frame.luma) for frame in frames] == list(range(1, 31))
    assert [frame.index for frame in frames] == list(range(1, 31))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 10)
    first = frames[0]
    assert first.utc is None and set(reports) == {None}
    assert not first.luma.flags.writeable and not first.luma.flags.owndata
    assert first.bgr() is first.bgr()
    assert np.abs(first.bgr().astype(int) - picture(1)).mean() < 20


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_rotated_phone_video_comes_upright(tmp_path, degrees):
    on_its_side = [np.ascontiguousarray(np.rot90(picture(5), -degrees // 90))]
    (frame,) = read_frames(write_clip(tmp_path / "phone.mp4", images=on_its_side, rotation=degrees))
    assert (frame.width, frame.height, number_in(frame.luma)) == (160, 96, 5)
    assert frame.chroma[1][-4, 4] > 220
    assert frame.bgr()[-8, 8] == pytest.approx([0, 0, 255], abs=20)


def test_realtime_takes_the_files_own_time(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", frames=10)
    reader = Reader(Source(str(clip), realtime=True))
    frames, _ = drain(reader)
    assert frames[-1].index == 10 == len(frames) + reader.dropped
    began = min(frame.arrival - frame.time for frame in frames)
    assert frames[-1].arrival - began >= 0.29


def test_a_folder_goes_in_numerical_order_whatever_its_formats(tmp_path):
    cv2.imwrite(str(tmp_path / "f1.JPG"), picture(1))
    cv2.imwrite(str(tmp_path / "f2.png"), picture(2)[:, :, 1].astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "f9.bmp"), picture(3)[:95, :159])
    cv2.imwrite(str(tmp_path / "f10.png"), cv2.cvtColor(picture(4), cv2.COLOR_BGR2BGRA))
    (tmp_path / "._f1.jpg").write_text("left by macOS")
    (tmp_path / "notes.txt").write_text("not an image")
    frames = list(read_frames(Source(str(tmp_path), fps=4)))
    assert [number_in(frame.luma) for frame in frames] == [1, 2, 3, 4]
    assert [frame.time for frame in frames] == [0, 0.25, 0.5, 0.75]
    assert all(frame.bgr().shape == (*frame.luma.shape, 3) for frame in frames)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "h264"])
def test_b_frames_come_evenly_in_any_container(tmp_path, suffix):
    clip = write_clip(tmp_path / f"clip.{suffix}", fps=25, codec="h264")
    frames, reports = drain(Reader(Source(str(clip))))
    assert [number_in(frame.luma) for frame in frames] == list(range(1, 31))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 25)
    assert set(reports) == {None}


@pytest.mark.parametrize("suffix", ["avi", "mkv"])
def test_a_file_that_is_cut_short_gives_what_it_has_and_says_so(tmp_path, suffix):
    clip = write_clip(tmp_path / f"clip.{suffix}", fps=5, codec="mjpeg")
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    frames, reports = drain(Reader(Source(str(clip))))
    assert 5 < len(frames) < 20
    assert "of 30" in reports["truncated"]


def sound(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(1600))


def unknown_codec(path):
    data = write_clip(path, frames=2, codec="mjpeg").read_bytes()
    path.write_bytes(data.replace(b"MJPG", b"QQQQ").replace(b"\xff\xd8", b"qq"))


@pytest.mark.parametrize(
    "name, make, reason",
    [
        ("missing.mp4", lambda path: None, "unreadable"),
        ("empty.mp4", lambda path: path.touch(), "not_video"),
        ("noise.mp4", lambda path: path.write_bytes(bytes(range(256)) * 9), "not_video"),
        ("det.txt", lambda path: path.write_text("1,-1,2,3,4,5,0.9\n" * 200), "not_video"),
        ("sound.wav", sound, "not_video"),
        ("folder", lambda path: path.mkdir(), "not_video"),
        ("odd.avi", unknown_codec, "unsupported_codec"),
        ("wide.png", lambda p: cv2.imwrite(str(p), np.zeros((8, 9000), np.uint8)), "too_large"),
    ],
)
def test_what_is_no_usable_video_is_refused_by_name(tmp_path, name, make, reason):
    make(tmp_path / name)
    with pytest.raises(SourceError, match=name) as refusal:
        Reader(Source(str(tmp_path / name))).check()
    assert refusal.value.reason == reason


@pytest.mark.parametrize("codec, suffix", [("h264", "h264"), ("libx265", "hevc")])
def test_a_raw_stream_has_the_rate_that_it_states_and_probe_counts_it(tmp_path, codec, suffix):
    clip = write_clip(tmp_path / f"clip.{suffix}", fps=10, codec=codec)
    assert [frame.time for frame in read_frames(clip)] == pytest.approx(np.arange(30) / 10)
    facts = probe(Source(str(clip)))
    assert (facts.fps, facts.length, facts.troubles) == (10, 30, [])


def test_a_raw_stream_that_states_no_rate_says_so(tmp_path):
    clip = str(write_clip(tmp_path / "clip.mjpeg", frames=3, codec="mjpeg"))
    assert "set fps" in probe(Source(clip)).troubles[0]
    assert probe(Source(clip, fps=5)).troubles == []


def test_probe_counts_a_file_whose_header_misleads():
    assert probe(Source(str(needs.shared("clips/CAVIAR-shopfront/video.mpg")))).length == 383


def test_a_start_time_gives_a_recording_its_wall_clock(tmp_path):
    clip = str(write_clip(tmp_path / "clip.mp4", frames=3, fps=10))
    frames = read_frames(Source(clip, start_time="1970-01-01 02:00+01:00"))
    assert [frame.utc for frame in frames] == pytest.approx([3600, 3600.1, 3600.2], abs=1e-6)
