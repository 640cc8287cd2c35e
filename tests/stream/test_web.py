"""HTTP sources against a real web server: streams, snapshots, files and playlists."""

import base64
import re
import time
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from steertrack.stream import hls
from steertrack.stream.faults import SourceError
from steertrack.stream.probe import probe
from steertrack.stream.sources import Source
from tests.clips import number_in, until, write_clip
from tests.watcher import Watcher
from tests.web import challenge, digest_is_right, jpeg, mjpeg, web_server


@pytest.fixture
def keep_every_frame(monkeypatch):
    """So that a busy machine drops nothing."""
    monkeypatch.setattr("steertrack.stream.reader.BURST", 60)
    monkeypatch.setattr("steertrack.stream.reader.READ_AHEAD", 1000)
    monkeypatch.setattr("steertrack.stream.decoder.MAX_BACKLOG", 60)


def numbers(frames):
    return [number_in(frame.luma) for frame in frames]


def test_mjpeg_has_no_timestamps_and_is_timed_by_arrival():
    with web_server(mjpeg) as web, closing(Watcher(web.url)) as reader:
        first, *_, last = reader.frames(4)
    assert last.time - first.time == pytest.approx(last.arrival - first.arrival, abs=0.02)
    assert last.clock == "arrival" and len(web.requests) == 1


def test_a_live_stream_starts_at_a_keyframe_and_is_reopened(tmp_path):
    data = write_clip(tmp_path / "a.ts", frames=75, fps=50, codec="libx265", gop=30).read_bytes()

    def from_the_middle(request):
        request.begin()
        for piece in np.array_split(np.frombuffer(data[188 * 30 :], np.uint8), 75):
            request.wfile.write(piece.tobytes())
            time.sleep(0.02)

    with web_server(from_the_middle) as web, closing(Watcher(web.url)) as reader:
        (frame,) = reader.frames(1)
        assert number_in(frame.luma) - frame.index == 30
        until(lambda: len(web.requests) > 1)
        assert not reader.decoder.recorded


@pytest.mark.parametrize("frames", [5, 40], ids=["ends at once", "goes on"])
def test_a_live_fragmented_mp4_is_not_taken_for_a_file(tmp_path, frames):
    muxer = {"movflags": "frag_every_frame+empty_moov+skip_trailer"}
    data = write_clip(tmp_path / "a.mp4", frames=frames, fps=25, muxer=muxer).read_bytes()

    def as_it_happens(request):
        request.begin()
        for piece in re.split(b"(?=moof)", data):
            request.wfile.write(piece)
            time.sleep(0.04)

    with web_server(as_it_happens) as web, closing(Watcher(web.url)) as reader:
        until(lambda: len(web.requests) > 1 or reader.decoder.recorded)
        assert reader.decoder.index and not reader.decoder.recorded


def test_a_snapshot_is_polled_at_fps(keep_every_frame):
    def snapshot(request):
        request.send(jpeg(len(request.server.requests)), Content_Type="image/jpeg")

    with web_server(snapshot) as web, closing(Watcher(f"{web.url}/now.jpg", fps=10)) as reader:
        frames = reader.frames(6)
    assert numbers(frames) == [1, 2, 3, 4, 5, 6]
    assert web.requests[-1].time - frames[0].arrival >= 0.3
    assert frames[-1].time == pytest.approx(frames[-1].arrival - frames[0].arrival, abs=0.02)
    assert reader.reconnects == 0 and [report.reason for report in reader.reports] == [None]


def with_ranges(request, data):
    start, end = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers["Range"]).groups()
    request.send(data[int(start) : int(end or len(data)) + 1], 206)


def with_ranges_that_break_off(request, data):
    rest = data[int(re.search(r"\d+", request.headers["Range"])[0]) :]
    request.begin(206, Content_Length=len(rest))
    request.wfile.write(rest[:20_000])
    request.close_connection = True


def without_a_length(request, data):
    request.begin()
    request.wfile.write(data)


def chunked(request, data):
    request.begin(Transfer_Encoding="chunked")
    request.wfile.write(b"%x\r\n%b\r\n0\r\n\r\n" % (len(data), data))


def without_ranges(request, data):
    request.send(data)


@pytest.mark.parametrize(
    "serve", [with_ranges, with_ranges_that_break_off, without_ranges, without_a_length, chunked]
)
@pytest.mark.parametrize(
    "name, flags",
    [("a.mp4", ""), ("a.mp4", "faststart"), ("a.mp4", "frag_keyframe+empty_moov")]
    + [(name, "") for name in ("a.mkv", "a.avi", "a.ts", "a.h264")],
)
def test_a_file_plays_once_however_it_is_served(
    tmp_path, keep_every_frame, monkeypatch, serve, name, flags
):
    monkeypatch.setattr("steertrack.stream.body.MAX_SKIP", 0)
    monkeypatch.setattr("steertrack.stream.web_client.CHUNK", 1000)
    muxer = {"movflags": flags} if flags else {}
    data = write_clip(tmp_path / name, fps=5, gop=2, muxer=muxer).read_bytes()
    with web_server(lambda request: serve(request, data)) as web:
        reader = Watcher(f"{web.url}/clip", fps=1000)
        assert numbers(reader.to_the_end(31)) == list(range(1, 31))
    assert [report.reason for report in reader.reports] == [None]


