"""From joint trajectories to one pose per person and frame."""

from typing import Any

import numpy as np

from ..numerics.jit import kernel
from ..params.pose import JointFilterParams
from .skeleton import COUNT, GROUP, LIMBS, TRUNK, from_segment, length
from .table import HYPOTHESES, RING

NOW, THEN = 0, 1
"""The rows of a hypothesis's `trust`."""
# The capsules with which a person hides others: two joints each, and a radius in torso heights.
_CAPSULES = np.array([[5, 11], [6, 12], [5, 12], [3, 4], [11, 13], [12, 14], [13, 15], [14, 16]])
_CAPSULE_RADII = np.array([0.14, 0.14, 0.2, 0.17, 0.14, 0.14, 0.1, 0.1])


@kernel
def begin_frame(
    people: np.ndarray, rows: np.ndarray, figures: np.ndarray, tick: int, seconds: float
) -> np.ndarray:
    """Take in the tracks, and return the (n, 2) rows and hypotheses that have to be propagated.

    A row of `figures` is a box, a velocity, and whether the person is hidden.
    """
    jobs, count = np.empty((len(rows) * HYPOTHESES, 2), np.intp), 0
    for n in range(len(rows)):
        person, figure = people[rows[n]], figures[n]
        step = complex(figure[4], figure[5]) * seconds
        if figure[6] and person.start_tick < tick:
            box = person.box
            across, down = figure[0] + figure[2], figure[1] + figure[3]
            step = complex(across - box[0] - box[2], down - box[1] - box[3]) * 0.5
        person.step[tick % RING], person.hidden = step, figure[6] > 0
        for side in range(4):
            person.box[side] = figure[side]
        for k in range(HYPOTHESES):
            hypothesis, wanted = person.hypotheses[k], False
            for group in range(TRUNK + 1):
                hypothesis.tracked[group] = hypothesis.used and k == person.newest
            for joint in range(COUNT):
                hypothesis.tracked[GROUP[joint]] |= hypothesis.used and person.chosen[joint] == k
                wanted |= hypothesis.tracked[GROUP[joint]]
            if wanted:
                jobs[count, 0], jobs[count, 1] = rows[n], k
                count += 1
    return jobs[:count]


@kernel
def follow_chosen(
    people: np.ndarray, rows: np.ndarray, tick: int, seconds: float, params: JointFilterParams
) -> None:
    """Give the chosen trajectories' steps to those that were not tracked, and add up the drift."""
    now, before = tick % RING, (tick - 1) % RING
    for row in rows:
        person = people[row]
        trunk = person.step[now] + 0j
        for joint in range(COUNT):
            step, drift = trunk, params.drift_per_second * seconds
            if person.newest >= 0:
                leader = person.hypotheses[person.chosen[joint]]
                step = leader.path[now, joint] - leader.path[before, joint] + 0j
                drift += params.drift_per_step * length(step) / person.torso
                if GROUP[joint] == TRUNK:
                    trunk = step
                else:
                    drift += params.drift_per_swing * length(step - trunk) / person.torso
                    drift += params.drift_per_misfit * leader.misfit[GROUP[joint]] ** 2 * seconds
                if person.hidden or person.covered[before, joint]:
                    drift += params.drift_per_misfit * seconds
            person.motion[now, joint] = person.motion[before, joint] + step
            person.drift[now, joint] = person.drift[before, joint] + drift
            person.estimate[now, joint] = person.estimate[before, joint] + step
            for k in range(HYPOTHESES):
                hypothesis = person.hypotheses[k]
                if not hypothesis.tracked[GROUP[joint]]:
                    hypothesis.path[now, joint] = hypothesis.path[before, joint] + step


