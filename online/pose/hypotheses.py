"""Turn an observation into 17 joint trajectories through the recent frames (thesis 5.3.2)."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..geometry import iou
from ..types import PoseObservation
from .assignment import assigned, measure_distances
from .limbs.appearance import sample_part, sample_places
from .model import Model
from .propagation import propagate
from .skeleton import (
    COUNT,
    GROUP,
    HALF_WIDTHS,
    LIMBS,
    MIRROR,
    TRUNK,
    as_pairs,
    as_points,
    torso_height,
)
from .snapshots import Snapshot, sample
from .table import PROPOSAL, RING

_HALVES = (np.arange(1, 11), np.arange(11, COUNT))
"""The head and arms, and the legs: the network exchanges left and right in either alone."""
_CORE = np.flatnonzero(GROUP == TRUNK)
_AROUND = 0.08 * np.array([0, 1, -1, 1j, -1j])
_LEAST_EXTENT = 0.45
"""A skeleton that spans less of its track's box is a bystander's."""
_MOST_SUPPORT = 1.5
"""So the network has its way when it says twice running that our left is its right."""


class HypothesisBuilder:
    """Starts the joint trajectories of observations, in the frame that is being tracked."""

    def __init__(
        self,
        people: np.ndarray,
        rows: np.ndarray,
        snapshots: Mapping[int, Snapshot],
        model: Model,
        parts: frozenset[str],
    ) -> None:
        self.people, self.rows, self.snapshots = people, rows, snapshots
        self.model, self.parts = model, parts
        self.now = max(snapshots)

    def add(
        self, row: int, observation: PoseObservation, tick: int, time: float, force: bool
    ) -> bool:
        """Take in an observation of the frame at `tick`, unless it is of somebody else.

        With `force` it is kept even so, and its joints are judged one by one.
        """
        person, at = self.people[row], tick % RING
        hypotheses, known = person["hypotheses"], person["newest"] >= 0
        scale = self.snapshots[self.now].picture.scale
        joints = as_points(observation.keypoints[:, :2] * scale)
        torso, box = torso_height(joints), person["box"]
        if np.ptp(as_pairs(joints), axis=0).max() < _LEAST_EXTENT * (box[2:] - box[:2]).max():
            return False
        visibility = observation.keypoints[:, 2].clip(0, 1)
        near = _silhouette_at(observation, (joints[:, None] + torso * _AROUND) / scale).max(axis=1)
        outside = (1 - self.model.off_silhouette) * (1 - near)
        confidence = observation.presence * (0.5 + 0.5 * visibility) * (1 - outside)
        k = int(np.where(hypotheses["used"], hypotheses["tick"], -1)[:PROPOSAL].argmin())
        if hypotheses["used"][k] and hypotheses["tick"][k] > tick:
            return False
        before = hypotheses[k : k + 1].copy(), person["torso"], person["side_support"].copy()
        person["torso"] = (torso + person["torso"]) / 2 if known else torso

        outvoted: list[np.ndarray] = []
        if known and "flips" in self.parts:
            order, outvoted = self._mend_flips(person, joints, at)
            joints, visibility, confidence = joints[order], visibility[order], confidence[order]
        self.start(row, k, tick, time, joints, confidence, visibility)
        places = sample_places(
            joints[LIMBS[:, :2]], joints[LIMBS[:, 1:]], HALF_WIDTHS * person["torso"]
        )
        figure = _silhouette_at(observation, places.reshape(len(LIMBS), -1) / scale)
        hypotheses["template"][k, ..., 3] = self.model.off_figure + figure.reshape(places.shape)
        self._track_through(row, k, joints - person["estimate"][at] if known else 0 * joints)

        hypothesis = hypotheses[k]
        if "assignment" in self.parts:
            for seen in {tick, self.now} & self.snapshots.keys():
                self.measure(row, k, seen)
            if assigned(hypothesis["distances"], self.model)[_CORE].mean() < 0.5:
                if self._fits_own_box(row, k):  # the rival is on this very person
                    hypothesis["distances"] = 0
                elif not force:
                    hypotheses[k : k + 1], person["torso"], person["side_support"] = before
                    return False
            if known and person["newest"] != k:
                self.measure(row, person["newest"], self.now)
        for half in outvoted:
            hypotheses["confidence"][np.ix_(np.arange(len(hypotheses)) != k, half)] *= 0.01
        if not known:
            person["estimate"], person["chosen"] = hypothesis["path"], k
        hypotheses["used"][PROPOSAL] &= hypotheses["tick"][PROPOSAL] > tick
        if not known or tick >= hypotheses["tick"][person["newest"]]:
            person["newest"] = k
        return True

    def start(
        self,
        row: int,
        k: int,
        tick: int,
        time: float,
        joints: np.ndarray,
        confidence: np.ndarray,
        visibility: np.ndarray,
    ) -> None:
        """Fill hypothesis `k`, with trajectories that keep step with the person's chosen ones."""
        person, at = self.people[row], tick % RING
        hypotheses = person["hypotheses"]
        hypothesis = hypotheses[k]
        hypothesis["velocity"] = hypotheses["velocity"][person["chosen"], np.arange(COUNT)]
        hypothesis["used"], hypothesis["tick"], hypothesis["time"] = True, tick, time
        hypothesis["path"] = person["motion"] + (joints - person["motion"][at])
        hypothesis["confidence"], hypothesis["visibility"] = confidence, visibility
        hypothesis["drift"], hypothesis["distances"], hypothesis["misfit"] = (
            person["drift"][at],
            0,
            0,
        )

        snapshot = self.snapshots[max(tick, min(self.snapshots))]
        there = hypothesis["path"][snapshot.tick % RING].tolist()
        for limb, chain in enumerate(LIMBS.tolist()):
            for part in range(2):
                start, end = there[chain[part]], there[chain[part + 1]]
                hypothesis["bones"][limb, part] = abs(end - start)
                width = HALF_WIDTHS[limb, part] * person["torso"]
                sample_part(snapshot.view, start, end, width, hypothesis["template"][limb, part])

    def measure(self, row: int, k: int, tick: int) -> None:
        measure_distances(self.people, self.rows, row, k, tick, self.snapshots[tick].clusters)

    def _fits_own_box(self, row: int, k: int) -> bool:
        """Whether the box round a hypothesis is clearly more like its track's than any other's."""
        person = self.people[row]
        joints = as_pairs(person["hypotheses"]["path"][k, self.now % RING])
        margin = 0.25 * person["torso"]
        box = np.concatenate([joints.min(axis=0) - margin, joints.max(axis=0) + margin])
        overlaps = iou(box[None], self.people["box"][self.rows])[0]
        own = self.rows == row
        return overlaps[own][0] > max(overlaps[~own].max(initial=0) + self.model.box_margin, 0.4)

    def _track_through(self, row: int, k: int, surprise: np.ndarray) -> None:
        """Track back to the observation before, where the two disagree, and on to the present."""
        person, model = self.people[row], self.model
        hypothesis, hypotheses = person["hypotheses"][k], person["hypotheses"][:PROPOSAL]
        tick, oldest = int(hypothesis["tick"]), min(self.snapshots)
        earlier = hypotheses["used"] & (hypotheses["tick"] < tick)
        if earlier.any():
            seconds = max(hypothesis["time"] - hypotheses["time"][earlier].max(), 0.1)
            own = (surprise - surprise[_CORE].mean()) * (GROUP != TRUNK)
            hypothesis["velocity"] += model.surprise_gain * own / seconds
            far = np.abs(surprise) > model.surprise * person["torso"]
            hypothesis["tracked"] = np.bincount(GROUP, far) > 0
            first = max(int(hypotheses["tick"][earlier].max()), oldest)
            if "backward" in self.parts and far.any() and first < tick:
                velocity = hypothesis["velocity"].copy()
                self._retrack(row, k, range(tick, first - 1, -1))
                hypothesis["velocity"], hypothesis["misfit"] = velocity, 0
        hypothesis["tracked"] = True
        self._retrack(row, k, range(max(tick, oldest), self.now + 1))

    def _retrack(self, row: int, k: int, ticks: Sequence[int]) -> None:
        person, job = self.people[row], np.array([[row, k]], np.intp)
        hypothesis = person["hypotheses"][k]
        path, shared = hypothesis["path"], hypothesis["path"].copy()
        for source, target in pairwise(ticks):
            steps = self.snapshots[source], self.snapshots[target]
            propagate(self.people, job, *steps, self.model, self.parts)
        untracked = hypothesis["tracked"][GROUP] == 0
        path[:, untracked] = shared[:, untracked]
        if ticks[-1] < ticks[0]:
            older = np.arange(self.now - RING + 1, ticks[-1]) % RING
            path[older] += (path - shared)[ticks[-1] % RING]

    def _mend_flips(
        self, person: np.void, joints: np.ndarray, at: int
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The order that puts left and right as we have them, and the halves where we give way."""
        order, outvoted = np.arange(COUNT), []
        carried, sides = person["estimate"][at], person["side_support"]
        aligned = joints - joints[_CORE].mean() + carried[_CORE].mean()
        drift = person["drift"][at] - person["hypotheses"]["drift"][person["newest"]]
        spread = self.model.flip_noise**2 + drift**2
        same, mirrored = (
            np.log(spread + (np.abs(aligned[pick] - carried) / person["torso"]) ** 2)
            for pick in (order, MIRROR)
        )
        for number, half in enumerate(_HALVES):
            if (same - mirrored)[half].mean() < self.model.flip_margin:
                sides[number] = min(sides[number] + 1, _MOST_SUPPORT)
            elif sides[number] >= 1:
                sides[number] -= 1
                order[half] = MIRROR[half]
            else:
                sides[number] = 0
                outvoted.append(half)
        return order, outvoted


def _silhouette_at(observation: PoseObservation, points: np.ndarray) -> np.ndarray:
    """From 0 to 1: the network's silhouette at a 2D array of points in source pixels."""
    request, side = observation.request, len(observation.silhouette)
    turned = (points - complex(*request.center)) * np.exp(-1j * request.angle)
    cells = turned * side / request.size + (side - 1) * (0.5 + 0.5j)
    return sample(observation.silhouette, cells) / 255
