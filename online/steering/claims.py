"""Which detectlets claim which trajectories: C of thesis equation 4.8, with a strength.

A trajectory that has been inside a box for all their common frames is claimed in full. One that
crossed into it starts far behind. Both then gain or lose by moving with the detectlet or with
the background, by where on the figure they lie, and by their colour.
"""

import numpy as np

from ..frames.pyramid import ImagePyramid
from ..numerics.jit import kernel
from ..params.points import ClaimParams
from ..trajectories.store import CAPACITY, DEPTH, Trajectories
from .detectlets import Detectlets, FigureLabel
from .figure_ground import colour_at, figure_logit
from .shapes import likelihood

PLACES = 3
"""Claims per trajectory."""


class Claims:
    def __init__(self, params: ClaimParams) -> None:
        self._params = params
        self.rows = np.full((CAPACITY, PLACES), -1, np.intp)
        """Per slot: detectlet rows, nearest first, padded with -1."""
        self.strengths = np.zeros((CAPACITY, PLACES), np.float32)
        """The probability that the trajectory is on that detectlet's figure."""
        self.sides = np.zeros((CAPACITY, PLACES), np.int8)
        """1 on the pose network's silhouette, -1 well off it, 0 where it has not said."""
        self.colour_logits = np.zeros((CAPACITY, PLACES), np.float32)
        """The log-odds, from its colour, that it is on the figure."""
        self._evidence = np.zeros((CAPACITY, PLACES), np.float32)

    def forget(self, slots: np.ndarray) -> None:
        self.rows[slots], self.strengths[slots] = -1, 0

    def release(self, rows: np.ndarray) -> None:
        self.rows[np.isin(self.rows, rows)] = -1

    def label_sides(self, store: Trajectories, figure: FigureLabel) -> None:
        """Say which trajectories are figure and which are ground (figure-aware, equation 3)."""
        slots, back = store.living(), min(store.history.tick - figure.tick, DEPTH - 1)
        slots = slots[store.age[slots] >= back]
        found, places = np.divmod(np.flatnonzero(self.rows.take(slots, 0) == figure.row), PLACES)
        slots = slots[found]
        at = store.positions(back)[slots] @ figure.to_sides[:, :2].T + figure.to_sides[:, 2]
        x, y = np.clip(at, 0, len(figure.sides) - 1).astype(int).T
        sides = figure.sides[y, x]
        self.sides[slots[sides > 0]] = -1  # one person's figure is another's ground
        self.sides[slots, places] = sides

    def sides_of(self, slots: np.ndarray) -> np.ndarray:
        """The silhouette's word, or else that of a clear colour."""
        sides, colour_logits = self.sides.take(slots, 0), self.colour_logits.take(slots, 0)
        clear = np.abs(colour_logits) > self._params.colour_side
        return np.where(sides, sides, np.sign(colour_logits).astype(np.int8) * clear)

    def update(
        self, store: Trajectories, picture: ImagePyramid, detectlets: Detectlets
    ) -> np.ndarray:
        """Weigh the last step of every trajectory. Returns the slots inside some box."""
        return _update_claims(
            store.living(), store.positions(1), store.positions(), store.age, store.camera.matrix,
            store.camera.noise, store.history.elapsed(), picture.luma, picture.half_chroma,
            detectlets, self._params, self.rows, self.strengths, self.sides, self.colour_logits,
            self._evidence,
        )  # fmt: skip


