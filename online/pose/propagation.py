"""Extend joint trajectories by one frame, forwards or backwards (thesis 5.3.2 and 6.4).

The trunk moves with the track's cluster and with points tracked on it. A limb hangs from the
trunk and moves with points tracked along it, until its appearance no longer fits.
"""

from typing import Any

import numpy as np

from ..numerics.jit import kernel
from ..params import Params
from ..params.pose import LimbSearchParams, PropagationParams
from ..trajectories.flow import track_points
from .limbs.appearance import SAMPLES
from .limbs.search import Limb, fit_limb
from .model import Parts
from .skeleton import COUNT, GROUP, HALF_WIDTHS, LIMBS, TRUNK, from_segment, length, squared
from .snapshots import OwnedPoints, PyramidView, Snapshot, view_of
from .table import RING

# Each probe lies between two joints: the first, the second, and how far along.
_TORSO_PROBES = [(5, 12, 0.12), (6, 11, 0.12), (11, 6, 0.12), (12, 5, 0.12), (5, 12, 0.5)]
_HEAD_PROBES = [(3, 4, 0.5), (0, 3, 0.3), (0, 4, 0.3)]
_LIMB_PROBES = [
    probe
    for root, middle, end in LIMBS
    for probe in ((root, middle, 0.6), (middle, end, 0), (middle, end, 0.5), (middle, end, 0.95))
]
_FROM, _TO, _ALONG = map(np.array, zip(*_TORSO_PROBES, *_HEAD_PROBES, *_LIMB_PROBES, strict=True))
_FIRST_HEAD = len(_TORSO_PROBES)
_FIRST_LIMB = _FIRST_HEAD + len(_HEAD_PROBES)
_PER_LIMB = len(_LIMB_PROBES) // len(LIMBS)
_PROBES = len(_FROM)
_MAX_TRUNK_POINTS = 48


def propagate(
    people: np.ndarray, jobs: np.ndarray, source: Snapshot, target: Snapshot, params: Params,
    parts: Parts,
) -> np.ndarray:  # fmt: skip
    """Move the `tracked` groups of (n, 2) jobs, each a row and a hypothesis, by one frame.

    Returns (n, 4): which limbs point tracking had lost.
    """
    owned = target.owned
    if target.tick < source.tick:
        owned = OwnedPoints(source.owned.owners, source.owned.now, source.owned.before)
    shape = len(jobs), _PROBES
    probes, guesses = np.empty(shape, np.complex64), np.empty(shape, np.complex64)
    shifts = np.empty(len(jobs), np.complex128)
    step = source.tick, target.tick, target.time - source.time or 1e-3, owned, params.propagation
    _place_probes(people, jobs, *step, probes, guesses, shifts)
    moved, passed = probes, np.zeros(shape, bool)
    if parts.flow:
        starts, steps = probes.view(np.float32), guesses.view(np.float32)
        pairs, ok = track_points(
            source.picture, target.picture, starts.reshape(-1, 2), steps.reshape(-1, 2), params.flow
        )
        moved, passed = pairs.view(np.complex64).reshape(shape), ok.reshape(shape)
    lost, view = np.zeros((len(jobs), len(LIMBS)), bool), view_of(target.picture)
    _move(people, jobs, *step, params.limb_search, view, probes, moved, passed, shifts, lost)
    return lost


@kernel
def _place_probes(
    people: np.ndarray, jobs: np.ndarray, source: int, target: int, seconds: float,
    owned: OwnedPoints, params: PropagationParams, probes: np.ndarray, guesses: np.ndarray,
    shifts: np.ndarray,
) -> None:  # fmt: skip
    """Choose the points to track and guess their steps. One that is not wanted is put outside."""
    starts, steps = np.empty((2, _MAX_TRUNK_POINTS), np.complex128)
    coasting = seconds * np.exp(-abs(seconds) / params.momentum)
    for job in range(len(jobs)):
        person = people[jobs[job, 0]]
        hypothesis = person.hypotheses[jobs[job, 1]]
        joints, covered = hypothesis.path[source % RING], person.covered[source % RING]
        shift = person.step[max(source, target) % RING] * (target - source) + 0j
        count = 0 if person.hidden else _on_trunk(person, joints, owned, starts, steps, params)
        shifts[job] = _mode(steps, count, shift, params.trunk_scatter * person.torso)
        large = person.torso >= params.probed_torso
        for probe in range(_PROBES):
            a, b, along = _FROM[probe], _TO[probe], _ALONG[probe]
            group = TRUNK if probe < _FIRST_LIMB else (probe - _FIRST_LIMB) // _PER_LIMB
            own = hypothesis.velocity[a] * (1 - along) + hypothesis.velocity[b] * along
            guesses[job, probe] = shifts[job] + own * coasting
            probes[job, probe] = joints[a] * (1 - along) + joints[b] * along
            wanted = large and (group == TRUNK or hypothesis.tracked[group] > 0)
            if person.hidden or not wanted or covered[a if along < 0.5 else b]:
                probes[job, probe] = -1


