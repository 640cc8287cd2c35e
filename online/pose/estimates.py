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
    people: np.ndarray, rows: np.ndarray, tick: int, width: int, height: int,
    params: JointFilterParams,
) -> None:  # fmt: skip
    """Mark the joints that are out of the frame, astray or behind someone. Nearest come first."""
    now = tick % RING
    for n in range(len(rows)):
        person = people[rows[n]]
        joints, covered, box = person.estimate[now], person.covered[now], person.box
        chest = (joints[5] + joints[6] + joints[11] + joints[12]) * 0.25
        slack = params.astray * person.torso
        astray = _outside(chest, box) > slack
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
                if _outside(root, box) > slack and _outside(root, other.box) < 0:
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
    """The (n, 17, 9) states of each row's joints at its tick, as seen NOW or THEN.

    They are x and y in source pixels, and then what `joint_features` reads.
    """
    states = np.zeros((len(rows), COUNT, 9), np.float32)
    order, past, ahead = np.empty(HYPOTHESES, np.intp), np.empty(5), np.empty(5)
    for n in range(len(rows)):
        person, at = people[rows[n]], ticks[n] % RING
        count = in_time_order(person, order)
        earlier = 0
        while earlier < count and person.hypotheses[order[earlier]].tick <= ticks[n]:
            earlier += 1
        for joint in range(COUNT if count else 0):
            # Two Kalman filters over the candidates' offsets, from the past and from the future.
            before = _filter(person, order[:earlier], at, joint, view, params, past)
            after = _filter(person, order[earlier:count][::-1], at, joint, view, params, ahead)
            for k in range(len(past)):
                past[k] += (ahead[k] - past[k]) * after / (before + after)
            x, y, visibility, confidence, innovation = past
            occluded, misfit = visibility < 0.5, 0.0
            if view == NOW:
                person.estimate[at, joint], occluded = complex(x, y), person.occluded[joint] > 0
                if GROUP[joint] != TRUNK:
                    misfit = person.hypotheses[person.chosen[joint]].misfit[GROUP[joint]]
            state = states[n, joint]
            state[0], state[1] = x / scale, y / scale
            state[2] = np.log(min((before + after) ** -0.5, params.max_error))
            state[3], state[4], state[5] = visibility, confidence, min(innovation, 1)
            state[6], state[7], state[8] = occluded, misfit, person.covered[at, joint]
    return states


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
    person: Any, order: np.ndarray, at: int, joint: int, view: int, params: JointFilterParams,
    mean: np.ndarray,
) -> float:  # fmt: skip
    """Filter a joint's x, y and three cues into `mean`, and return the inverse of its variance."""
    mean[:], variance, drift = 0, 1e12, 0.0
    noise = (params.trunk_noise if GROUP[joint] == TRUNK else params.limb_noise) ** 2
    for k in order:
        seen = person.hypotheses[k]
        if seen.trust[view, joint] > 0:
            variance += (seen.drift[joint] - drift) ** 2
            drift, point = seen.drift[joint], seen.path[at, joint]
            gain = variance / (variance + noise / seen.trust[view, joint])
            cues = seen.visibility[joint], seen.confidence[joint], seen.innovation[joint]
            for place, value in enumerate((point.real, point.imag, cues[0], cues[1], cues[2])):
                mean[place] += gain * (value - mean[place])
            variance = gain * noise / seen.trust[view, joint]
    return 1 / (variance + (person.drift[at, joint] - drift) ** 2)
