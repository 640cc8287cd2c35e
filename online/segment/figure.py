"""The segmentation of one figure from its surroundings, frame after frame (thesis 3.3.2)."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..frames.pyramid import ImagePyramid
from ..params import Params
from ..params.segment import MaskParams, SuperpixelParams
from ..scene import Figure, Scene, Silhouette
from ..types import Box
from . import evidence as cues
from .correspondence import match_superpixels, trajectory_hints, warp
from .patch import Patch, area, clip_box
from .random_walker import random_walk
from .regions import Regions, find_regions


class Maps(NamedTuple):
    """What all the figures of a frame consult. Each map covers the frame, at its own size."""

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
    params: SuperpixelParams

    def match(
        self, back: int, moved: tuple[float, float], earlier: Patch, before: np.ndarray
    ) -> _Match:
        """Find the superpixels in the image `before`, since when the box has `moved`."""
        store, patch, labels = self.scene.trajectories, self.patch, self.regions.labels
        left, top = (patch.left - earlier.left) / patch.step, (patch.top - earlier.top) / patch.step
        hints, votes, across, down = trajectory_hints(
            labels, patch[:3], (left, top), store.ring, store.history.tick, back,
            store.living(), store.age, store.owner, self.figure.id,
        )  # fmt: skip
        own = (-moved[0], -moved[1]) if math.isnan(across) else (across, down)
        (x, y), ((a, b, c), (d, e, f)) = _centre(self.figure.box), store.camera.matrix.tolist()
        camera = (back * (x - a * x - b * y - c), back * (y - d * x - e * y - f))
        guesses = np.rint(np.divide((own, camera), patch.step) + np.array((left, top))).astype(int)
        shifts, costs = match_superpixels(labels, self.image, before, hints, guesses, self.params)
        return _Match(earlier, shifts, costs, votes)

    def warp(self, match: _Match, values: np.ndarray, fade: float = 1.0) -> np.ndarray:
        return warp(self.regions.labels, match.shifts, match.costs, values, fade, self.params)

    def warp_silhouette(self, seen: Silhouette, last: _Match, max_delay: int) -> np.ndarray:
        """Warp a silhouette, limb by limb, from the frame that it was computed on."""
        history, step = self.scene.history, self.patch.step
        tick = history.tick_of(seen.frame)
        back = 0 if tick is None else history.tick - tick
        picture = history.picture_at(history.tick - back)
        if picture is None or not 0 < back < max_delay:
            return _signed(seen.pixels, self.patch, seen.to_picture)
        if back > 1:
            x, y = seen.shift
            there = self.patch.moved(-round(x / step), -round(y / step))
            last = self.match(back, (x, y), there, there.colours(picture))
        return self.warp(last, _signed(seen.pixels, last.patch, seen.seen_at))


class FigureSegmenter:
    def __init__(
        self, figure: Figure, picture: ImagePyramid, samples: float, params: Params
    ) -> None:
        self._params = params
        self.patch = _lay_patch(figure.box, picture, samples, None, params.masks)
        self.belief: np.ndarray = np.zeros((self.patch.height, self.patch.width), np.float32)
        """From -1 to 1 per sample of the patch; above 0 is on the figure."""
        self._image = self.patch.colours(picture)
        self._centre = _centre(figure.box)
        self._silhouette: np.ndarray = np.zeros_like(self.belief)
        self._silhouette_frame: int | None = None
        self._counts = np.zeros((2, cues.BINS), np.float32)
        self.moving_share = params.masks.first_moving_share
        """The share of the figure that lately moved against the background."""

    def update(self, scene: Scene, figure: Figure, samples: float, maps: Maps) -> None:
        params, superpixels = self._params.masks, self._params.superpixels
        patch = _lay_patch(figure.box, scene.picture, samples, self.patch.step, params)
        if patch.step != self.patch.step:
            self._resample(scene.previous or scene.picture, patch.step)
        image = patch.colours(scene.picture)
        view = _View(scene, figure, patch, image, find_regions(image, superpixels), superpixels)
        (x, y), (last_x, last_y) = _centre(figure.box), self._centre
        match = view.match(1, (x - last_x, y - last_y), self.patch, self._image)
        elapsed = scene.history.elapsed() if scene.previous else 0.0
        fade = math.exp(-elapsed / params.silhouette_life)
        self._silhouette = view.warp(match, self._silhouette, fade)
        if (seen := figure.silhouette) is not None and seen.frame != self._silhouette_frame:
            self._blend(view, seen, view.warp_silhouette(seen, match, params.max_delay_frames))

        evidence, labels = self._gather(view, match, maps, elapsed), view.regions.labels
        seeds, holds, moving = cues.seed_superpixels(
            evidence, labels, view.regions.sizes, match.costs, self._params.cues
        )
        scale = superpixels.boundary_scale
        walked = random_walk(view.regions, seeds, holds, scale, params.tolerance)
        belief = cues.belief(evidence, labels, walked, self._params.cues)
        self.belief = cv2.GaussianBlur(belief, (3, 3), 0)
        self.moving_share += 0.5 * (moving - self.moving_share)
        self.patch, self._centre, self._image = patch, (x, y), image

    def _gather(self, view: _View, match: _Match, maps: Maps, elapsed: float) -> np.ndarray:
        figure, patch, picture = view.figure, view.patch, view.scene.picture
        labels, params, weights = view.regions.labels, self._params.masks, self._params.cues
        box = patch.locate(figure.box)
        upright = figure.label == "person" and box[3] - box[1] > params.upright * (box[2] - box[0])
        # The box counts less while limbs move fast, since it lags behind them.
        box_weight = 1 - min(self.moving_share, 0.5)
        evidence = cues.box_evidence(
            labels.shape, box, upright, float(figure.visibility), box_weight, weights
        )
        previous, taken = view.warp(match, self.belief), patch.view(maps.taken, picture)
        cues.add_seeds(evidence, self._silhouette, previous, taken, labels, match.votes, weights)
        if maps.foreground is not None:
            evidence += patch.view(maps.foreground, picture) * np.float32(weights.foreground)
        change, kept = patch.view(maps.change, picture), math.exp(-elapsed / params.colour_life)
        cues.add_appearance(evidence, view.image, change, self._counts, kept, weights)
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
        box, params = view.patch.locate(view.figure.box), self._params.masks
        shared = area(
            (max(x, box[0]), max(y, box[1]), min(x + width, box[2]), min(y + height, box[3]))
        )
        trust = min(1.0, shared / (width * height + area(box) - shared) / params.good_fit) ** 4
        weight = trust * math.exp(-seen.age / params.silhouette_life)
        self._silhouette = cv2.addWeighted(fresh, weight, self._silhouette, 1 - trust, 0)
        self._silhouette_frame = seen.frame


def _centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def _signed(pixels: np.ndarray, patch: Patch, to_picture: np.ndarray) -> np.ndarray:
    return patch.draw(pixels, to_picture) * np.float32(2 / 255) - np.float32(1)


def _lay_patch(
    box: Box, picture: ImagePyramid, samples: float, last_step: float | None, params: MaskParams
) -> Patch:
    """The step is kept while it is about right, since each change of it blurs the memory."""
    window = clip_box(box, picture, params.margin * math.sqrt(area(box)) + 2)
    step = max(math.sqrt(area(window) / samples), params.finest_step)
    low, high = params.step_range
    return Patch.over(window, last_step if last_step and low < last_step / step < high else step)