@kernel
def _on_trunk(
    person: Any, joints: np.ndarray, owned: OwnedPoints, starts: np.ndarray, steps: np.ndarray,
    params: PropagationParams,
) -> int:  # fmt: skip
    """Gather the points of the person's cluster that lie on the torso, and count them."""
    owners, before, now = owned
    low, high = 0, len(owners)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if owners[middle] < person.id else (low, middle)
    neck, hips = (joints[5] + joints[6]) * 0.5, (joints[11] + joints[12]) * 0.5
    count = 0
    while low < len(owners) and owners[low] == person.id and count < _MAX_TRUNK_POINTS:
        if from_segment(before[low] + 0j, neck, hips) < params.trunk_radius * person.torso:
            starts[count], steps[count] = before[low], now[low] - before[low]
            count += 1
        low += 1
    return count


@kernel
def _mode(steps: np.ndarray, count: int, fallback: complex, scatter: float) -> complex:
    """The step with most others near it, among the first few and the fallback."""
    best, most = fallback, 0.0
    for pick in range(-1, min(count, 12)):
        step = steps[pick] if pick >= 0 else fallback
        support = 1 / (1 + squared(step - fallback) / scatter**2)
        for other in range(count):
            support += 1 / (1 + squared(step - steps[other]) / scatter**2)
        if support > most:
            best, most = step, support
    return best


@kernel
def _move(
    people: np.ndarray, jobs: np.ndarray, source: int, target: int, seconds: float,
    owned: OwnedPoints, params: PropagationParams, search: LimbSearchParams, view: PyramidView,
    probes: np.ndarray, moved: np.ndarray, passed: np.ndarray, shifts: np.ndarray, lost: np.ndarray,
) -> None:  # fmt: skip
    starts, steps = np.empty((2, _MAX_TRUNK_POINTS + _FIRST_LIMB), np.complex128)
    colours = np.empty((SAMPLES, 4), np.float32)
    coasting = seconds * np.exp(-abs(seconds) / params.momentum)
    for job in range(len(jobs)):
        person = people[jobs[job, 0]]
        hypothesis, torso = person.hypotheses[jobs[job, 1]], person.torso
        old, new = hypothesis.path[source % RING], hypothesis.path[target % RING]

        count = 0 if person.hidden else _on_trunk(person, old, owned, starts, steps, params)
        for probe in range(_FIRST_HEAD):
            if passed[job, probe]:
                starts[count] = probes[job, probe]
                steps[count] = moved[job, probe] - probes[job, probe]
                count += 1
        centre = (old[5] + old[6] + old[11] + old[12]) * 0.25
        shift, turn = _similarity(starts, steps, count, centre, shifts[job], torso, params)
        head_step, weights = 0j, 1 / params.head_freedom - 1
        for probe in range(_FIRST_HEAD, _FIRST_LIMB):
            start = probes[job, probe]
            extra = moved[job, probe] - start - shift - turn * (start - centre)
            weight = passed[job, probe] / (1 + squared(extra) / (params.limb_scatter * torso) ** 2)
            head_step, weights = head_step + weight * extra, weights + weight
        for joint in range(COUNT):
            step = shift + turn * (old[joint] - centre) if GROUP[joint] == TRUNK else shift
            new[joint] = old[joint] + step + (head_step * (1 / weights) if joint < 5 else 0j)

        for limb in range(len(LIMBS)):
            root, middle, end = LIMBS[limb, 0], LIMBS[limb, 1], LIMBS[limb, 2]
            start = probes[job, limb]  # the first probes are beside the limbs' roots
            extra = moved[job, limb] - start - shift - turn * (start - centre)
            weight = passed[job, limb] / (1 + squared(extra) / (params.limb_scatter * torso) ** 2)
            new[root] += params.twist_freedom * weight * extra
            if not hypothesis.tracked[limb]:
                continue
            first = _FIRST_LIMB + limb * _PER_LIMB
            middle_step, end_step = _limb_steps(
                probes[job], moved[job], passed[job], first, new[root] - old[root] + 0j,
                shift + hypothesis.velocity[middle] * coasting,
                shift + hypothesis.velocity[end] * coasting, torso, params,
            )  # fmt: skip
            elbow, wrist = old[middle] + middle_step, old[end] + end_step
            covered = person.covered[source % RING]
            if not (person.hidden or covered[middle] or covered[end]):
                upper = _restore_length(
                    old[middle] - old[root] + 0j, hypothesis.bones[limb, 0], params
                )
                lower = _restore_length(
                    old[end] - old[middle] + 0j, hypothesis.bones[limb, 1], params
                )
                guess = Limb(
                    new[root] + 0j, elbow, wrist, upper, lower,
                    HALF_WIDTHS[limb, 0] * torso, HALF_WIDTHS[limb, 1] * torso, torso,
                )  # fmt: skip
                elbow, wrist, hypothesis.misfit[limb], lost[job, limb] = fit_limb(
                    view, hypothesis.template[limb], guess, search, colours
                )
            new[middle], new[end] = elbow, wrist
            for joint in (middle, end):
                measured = (new[joint] - old[joint] - shift) * (1 / seconds)
                hypothesis.velocity[joint] += params.velocity_gain * (
                    measured - hypothesis.velocity[joint]
                )


