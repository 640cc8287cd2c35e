"""One camera, read from MediaMTX by each protocol that it serves."""

import re
import socket
import socketserver
import ssl
import threading
from contextlib import closing, suppress
from types import SimpleNamespace

import psutil
import pytest
import trustme

from steertrack.online.types import InputError
from steertrack.stream.faults import SourceError
from steertrack.stream.probe import probe
from steertrack.stream.sources import Source
from tests import needs
from tests.clips import number_in, until, write_clip
from tests.rtsp import Feed, free_port, server
from tests.watcher import Watcher
from tests.web import challenge, digest_is_right, mjpeg, web_server

PASSPHRASE = "it's a&b #secret"


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    """Its certificate is signed by an authority of its own, and names another host."""
    folder = tmp_path_factory.mktemp("camera")
    authority = trustme.CA()
    certificate = authority.issue_cert("camera.invalid")
    files = {name: str(folder / f"{name}.pem") for name in ("own", "key", "authority", "other")}
    certificate.cert_chain_pems[0].write_to_path(files["own"])
    certificate.private_key_pem.write_to_path(files["key"])
    authority.cert_pem.write_to_path(files["authority"])
    trustme.CA().issue_cert("camera.invalid").cert_chain_pems[0].write_to_path(files["other"])
    ports = {name: free_port() for name in ("rtsps", "rtmp", "rtmps", "srt", "hls")}
    settings = {f"{name}Address": f"127.0.0.1:{port}" for name, port in ports.items()}
    for name in ("rtsp", "rtmp", "hls"):
        settings |= {f"{name}ServerCert": files["own"], f"{name}ServerKey": files["key"]}
    settings |= {"rtmp": True, "srt": True, "hls": True, "hlsAlwaysRemux": True}
    settings |= {"rtspEncryption": "optional", "rtmpEncryption": "optional", "hlsEncryption": True}
    settings |= {"hlsSegmentDuration": "500ms", "hlsPartDuration": "100ms"}
    settings["paths"] = {"camera": {"srtReadPassphrase": PASSPHRASE}}
    clip = write_clip(folder / "clip.mp4", frames=250, fps=50)
    urls = {name: f"{name}://127.0.0.1:{port}/camera" for name, port in ports.items()}
    urls["srt"] = f"srt://127.0.0.1:{ports['srt']}?streamid=read:camera"
    urls["hls"] = f"https://127.0.0.1:{ports['hls']}/camera/index.m3u8"
    with server(folder, **settings) as rtsp, Feed(rtsp.url(), clip) as feed:
        until(lambda: len(feed.keyframes) > 1)
        yield SimpleNamespace(rtsp=rtsp, urls=urls, files=files, authority=authority)


def plays(url, **source):
    with closing(Watcher(url, **source)) as reader:
        first, *_, last = reader.frames(12)[3:]
    steps = (number_in(last.luma) - number_in(first.luma)) % 250
    assert steps == last.index - first.index > 0
    assert last.time - first.time == pytest.approx(steps / 50, abs=0.02)
    return True


def test_rtsp_that_offers_only_udp(tmp_path, camera):
    port = free_port() // 2 * 2
    settings = {"rtpAddress": f"127.0.0.1:{port}", "rtcpAddress": f"127.0.0.1:{port + 1}"}
    paths = {"camera": {"source": camera.rtsp.url(), "rtspTransport": "tcp"}}
    with server(tmp_path, rtspTransports=["udp"], paths=paths, **settings) as relay:
        assert plays(relay.url())


def test_rtmp(camera):
    assert plays(camera.urls["rtmp"])
    with pytest.raises(SourceError, match="no stream at that path"):
        probe(Source(camera.urls["rtmp"] + "2"))


def test_srt_keeps_its_passphrase_out_of_the_process_list(camera):
    needs.program("ffmpeg")
    assert plays(camera.urls["srt"], password=PASSPHRASE)
    with closing(Watcher(Source(camera.urls["srt"], PASSPHRASE).secret_url())) as reader:
        reader.frames(1)
        relays = [child for child in psutil.Process().children() if child.name() == "ffmpeg"]
        assert relays and "secret" not in str(relays[-1].cmdline())
    until(lambda: not any(relay.is_running() for relay in relays))
    with pytest.raises(SourceError, match="passphrase"):
        probe(Source(camera.urls["srt"], "a wrong passphrase"))


def test_srt_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="needs the ffmpeg program"):
        probe(Source("srt://127.0.0.1:1"))


@pytest.mark.parametrize("protocol", ["rtsps", "rtmps", "hls"])
def test_a_certificate_is_verified_unless_it_is_given_or_waived(camera, protocol, monkeypatch):
    url = camera.urls[protocol]
    for ca_file in (None, camera.files["other"], camera.files["authority"]):
        with pytest.raises(SourceError, match=r"not trusted .*ca_file.*verify_tls = false"):
            Watcher(url, ca_file=ca_file).take(30)
    with web_server(mjpeg) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.setenv(name, "")
        assert plays(url, ca_file=camera.files["own"])
        assert plays(url, verify_tls=False)


@pytest.mark.parametrize("protocol", ["rtsps", "rtmps", "hls"])
def test_the_connection_that_carries_the_video_is_verified_too(camera, protocol, monkeypatch):
    monkeypatch.setattr("steertrack.stream.tls.verify", lambda *_: None)
    with pytest.raises(SourceError):
        probe(Source(camera.urls[protocol], ca_file=camera.files["other"]))


def test_an_authority_that_the_system_trusts_needs_no_setting(camera, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    camera.authority.issue_cert("127.0.0.1").configure_cert(context)
    with web_server(mjpeg, context) as web:
        with pytest.raises(SourceError, match="not trusted"):
            probe(Source(web.url))
        monkeypatch.setenv("SSL_CERT_FILE", camera.files["authority"])
        with closing(Watcher(web.url)) as reader:
            assert reader.frames(1)[0].width == 160


def test_a_ca_file_that_holds_no_certificate_is_refused(camera):
    with pytest.raises(InputError, match="no certificate"):
        probe(Source(camera.urls["rtsps"], ca_file=camera.files["key"]))


def test_rtsp_with_a_sha256_digest(camera):
    class Guard(socketserver.StreamRequestHandler):
        """Asks for the login, which MediaMTX cannot, and then passes everything on to it."""

        def handle(self):
            while request := b"".join(iter(self.line, b"\r\n")).decode():
                login = re.search("Authorization: (.*)\r", request)
                if digest_is_right(login and login[1], request.split()[0], "right", "SHA-256"):
                    return self.relay(request)
                number = re.search(r"CSeq: \d+", request)[0]
                offer = f"WWW-Authenticate: {challenge('SHA-256')}"
                self.wfile.write(f"RTSP/1.0 401 No\r\n{number}\r\n{offer}\r\n\r\n".encode())

        def line(self):
            return self.rfile.readline() or b"\r\n"

        def relay(self, request):
            with socket.create_connection(("127.0.0.1", camera.rtsp.port)) as behind:
                behind.sendall(f"{request}\r\n".encode())
                threading.Thread(target=copy, args=(behind, self.request), daemon=True).start()
                copy(self.request, behind)

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Guard) as guard:
        guard.daemon_threads = True
        threading.Thread(target=guard.serve_forever, args=(0.01,), daemon=True).start()
        url = f"rtsp://viewer@127.0.0.1:{guard.server_address[1]}/camera"
        try:
            with pytest.raises(SourceError, match="refused the user name or password"):
                probe(Source(url, "wrong"))
            assert plays(url, password="right")
        finally:
            guard.shutdown()
