"""A kernel that is loaded from disk is the one that its sources describe now."""

import subprocess
import sys

import pytest

OTHER = """
from typing import NamedTuple
from steertrack.online.numerics.jit import kernel

GAIN = 2

class Pair(NamedTuple):
    low: int
    high: int

@kernel
def offset():
    return 100
"""
MAIN = """
from other import GAIN, Pair, offset
from steertrack.online.numerics.jit import kernel

@kernel
def compute(pair):
    return GAIN * pair.high + offset()

print(compute(Pair(low=1, high=5)), sum(compute.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Gives the kernel's result, and whether it came from the cache."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "main.py").write_text(MAIN)

    def run(other):
        (tmp_path / "other.py").write_text(other)
        command = [sys.executable, "-B", tmp_path / "main.py"]
        return tuple(map(int, subprocess.check_output(command).split()))

    return run


def test_a_change_in_another_file_compiles_again(run):
    assert run(OTHER) == (110, False)
    assert run(OTHER + "# a comment") == (110, True)
    swapped = OTHER.replace("low: int\n    high: int", "high: int\n    low: int")
    assert run(swapped) == (110, False)
    assert run(OTHER.replace("GAIN = 2", "GAIN = 3")) == (115, False)
    assert run(OTHER.replace("GAIN = 2", "GAIN = 3").replace("100", "200")) == (215, False)


def test_an_empty_cache_file_is_replaced(run, tmp_path):
    run(OTHER)
    for path in (tmp_path / "cache").rglob("*.nbc"):
        path.write_bytes(b"")
    assert run(OTHER) == (110, False)
    assert run(OTHER) == (110, True)