@kernel
def _restore_length(part: complex, observed: float, params: PropagationParams) -> complex:
    """Keeps a part from shrinking frame by frame, as its samples slide along it."""
    return part * (1 + params.rigidity * (observed / (length(part) + 1e-3) - 1))


@kernel
def _similarity(
    starts: np.ndarray, steps: np.ndarray, count: int, centre: complex, shift: complex,
    torso: float, params: PropagationParams,
) -> tuple[complex, complex]:  # fmt: skip
    """Fit step = shift + turn * (start - centre) robustly, starting from `shift`."""
    turn = 0j
    scatter = (params.trunk_scatter * torso) ** 2 + 0.01 * squared(shift)
    for _ in range(3):
        total, spread = 0.01, params.trunk_stiffness * torso**2
        place, step, moment = 0j, 0.01 * shift, 0j
        for point in range(count):
            arm = starts[point] - centre
            weight = 1 / (1 + squared(steps[point] - shift - turn * arm) / scatter) ** 2
            total, spread = total + weight, spread + weight * squared(arm)
            place, step = place + weight * arm, step + weight * steps[point]
            moment += weight * steps[point] * arm.conjugate()
        mean = place * (1 / total)
        turn = (moment - step * mean.conjugate()) * (1 / (spread - total * squared(mean)))
        shift = step * (1 / total) - turn * mean
    return shift, turn


@kernel
def _limb_steps(
    probes: np.ndarray, moved: np.ndarray, passed: np.ndarray, first: int, root: complex,
    middle_guess: complex, end_guess: complex, torso: float, params: PropagationParams,
) -> tuple[complex, complex]:  # fmt: skip
    """The middle and end joints' steps that best explain the probes, by robust least squares."""
    middle, end = middle_guess, end_guess
    for _ in range(2):
        mm, me, ee = params.momentum_weight, 0.0, params.momentum_weight
        to_middle, to_end = mm * middle_guess, ee * end_guess
        for probe in range(first, first + _PER_LIMB):
            if passed[probe]:
                along, step = _ALONG[probe], moved[probe] - probes[probe] + 0j
                m, e = (along, 0.0) if probe == first else (1 - along, along)
                step -= (1 - m - e) * root
                error = length(step - m * middle - e * end) / (params.limb_scatter * torso)
                weight = 1 / (1 + error**2)
                mm, me, ee = mm + weight * m * m, me + weight * m * e, ee + weight * e * e
                to_middle, to_end = to_middle + weight * m * step, to_end + weight * e * step
        inverse = 1 / (mm * ee - me * me)
        middle = (ee * to_middle - me * to_end) * inverse
        end = (mm * to_end - me * to_middle) * inverse
    return middle, end
