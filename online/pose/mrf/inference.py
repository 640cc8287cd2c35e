"""Max-marginals in the space-time MRF, by tree decomposition (thesis 5.3.1, figure 5.4).

There is one tree per joint. It has every frame's articulation tree, and that joint's temporal
edges alone. Each tree is solved exactly, and a state's max-marginals are summed over the trees.
"""

import numpy as np

from ...numerics.jit import kernel


@kernel
def summed_max_marginals(
    parent: np.ndarray, unary: np.ndarray, articulation: np.ndarray, temporal: np.ndarray
) -> np.ndarray:
    """(frames, joints, states), from log potentials. Every joint must come after its parent.

    `unary` is (frames, joints, states). `articulation` is (frames, joints, states, states), the
    joint's state before its parent's. `temporal` is (frames - 1, joints, states, states), the
    earlier state before the later.
    """
    frames, joints, states = unary.shape
    alone, total = np.empty_like(unary), np.zeros_like(unary)
    upward, beliefs = np.empty((joints, states)), np.empty((joints, states))
    for frame in range(frames):
        _propagate(parent, unary[frame], articulation[frame], upward, alone[frame])
    from_past, from_future = np.zeros((frames, states)), np.zeros((frames, states))
    for linked in range(joints):
        for frame in range(1, frames):
            back = frames - 1 - frame
            for state in range(states):
                ahead = behind = -np.inf
                for other in range(states):
                    score = alone[frame - 1, linked, other] + from_past[frame - 1, other]
                    ahead = max(ahead, score + temporal[frame - 1, linked, other, state])
                    score = alone[back + 1, linked, other] + from_future[back + 1, other]
                    behind = max(behind, score + temporal[back, linked, state, other])
                from_past[frame, state], from_future[back, state] = ahead, behind
        for frame in range(frames):
            local = unary[frame].copy()
            for state in range(states):
                local[linked, state] += from_past[frame, state] + from_future[frame, state]
            _propagate(parent, local, articulation[frame], upward, beliefs)
            for joint in range(joints):
                for state in range(states):
                    total[frame, joint, state] += beliefs[joint, state]
    return total


@kernel
def _propagate(
    parent: np.ndarray,
    unary: np.ndarray,
    pairs: np.ndarray,
    upward: np.ndarray,
    beliefs: np.ndarray,
) -> None:
    """Fill `beliefs` with the max-marginals of one frame's tree."""
    joints, states = unary.shape
    for joint in range(joints):
        for state in range(states):
            beliefs[joint, state] = unary[joint, state]
    for joint in range(joints - 1, 0, -1):
        for above in range(states):
            best = -np.inf
            for state in range(states):
                best = max(best, beliefs[joint, state] + pairs[joint, state, above])
            upward[joint, above] = best
            beliefs[parent[joint], above] += best
    for joint in range(1, joints):
        for state in range(states):
            best = -np.inf
            for above in range(states):
                rest = beliefs[parent[joint], above] - upward[joint, above]
                best = max(best, rest + pairs[joint, state, above])
            beliefs[joint, state] += best
