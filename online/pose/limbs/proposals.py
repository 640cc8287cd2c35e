"""Pose from flow: find a lost limb again, as a segment that moves by itself (thesis 6.3)."""

from collections.abc import Iterator

import cv2
import numpy as np

from ...params import Params
from ...scene import Scene
from ...segment.regions import find_regions
from ..hypotheses import HypothesisBuilder
from ..skeleton import COUNT, HALF_WIDTHS, LIMBS, as_pairs, as_points, from_segments
from ..snapshots import Snapshot, sample
from ..table import PROPOSAL, RING
from .appearance import part_misfit
from .exemplars import Exemplars
from .segments import LimbWindow, limb_segments

_SIDE = 96
_PIXELS = np.arange(_SIDE) - _SIDE / 2 + 1j * (np.arange(_SIDE)[:, None] - _SIDE / 2)


class LimbFinder:
    def __init__(self, params: Params) -> None:
        self._params, self._exemplars = params, Exemplars(params.limb_proposals.match_scales)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(0)

    def learn(self, joints: np.ndarray, confidence: np.ndarray, torso: float) -> None:
        """Keep the limbs of an observation that the network was sure of."""
        for limb, chain in enumerate(LIMBS):
            if confidence[chain].min() > self._params.limb_proposals.min_confidence:
                middle, end = (joints[chain[1:]] - joints[chain[0]]) / (torso * _lean(joints))
                self._exemplars.learn(limb >= 2, middle, end)

    def propose(self, scene: Scene, builder: HypothesisBuilder, row: int, limb: int) -> bool:
        """Offer the MRF a candidate for this limb from motion alone, if there is a good one."""
        person, now = builder.people[row], builder.snapshots[builder.now]
        params, search = self._params.limb_proposals, self._params.limb_search
        found = self._find(scene, builder.snapshots[now.tick - 1], now, person, limb)
        if found is None:
            return False
        hypotheses, pair = person["hypotheses"], LIMBS[limb, 1:]
        proposal, joints = hypotheses[PROPOSAL], person["estimate"][now.tick % RING].copy()
        fresh = proposal["used"] and proposal["tick"] == now.tick
        confidence = proposal["confidence"].copy() if fresh else np.zeros(COUNT)
        if fresh:
            joints = proposal["path"][now.tick % RING].copy()
        joints[pair], confidence[pair] = found[1], params.votes * found[0]
        template = hypotheses[person["newest"]]["template"]
        lost_misfit = float(hypotheses[person["chosen"][pair[1]]]["misfit"][limb])
        builder.start(row, PROPOSAL, now.tick, now.time, joints, confidence, np.ones(COUNT))
        # It has to look like the limb that the network saw, not merely like itself.
        misfit = part_misfit(proposal["template"][limb, 1], template[limb, 1], search)
        proposal["confidence"][pair] *= np.exp(params.misfit_gain * (lost_misfit - misfit))
        proposal["template"] = template
        return True

    def _find(
        self, scene: Scene, before: Snapshot, now: Snapshot, person: np.void, limb: int
    ) -> tuple[float, np.ndarray] | None:
        """A score from 0 to 1 with the middle and end joints, if any segment matches well."""
        joints, torso, leg = person["estimate"][now.tick % RING], float(person["torso"]), limb >= 2
        root, params = complex(joints[LIMBS[limb, 0]]), self._params.limb_proposals
        per_pixel = 2.3 * params.reach[leg] / _SIDE
        axis = per_pixel * torso * _lean(joints)
        places = root + axis * _PIXELS
        image = _colours(now, places, abs(axis))
        step = root - person["estimate"][before.tick % RING, LIMBS[limb, 0]]
        earlier = _colours(before, places - step, abs(axis))
        flow = as_points(self._flow.calc(image[0], earlier[0], None))  # type: ignore[call-overload]

        slots = scene.trajectories.living()
        cells = as_pairs((as_points(scene.trajectories.positions())[slots] - root) / axis)
        cells = (cells + _SIDE / 2).round().astype(np.intp)
        inside = ((cells >= 0) & (cells < _SIDE)).all(axis=1)
        window = LimbWindow(
            find_regions(image, self._params.superpixels),
            flow,
            from_segments(places, joints[5:7].mean(), joints[11:13].mean()) < 0.3 * torso,
            np.abs(_PIXELS) * per_pixel > params.reach[leg],
            cells[inside] @ (1, _SIDE),
            scene.affinities.graph(slots[inside]),
        )
        # A hand has the face's colours. Nothing is known of a foot's.
        face = None if leg else _histogram(image, np.abs(places - joints[0]) < 0.12 * torso)
        far = flow[window.out_of_reach]
        ground = np.median(far.real) + 1j * np.median(far.imag)
        speed = np.minimum(np.abs(flow), np.abs(flow - ground))

        best, found, (by_match, by_skin, by_motion) = params.min_score, None, params.cue_weights
        for mask in limb_segments(window, self._params):
            for ends, contour in _limb_candidates(mask, per_pixel, HALF_WIDTHS[limb, 1]):
                tip = mask & (np.abs(_PIXELS * per_pixel - ends[1]) < 0.2)
                moving = np.tanh(speed[tip].mean()) if tip.any() else 0.0
                if moving < params.min_motion:
                    continue
                match, aligned = self._exemplars.match(leg, ends, contour, HALF_WIDTHS[limb, 1])
                skin = 0.5 if face is None else 1 - _chi_square(face, _histogram(image, tip))
                score = by_match * match + by_skin * skin + by_motion * moving
                if score > best:
                    best, found = score, root + aligned * axis / per_pixel
        return None if found is None else (float(best), found)


