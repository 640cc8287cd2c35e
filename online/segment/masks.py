"""A mask of what is visible of each track, nearest first."""

import math

import cv2
import numpy as np

from ..params import Params
from ..params.segment import MaskParams
from ..scene import Figure, Scene, exchange_keys
from ..types import Mask
from .background import Background
from .figure import FigureSegmenter, Maps
from .patch import Patch, area, clip_box


class Masker:
    """Reads scenes and changes nothing in them. It starts afresh if it has missed one."""

    def __init__(self, params: Params) -> None:
        self._params, self._tick = params, -1
        self._run: _Run | None = None

    def masks(self, scene: Scene, foreground: np.ndarray | None = None) -> list[Mask]:
        """The masks, in source pixels, of the reported figures that can be seen.

        `foreground` is a map in -1..1 of what moves, over the whole frame at any size.
        """
        step, self._tick = scene.history.tick - self._tick, scene.history.tick
        if step == 0:  # the motion gate skipped this frame: nobody is there, and nothing is new
            return []
        if self._run is None or step > 1 or scene.previous is None:
            self._run = _Run(scene, self._params)
        return self._run.masks(scene, foreground)

    def exchange(self, first: int, second: int) -> None:
        if self._run:
            exchange_keys(self._run.segmenters, first, second)


class _Run:
    """What is remembered over consecutive frames."""

    def __init__(self, scene: Scene, params: Params) -> None:
        self._params = params
        self.segmenters: dict[int, FigureSegmenter] = {}
        self._reported: dict[int, float] = {}
        self._background = Background(scene.picture, params.background)
        self._learned = scene.frame.time - 0.9 * params.masks.learning_step, scene.picture
        self._taken = np.zeros(scene.frame.luma.shape, np.uint8)

    def masks(self, scene: Scene, foreground: np.ndarray | None) -> list[Mask]:
        picture, taken = scene.picture, self._taken
        cv2.threshold(taken, 254, 127, cv2.THRESH_BINARY, taken)
        maps = Maps(self._background.compare(scene), taken, foreground)
        time, linger = scene.frame.time, self._params.masks.linger
        self._reported = {i: then for i, then in self._reported.items() if time - then < linger}
        self._reported |= {figure.id: time for figure in scene.figures if figure.reported}
        figures = [
            figure
            for figure in scene.figures
            if figure.id in self._reported
            and figure.visibility > 0
            and area(clip_box(figure.box, picture)) > 1
        ]
        known, self.segmenters, masks = self.segmenters, {}, []
        shares = _share_samples(figures, known, self._params.masks)
        for figure, samples in zip(figures, shares, strict=True):
            segmenter = known.get(figure.id) or FigureSegmenter(
                figure, scene.previous or picture, samples, self._params
            )
            self.segmenters[figure.id] = segmenter
            segmenter.update(scene, figure, samples, maps)
            mask = _paint(figure.id, segmenter, picture.scale, taken)
            if mask is not None and figure.reported:
                masks.append(mask)
        self._learn_background(scene)
        return masks

    def _learn_background(self, scene: Scene) -> None:
        """People who keep still are background to those who pass in front of them."""
        waited, params = scene.frame.time - self._learned[0], self._params.masks
        if waited < params.learning_step:
            return
        now, before = (p.levels[self._background.level] for p in (scene.picture, self._learned[1]))
        moving = (
            cv2.dilate(cv2.absdiff(now, before), np.ones((5, 5), np.uint8)) > params.still_change
        )
        people = cv2.resize(self._taken, now.shape[::-1], interpolation=cv2.INTER_NEAREST)
        self._background.learn(cv2.dilate(people, np.ones((7, 7), np.uint8)) * moving, waited)
        self._learned = scene.frame.time, scene.picture


def _share_samples(
    figures: list[Figure], known: dict[int, FigureSegmenter], params: MaskParams
) -> list[float]:
    """Most go to those who are large and on the move, whose masks change most."""
    claims = []
    for figure in figures:
        moving = known[figure.id].moving_share if figure.id in known else params.first_moving_share
        claims.append(area(figure.box) ** params.area_power * (params.still_share + moving))
    unit, (fewest, most) = params.samples / max(sum(claims), 1), params.samples_per_figure
    return [min(max(unit * claim, fewest), most) for claim in claims]


def _paint(
    identity: int, segmenter: FigureSegmenter, scale: float, taken: np.ndarray
) -> Mask | None:
    """The mask, less what nearer figures have `taken`, to which it is then added."""
    left, top, step = (length / scale for length in segmenter.patch[:3])
    grades = cv2.convertScaleAbs(segmenter.belief, alpha=127, beta=127)
    x, y, width, height = cv2.boundingRect((grades > 127).view(np.uint8))
    x1, y1 = max(int(left + x * step), 0), max(int(top + y * step), 0)
    x2 = min(math.ceil(left + (x + width) * step), taken.shape[1])
    y2 = min(math.ceil(top + (y + height) * step), taken.shape[0])
    if not width or x2 <= x1 or y2 <= y1:
        return None
    window = taken[y1:y2, x1:x2]
    grades = Patch(x1, y1, 1, x2 - x1, y2 - y1).read(grades, left, top, step, step)
    pixels = grades > window | 127
    window |= -pixels.view(np.uint8)
    return Mask(identity, x1, y1, pixels) if pixels.any() else None
