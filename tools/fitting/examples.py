"""Records what the identity models see while a labelled clip plays, with the right answers."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from steertrack.online.geometry import iou
from steertrack.online.probe import Features, Probe, Subject

UNLABELLED, DISTRACTOR = 0, -1
_DISTRACTOR_CLASSES = (2, 7, 8, 12)
_FORGETTING = 0.12
"""How fast a track that has slipped onto someone else comes to count as theirs."""
Answers = tuple[np.ndarray, np.ndarray]
"""The right answers, and which of them are known."""


@dataclass(frozen=True, slots=True)
class Examples:
    features: dict[str, np.ndarray]
    answers: np.ndarray
    choices: np.ndarray
    """Examples with one number here are the options of one choice."""


class Recorder(Probe):
    """`truth` holds MOTChallenge rows."""

    def __init__(self, truth: np.ndarray) -> None:
        self.examples: dict[str, list[Examples]] = defaultdict(list)
        self._truth, self._choices = truth, 0
        self._votes: dict[int, Counter[int]] = defaultdict(Counter)
        """Per track, how much of its recent detections were of each labelled person."""

    def judged(self, model: str, features: Features, subject: Subject) -> None:
        answers, kept = getattr(self, f"_{model}")(features, subject)
        choices = self._choices + np.indices(answers.shape)[0]
        self._choices += len(answers)
        columns = {name: np.broadcast_to(f, answers.shape)[kept] for name, f in features.items()}
        self.examples[model].append(Examples(columns, answers[kept] * 1.0, choices[kept]))

    def matched(self, subject: Subject) -> None:
        for track, person in zip(_ids(subject.box_ids), self._identify(subject, 0.45), strict=True):
            self._vote(track, person, 1.0)

    def _labelled(self, subject: Subject) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scored people's boxes and ids, and the distractors' boxes."""
        rows = self._truth[self._truth[:, 0] == subject.frame]
        boxes = np.column_stack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]) * subject.scale
        classes = rows[:, 7] if rows.shape[1] == 9 else np.ones(len(rows))
        scored = (rows[:, 6] != 0) & (classes == 1)
        distractors = boxes[np.isin(classes, _DISTRACTOR_CLASSES)]
        return boxes[scored], rows[scored, 1].astype(int), distractors

    def _identify(self, subject: Subject, least: float) -> np.ndarray:
        """Whom each box is on. An earlier box takes a person from a later one."""
        labelled, ids, distractors = self._labelled(subject)
        distracted = iou(subject.boxes, distractors).max(1, initial=0) > 0.5
        people, overlaps = (
            np.where(distracted, DISTRACTOR, UNLABELLED),
            iou(subject.boxes, labelled),
        )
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
        labelled, ids, distractors = self._labelled(subject)
        overlaps = iou(subject.boxes, labelled)
        own = self._whose(_ids(subject.box_ids))[0][:, None] == ids
        worth = np.where(own, overlaps, 0.4 * overlaps * (overlaps > 0.5))
        precedence = 1 + 0.1 * features["hits"]
        tracks, people = linear_sum_assignment(worth * precedence[:, None], maximize=True)
        answers = np.zeros(len(worth))
        answers[tracks] = np.clip((worth[tracks, people] - 0.1) / 0.65, 0, 1)
        return answers, (answers > 0) | (iou(subject.boxes, distractors).max(1, initial=0) < 0.5)

    def _pose(self, features: Features, subject: Subject) -> Answers:
        tracks, found = _ids(subject.box_ids), self._identify(subject, 0.45)
        if candidate := bool(features["candidate"][0]):
            self._vote(tracks[0], found[0], 0.3)
        person = self._whose(tracks)[0]
        return (found == person) & (found > 0), (person > 0) | candidate


def _ids(ids: np.ndarray | None) -> np.ndarray:
    assert ids is not None
    return ids