def _lean(joints: np.ndarray) -> complex:
    """The turn that takes an upright torso to this one."""
    return complex(np.exp(1j * np.angle((joints[5:7].mean() - joints[11:13].mean()) * 1j)))


def _colours(snapshot: Snapshot, places: np.ndarray, spacing: float) -> np.ndarray:
    """(3, side, side): Y, U and V at these places."""
    level = min(int(np.log2(max(spacing, 1))), len(snapshot.picture.levels) - 1)
    planes = (snapshot.picture.levels[level], *snapshot.picture.half_chroma)
    shrinks = 0.5**level, 0.5, 0.5
    return np.stack([sample(plane, places * by) for plane, by in zip(planes, shrinks, strict=True)])


def _limb_candidates(
    mask: np.ndarray, per_pixel: float, half_width: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Middle and end joints at the ends of the segment's ellipse, each with the contour."""
    points = _PIXELS[mask] * per_pixel
    if not 0.4 * half_width < len(points) * per_pixel**2 < 8 * half_width:
        return
    centre = points.mean()
    spread = ((points - centre) ** 2).mean()
    major = (np.abs(points - centre) ** 2).mean() / 2 + abs(spread) / 2
    half_axis = np.sqrt(3 * major) * np.exp(0.5j * np.angle(spread))
    outlines = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    contour = (as_points(max(outlines, key=len)[:, 0]) - (1 + 1j) * _SIDE / 2) * per_pixel
    for sign in (1, -1):
        inner, outer = centre - sign * half_axis, centre + sign * half_axis
        if 2 * half_width < abs(inner) < 12 * half_width:
            yield np.array([inner, outer]), contour
        if abs(inner) < 0.3:  # a straight limb, both parts in one segment
            lower = contour[np.abs(contour) >= np.median(np.abs(contour))]
            yield np.array([outer / 2, outer]), lower


def _histogram(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    counts = np.bincount((image[1][mask] // 16) * 16 + image[2][mask] // 16, minlength=256)
    return counts / max(float(counts.sum()), 1)


def _chi_square(first: np.ndarray, second: np.ndarray) -> float:
    return float(((first - second) ** 2 / (first + second + 1e-9)).sum() / 2)
