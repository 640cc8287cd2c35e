"""A setting is declared once, and is then a key, an option and a keyword."""

from pathlib import Path

import pytest
import typer

from steertrack.online import InputError, Settings
from steertrack.online.options import declared
from steertrack.stream import track
from steertrack.tools.cli import app
from steertrack.tools.config import CAMERA_GROUPS, SERVICE_GROUPS
from steertrack.tools.config_file import CAMERA_KEYS, SERVICE_KEYS, lone_camera
from steertrack.tools.options import given
from tests.clips import write_clip


def typed(line):
    run = typer.main.get_command(app).commands["run"]
    return given(run.make_context("run", line.split()).params)


def test_typed_options_reach_the_objects_that_declare_them():
    line = "--window 1.5 --no-pose --classes person,car --rotate 90 --no-verify-tls --threads 3"
    config = lone_camera("door", typed(line) | {"source": "0"})
    camera = config.cameras["door"]
    assert camera.settings() == Settings(window=1.5)
    assert (camera.pose, camera.classes, config.threads) == (False, ("person", "car"), 3)
    assert (camera.views(None)[0].rotate, camera.views(None)[0].verify_tls) == (90, False)


def test_every_setting_is_a_key_and_is_in_the_manual():
    keys = {*CAMERA_KEYS, *SERVICE_KEYS}
    settings = {key for group in (*CAMERA_GROUPS, *SERVICE_GROUPS) for key in declared(group)}
    assert "window" in settings and settings <= keys and not {"params", "password"} & keys
    manual = (Path(__file__).parents[2] / "docs/sources.md").read_text("utf-8")
    assert [key for key in keys if f"`{key}`" not in manual] == []


def test_track_takes_the_same_settings_and_limits(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", frames=5)
    results = list(track(clip, detector="none", rotate=90, frames=2, window=1))
    assert [(result.frame.width, result.frame.height) for result in results] == [(96, 160)] * 2
    with pytest.raises(InputError, match=r"window is 99; it must be 0\.5 to 30"):
        next(track(clip, window=99))
    with pytest.raises(InputError, match="no option rotation"):
        next(track(clip, rotation=90))
