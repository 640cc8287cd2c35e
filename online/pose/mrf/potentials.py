"""The MRF's potentials, by motion voting among joint trajectories (equations 5.3 to 5.9)."""

from typing import NamedTuple

import numpy as np

from ...numerics.jit import kernel
from ...params.pose import MrfParams
from ...trajectories.affinity import affinity
from ..skeleton import COUNT, LONGEST, PARENT, length, squared

IMPOSSIBLE = -50.0
_MIN_VOTES = 1e-4


class Candidates(NamedTuple):
    """One person's joint trajectories at the MRF's frames. Lengths are torso heights."""

    times: np.ndarray
    """(frames,)."""
    points: np.ndarray
    """(frames, 17, candidates), complex."""
    drift: np.ndarray
    """(frames, 17, candidates): the likely error gathered since, or until, each observation."""
    confidence: np.ndarray
    """(17, candidates); 0 where a hypothesis offers no candidate."""
    visibility: np.ndarray
    """(17, candidates)."""


@kernel
def potentials(
    candidates: Candidates, params: MrfParams
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What `summed_max_marginals` takes. The state after the candidates is the occluded one."""
    _, points, drift, confidence, visibility = candidates
    frames, _, count = points.shape
    similar = _affinities(candidates, params)
    unary = np.empty((frames, COUNT, count + 1))
    articulation = np.full((frames, COUNT, count + 1, count + 1), -params.occlusion_cost)
    temporal = np.full((frames - 1, COUNT, count + 1, count + 1), -params.occlusion_cost)
    weight, votes = np.empty((COUNT, count)), np.empty((COUNT, count))
    for frame in range(frames):
        for joint in range(COUNT):
            visible = unseen = _MIN_VOTES
            for q in range(count):
                fading = 1 + (drift[frame, joint, q] / params.vote_memory) ** 2
                weight[joint, q] = confidence[joint, q] / fading
                visible += weight[joint, q] * visibility[joint, q]
                unseen += weight[joint, q] * (1 - visibility[joint, q])
            most = _MIN_VOTES
            for p in range(count):
                votes[joint, p] = _MIN_VOTES
                for q in range(count):
                    votes[joint, p] += similar[joint, p, q] * weight[joint, q]  # equation 5.4
                offered = confidence[joint, p] > 0
                unary[frame, joint, p] = np.log(votes[joint, p]) if offered else IMPOSSIBLE
                most = max(most, votes[joint, p])
            unary[frame, joint, count] = np.log(most * unseen / visible)
            articulation[frame, joint, count, count] = 0

            above = PARENT[joint]
            for p in range(count if joint else 0):
                for q in range(count):
                    together = _MIN_VOTES
                    for a in range(count):  # equation 5.5
                        both = np.sqrt(weight[joint, a] * weight[above, a])
                        together += similar[joint, p, a] * similar[above, q, a] * both
                    # The unary votes are divided out, so that they are not counted twice.
                    share = together / np.sqrt(votes[joint, p] * votes[above, q])
                    bone = length(points[frame, joint, p] - points[frame, above, q])
                    overreach = params.overreach_cost * max(bone - LONGEST[joint], 0.0) ** 2
                    score = params.pair_weight * np.log(params.min_pair_share + share)
                    articulation[frame, joint, p, q] = score - min(overreach, params.max_overreach)

            if frame:
                temporal[frame - 1, joint, count, count] = 0
                for p in range(count):
                    for q in range(count):  # equation 5.9, changing over where they are nearest
                        before = length(points[frame - 1, joint, p] - points[frame - 1, joint, q])
                        gap = min(before, length(points[frame, joint, p] - points[frame, joint, q]))
                        score = params.binding if p == q else -params.switch_cost * gap
                        temporal[frame - 1, joint, p, q] = score
    return unary, articulation, temporal


@kernel
def _affinities(candidates: Candidates, params: MrfParams) -> np.ndarray:
    """Equation 5.3, (17, candidates, candidates).

    Trajectories that share their steps differ in no velocity, so distance also counts by itself.
    """
    times, points = candidates.times, candidates.points
    frames, _, count = points.shape
    similar = np.ones((COUNT, count, count))
    for joint in range(COUNT):
        for p in range(count):
            for q in range(p):
                distance = speed = 0.0
                for frame in range(frames):
                    gap = points[frame, joint, p] - points[frame, joint, q]
                    distance = max(distance, length(gap))
                    if frame:
                        change = gap - points[frame - 1, joint, p] + points[frame - 1, joint, q]
                        seconds = max(times[frame] - times[frame - 1], 0.1)
                        speed = max(speed, squared(change) / seconds**2)
                near = np.exp(-((distance / params.vote_distance) ** 2))
                similar[joint, p, q] = near * affinity(distance, speed, params.vote_sigma)
                similar[joint, q, p] = similar[joint, p, q]
    return similar
