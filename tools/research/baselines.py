"""Other trackers, installed in an environment of their own and fed the same frames."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steertrack.online.types import Detections, Frame, PoseRequest
from steertrack.stream.networks import PoseNetwork, cache_directory

from ..evaluation.replay import Footage

PACKAGE = "trackers==2.6.1"
POSE_SAMPLING = 10
"""The pose network costs the same on any crop, so it is timed on every tenth frame's tracks."""


@dataclass(frozen=True, slots=True)
class Baseline:
    name: str
    """Its class in the `trackers` package."""
    threshold: float
    """The score that starts a track, tuned for the detector on the benchmark clips."""
    sees_frames: bool = False


BOT_SORT = Baseline("BoTSORTTracker", 0.96, sees_frames=True)
C_BIOU = Baseline("CBIoUTracker", 0.6)


def track(
    baseline: Baseline, footage: Footage, detect: Callable[[Frame], Detections]
) -> tuple[np.ndarray, float]:
    """The baseline's MOTChallenge rows, and the CPU seconds of its tracker and of `detect`."""
    options = {
        "frame_rate": footage.fps,
        "lost_track_buffer": 60,
        "track_activation_threshold": baseline.threshold,
        "high_conf_det_threshold": baseline.threshold,
    }
    script, detecting = Path(__file__).with_name("baseline_driver.py"), 0.0
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result")
        command = [str(_environment()), "-I", str(script), str(result)]
        with suppress(BrokenPipeError), subprocess.Popen(command, stdin=subprocess.PIPE) as driver:
            assert driver.stdin
            pickle.dump((baseline.name, options), driver.stdin)
            for frame in footage.frames:
                began = time.thread_time()
                found = detect(frame)
                detecting += time.thread_time() - began
                image = frame.bgr() if baseline.sees_frames else None
                pickle.dump((frame.index, found.boxes, found.scores, image), driver.stdin)
            pickle.dump(None, driver.stdin)
        if not result.exists():
            raise RuntimeError(f"{baseline.name} failed; its own error stands above")
        rows, tracking = pickle.loads(result.read_bytes())
    return np.reshape(rows, (-1, 6)), detecting + tracking


def pose_seconds(footage: Footage, rows: np.ndarray, network: PoseNetwork) -> float:
    """The CPU seconds of the pose network on every one of the `rows`."""
    spent, calls = 0.0, 0
    for frame in footage.frames:
        if frame.index % POSE_SAMPLING == 2:
            frame.bgr()
            for _, identity, left, top, width, height in rows[rows[:, 0] == frame.index]:
                centre = (left + width / 2, top + height / 2)
                crop = PoseRequest(frame.index, int(identity), centre, 1.35 * max(width, height))
                began = time.thread_time()
                network.observe(frame, crop)
                spent, calls = spent + time.thread_time() - began, calls + 1
    return spent / max(calls, 1) * len(rows)


def _environment() -> Path:
    """The Python of the baselines' environment, which is made on first use."""
    folder = cache_directory() / "baselines"
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    finished = folder / "installed.txt"
    if not (python.exists() and finished.exists() and finished.read_text() == PACKAGE):
        print(f"Installing {PACKAGE} into {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=os.name != "nt", with_pip=True)
        # It asks for the OpenCV that needs a screen's libraries; the headless one is the same cv2.
        for step in (
            ["install", PACKAGE],
            ["uninstall", "--yes", "opencv-python"],
            ["install", "--force-reinstall", "--no-deps", "opencv-python-headless"],
        ):
            if subprocess.run([python, "-I", "-m", "pip", "--quiet", *step]).returncode:
                raise RuntimeError(f"pip could not {' '.join(step)}")
        finished.write_text(PACKAGE)
    return python
