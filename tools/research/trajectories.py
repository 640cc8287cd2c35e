"""How long trajectories last on people, and how pure clusters are, by labelled masks."""

from collections import Counter, deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from steertrack.online import Settings, Tracker
from steertrack.online.scene import Scene
from steertrack.online.variants import Method
from steertrack.stream.mot_files import DetectionFile

from ..evaluation.clips import find_clips
from ..evaluation.masks import VOID, read_masks
from ..evaluation.replay import open_clip, prepare
from ..evaluation.tables import markdown

METHODS: tuple[Method, ...] = ("full", "no-steering", "figure-unaware", "trajectory-classification")


class Tally:
    """Give it every frame's scene, with the label image in the source's pixels."""

    def __init__(self, frames_a_second: int) -> None:
        self._past: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=frames_a_second)
        self._counts: Counter[str] = Counter()

    def add(self, scene: Scene, labels: np.ndarray) -> None:
        store, counts = scene.trajectories, self._counts
        slots = store.living()
        x, y = (store.positions()[slots] / scene.picture.scale).round().astype(int).T
        people = labels[y.clip(0, len(labels) - 1), x.clip(0, labels.shape[1] - 1)]
        serials = store.serial[slots]
        if len(self._past) == self._past.maxlen:
            earlier, whose = self._past[0]
            _, then, now = np.intersect1d(earlier, serials, return_indices=True)
            counts["on people"] += len(earlier)
            counts["alive"] += len(now)
            counts["same"] += int((whose[then] == people[now]).sum())
        self._past.append((serials[people > 0], people[people > 0]))
        for figure in scene.figures:
            own = people[(store.owner[slots] == figure.id) & (people != VOID)]
            if figure.reported:
                most = int(np.bincount(own, minlength=2)[1:].max())
                counts["clustered"] += len(own)
                counts["own"] += most
                counts["real"] += len(own) * (most > 0)
                counts["background"] += int((own == 0).sum())

    def figures(self) -> dict[str, float]:
        """A cluster's person is the one on whom most of its points lie."""
        counts = self._counts
        shares = {
            "Alive a second later, %": ("alive", "on people"),
            "Of those on the same person, %": ("same", "alive"),
            "A cluster's points on its person, %": ("own", "clustered"),
            "Leaving out clusters on nobody, %": ("own", "real"),
            "On the background, %": ("background", "clustered"),
        }
        return {name: 100 * counts[a] / max(counts[b], 1) for name, (a, b) in shares.items()}


def report(folder: Path, detections: Path, scale: float) -> str:
    prepare()
    clip, given, rows = find_clips([folder], "masks")[0], DetectionFile(detections), []
    truth = read_masks(clip.labels)
    for method in METHODS:
        footage, tracker = open_clip(clip), Tracker(Settings(method=method))
        tally = Tally(second := round(footage.fps))
        for frame in footage.frames:
            found = None if (frame.index - 1) % second else given.at(frame.index)
            tracker.update(frame, found and replace(found, boxes=found.boxes * scale))
            assert tracker.scene
            tally.add(tracker.scene, truth.get(frame.index, np.zeros((1, 1), int)))
        rows.append({"Method": method, **tally.figures()})
    return markdown(rows)
