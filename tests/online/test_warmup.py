import subprocess
import sys

SCRIPT = """
import gc
import tests.conftest  # finds the synthetic scenes, which are not installed
from numba.core.registry import CPUDispatcher
from steertrack.online import Extras, Settings
from steertrack.online.tracker import compile_kernels
from steertrack.tools import synthetic
from tests.online.playing import play

def loaded():
    kernels = [k for k in gc.get_objects() if isinstance(k, CPUDispatcher)]
    ours = [k for k in kernels if k.__module__.startswith("steertrack.online")]
    assert all(k.targetoptions["nogil"] for k in ours)
    return {(k.__name__, signature) for k in ours for signature in k.signatures}

compile_kernels()
before = loaded()
scene = synthetic.crowd(8, 2.5, fps=12, stereo_baseline=0.2)
for settings in Settings(), Settings(motion_only=True):
    play(scene, 3, settings, pose=True, delay=2, extras=Extras(True, True, True))
play(synthetic.fast_forearm(seconds=1), 5, pose=True)
assert before and loaded() == before, loaded() - before
"""


def test_no_frame_waits_for_the_compiler_after_compile_kernels(pytestconfig):
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, cwd=pytestconfig.rootpath)
