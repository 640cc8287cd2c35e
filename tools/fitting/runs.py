"""One labelled clip through the tracker, its real networks and its real schedule."""

from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain

import numpy as np

from steertrack.online import Settings
from steertrack.stream import networks
from steertrack.stream.mot_files import DetectionFile, read_rows

from ..evaluation.clips import Clip
from ..evaluation.replay import ComputedDetections, Run, open_clip, replay
from .copies import Copy
from .examples import Examples, Recorder

_detector = cache(networks.load_detector)
_pose_network = cache(networks.load_pose_network)


@dataclass(frozen=True, slots=True)
class Recipe:
    detector: str | None = None
    """None takes the clip's file of detections, at `rate`."""
    rate: float | None = None
    pose: bool = False
    copy: Copy = field(default_factory=Copy)


@dataclass(frozen=True, slots=True)
class Outcome:
    run: Run
    labels: np.ndarray
    examples: dict[str, Examples]


def play(
    clip: Clip,
    recipe: Recipe,
    settings: Settings,
    far_unlabelled: bool = False,
    record: bool = True,
) -> Outcome:
    footage, copy = open_clip(clip), recipe.copy
    frames = iter(footage.frames)
    first = next(frames)
    footage, width, fps = replace(footage, frames=chain([first], frames)), first.width, footage.fps
    labels = copy.labels(read_rows(clip.labels), width, fps)
    recorder = Recorder(labels, fps, far_unlabelled)
    detector, file = None, None
    if recipe.detector:
        detector = _detector(recipe.detector)
    else:
        read = DetectionFile(clip.detections())
        file = ComputedDetections(lambda index: copy.detections(read.at(index), index, width, fps))
    run = replay(
        copy.footage(footage),
        settings,
        probe=recorder if record else None,
        detector=detector,
        detections=file,
        detect_rate=recipe.rate,
        pose=_pose_network() if recipe.pose else None,
    )
    return Outcome(run, labels, recorder.examples())
