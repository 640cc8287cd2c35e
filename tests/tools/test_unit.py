"""The manual's steps for systemd, as another user whose home is read-only."""

import os
import pwd
import re
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from steertrack.sinks import Subscriber
from tests import needs
from tests.clips import until
from tests.hub import mock_hub
from tests.rtsp import free_port

MANUAL = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text("utf-8")
AS_USER = """
import os, sys
os.setgroups([]), os.setgid({user.pw_gid}), os.setuid({user.pw_uid})
from steertrack.tools.cli import main
main()
"""


@pytest.fixture
def root():
    """Stands for /, so every user can enter it."""
    if os.geteuid():
        pytest.skip("only root can run a program as another user")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def block(language, root):
    text = re.search(rf"```{language}\n(.*?)```", MANUAL, re.S)[1]
    text = text.replace("%C", "/var/cache").replace("%S", "/var/lib")
    return re.sub(r"(?<![\w/])/(etc|var)/", rf"{root}/\1/", text)


def test_the_documented_unit_reads_its_keys_and_fetches_its_model(root):
    user, etc, endpoint = (
        pwd.getpwnam("nobody"),
        root / "etc/steertrack",
        f"127.0.0.1:{free_port()}",
    )
    model = needs.shared("models/yolox_nano.onnx").read_bytes()
    etc.mkdir(parents=True)
    (etc / "password").write_text("secret")
    (etc / "site.toml").write_text(
        f"publish = 'tcp://{endpoint}'\nkeys = 'keys'\n[cameras.door]\npose = false\n"
        f"source = 'rtsp://me@127.0.0.1:{free_port()}/a'\npassword_file = 'password'\n"
        "detector = 'hf://owner/repo/model.onnx'\n"
        "lines = [{ name = 'middle', points = [[0.5, 0], [0.5, 1]] }]"
    )
    steps = re.sub(r"useradd .*", "", block("sh", root)).replace("steertrack: ", "nobody: ")
    program = f"{shlex.quote(sys.executable)} -m steertrack.tools"
    subprocess.run(
        ["sh", "-ec", steps.replace("/opt/steertrack/bin/steertrack", program)], check=True
    )

    unit = dict(re.findall(r"^(\w+)=(.*)", block("ini", root), re.M))
    assert unit["User"] == re.search(r"useradd .* (\w+)", MANUAL)[1]
    for kind, parent in (("CacheDirectory", "var/cache"), ("StateDirectory", "var/lib")):
        (root / parent / unit[kind]).mkdir(parents=True)
        os.chown(root / parent / unit[kind], user.pw_uid, user.pw_gid)
    # Python itself may be installed under root's home.
    skipped = shutil.ignore_patterns("site-packages", "test", "config-*", "*.opt-?.pyc", "idlelib")
    library = shutil.copytree(sysconfig.get_path("stdlib"), root / "library", ignore=skipped)
    environment = dict(setting.split("=") for setting in unit["Environment"].split())
    environment |= {"HOME": str(root), "PYTHONPATH": f"{library}:{library}/lib-dynload"}
    command = [sys.executable, "-c", AS_USER.format(user=user), *unit["ExecStart"].split()[1:]]
    with (
        mock_hub({"owner/repo/model.onnx": model}) as hub,
        Subscriber(f"tcp://{endpoint}", kinds=["status"], keys=etc / "keys") as subscriber,
        subprocess.Popen(
            command, cwd=root, env=environment | {"HF_ENDPOINT": hub.url}, process_group=0
        ) as service,
    ):
        try:
            fetched = root / "var/cache/steertrack/models/hub/owner/repo/model.onnx"
            until(lambda: fetched.exists() or service.poll() is not None, 120)
            assert service.poll() is None
            assert subscriber.receive(60).totals.lines == {"middle": {"in": 0, "out": 0}}
        finally:
            os.killpg(service.pid, signal.SIGKILL)  # with the helpers that compile
    assert fetched.read_bytes() == model and fetched.stat().st_uid == user.pw_uid
    assert any((root / "var/lib/steertrack").iterdir())
