"""Turn an observation into 17 joint trajectories through the recent frames (thesis 5.3.2)."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from ..params import Params
from ..types import PoseObservation
from .assignment import assigned, measure_distances
from .limbs.appearance import sample_part, sample_places
from .model import Parts
from .propagation import propagate
from .skeleton import (
    COUNT,
    GROUP,
    HALF_WIDTHS,
    LIMBS,
    MIRROR,
    TRUNK,
    as_points,
    torso_height,
)
from .snapshots import Snapshot, sample, view_of
from .table import HYPOTHESES, PROPOSAL, RING

_HALVES = (np.arange(1, 11), np.arange(11, COUNT))
"""The head and arms, and the legs: the network exchanges left and right in either alone."""
_CORE = np.flatnonzero(GROUP == TRUNK)
_AROUND = np.array([0, 1, -1, 1j, -1j])


class HypothesisBuilder:
    """Starts the joint trajectories of observations, in the frame that is being tracked."""

    def __init__(
        self, people: np.ndarray, rows: np.ndarray, snapshots: Mapping[int, Snapshot],
        params: Params, parts: Parts,
    ) -> None:  # fmt: skip
        self.people, self.rows, self.snapshots = people, rows, snapshots
        self.params, self.parts, self.now = params, parts, max(snapshots)

    def add(self, row: int, observation: PoseObservation, tick: int, time: float) -> bool:
        """Take in an observation of this person on the frame at `tick`, unless it is too old."""
        person, at, params = self.people[row], tick % RING, self.params.hypotheses
        hypotheses, known = person["hypotheses"], person["newest"] >= 0
        scale = self.snapshots[self.now].picture.scale
        joints = as_points(observation.keypoints[:, :2] * scale)
        torso = torso_height(joints)
        visibility = observation.keypoints[:, 2].clip(0, 1)
        around = joints[:, None] + torso * (params.silhouette_slack * _AROUND)
        near = _silhouette_at(observation, around / scale).max(axis=1)
        outside = (1 - params.off_silhouette) * (1 - near)
        confidence = observation.presence * (0.5 + 0.5 * visibility) * (1 - outside)
        k = int(np.where(hypotheses["used"], hypotheses["tick"], -1)[:PROPOSAL].argmin())
        if hypotheses["used"][k] and hypotheses["tick"][k] > tick:
            return False
        person["torso"] = (torso + person["torso"]) / 2 if known else torso

        outvoted: list[np.ndarray] = []
        if known and self.parts.flips:
            order, outvoted = self._correct_flips(person, joints, at)
            joints, visibility, confidence = joints[order], visibility[order], confidence[order]
        self.start(row, k, tick, time, joints, confidence, visibility)
        places = sample_places(
            joints[LIMBS[:, :2]], joints[LIMBS[:, 1:]], HALF_WIDTHS * person["torso"]
        )
        figure = _silhouette_at(observation, places.reshape(len(LIMBS), -1) / scale)
        hypotheses["template"][k, ..., 3] = params.off_figure + figure.reshape(places.shape)
        innovation = joints - person["estimate"][at] if known else 0 * joints
        hypotheses["innovation"][k] = np.abs(innovation) / torso if known else params.innovation
        self._track_through(row, k, innovation)

        hypothesis = hypotheses[k]
        if self.parts.assignment:
            for seen in {tick, self.now} & self.snapshots.keys():
                self.measure(row, k, seen)
            if assigned(hypothesis["distances"], self.params.joint_assignment)[_CORE].mean() < 0.5:
                hypothesis["distances"] = 0  # another track's pose has slipped onto this person
            if known and person["newest"] != k:
                self.measure(row, person["newest"], self.now)
        for half in outvoted:
            hypotheses["confidence"][np.ix_(np.arange(HYPOTHESES) != k, half)] *= params.rejected
        if not known:
            person["estimate"], person["chosen"] = hypothesis["path"], k
        hypotheses["used"][PROPOSAL] &= hypotheses["tick"][PROPOSAL] > tick
        if not known or tick >= hypotheses["tick"][person["newest"]]:
            person["newest"] = k
        return True

    def start(
        self, row: int, k: int, tick: int, time: float, joints: np.ndarray, confidence: np.ndarray,
        visibility: np.ndarray,
    ) -> None:  # fmt: skip
        """Fill hypothesis `k`, with trajectories that keep step with the person's chosen ones."""
        person, at = self.people[row], tick % RING
        hypotheses = person["hypotheses"]
        hypothesis = hypotheses[k]
        hypothesis["velocity"] = hypotheses["velocity"][person["chosen"], np.arange(COUNT)]
        hypothesis["used"], hypothesis["tick"], hypothesis["time"] = True, tick, time
        hypothesis["path"] = person["motion"] + (joints - person["motion"][at])
        hypothesis["confidence"], hypothesis["visibility"] = confidence, visibility
        hypothesis["drift"] = person["drift"][at]
        hypothesis["distances"] = hypothesis["misfit"] = hypothesis["innovation"] = 0

        snapshot = self.snapshots[max(tick, min(self.snapshots))]
        there, view = hypothesis["path"][snapshot.tick % RING].tolist(), view_of(snapshot.picture)
        for limb, chain in enumerate(LIMBS.tolist()):
            for part in range(2):
                start, end = there[chain[part]], there[chain[part + 1]]
                hypothesis["bones"][limb, part] = abs(end - start)
                width = HALF_WIDTHS[limb, part] * person["torso"]
                sample_part(view, start, end, width, hypothesis["template"][limb, part])

    def measure(self, row: int, k: int, tick: int) -> None:
        measure_distances(self.people, self.rows, row, k, tick, self.snapshots[tick].owned)

    def _track_through(self, row: int, k: int, innovation: np.ndarray) -> None:
        """Track back to the observation before, where the two disagree, and on to the present."""
        person, params = self.people[row], self.params.hypotheses
        hypothesis, hypotheses = person["hypotheses"][k], person["hypotheses"][:PROPOSAL]
        tick, oldest = int(hypothesis["tick"]), min(self.snapshots)
        earlier = hypotheses["used"] & (hypotheses["tick"] < tick)
        if earlier.any():
            seconds = max(hypothesis["time"] - hypotheses["time"][earlier].max(), 0.1)
            own = (innovation - innovation[_CORE].mean()) * (GROUP != TRUNK)
            hypothesis["velocity"] += params.innovation_gain * own / seconds
            far = np.abs(innovation) > params.innovation * person["torso"]
            hypothesis["tracked"] = np.bincount(GROUP, far) > 0
            first = max(int(hypotheses["tick"][earlier].max()), oldest)
            if self.parts.backward and far.any() and first < tick:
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
            propagate(self.people, job, *steps, self.params, self.parts)
        untracked = hypothesis["tracked"][GROUP] == 0
        path[:, untracked] = shared[:, untracked]
        if ticks[-1] < ticks[0]:
            older = np.arange(self.now - RING + 1, ticks[-1]) % RING
            path[older] += (path - shared)[ticks[-1] % RING]

    def _correct_flips(
        self, person: np.void, joints: np.ndarray, at: int
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The order that keeps left and right as tracked, and the halves where the network wins."""
        order, outvoted, params = np.arange(COUNT), [], self.params.hypotheses
        known, sides = person["estimate"][at], person["side_support"]
        aligned = joints - joints[_CORE].mean() + known[_CORE].mean()
        drift = person["drift"][at] - person["hypotheses"]["drift"][person["newest"]]
        spread = params.flip_noise**2 + drift**2
        same, mirrored = (
            np.log(spread + (np.abs(aligned[pick] - known) / person["torso"]) ** 2)
            for pick in (order, MIRROR)
        )
        for number, half in enumerate(_HALVES):
            if (same - mirrored)[half].mean() < params.flip_margin:
                sides[number] = min(sides[number] + 1, params.max_side_support)
            elif sides[number] >= 1:
                sides[number] -= 1
                order[half] = MIRROR[half]
            else:
                sides[number] = 0
                outvoted.append(half)
        return order, outvoted


def _silhouette_at(observation: PoseObservation, points: np.ndarray) -> np.ndarray:
    """From 0 to 1: the network's silhouette at a 2D array of points in source pixels."""
    if observation.silhouette is None:
        return np.ones(points.shape)
    request, side = observation.request, len(observation.silhouette)
    turned = (points - complex(*request.center)) * np.exp(-1j * request.angle)
    cells = turned * side / request.size + (side - 1) * (0.5 + 0.5j)
    return sample(observation.silhouette, cells) / 255