@kernel
def _update_claims(
    living: np.ndarray,
    before: np.ndarray,
    now: np.ndarray,
    age: np.ndarray,
    camera: np.ndarray,
    camera_noise: float,
    step: float,
    luma: np.ndarray,
    chroma: np.ndarray,
    detectlets: Detectlets,
    params: ClaimParams,
    claims: np.ndarray,
    strengths: np.ndarray,
    sides: np.ndarray,
    colour_logits: np.ndarray,
    evidence: np.ndarray,
) -> np.ndarray:
    fading, gain = np.exp(-step / params.memory), min(1.0, step / params.evidence_time)
    rows, _, boxes, velocities, variances, shapes, confidences, corrected = detectlets[:8]
    found_colours, blend = np.empty(PLACES), min(1.0, step / params.colour_time)
    bounds = np.empty((4, len(rows)), np.float32)
    for n, row in enumerate(rows):
        margin = params.margin * (boxes[row, 2] - boxes[row, 0])
        for edge in range(4):
            bounds[edge, n] = boxes[row, edge] + (margin if edge > 1 else -margin)
    inside, count = np.empty(len(living), np.intp), 0
    found, found_sides = np.empty(PLACES, np.intp), np.empty(PLACES, np.int8)
    found_evidence, priors, fits = np.empty(PLACES), np.empty(PLACES), np.empty(PLACES)
    for i in living:
        x, y = before[i, 0], before[i, 1]
        places, colour = 0, colour_at(luma, chroma, now[i, 0], now[i, 1])
        for n in range(len(rows)):
            if not ((bounds[0, n] <= x) & (x <= bounds[2, n])):
                continue
            if not ((bounds[1, n] <= y) & (y <= bounds[3, n])):
                continue
            row = rows[n]
            prior = max(likelihood(shapes, boxes, row, x, y), params.min_prior) * confidences[row]
            held, side = (0.0 if age[i] <= 1 or corrected[row] else params.crossed_in), 0
            colour_logit = figure_logit(detectlets.contrasts, boxes, row, y, colour)
            for a in range(PLACES):
                if claims[i, a] == row:
                    held, side = evidence[i, a], sides[i, a]
                    colour_logit = colour_logits[i, a] + blend * (
                        colour_logit - colour_logits[i, a]
                    )
            if places == PLACES:
                weakest = int(np.argmin(priors))
                if priors[weakest] >= prior:
                    continue
                places -= 1
                for a in range(weakest, places):
                    found[a], found_sides[a] = found[a + 1], found_sides[a + 1]
                    found_evidence[a], priors[a] = found_evidence[a + 1], priors[a + 1]
                    found_colours[a] = found_colours[a + 1]
            found[places], found_sides[places] = row, side
            found_evidence[places], priors[places] = held, prior
            found_colours[places] = colour_logit
            places += 1
        for a in range(places, PLACES):
            claims[i, a], strengths[i, a] = -1, 0
        if not places:
            continue
        inside[count] = i
        count += 1
        u = now[i, 0] - (camera[0, 0] * x + camera[0, 1] * y + camera[0, 2])
        v = now[i, 1] - (camera[1, 0] * x + camera[1, 1] * y + camera[1, 2])
        finest, best = np.inf, -np.inf
        for a in range(places):
            row = found[a]
            noise = (params.speed_noise * (boxes[row, 3] - boxes[row, 1]) * step) ** 2
            noise += params.flow_noise**2
            loose = variances[row] * step**2 + camera_noise**2
            off = (u - velocities[row, 0] * step) ** 2 + (v - velocities[row, 1] * step) ** 2
            fits[a] = -params.tails[0] * np.log1p(off / (noise + loose))
            finest, best = min(finest, noise), max(best, fits[a])
        # Limbs stray from a torso's motion, so a figure's tail is heavier than the background's.
        ground = -params.tails[1] * np.log1p((u * u + v * v) / (finest + camera_noise**2))
        ground = max(ground, best - params.max_evidence)
        visible, whole = 1.0, 0.0
        for a in range(places):
            row = found[a]
            held = found_evidence[a] * fading + max(fits[a] - ground, -params.max_evidence) * gain
            claims[i, a], sides[i, a], evidence[i, a] = row, found_sides[a], held
            colour_logits[i, a] = found_colours[a]
            logit = held + params.side_evidence * found_sides[a]
            logit += params.colour_evidence * found_colours[a]
            strengths[i, a] = visible * priors[a] * np.exp(logit)
            whole += strengths[i, a]
            visible *= 1 - params.opacity * priors[a]
        for a in range(places):
            strengths[i, a] /= whole + visible
    return inside[:count]
