"""Downloads, from a package index that the tests serve on loopback."""

import hashlib
import os
import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from steertrack.online import InputError
from steertrack.stream.networks import files
from steertrack.stream.networks.cache import SCRATCH
from steertrack.stream.networks.downloads import MAX_ARCHIVES, InPackage
from steertrack.stream.networks.files import Asset, hub_asset, locate

CONTENT = b"weights"
ASSET = Asset(
    "model.bin",
    InPackage("demo", "demo-1.tar.gz", "model.bin"),
    hashlib.sha256(CONTENT).hexdigest(),
)
IN_WHEEL = replace(ASSET, origin=InPackage("demo", "demo-1-py3-none-any.whl", "model.bin"))


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """The paths that the index has been asked for."""
    project, member, seen = tmp_path / "index/demo", tmp_path / "member", []
    project.mkdir(parents=True)
    member.mkdir()
    (member / "model.bin").write_bytes(CONTENT)
    shutil.make_archive(project / "demo-1", "gztar", member, "model.bin")
    shutil.move(
        shutil.make_archive(tmp_path / "wheel", "zip", member), project / IN_WHEEL.origin.archive
    )
    links = [f'<a href="{p.name}#sha256={files.digest(p)}">{p.name}</a>' for p in project.iterdir()]
    (project / "index.html").write_text("".join(links))

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            seen.append(self.path)

    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=project.parent)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://me:hunter2@127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("STEERTRACK_CACHE", str(tmp_path / "cache"))
        yield seen
        server.shutdown()


@pytest.mark.parametrize("asset", [ASSET, IN_WHEEL])
def test_a_file_is_fetched_once_and_again_only_if_damaged(asset, requests):
    path = locate(asset)
    assert path.read_bytes() == CONTENT
    assert list(path.parent.iterdir()) == [path]
    once = len(requests)
    assert locate(asset) == path
    assert len(requests) == once
    path.write_bytes(b"weigh")
    assert locate(asset).read_bytes() == CONTENT


def test_what_a_killed_download_left_long_ago_is_cleared(requests, tmp_path):
    old, running = (tmp_path / f"cache/models/{SCRATCH}{name}" for name in ("old", "running"))
    old.mkdir(parents=True)
    running.mkdir()
    os.utime(old, (0, 0))
    locate(ASSET)
    assert (old.exists(), running.exists()) == (False, True)


def test_a_download_with_the_wrong_digest_is_not_kept(requests, tmp_path):
    with pytest.raises(OSError, match="wrong SHA-256"):
        locate(replace(ASSET, sha256="0" * 64))
    assert not list((tmp_path / "cache/models").iterdir())


def test_a_failed_download_is_one_line_with_a_way_out_and_no_password(requests):
    with pytest.raises(OSError, match=r"could not download model\.bin.*--models") as failure:
        locate(replace(ASSET, origin=InPackage("absent", "absent-1.tar.gz", "model.bin")))
    assert "\n" not in str(failure.value)
    assert "hunter2" not in str(failure.value)


def test_a_model_folder_is_verified_and_never_causes_a_download(requests, tmp_path):
    with pytest.raises(InputError, match=r"is missing.*steertrack models"):
        locate(ASSET, tmp_path)
    (tmp_path / ASSET.name).write_bytes(CONTENT)
    assert locate(ASSET, tmp_path) == tmp_path / ASSET.name
    (tmp_path / ASSET.name).write_bytes(b"other")
    with pytest.raises(InputError, match="damaged"):
        locate(ASSET, tmp_path)
    assert not requests


def publish(tmp_path, wheels):
    """List only these wheels, and no hashes. A content of None is a dead link."""
    project = tmp_path / "index/demo"
    for name, members in wheels.items():
        if members is not None:
            with zipfile.ZipFile(project / name, "w") as wheel:
                for member, content in members.items():
                    wheel.writestr(member, content)
    (project / "index.html").write_text("".join(f'<a href="{n}">{n}</a>' for n in wheels))


def test_any_wheel_with_the_right_file_will_do_when_the_known_one_is_gone(requests, tmp_path):
    wheels = {f"demo-{number}-py3-none-any.whl": {"other": b""} for number in range(10, 60)}
    wheels["demo-28-py3-none-any.whl"] = None
    wheels["demo-31-py3-none-any.whl"] = {"model.bin": b"retrained"}
    wheels["demo-27-cp39-cp39-win_amd64.whl"] = {"model.bin": CONTENT}
    publish(tmp_path, wheels)
    gone = replace(ASSET, origin=InPackage("demo", "demo-30-cp311-none-any.whl", "model.bin"))
    assert locate(gone).read_bytes() == CONTENT


def test_the_search_through_wheels_is_bounded_and_says_what_it_missed(requests, tmp_path):
    publish(tmp_path, {f"demo-{number}-py3-none-any.whl": {} for number in range(40)})
    with pytest.raises(OSError, match="no archive of demo on the index holds it"):
        locate(IN_WHEEL)
    assert len(requests) == 1 + MAX_ARCHIVES
    assert requests[1].endswith(IN_WHEEL.origin.archive)


def test_a_cache_that_cannot_be_made_names_the_way_out(requests, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(OSError, match="set STEERTRACK_CACHE"):
        locate(ASSET)


def test_hub_names_map_into_the_folder():
    asset = hub_asset("hf://owner/repo/onnx/model.onnx")
    assert (asset.origin.repository, asset.origin.file) == ("owner/repo", "onnx/model.onnx")
    assert asset.name == "hub/owner/repo/onnx/model.onnx"
    with pytest.raises(InputError, match="ONNX export"):
        hub_asset("hf://owner/repo/model.pt")


@pytest.mark.parametrize("name", ["hf://owner/repo", "hf://a/b/../../../x", "hf://a//x", "a/b/c"])
def test_other_hub_names_are_refused(name):
    with pytest.raises(InputError, match="hf://owner/repo/file"):
        hub_asset(name)
