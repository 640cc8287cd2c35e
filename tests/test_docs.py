"""The examples in the README and the manual work as they are written."""

import json
import re
import shlex
import subprocess
import sys
import textwrap
import threading
import tomllib
from itertools import count
from pathlib import Path

import pytest
import typer

from steertrack.online.types import Health
from steertrack.sinks.messages import DEFAULT_ENDPOINT
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.publisher import Publisher
from steertrack.sinks.zones import Line
from steertrack.tools import synthetic
from steertrack.tools.cli import app
from steertrack.tools.config_file import load_config
from steertrack.tools.research.command import app as research
from tests.sinks.results import person, result, tracklet

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)

# An example that listens for ever is ended by closing its subscriber after a few messages.
PREAMBLE = """
import steertrack.sinks

class BriefSubscriber(steertrack.sinks.Subscriber):
    heard = 0

    def __init__(self, endpoint=ENDPOINT, **options):
        super().__init__(endpoint, **options)

    def receive(self, timeout=None):
        if self.heard == 3:
            self.close()
        message = super().receive(timeout)
        self.heard += message is not None
        return message

steertrack.sinks.Subscriber = BriefSubscriber
"""


def blocks(page, language):
    found = FENCED.findall(page.read_text("utf-8"))
    return [textwrap.dedent(code) for tag, code in found if tag == language]


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def endpoint():
    """Someone walks to and fro over a line, for as long as the tests listen."""

    def play():
        for index in count(1):
            walker = person(1, 100 + 120 * (index % 2), posed=True)
            camera.extras()
            camera.write(result(index, [walker], masks=True, tracklets=[tracklet(1, [index])]))
            camera.status(Health("live"))
            if done.wait(0.03):
                return

    done, line = threading.Event(), Line("entrance", ((0.5, 0), (0.5, 1)))
    with Publisher("tcp://127.0.0.1:*") as publisher:
        camera = CameraOutputs("door", live=True, publisher=publisher, lines=[line])
        threading.Thread(target=play).start()
        yield publisher.endpoint
        done.set()


@pages_with("python")
def test_python_examples_run(page, endpoint, tmp_path):
    code = "\n".join(blocks(page, "python")).replace(DEFAULT_ENDPOINT, endpoint)
    code = re.sub(r'"rtsp://[^"]*"', '"street.mp4"', code)
    synthetic.crossing(1.0, width=320, height=180, fps=10).write_video(tmp_path / "street.mp4")
    program = f"ENDPOINT = {endpoint!r}\n{PREAMBLE}\n{code}"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr


@pages_with("toml")
def test_configurations_load(page, tmp_path):
    for text in blocks(page, "toml"):
        cameras = tomllib.loads(text).get("cameras", {})
        if any("source" in camera for camera in cameras.values()):
            (tmp_path / "site.toml").write_text(text, "utf-8")
            assert list(load_config(tmp_path / "site.toml").cameras) == list(cameras)


@pages_with("json")
def test_json_parses(page):
    assert all(json.loads(text) for text in blocks(page, "json"))


def parse(words, app=app):
    """Raises for a command or an option that does not exist. Runs nothing."""
    command, name, context = typer.main.get_command(app), "steertrack", None
    while True:
        try:
            context = command.make_context(name, list(words), context)
        except typer.BadParameter as error:
            return "does not exist" in str(error)  # the reader's own files are not here
        if not hasattr(command, "commands") or not words or words[0] not in command.commands:
            return command is not context.find_root().command
        name, *words = words
        command = command.commands[name]


@every_page
def test_command_lines_are_accepted(page):
    indented = re.findall(r"^ {4}(.*)", FENCED.sub("", page.read_text("utf-8")), re.M)
    text = "\n".join([*indented, *blocks(page, "sh"), *blocks(page, "ini")]).replace("\\\n", " ")
    for line in re.findall(r"(?:^|/bin/|&& )steertrack (.*)", text, re.M):
        words = shlex.split(re.split(r" [|>&;]", line)[0], comments=True)
        assert parse(words), line
    for line in re.findall(r"^python -m tools.research (.*)", text, re.M):
        assert parse(shlex.split(line, comments=True), research), line


def test_a_wrong_command_line_would_be_found():
    assert not parse(["walk"])
    with pytest.raises(Exception, match="No such option"):
        parse(["bench", "accuracy", "--fast"])


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            slugs = [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
            assert anchor in slugs, f"{target}#{anchor}"
