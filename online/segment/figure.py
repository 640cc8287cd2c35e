"""The segmentation of one figure from its surroundings, frame after frame (thesis 3.3.2)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..frames.pyramid import ImagePyramid
from ..scene import Figure, Scene, Silhouette
from ..types import Box
from . import evidence as cues
from .correspondence import match_superpixels, trajectory_hints, warp
from .patch import Patch, area, clip_box
from .random_walker import random_walk
from .regions import Regions, find_regions

WEIGHTS = cues.Weights()
FINEST_STEP = 0.7
MARGIN = 0.1
"""Round a box, as a share of its mean side."""
SILHOUETTE_LIFE = 0.65
COLOUR_LIFE = 0.3
"""Seconds in which the say of a silhouette, and of a frame's colours, falls to 1/e."""
FIRST_RESTLESS = 0.5
GOOD_FIT = 0.7
"""The IoU with the figure's box from which a silhouette is trusted in full."""


class Maps(NamedTuple):
    """What all the figures of a frame consult. Each map covers the frame, at its own size."""

    pictures: Sequence[ImagePyramid]
    """The last few, ending with the present one."""
    change: np.ndarray
    taken: np.ndarray
    """255 where a nearer figure's mask lies, else 127 where any lay in the last frame."""
    foreground: np.ndarray | None


class _Match(NamedTuple):
    """Where the superpixels were on an earlier patch."""

    patch: Patch
    shifts: np.ndarray
    costs: np.ndarray
    votes: np.ndarray


class _View(NamedTuple):
    """One figure's patch of the present frame."""

    scene: Scene
    figure: Figure
    patch: Patch
    image: np.ndarray
    regions: Regions

    def look_back(
        self, back: int, moved: tuple[float, float], earlier: Patch, before: np.ndarray
    ) -> _Match:
        """Find the superpixels in the image `before`, since when the box has `moved`."""
        store, patch, labels = self.scene.trajectories, self.patch, self.regions.labels
        left, top = (patch.left - earlier.left) / patch.step, (patch.top - earlier.top) / patch.step
        hints, votes, across, down = trajectory_hints(
            labels, patch[:3], (left, top), store.ring, store.tick, back,
            store.living(), store.age, store.owner, self.figure.id,
        )  # fmt: skip
        own = (-moved[0], -moved[1]) if math.isnan(across) else (across, down)
        (x, y), ((a, b, c), (d, e, f)) = _centre(self.figure.box), store.camera.matrix.tolist()
        camera = (back * (x - a * x - b * y - c), back * (y - d * x - e * y - f))
        guesses = [
            (round(left + u / patch.step), round(top + v / patch.step)) for u, v in (own, camera)
        ]
        shifts, costs = match_superpixels(labels, self.image, before, hints, np.array(guesses))
        return _Match(earlier, shifts, costs, votes)

    def bring(self, match: _Match, values: np.ndarray, fade: float = 1.0) -> np.ndarray:
        return warp(self.regions.labels, match.shifts, match.costs, values, fade)

    def bring_silhouette(
        self, seen: Silhouette, last: _Match, pictures: Sequence[ImagePyramid]
    ) -> np.ndarray:
        """Carry a silhouette, limb by limb, from the frame that it was computed on."""
        back, step = self.scene.trajectories.frames_since(seen.frame), self.patch.step
        if back is None or not 0 < back < len(pictures):
            return _signed(seen.pixels, self.patch, seen.to_picture)
        if back > 1:
            x, y = ((seen.to_picture - seen.seen_at) @ (0.5, 0.5, 1)).tolist()
            there = self.patch.moved(-round(x / step), -round(y / step))
            last = self.look_back(back, (x, y), there, there.colours(pictures[-1 - back]))
        return self.bring(last, _signed(seen.pixels, last.patch, seen.seen_at))


