"""format1/ was recorded by release 0.1.0. Never record it again: later releases must open it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from steertrack.online.types import Ending, Health, TrackChange
from steertrack.sinks import messages
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.recording import Files
from steertrack.sinks.state import StateFile
from tests import needs
from tests.sinks.results import await_subscription, person, result, tracklet

RECORDED = Path(__file__).with_name("format1")
DOCS = Path(__file__).parents[2] / "docs"
OLD_LINES = (RECORDED / "messages.jsonl").read_text().splitlines()


def holds(new, old):
    """Whether `new` says all that `old` does. It may say more."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old, strict=True))
    return new == old


def test_messages_of_format_1_still_open_with_every_field():
    opened = [messages.decode(line) for line in OLD_LINES]
    assert {message.kind for message in opened} == set(messages.KINDS) - {"site"}
    for message, line in zip(opened, OLD_LINES, strict=True):
        assert holds(json.loads(messages.encode(message)), json.loads(line))
        assert messages.decode(line[:-1] + ',"from_a_later_release":1}') == message


def test_a_state_file_of_format_1_still_opens(tmp_path):
    with StateFile(shutil.copy(RECORDED / "state.json", tmp_path)) as state:
        totals = state.load("door").totals
    assert (totals.lines["gate"], totals.zones["till"].dwelt) == ({"in": 1, "out": 0}, 1)


def test_the_published_schema_is_current_and_tells_good_messages_from_bad(tmp_path):
    schema = json.loads((DOCS / "messages.schema.json").read_text())
    assert schema == messages.json_schema(), "run: steertrack schema > docs/messages.schema.json"
    with CameraOutputs("door", live=False, files=Files(jsonl=str(tmp_path / "new"))) as outputs:
        outputs.write(result(1, [person(1, posed=True)], masks=True))
        outputs.finish(Ending([tracklet(1, [1])], [TrackChange("ended", 1, "person")]))
        outputs.status(Health("ended"))
    validator = jsonschema.Draft202012Validator(schema)
    for line in OLD_LINES + (tmp_path / "new").read_text().splitlines():
        validator.validate(json.loads(line))
        assert not validator.is_valid(json.loads(line) | {"seq": "one"})


@pytest.mark.parametrize("example", ["plain.py", "plain.mjs"])
def test_the_examples_hear_a_camera(publisher, camera, example):
    runner = sys.executable if example.endswith(".py") else needs.program("node")
    if example.endswith(".mjs") and not (DOCS / "examples/node_modules/zeromq").exists():
        needs.missing("`npm install` in docs/examples")
    command = [runner, DOCS / "examples" / example, publisher.endpoint]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            await_subscription(publisher, b"frame/door/")
            camera.write(result(1, [person(7)]))
            assert process.stdout.readline() == "door: person 7 is at 100, 150\n"
        finally:
            process.kill()