def test_a_download_that_breaks_off_is_an_error(tmp_path):
    data = write_clip(tmp_path / "a.mkv", gop=1).read_bytes()

    def half(request):
        request.begin(Content_Length=len(data))
        request.wfile.write(data[: len(data) // 2])
        request.close_connection = True

    with web_server(half) as web, pytest.raises(SourceError, match="part way"):
        Watcher(web.url, fps=1000).to_the_end()


@pytest.mark.parametrize(
    "answer, cause",
    [
        (lambda request: request.send(b"<html>Log in</html>" * 50), "is not a video"),
        (lambda request: request.send(b""), "is not a video"),
        (lambda request: request.send(b"ffconcat version 1.0\nfile a.mp4\n"), "cannot be read"),
        (lambda request: request.send(status=404), "no stream at that path"),
        (lambda request: request.send(status=503), "status 503"),
        (lambda request: request.send(status=401), "asks for a login"),
        (lambda request: request.wfile.write(b"RTSP/1.0 400\r\n\r\n"), "no valid HTTP"),
    ],
)
def test_an_answer_that_is_no_video_is_named_without_the_url(answer, cause):
    with web_server(answer) as web, pytest.raises(SourceError, match=cause) as refusal:
        probe(Source(f"{web.url}/?token=secret"))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("algorithm", ["Basic", "MD5", "SHA-256"])
def test_logins(algorithm):
    password = "p#ss/wörd"

    def guarded(request):
        header = request.headers["Authorization"]
        if algorithm == "Basic":
            right = header == "Basic " + base64.b64encode(f"viewer:{password}".encode()).decode()
        else:
            right = digest_is_right(header, "GET", password, algorithm)
        if right:
            return request.send(jpeg(7))
        offer = 'Basic realm="camera"' if algorithm == "Basic" else challenge(algorithm)
        request.send(status=401, WWW_Authenticate=offer)

    with web_server(guarded) as web:
        url = web.url.replace("://", "://viewer@")
        with closing(Watcher(url, password=password, fps=50)) as reader:
            assert numbers(reader.frames(3)) == [7, 7, 7]
        with pytest.raises(SourceError, match="refused the user name or password"):
            probe(Source(url, "wrong"))


def test_a_login_of_another_kind_is_not_blamed_on_the_password():
    with web_server(lambda r: r.send(status=401, WWW_Authenticate=challenge("SHA-512-256"))) as web:
        source = Source(web.url.replace("://", "://viewer:right@"))
        with pytest.raises(SourceError, match="SHA-512-256 digest; set"):
            probe(source)


def test_a_camera_bypasses_the_proxy(monkeypatch):
    with web_server(mjpeg) as proxy, web_server(mjpeg) as camera:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        with closing(Watcher(f"{camera.url}/?password=secret")) as reader:
            reader.frames(1)
    assert camera.requests and not proxy.requests


def segmented(folder, segment_frames, **options):
    """200 frames at 100 fps as HLS; the playlist's head, and each segment's lines."""
    seconds = segment_frames / 100
    muxer = {"hls_time": str(seconds), "hls_list_size": "0", **options}
    write_clip(folder / "index.m3u8", frames=200, fps=100, gop=segment_frames, muxer=muxer)
    head, *segments = (
        (folder / "index.m3u8").read_text().split("#EXT-X-ENDLIST")[0].split("#EXTINF")
    )
    return head, [f"#EXTINF{segment}" for segment in segments]


def serve_folder(folder):
    def answer(request):
        data = (folder / request.path.lstrip("/")).read_bytes()
        with_ranges(request, data) if request.headers["Range"] else request.send(data)

    return answer


@pytest.mark.parametrize(
    "options", [{}, {"hls_segment_type": "fmp4"}, {"hls_flags": "single_file"}], ids=str
)
def test_a_finished_playlist_plays_once(tmp_path, keep_every_frame, options):
    segmented(tmp_path, 50, **options)
    with web_server(serve_folder(tmp_path)) as web:
        frames = Watcher(f"{web.url}/index.m3u8", fps=1000).to_the_end()
    assert numbers(frames) == list(range(1, 201))


def test_live_segments_are_paced_and_never_played_twice(tmp_path, keep_every_frame, monkeypatch):
    monkeypatch.setattr(hls, "PATIENCE", 0.3)
    head, segments = segmented(tmp_path, 50)

    def publish(count):
        (tmp_path / "next").write_text(head + "".join(segments[:count]))
        (tmp_path / "next").replace(tmp_path / "index.m3u8")

    publish(2)
    with web_server(serve_folder(tmp_path)) as web:
        reader = Watcher(f"{web.url}/index.m3u8")
        with closing(reader):
            reader.says("stalled")
            publish(1)
            asked = len(web.requests)
            until(lambda: len(web.requests) > asked + 2)
            publish(4)
            frames = reader.frames(150)
    assert numbers(frames) == list(range(51, 201))
    assert frames[-1].arrival - frames[50].arrival > 0.75
    assert all(a.time < b.time for a, b in pairwise(frames))


def test_segments_on_another_host_get_no_password(tmp_path):
    head, segments = segmented(tmp_path, 50)
    with web_server(serve_folder(tmp_path)) as other:
        playlist = (head + segments[0]).replace("index0", f"{other.url}/index0").encode()

        def guarded(request):
            request.send(playlist, 200 if request.headers["Authorization"] else 401)

        with web_server(guarded) as web, closing(Watcher(web.url.replace("://", "://a:b@"))) as r:
            r.frames(1)
    assert [request.headers["Authorization"] for request in other.requests] == [None]