class FigureSegmenter:
    def __init__(self, figure: Figure, picture: ImagePyramid, samples: float) -> None:
        self.patch = _lay_patch(figure.box, picture, samples, None)
        self.belief: np.ndarray = np.zeros((self.patch.height, self.patch.width), np.float32)
        """From -1 to 1 per sample of the patch; above 0 is on the figure."""
        self._image = self.patch.colours(picture)
        self._centre = _centre(figure.box)
        self._silhouette: np.ndarray = np.zeros_like(self.belief)
        self._silhouette_frame: int | None = None
        self._counts = np.zeros((2, cues.BINS), np.float32)
        self.moving_share = FIRST_RESTLESS
        """The share of the figure that lately moved against the background."""

    def update(self, scene: Scene, figure: Figure, samples: float, maps: Maps) -> None:
        patch = _lay_patch(figure.box, scene.picture, samples, self.patch.step)
        if patch.step != self.patch.step:
            self._resample(scene.previous or scene.picture, patch.step)
        image = patch.colours(scene.picture)
        view = _View(scene, figure, patch, image, find_regions(image))
        (x, y), (last_x, last_y) = _centre(figure.box), self._centre
        match = view.look_back(1, (x - last_x, y - last_y), self.patch, self._image)
        elapsed = scene.trajectories.elapsed() if scene.previous else 0.0
        self._silhouette = view.bring(match, self._silhouette, math.exp(-elapsed / SILHOUETTE_LIFE))
        if (seen := figure.silhouette) is not None and seen.frame != self._silhouette_frame:
            self._blend(view, seen, view.bring_silhouette(seen, match, maps.pictures))

        evidence, labels = self._gather(view, match, maps, elapsed), view.regions.labels
        seeds, holds, moving = cues.seed_superpixels(
            evidence, labels, view.regions.sizes, match.costs, WEIGHTS
        )
        belief = cues.conclude(evidence, labels, random_walk(view.regions, seeds, holds), WEIGHTS)
        self.belief = cv2.GaussianBlur(belief, (3, 3), 0)
        self.moving_share += 0.5 * (moving - self.moving_share)
        self.patch, self._centre, self._image = patch, (x, y), image

    def _gather(self, view: _View, match: _Match, maps: Maps, elapsed: float) -> np.ndarray:
        figure, patch, picture, labels = (
            view.figure,
            view.patch,
            view.scene.picture,
            view.regions.labels,
        )
        box = patch.locate(figure.box)
        upright = figure.label == "person" and box[3] - box[1] > 1.6 * (box[2] - box[0])
        # A box keeps up badly with flying limbs, and motion then says more.
        firmness = 1 - min(self.moving_share, 0.5)
        evidence = cues.box_evidence(
            labels.shape, box, upright, float(figure.visibility), firmness, WEIGHTS
        )
        previous, taken = view.bring(match, self.belief), patch.view(maps.taken, picture)
        cues.add_seeds(evidence, self._silhouette, previous, taken, labels, match.votes, WEIGHTS)
        if maps.foreground is not None:
            evidence += patch.view(maps.foreground, picture) * np.float32(WEIGHTS.foreground)
        change, kept = patch.view(maps.change, picture), math.exp(-elapsed / COLOUR_LIFE)
        cues.add_appearance(evidence, view.image, change, self._counts, kept, WEIGHTS)
        return evidence

    def _resample(self, picture: ImagePyramid, step: float) -> None:
        """Put what is remembered of the last frame on a lattice of another step."""
        patch = Patch.over(self.patch.box, step)
        self.belief = patch.take(self.belief, self.patch)
        self._silhouette = patch.take(self._silhouette, self.patch)
        self.patch, self._image = patch, patch.colours(picture)

    def _blend(self, view: _View, seen: Silhouette, fresh: np.ndarray) -> None:
        """A new silhouette replaces the old as far as it fills the figure's box."""
        x, y, width, height = cv2.boundingRect((fresh > 0).view(np.uint8))
        box = view.patch.locate(view.figure.box)
        shared = area(
            (max(x, box[0]), max(y, box[1]), min(x + width, box[2]), min(y + height, box[3]))
        )
        trust = min(1.0, shared / (width * height + area(box) - shared) / GOOD_FIT) ** 4
        say = trust * math.exp(-seen.age / SILHOUETTE_LIFE)
        self._silhouette = cv2.addWeighted(fresh, say, self._silhouette, 1 - trust, 0)
        self._silhouette_frame = seen.frame


def _centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def _signed(pixels: np.ndarray, patch: Patch, to_picture: np.ndarray) -> np.ndarray:
    return patch.draw(pixels, to_picture) * np.float32(2 / 255) - np.float32(1)


def _lay_patch(box: Box, picture: ImagePyramid, samples: float, last_step: float | None) -> Patch:
    """The step is kept while it is about right, since each change of it blurs the memory."""
    window = clip_box(box, picture, MARGIN * math.sqrt(area(box)) + 2)
    step = max(math.sqrt(area(window) / samples), FINEST_STEP)
    return Patch.over(window, last_step if last_step and 0.87 < last_step / step < 1.2 else step)
