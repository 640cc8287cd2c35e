"""The live reader against a real RTSP server."""

import time
from contextlib import closing

import av
import numpy as np
import pytest

from steertrack.stream import decoder, faults
from steertrack.stream.faults import SourceError
from steertrack.stream.probe import probe
from steertrack.stream.reader import READ_AHEAD
from steertrack.stream.sources import Source
from tests.clips import number_in, picture, until, write_clip
from tests.rtsp import Feed, damage, leap, server
from tests.watcher import Watcher

PASSWORD = "p#ss/w?rd@%41:x"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", frames=250, fps=50)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(faults, "READ_TIMEOUT", 0.5)
    monkeypatch.setattr(faults, "OPEN_TIMEOUT", 0.5)


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mjpeg"])
def test_joining_between_keyframes_gives_whole_pictures(tmp_path, codec):
    clip = write_clip(tmp_path / "clip.mkv", frames=25, fps=50, codec=codec, gop=25)
    with server(tmp_path) as rtsp, Feed(rtsp.url(), clip) as feed:
        until(lambda: feed.keyframes)
        time.sleep(0.1)
        with closing(Watcher(rtsp.url())) as reader:
            for frame in reader.frames(4):
                error = frame.bgr().astype(int) - picture(number_in(frame.luma))
                assert np.abs(error).mean() < 20
                assert abs(frame.utc - time.time()) < 30


def test_a_slow_consumer_gets_the_newest_frame_and_drops_are_counted(tmp_path, clip):
    with server(tmp_path) as rtsp, Feed(rtsp.url(), clip), closing(Watcher(rtsp.url())) as reader:
        (first,) = reader.frames(1)
        until(lambda: reader.decoder.index > first.index + 20)
        (second,) = reader.frames(1)
        assert second.index >= first.index + 20 - READ_AHEAD
        assert reader.dropped >= second.index - 2
        assert number_in(second.luma) - number_in(first.luma) == second.index - first.index


def test_frames_that_come_in_one_burst_are_all_kept_for_a_moment(tmp_path, monkeypatch):
    short = write_clip(tmp_path / "short.mp4", frames=3)
    for burst, kept in [(60, [1, 2, 3]), (0, [3])]:
        monkeypatch.setattr("steertrack.stream.reader.BURST", burst)
        reader = Watcher(str(short), realtime=True, fps=1000)
        reader._thread.join(30)
        assert [frame.index for frame in iter(reader.take, None)] == kept


def test_absent_at_start_then_killed_then_publisher_stopped(tmp_path, clip):
    rtsp = server(tmp_path)
    with closing(Watcher(rtsp.url())) as reader:
        assert reader.says("unreachable").state == "connecting"
        with rtsp:
            assert reader.says("not_found").state == "connecting"
            with Feed(rtsp.url(), clip):
                last = reader.frames(3)[-1]
                rtsp.kill()
                assert reader.says("stream_ended").state == "reconnecting"
        with rtsp:
            with Feed(rtsp.url(), clip):
                reader.recovers(time.monotonic())
                after = reader.taken[-1]
                assert after.time - last.time == pytest.approx(after.arrival - last.arrival, abs=1)
                reader.reports.clear()
            reader.says("stream_ended")
            with Feed(rtsp.url(), clip):
                reader.recovers(time.monotonic())
        assert reader.reconnects == 2


def test_a_frozen_server_hangs_neither_the_read_nor_the_open(tmp_path, clip, impatient):
    with server(tmp_path) as rtsp, Feed(rtsp.url(), clip), closing(Watcher(rtsp.url())) as reader:
        reader.frames(2)
        reader.reports.clear()
        rtsp.freeze()
        assert reader.says("stalled").state == "reconnecting"
        reader.says("timeout")
        rtsp.freeze(False)
        reader.recovers(time.monotonic())


def test_a_change_of_codec_and_size_is_reported(tmp_path, clip):
    other = write_clip(tmp_path / "other.mkv", 10, 50, (240, 128), "libx265")
    with server(tmp_path) as rtsp, closing(Watcher(rtsp.url())) as reader:
        with Feed(rtsp.url(), clip):
            reader.frames(2)
        with Feed(rtsp.url(), other):
            assert "h264 160x96 to hevc 240x128" in reader.says("format_changed").text
            reader.recovers(time.monotonic())
            assert reader.taken[-1].luma.shape == (128, 240)


