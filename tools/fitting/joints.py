"""Fit the joints' scores on clips with labelled masks, and check them on each clip held out.

python -m tools.fitting.joints DETECTOR CLIP... > new.py && mv new.py online/pose/score_weights.py
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from steertrack.online import Result
from steertrack.online.probe import Features, Probe, Subject
from steertrack.stream.networks import Detector, PoseNetwork, load_detector, load_pose_network

from ..evaluation.clips import Clip, find_clips
from ..evaluation.masks import read_masks
from ..evaluation.replay import open_clip, prepare, replay
from ..evaluation.tables import markdown
from ..research.masks import NOT_PEOPLE
from .joint_labels import label_people, match
from .parts import fit

LABELLED_FRAMES = 130
"""At most about so many of a clip's frames are labelled, evenly spaced."""
UNLABELLED = 0.35
"""The target of a joint on the mask of someone whom the network did not find: a guess, at about
half of the share that is right among those it found."""
BINS = (0, 0.2, 0.4, 0.6, 0.8, 1)


class Examples(NamedTuple):
    features: Features
    right: np.ndarray
    """1 or 0; NaN where only the mask is known, and the joint is on it."""


class _Collector(Probe):
    def __init__(self, clip: Clip, network: PoseNetwork) -> None:
        self._labels = read_masks(clip.labels, NOT_PEOPLE.get(clip.name, ()))
        self._frames = set(list(self._labels)[:: max(len(self._labels) // LABELLED_FRAMES, 1)])
        self._network = network
        self._latest: dict[int, Features] = {}
        self.found: list[Examples] = []

    def judged(self, model: str, features: Features, subject: Subject) -> None:
        if model == "joint" and subject.box_ids is not None:
            columns = np.broadcast_arrays(*features.values())
            self._latest = {
                track: {name: column[row] for name, column in zip(features, columns, strict=True)}
                for row, track in enumerate(subject.box_ids.tolist())
            }

    def watch(self, result: Result) -> None:
        if result.frame.index not in self._frames:
            return
        people = list(label_people(result.frame, self._labels[result.frame.index], self._network))
        for person, number in match(people, np.array([track.box for track in result.tracks])):
            track = result.tracks[number]
            if track.pose and track.pose.keypoints[:, 2].any():
                shown = track.pose.keypoints[:, 2] > 0
                features = {name: v[shown] for name, v in self._latest[track.id].items()}
                self.found.append(Examples(features, person.judge(track.pose.keypoints)[shown]))


def collect(clip: Clip, detector: Detector, network: PoseNetwork) -> list[Examples]:
    collector = _Collector(clip, network)
    replay(open_clip(clip), watch=collector.watch, probe=collector, detector=detector, pose=network)
    return collector.found


def joined(parts: Sequence[Examples]) -> Examples:
    features, right = zip(*parts, strict=True)
    columns = {name: np.concatenate([f[name] for f in features]) for name in features[0]}
    return Examples(columns, np.concatenate(right))


def fitted(clips: Sequence[Examples]) -> dict[str, float]:
    """A clip counts by the root of its size, so that one crowd does not decide everything."""
    features, right = joined(clips)
    shares = np.concatenate([np.full(len(c.right), len(c.right) ** -0.5) for c in clips])
    return fit(features, np.nan_to_num(right, nan=UNLABELLED), shares)


def calibration(scores: np.ndarray, right: np.ndarray) -> list[dict[str, object]]:
    """The unlabelled joints make the share that is right a range."""
    bins = np.digitize(scores, BINS[1:-1])
    return [
        {
            "Score": f"{BINS[n]} to {BINS[n + 1]}",
            "Joints": int(np.count_nonzero(bins == n)),
            "Right, at least %": 100 * float(np.mean(right[bins == n] == 1)),
            "At most %": 100 * float(np.mean(right[bins == n] != 0)),
        }
        for n in np.unique(bins)
    ]


def main(detector: str, places: Sequence[Path]) -> None:
    prepare()
    networks = load_detector(detector, None), load_pose_network(None)
    found = (collect(clip, *networks) for clip in find_clips(places, "masks"))
    clips = [joined(parts) for parts in found if parts]
    print('"""Written by `python -m tools.fitting.joints`."""\n\nSCORE_WEIGHTS = {')
    for name, weight in fitted(clips).items():
        print(f'    "{name}": {weight:.2f},')
    print("}")
    if len(clips) > 1:
        logits = []
        for n, (features, _) in enumerate(clips):
            weights = fitted([*clips[:n], *clips[n + 1 :]])
            logits.append(sum(weights[name] * values for name, values in features.items()))
        rows = calibration(expit(np.concatenate(logits)), joined(clips).right)
        print(markdown(rows, 0), file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1], [Path(place) for place in sys.argv[2:]])
