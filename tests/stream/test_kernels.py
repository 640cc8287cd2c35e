"""Compiling in helper processes, from the list of kernels."""

import json
import logging
import os
import subprocess
import sys
import threading

import numba
import numpy as np
import pytest

from steertrack.online import Extras
from steertrack.online.numerics.signatures import describe, rebuild
from steertrack.online.numerics.spectral import Graph
from steertrack.online.params.points import CutParams
from steertrack.stream import kernels
from steertrack.stream.kernels import Kernel, listed_kernels

SMALL = 3


def unsized(listed):
    return sorted(json.dumps(kernel[1:]) for kernel in listed)


def test_the_list_names_every_kernel_that_the_warm_up_calls(pytestconfig):
    command = [sys.executable, "-m", "tools.research.kernel_list"]
    text = subprocess.check_output(command, cwd=pytestconfig.rootpath)
    cure = "python -m tools.research.kernel_list > kernels.json && mv kernels.json stream/"
    assert unsized(listed_kernels()) == unsized(json.loads(text)), cure


@pytest.mark.parametrize(
    "value",
    [
        (True, 1, 2.0, 1j, (np.float32(1), np.float32(2))),
        np.zeros((4, 4), bool)[::2, ::2],
        np.frombuffer(b"12", np.uint8),
        Graph(np.zeros(1, int), np.zeros(1, np.int32), np.zeros(1, np.float32)),
        CutParams(),
    ],
)
def test_a_type_survives_json(value):
    kind = numba.typeof(value)
    assert rebuild(json.loads(json.dumps(describe(kind)))) == kind


FIRST_START = f"""
from numba.core import event
from steertrack.stream import kernels

small = kernels.listed_kernels()[-{SMALL}:]
wrong = kernels.Kernel(1, None, small[0].name, ["float32"])
print(sum(map(kernels._is_missing, small)))
kernels.compile_in_helpers([wrong, *small])
print(sum(map(kernels._is_missing, small)))
with event.install_recorder("numba:compile") as compiled:
    for dispatcher, signature in map(kernels.Kernel.resolve, small):
        dispatcher.compile(signature)
print(len(compiled.buffer))
"""


def test_what_the_helpers_compile_is_loaded_and_a_wrong_entry_does_no_harm(tmp_path):
    (tmp_path / "unguarded.py").write_text(FIRST_START)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    counts = subprocess.check_output([sys.executable, tmp_path / "unguarded.py"], env=environment)
    assert list(map(int, counts.split())) == [SMALL, 0, 0]


def test_progress_is_logged(monkeypatch, caplog):
    monkeypatch.setattr(kernels, "PROGRESS_INTERVAL", 0.01)
    monkeypatch.setattr(logging.getLogger("steertrack"), "propagate", True)
    caplog.set_level(logging.INFO, "steertrack")
    kernels.compile_in_helpers([Kernel(1, None, "steertrack.online:gone", [])])
    assert caplog.messages[0].endswith(": 0%")


def test_only_what_a_run_needs_is_compiled_and_helpers_that_cannot_start_are_no_error(monkeypatch):
    asked, compile_in_helpers = [], kernels.compile_in_helpers
    monkeypatch.setattr(sys, "executable", "no such program")
    monkeypatch.setattr(kernels, "_is_missing", bool)
    monkeypatch.setattr(
        kernels, "compile_in_helpers", lambda each: asked.extend(each) or compile_in_helpers(each)
    )
    kernels.load_kernels({"poses"})
    assert {kernel.feature for kernel in asked} == {None, "poses"}


@pytest.mark.parametrize("cached", [True, False])
def test_masks_that_nobody_wants_yet_do_not_hold_up_the_start(monkeypatch, cached):
    warmed, compiled = [], threading.Event()
    monkeypatch.setattr(kernels, "_is_missing", lambda _: not cached)
    monkeypatch.setattr(kernels, "warm_up", lambda _, features: warmed.append(set(features)))
    monkeypatch.setattr(kernels, "compile_in_helpers", lambda _, *late: late and compiled.wait(60))
    kernels.load_kernels({"poses"}, masks_later=True)
    asked = Extras(masks=True, trails=True, boundaries=True)
    if not cached:
        assert (warmed, kernels.without_waiting(asked)) == ([{"poses"}], Extras(trails=True))
        compiled.set()
        with kernels._in_background:
            pass
    assert (warmed[-1], kernels.without_waiting(asked)) == ({"poses", "masks"}, asked)