@pytest.mark.parametrize("tamper, reason", [(leap, "bad_timestamps"), (damage, "damaged")])
def test_trouble_within_a_stream_is_reported_and_passed(tmp_path, clip, tamper, reason):
    with server(tmp_path) as rtsp, Feed(rtsp.url(), clip) as feed:
        reader = Watcher(rtsp.url())
        with closing(reader):
            first = reader.frames(6)[0]
            feed.tamper = tamper
            assert reader.says(reason).state == "live"
            if tamper is damage:
                feed.tamper = lambda packet: packet
            reader.recovers(time.monotonic())
            assert reader.taken[-1].time - first.time < 60
            assert reader.reconnects == 0


def test_a_decoder_that_cannot_keep_up_skips_to_a_keyframe(tmp_path, clip, monkeypatch):
    wrap = decoder.wrap
    monkeypatch.setattr(decoder, "wrap", lambda *args: time.sleep(0.1) or wrap(*args))
    with server(tmp_path) as rtsp, Feed(rtsp.url(), clip), closing(Watcher(rtsp.url())) as reader:
        reader.says("decoder_behind")
        until(lambda: reader.decoder.skipped > 2)
        skipped_to = reader.decoder.index
        until(lambda: reader.frames(1)[0].index > skipped_to)
        frame = reader.taken[-1]
        assert np.abs(frame.bgr().astype(int) - picture(number_in(frame.luma))).mean() < 20


def test_a_password_is_taken_as_typed_and_a_wrong_one_is_never_shown(tmp_path, clip):
    with server(tmp_path, PASSWORD) as rtsp, Feed(rtsp.url(), clip):
        wrong = Watcher(rtsp.url(login="viewer:not#it"))
        in_url = Watcher(rtsp.url(login="viewer:" + PASSWORD.replace("%", "%25")))
        apart = Watcher(rtsp.url(login="viewer"), password=PASSWORD)
        with closing(in_url), closing(apart), pytest.raises(SourceError) as refusal:
            in_url.frames(1)
            apart.frames(1)
            wrong.take(30)
    assert refusal.value.reason == "unauthorized"
    assert refusal.value.__context__ is None
    assert "not#it" not in f"{refusal.value} {wrong.source} {wrong.reports}"


def test_probe_tells_a_stream_from_a_wrong_path_and_a_dead_host(tmp_path, clip, monkeypatch):
    monkeypatch.setattr("steertrack.stream.probe.LIVE_SECONDS", 0.5)
    with server(tmp_path) as rtsp, Feed(rtsp.url(), clip) as feed:
        until(lambda: len(feed.keyframes) > 1)
        facts = probe(Source(rtsp.url()))
        assert (facts.format, facts.fps) == ("h264 160x96", pytest.approx(50, rel=0.05))
        with pytest.raises(SourceError, match="no stream at that path"):
            probe(Source(rtsp.url("other")))
    with pytest.raises(SourceError, match="cannot be reached"):
        probe(Source(rtsp.url()))


def test_timestamps_at_a_tenth_of_real_speed_are_not_believed(tmp_path, clip):
    def slow(packet):
        packet.time_base /= 10
        return packet

    with server(tmp_path) as rtsp, Feed(rtsp.url(), clip, tamper=slow):
        reader = Watcher(rtsp.url())
        with closing(reader):
            reader.says("bad_timestamps")
            first, *_, last = reader.frames(20)
    assert last.time - first.time == pytest.approx(last.arrival - first.arrival, rel=0.2)


def test_packets_that_give_no_picture_are_reported_until_one_comes(tmp_path, clip, impatient):
    def garbled(packet):
        other = av.Packet(b"\0\0\0\x08\x41" + b"\0\x01" * 3 + b"\xff")
        other.pts, other.dts, other.time_base = packet.pts, packet.dts, packet.time_base
        return other

    with server(tmp_path) as rtsp, Feed(rtsp.url(), clip) as feed:
        reader = Watcher(rtsp.url())
        with closing(reader):
            reader.frames(3)
            feed.tamper = garbled
            until(lambda: reader.condition.report.reason == "undecodable")
            feed.tamper = lambda packet: packet
            reader.recovers(time.monotonic())
            assert reader.condition.report.reason != "undecodable"