@kernel
def find_covered(
    people: np.ndarray,
    rows: np.ndarray,
    tick: int,
    width: int,
    height: int,
    params: JointFilterParams,
) -> None:
    """Mark the joints that are out of the frame, astray or behind someone. Nearest come first."""
    now = tick % RING
    for n in range(len(rows)):
        person = people[rows[n]]
        joints, covered, box = person.estimate[now], person.covered[now], person.box
        chest = (joints[5] + joints[6] + joints[11] + joints[12]) * 0.25
        astray = _outside(chest, box) > params.astray * person.torso
        for joint in range(COUNT):
            inside = 0 <= joints[joint].real < width and 0 <= joints[joint].imag < height
            covered[joint] = person.hidden or (person.newest >= 0 and (astray or not inside))
        for m in range(len(rows) if person.newest >= 0 else 0):
            other = people[rows[m]]
            beside = other.box[0] > box[2] + person.torso or other.box[2] < box[0] - person.torso
            if m == n or beside or other.box[1] > box[3] or other.hidden:
                continue
            for chain in LIMBS:  # a limb whose root has slipped onto a neighbour
                root = joints[chain[0]] + 0j
                if (
                    _outside(root, box) > params.astray * person.torso
                    and _outside(root, other.box) < 0
                ):
                    for joint in chain:
                        covered[joint] = True
            if m > n or other.newest < 0:
                continue
            front = other.estimate[now]
            for part in range(len(_CAPSULES)):
                start, end = front[_CAPSULES[part, 0]] + 0j, front[_CAPSULES[part, 1]] + 0j
                radius = _CAPSULE_RADII[part] * other.torso
                for joint in range(COUNT):
                    covered[joint] |= from_segment(joints[joint] + 0j, start, end) < radius


@kernel
def _outside(point: complex, box: np.ndarray) -> float:
    return max(box[0] - point.real, point.real - box[2], box[1] - point.imag, point.imag - box[3])


@kernel
def estimate(
    people: np.ndarray, rows: np.ndarray, ticks: np.ndarray, view: int, params: JointFilterParams,
    scale: float,
) -> np.ndarray:  # fmt: skip
    """The (n, 17, 3) keypoints in source pixels of each row at its tick, as seen NOW or THEN."""
    keypoints = np.zeros((len(rows), COUNT, 3), np.float32)
    order = np.empty(HYPOTHESES, np.intp)
    for n in range(len(rows)):
        person, at = people[rows[n]], ticks[n] % RING
        count = in_time_order(person, order)
        earlier = 0
        while earlier < count and person.hypotheses[order[earlier]].tick <= ticks[n]:
            earlier += 1
        for joint in range(COUNT if count else 0):
            # Two Kalman filters over the candidates' offsets, from the past and from the future.
            past, past_seen, past_weight = _filter(
                person, order, 0, earlier, 1, at, joint, view, params
            )
            ahead, ahead_seen, ahead_weight = _filter(
                person, order, count - 1, earlier - 1, -1, at, joint, view, params
            )
            weight = past_weight + ahead_weight
            share = ahead_weight / weight
            point = past + (ahead - past) * share
            score = past_seen + (ahead_seen - past_seen) * share
            hidden = score < 0.5
            if view == NOW:
                person.estimate[at, joint] = point
                leader, limb = person.hypotheses[person.chosen[joint]], GROUP[joint]
                hidden = person.occluded[joint] > 0
                hidden |= limb != TRUNK and leader.misfit[limb % len(LIMBS)] > params.unrecognised
            keypoints[n, joint, 0], keypoints[n, joint, 1] = point.real / scale, point.imag / scale
            if not (hidden or person.covered[at, joint]):
                keypoints[n, joint, 2] = max(
                    score / (1 + 1 / (weight * params.half_score**2)), 0.01
                )
    return keypoints


@kernel
def in_time_order(person: Any, order: np.ndarray) -> int:
    """Fill `order` with the hypotheses in use, oldest first, and count them."""
    count = 0
    for k in range(HYPOTHESES):
        if person.hypotheses[k].used:
            at, count = count, count + 1
            while at and person.hypotheses[order[at - 1]].tick > person.hypotheses[k].tick:
                order[at], at = order[at - 1], at - 1
            order[at] = k
    return count


@kernel
def _filter(
    person: Any, order: np.ndarray, start: int, stop: int, direction: int, at: int, joint: int,
    view: int, params: JointFilterParams,
) -> tuple[complex, float, float]:  # fmt: skip
    """A joint's place, its visibility and the inverse of its variance, from these hypotheses."""
    point, seen, variance, drift = 0j, 0.0, 1e12, 0.0
    noise = (params.trunk_noise if GROUP[joint] == TRUNK else params.limb_noise) ** 2
    for place in range(start, stop, direction):
        hypothesis = person.hypotheses[order[place]]
        if hypothesis.trust[view, joint] > 0:
            variance += (hypothesis.drift[joint] - drift) ** 2
            drift = hypothesis.drift[joint]
            gain = variance / (variance + noise / hypothesis.trust[view, joint])
            point += gain * (hypothesis.path[at, joint] - point)
            seen += gain * (hypothesis.visibility[joint] - seen)
            variance = gain * noise / hypothesis.trust[view, joint]
    return point, seen, 1 / (variance + (person.drift[at, joint] - drift) ** 2)
