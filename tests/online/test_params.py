"""Tuned numbers can be set per tracker, are all in use, and hide no ties to the arrays' sizes."""

import ast
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from steertrack.online import InputError, Settings, Tracker
from steertrack.online.params import Params
from steertrack.tools import synthetic

ONLINE = Path(__file__).parents[2] / "online"


def test_a_change_makes_a_copy_in_the_types_that_the_kernels_are_compiled_for():
    changed = Params().changed({"cut.interval": 1, "cut.problem_sizes": [4.0, 9.0]})
    assert repr((changed.cut.interval, changed.cut.problem_sizes)) == "(1.0, (4, 9))"
    assert changed.cut != Params().cut and changed.flow == Params().flow


@pytest.mark.parametrize("key", ["cut", "cut.intervall", "cuts.interval", "cut._fields"])
def test_an_unknown_number_is_refused(key):
    with pytest.raises(InputError, match="no parameter"):
        Params().changed({key: 1})


def test_a_changed_number_reaches_the_kernels_of_its_own_tracker_only():
    scene = synthetic.crossing(0.5, width=320, height=180, fps=10)
    strict = Params().changed({"flow.round_trip": 0.0})
    trackers = [Tracker(Settings(params=each)) for each in (Params(), strict, Params())]
    for frame in scene:
        for tracker in trackers:
            tracker.update(frame, synthetic.noisy_detections(scene, frame.index))
    usual, changed, again = (each.scene.trajectories.age.sum() for each in trackers)
    assert changed < usual == again


def test_every_number_is_read_somewhere():
    trees = (ast.parse(path.read_bytes()) for path in ONLINE.rglob("*.py"))
    read = {node.attr for tree in trees for node in ast.walk(tree) if type(node) is ast.Attribute}
    groups = {group.name: getattr(Params(), group.name) for group in fields(Params)}
    numbers = [(name, each) for name in groups for each in getattr(groups[name], "_fields", ())]
    assert len(numbers) > 100
    assert [pair for pair in numbers if not read.issuperset(pair)] == []


LARGER = """
import numpy as np
from steertrack.online.frames import pyramid

side = pyramid.WORKING_SIDE = 1600
from steertrack.online.trajectories import affinity

print(pyramid.ImagePyramid(np.zeros((9, 4000), np.uint8)).width, affinity._GRID * affinity._CELL)
"""


def test_the_grid_of_neighbours_grows_with_the_working_size():
    width, reach = map(int, subprocess.check_output([sys.executable, "-c", LARGER]).split())
    assert 1600 == width < reach
