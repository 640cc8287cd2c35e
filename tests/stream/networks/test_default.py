"""Which detector runs when none is set, against a stand-in for the hub."""

import hashlib
import logging
import os
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace

import pytest
from huggingface_hub import constants

from steertrack.online import InputError
from steertrack.stream.networks import files, fill_folder, load_detector
from tests import needs
from tests.hub import mock_hub

NANO, DETR = "yolox_nano.onnx", "detr-resnet-50.safetensors"
ON_HUB = {NANO: f"hr16/yolox-onnx/{NANO}", DETR: "facebook/detr-resnet-50/model.safetensors"}


def with_digest(asset, content):
    return replace(asset, sha256=hashlib.sha256(content).hexdigest())


@pytest.fixture
def cache(tmp_path, monkeypatch, caplog):
    """Each published file is stood in for by its own name. The pose network and clip are there."""
    monkeypatch.setenv("STEERTRACK_CACHE", str(tmp_path / "cache"))
    caplog.set_level(logging.INFO, "steertrack")
    monkeypatch.setattr(logging.getLogger("steertrack"), "propagate", True)
    for name, asset in files.DETECTORS.items():
        monkeypatch.setitem(files.DETECTORS, name, with_digest(asset, asset.name.encode()))
    folder = tmp_path / "cache/models"
    folder.mkdir(parents=True)
    for name in ("BLAZEPOSE", "DEMO_CLIP"):
        monkeypatch.setattr(files, name, asset := with_digest(getattr(files, name), b""))
        (folder / asset.name).touch()
    return folder


@pytest.fixture
def serve(monkeypatch):
    def start(*names, refusal=403, content=None):
        served = {ON_HUB[name]: content or name.encode() for name in names}
        hub = hubs.enter_context(mock_hub(served, refusal))
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        hub.files = served
        return hub

    with ExitStack() as hubs:
        yield start


def lines(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "steertrack"]


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize(("there", "chosen"), [([NANO, DETR], "yolox-nano"), ([DETR], "detr-r50")])
def test_what_is_at_hand_runs_with_no_download(cache, serve, caplog, in_folder, there, chosen):
    hub = serve(NANO, DETR)
    folder = cache.parent if in_folder else cache
    for name in there:
        (folder / name).write_text(name)
    assert files.default_detector(folder if in_folder else None) == (chosen, folder / there[0])
    assert not hub.requests
    (line,) = lines(caplog)
    assert f"detector is {chosen}" in line
    if chosen == "detr-r50":
        assert (f"steertrack models {folder}" if in_folder else "--detector yolox-nano") in line


def test_with_nothing_at_hand_only_nano_is_fetched_at_its_revision(cache, serve):
    hub = serve(NANO, DETR)
    assert files.default_detector() == ("yolox-nano", cache / NANO)
    assert set(hub.requests) == {
        f"/hr16/yolox-onnx/resolve/a124b32c3b7c5cebda1c7cd96178f0f9d2050125/{NANO}"
    }


@pytest.mark.parametrize("why", [401, 403, 404, "SHA-256"])
def test_detr_is_fetched_where_nano_is_refused_or_is_another_file(cache, serve, caplog, why):
    hub = serve(DETR, refusal=403 if why == "SHA-256" else why)
    if why == "SHA-256":
        hub.files[ON_HUB[NANO]] = b"<html>Sign in</html>"
    assert files.default_detector() == ("detr-r50", cache / DETR)
    (line,) = lines(caplog)
    assert str(why) in line and f"put {NANO}" in line and "\n" not in line
    assert not (cache / NANO).exists()


def test_a_hub_that_is_down_is_no_refusal(cache, serve, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    serve(DETR, refusal=500)
    with pytest.raises(OSError, match=f"could not download {NANO}"):
        files.default_detector()


@pytest.mark.parametrize("served", [[NANO, DETR], [NANO], [DETR]])
def test_a_folder_is_filled_with_whichever_of_the_two_can_be_had(cache, serve, tmp_path, served):
    hub = serve(*served)
    filled = fill_folder(tmp_path / "my models")
    assert [path.name for path in filled[2:]] == served
    hub.requests.clear()
    assert files.default_detector(tmp_path / "my models")[1] == filled[2]
    assert not hub.requests


def test_a_folder_with_no_detector_is_an_error(cache, serve, tmp_path):
    serve()
    with pytest.raises(InputError, match="refuses"):
        fill_folder(tmp_path / "folder")
    with pytest.raises(InputError, match=f"{NANO} is missing; `steertrack models"):
        load_detector(models=tmp_path / "folder")
    with pytest.raises(InputError, match="folder --detector yolox-s`"):
        load_detector("yolox-s", tmp_path / "folder")


def test_an_own_export_under_the_published_name_is_kept_and_not_trusted(cache, serve, caplog):
    serve(NANO, DETR)
    folder = cache.parent
    (folder / NANO).write_text("trained on forklifts")
    fill_folder(folder)
    assert (folder / NANO).read_text() == "trained on forklifts"
    assert files.default_detector(folder)[0] == "detr-r50"
    assert "is not the published file" in lines(caplog)[-1]


def test_a_fetched_nano_loads_under_its_name(cache, serve, monkeypatch):
    content = needs.shared(f"models/{NANO}").read_bytes()
    asset = with_digest(files.DETECTORS["yolox-nano"], content)
    monkeypatch.setitem(files.DETECTORS, "yolox-nano", asset)
    serve(NANO, content=content)
    assert [load_detector(name).name for name in ("yolox-nano", None)] == ["yolox-nano"] * 2


def test_a_download_writes_nothing_under_the_home_folder(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    code = (
        "from steertrack.stream.networks import files;"
        "print(files.locate(files.hub_asset('hf://a/b/c.onnx')).read_text())"
    )
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "XDG_"))}
    with mock_hub({"a/b/c.onnx": b"weights"}) as hub:
        environment |= {"HOME": str(home), "HF_ENDPOINT": hub.url}
        environment["STEERTRACK_CACHE"] = str(tmp_path / "cache")
        run = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert run.stdout.strip() == b"weights", run.stderr
    assert not list(home.iterdir())
