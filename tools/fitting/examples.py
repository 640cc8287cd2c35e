"""Records what the identity models see while a labelled clip plays, with the right answers."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from steertrack.online.geometry import covered, iou, sizes
from steertrack.online.identity.logistic import FITTED
from steertrack.online.probe import Features, Probe, Subject

UNLABELLED, DISTRACTOR = 0, -1
_DISTRACTOR_CLASSES = (2, 7, 8, 12)
_REPORT_INTERVAL = 0.12
"""Seconds between the frames whose tracks are kept as examples."""
_FORGETTING = 0.15
"""How fast a track that has slipped onto someone else comes to count as theirs."""
Answers = tuple[np.ndarray, np.ndarray]
"""The right answers, and which of them are known."""


@dataclass(frozen=True, slots=True)
class Examples:
    features: dict[str, np.ndarray]
    answers: np.ndarray
    groups: np.ndarray
    """Examples with one number here are the options of one choice."""


class Recorder(Probe):
    """`truth` holds MOTChallenge rows.

    With `far_unlabelled`, a small box that is on no label is neither right nor wrong.
    """

    def __init__(self, truth: np.ndarray, fps: float, far_unlabelled: bool = False) -> None:
        self._truth = truth[np.argsort(truth[:, 0], kind="stable")]
        self._frames = self._truth[:, 0].copy()
        self._far = float(np.median(truth[:, 5])) * far_unlabelled
        self._report_gap, self._last_report = _REPORT_INTERVAL * fps, -np.inf
        self._parts: dict[str, list[tuple[np.ndarray, ...]]] = defaultdict(list)
        self._names: dict[str, list[str]] = {}
        self._groups = 0
        self._votes: dict[int, Counter[int]] = defaultdict(Counter)
        """Per track, how much of its recent detections were of each labelled person."""

    def examples(self) -> dict[str, Examples]:
        found = {}
        for model, parts in self._parts.items():
            *columns, answers, groups = map(np.concatenate, zip(*parts, strict=True))
            found[model] = Examples(
                dict(zip(self._names[model], columns, strict=True)), answers, groups
            )
        return found

    def judged(self, model: str, features: Features, subject: Subject) -> None:
        if model not in FITTED:
            return
        if model == "report":
            if subject.frame - self._last_report < self._report_gap:
                return
            self._last_report = subject.frame
        answers, kept = getattr(self, f"_{model}")(features, subject)
        if kept.any():
            groups = self._groups + np.indices(answers.shape)[0]
            self._groups += len(answers)
            columns = [
                np.broadcast_to(f, answers.shape)[kept]
                for f in (*features.values(), answers * 1.0, groups)
            ]
            self._names[model] = list(features)
            self._parts[model].append(tuple(columns))

    def matched(self, subject: Subject) -> None:
        for track, person in zip(_ids(subject.box_ids), self._identify(subject, 0.45), strict=True):
            self._vote(track, person, 1.0)

    def _labelled(self, subject: Subject) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scored people's boxes and ids, and which of the subject's boxes cannot be judged."""
        rows = self._truth[
            slice(*np.searchsorted(self._frames, [subject.frame, subject.frame + 1]))
        ]
        boxes = np.column_stack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]) * subject.history.scale
        classes = rows[:, 7] if rows.shape[1] == 9 else np.ones(len(rows))
        scored = (rows[:, 6] != 0) & (classes == 1)
        distractors = boxes[np.isin(classes, _DISTRACTOR_CLASSES)]
        unknown = iou(subject.boxes, distractors).max(1, initial=0) > 0.5
        far = sizes(subject.boxes)[:, 1] < self._far * subject.history.scale
        unknown |= far & (iou(subject.boxes, boxes).max(1, initial=0) < 0.3)
        return boxes[scored], rows[scored, 1].astype(int), unknown

    def _identify(self, subject: Subject, least: float) -> np.ndarray:
        """Whom each box is on. An earlier box takes a person from a later one."""
        labelled, ids, unknown = self._labelled(subject)
        people, limits = np.where(unknown, DISTRACTOR, UNLABELLED), np.tile(subject.history.size, 2)
        boxes, labelled = np.clip(subject.boxes, 0, limits), np.clip(labelled, 0, limits)
        # A box on the visible part of someone is on them too.
        overlaps = iou(boxes, labelled) * np.interp(covered(boxes, labelled), (0.7, 0.9), (1, 1.4))
        for n, row in enumerate(overlaps):
            if row.max(initial=0) > least:
                people[n] = ids[row.argmax()]
                overlaps[:, row.argmax()] = 0
        return people

    def _whose(self, tracks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The person that each track follows, and how well established that is."""
        best = [(self._votes[track].most_common(1) or [(UNLABELLED, 0)])[0] for track in tracks]
        people, strengths = np.reshape(best, (-1, 2)).T
        return people, strengths + 1e-3 / tracks

    def _vote(self, track: int, person: int, weight: float) -> None:
        if person > 0:
            votes: Any = self._votes[track]
            for other in votes:
                votes[other] *= 1 - _FORGETTING * weight
            votes[person] += weight

    def _detection(self, _: Features, subject: Subject) -> Answers:
        people = self._identify(subject, 0.5)
        return people > 0, people != DISTRACTOR

    def _link(self, features: Features, subject: Subject) -> Answers:
        found = self._identify(subject, 0.45)[:, None]
        people, strengths = self._whose(_ids(subject.track_ids))
        # Of two tracks on one person, the established one should get the detection.
        junior = ((people[:, None] == people) & (strengths > strengths[:, None])).any(1)
        known = ((found > 0) | (people > 0)) & (found != DISTRACTOR)
        known &= features["public"] | ~features["candidate"]
        return (found == people) & ~junior, known & (features["across"] + features["top"] < 12)

    def _merge(self, features: Features, subject: Subject) -> Answers:
        new, old = (
            self._whose(_ids(subject.box_ids))[0][:, None],
            self._whose(_ids(subject.track_ids))[0],
        )
        kept = (features["absence"] > 0) & ((new > 0) | (old > 0))
        return new == old, kept & (features["across"] + features["top"] < 16)

    def _report(self, features: Features, subject: Subject) -> Answers:
        """A box is worth reporting as far as it overlaps its own person."""
        labelled, ids, unknown = self._labelled(subject)
        overlaps = iou(subject.boxes, labelled)
        for n in np.flatnonzero(features["candidate"] & (overlaps.max(1, initial=0) > 0.3)):
            self._vote(_ids(subject.box_ids)[n], ids[overlaps[n].argmax()], 0.05)
        own = self._whose(_ids(subject.box_ids))[0][:, None] == ids
        worth = np.where(own, overlaps, 0.4 * overlaps * (overlaps > 0.5))
        precedence = 1 + 0.1 * features["hits"]
        tracks, people = linear_sum_assignment(worth * precedence[:, None], maximize=True)
        answers = np.zeros(len(worth))
        answers[tracks] = np.clip((worth[tracks, people] - 0.1) / 0.65, 0, 1)
        return answers, (answers > 0) | ~unknown

    def _pose(self, features: Features, subject: Subject) -> Answers:
        tracks, found = _ids(subject.box_ids), self._identify(subject, 0.45)
        if candidate := bool(features["candidate"][0]):
            self._vote(tracks[0], found[0], 0.3)
        person = self._whose(tracks)[0]
        return (found == person) & (found > 0), (person > 0) | candidate


def _ids(ids: np.ndarray | None) -> np.ndarray:
    assert ids is not None
    return ids
