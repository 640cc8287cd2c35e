"""Local cameras, through a stand-in for each system's input device."""

import errno
from contextlib import closing
from types import SimpleNamespace

import av
import pytest

from steertrack.stream import devices
from steertrack.stream.faults import SourceError
from steertrack.stream.probe import probe
from steertrack.stream.sources import Source
from tests.watcher import Watcher

LISTED = [
    SimpleNamespace(name="@mic", description="Microphone", media_types=["audio"]),
    SimpleNamespace(name="@usb", description="USB Camera", media_types=["video"]),
]


def plug_in(monkeypatch, system, accepts):
    """A camera that opens with the options that it `accepts`; gives the calls that opened it."""
    opened, real_open = [], av.open

    def fake_open(name, mode, format, options, timeout):
        if not accepts(options):
            raise av.error.ArgumentError(errno.EINVAL, "Invalid argument")
        opened.append((name, format, options))
        return real_open("testsrc=size=160x96:rate=30,format=yuyv422,realtime", format="lavfi")

    monkeypatch.setattr(devices, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(av, "open", fake_open)
    monkeypatch.setattr(av, "enumerate_input_devices", lambda device: LISTED)
    return opened


CHOSEN = {"fps": 15, "capture_size": "1280x720", "capture_format": "nv12"}
ASKED = {"framerate": "15", "video_size": "1280x720"}


@pytest.mark.parametrize(
    "system, accepts, source, call",
    [
        ("linux", bool, {}, ("/dev/video0", "v4l2", {"input_format": "mjpeg"})),
        ("linux", lambda options: not options, {}, ("/dev/video0", "v4l2", {})),
        ("linux", bool, CHOSEN, ("/dev/video0", "v4l2", ASKED | {"input_format": "nv12"})),
        ("darwin", bool, {}, ("0:none", "avfoundation", {"framerate": "30"})),
        ("darwin", {"framerate": "15"}.__eq__, {}, ("0:none", "avfoundation", {"framerate": "15"})),
        ("win32", lambda options: True, {}, ("video=@usb", "dshow", {})),
        ("win32", bool, CHOSEN, ("video=@usb", "dshow", ASKED | {"pixel_format": "nv12"})),
    ],
)
def test_a_mode_that_works_is_chosen(monkeypatch, system, accepts, source, call):
    opened = plug_in(monkeypatch, system, accepts)
    with closing(Watcher("0", **source)) as reader:
        first, second = reader.frames(2)
    assert opened == [call]
    assert second.luma.shape == (96, 160) and second.luma.std() > 10 and second.time > first.time


def test_a_refused_mode_and_a_missing_camera_are_named(monkeypatch):
    plug_in(monkeypatch, "win32", lambda options: False)
    with pytest.raises(SourceError, match="set a capture_size"):
        probe(Source("0", capture_size="99x99"))
    with pytest.raises(SourceError, match="0 is USB Camera"):
        probe(Source("1"))


def test_the_wheel_has_the_real_device():
    source = Source("0", **CHOSEN)
    device = av.ContainerFormat(devices.device_input(source)[1], "r")
    assert device.is_input
