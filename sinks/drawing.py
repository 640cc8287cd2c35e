"""A result drawn on its frame, for the annotated video, snapshots and the live page."""

import colorsys
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from ..online.settings import ignored_regions
from ..online.types import Box, Mask, Result, Track, Trails
from .labels import Colour, Label, write_labels
from .messages import Totals
from .zones import Layout, Line, Point

_WHITE, _INK, _GREY = (255, 255, 255), (28, 24, 20), (190, 190, 190)
_ZONE, _LINE, _BOUNDARY = (255, 200, 70), (60, 210, 255), (60, 255, 255)
_MARK = (40, 40, 255)
_BONES = (
    (5, 6), (5, 11), (6, 12), (11, 12), (5, 7), (7, 9), (6, 8), (8, 10),
    (11, 13), (13, 15), (12, 14), (14, 16), (0, 1), (0, 2), (1, 3), (2, 4),
)  # fmt: skip
_FIRST_BODY_JOINT = 5
_MIN_JOINT_SCORE = 0.3
_SUBPIXEL_BITS = 3


def colour_of(track: int) -> Colour:
    """Hues a golden angle apart, so that ids close in number differ most."""
    red, green, blue = colorsys.hsv_to_rgb(track * 0.618034 % 1, 0.68, 1)
    return int(blue * 255), int(green * 255), int(red * 255)


def draw(
    result: Result,
    layers: Collection[str],
    layout: Layout,
    totals: Totals,
    width: int | None = None,
) -> np.ndarray:
    """A new BGR picture, `width` pixels wide or of the frame's own size."""
    return _with_labels(*draw_unlabelled(result, layers, layout, totals, width))


def draw_unlabelled(
    result: Result,
    layers: Collection[str],
    layout: Layout,
    totals: Totals,
    width: int | None,
    density: float = 0.0,
) -> tuple[np.ndarray, list[Label]]:
    """As `draw`, with the labels apart: the counts first, then the tracks from near to far.

    `density` is how many of the picture's pixels will be shown in one of a page's.
    """
    canvas = _Canvas(result.frame.bgr(), width, density)
    if "boundaries" in layers and result.boundaries is not None:
        canvas.boundaries(result.boundaries)
    if "zones" in layers:
        canvas.layout(layout)
    if "masks" in layers:
        for mask in result.masks or ():
            canvas.mask(mask)
    if "trails" in layers and result.trails is not None:
        canvas.trails(result.trails)
    far_to_near = sorted(result.tracks, key=lambda track: -track.depth_rank)
    for track in far_to_near:
        if "poses" in layers:
            canvas.skeleton(track)
        if "boxes" in layers:
            canvas.box(track)
    if "zones" in layers:
        canvas.counts(layout, totals)
    return canvas.picture, canvas.labels[::-1]


def draw_marked(picture: np.ndarray, box: Box, text: str) -> np.ndarray:
    """A copy of a BGR picture with one box marked. The box is in the picture's pixels."""
    canvas = _Canvas(picture, None)
    canvas.mark(box, text)
    return _with_labels(canvas.picture, canvas.labels)


def to_jpeg(picture: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()


def _with_labels(picture: np.ndarray, labels: Sequence[Label]) -> np.ndarray:
    write_labels(picture, labels, _unit(picture))
    return picture


def _unit(picture: np.ndarray) -> float:
    """The scale of strokes and letters."""
    return max(max(picture.shape[:2]) / 960, 0.8)


class _Canvas:
    def __init__(self, frame: np.ndarray, width: int | None, density: float = 0.0) -> None:
        self.scale = width / frame.shape[1] if width else 1.0
        self.size = tuple(max(round(side * self.scale), 1) for side in frame.shape[1::-1])
        self.picture = cv2.resize(frame, self.size) if width else frame.copy()
        self.unit = max(_unit(self.picture), density)
        self.stroke = round(1.45 * self.unit)
        self.labels: list[Label] = []

    def mark(self, box: Box, text: str) -> None:
        """The white edge keeps the box plain on any background."""
        x1, y1, x2, y2 = box
        corners = np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])
        self._strokes([corners], _WHITE, 3 * self.stroke + 2, closed=True)
        self._strokes([corners], _MARK, 3 * self.stroke, closed=True)
        self._tag(text, x1, y1, _MARK, _WHITE)

    def box(self, track: Track) -> None:
        """A hidden track has only its corners drawn."""
        x1, y1, x2, y2 = (value * self.scale for value in track.box)
        corners = np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])
        colour = colour_of(track.id)
        if track.state == "occluded":
            towards = np.stack([np.roll(corners, 1, 0), corners, np.roll(corners, -1, 0)], axis=1)
            self._strokes(corners[:, None] + 0.2 * (towards - corners[:, None]), colour, 1)
        else:
            self._strokes([corners], colour, self.stroke, closed=True)
        text = str(track.id) if track.label == "person" else f"{track.label} {track.id}"
        if track.depth is not None:
            text += f"  {track.depth:.1f} m"
        ground, ink = (_INK, colour) if track.state == "occluded" else (colour, _INK)
        self._tag(text, x1 - self.stroke / 2, y1, ground, ink)

    def skeleton(self, track: Track) -> None:
        if track.pose is None:
            return
        points = track.pose.keypoints[:, :2] * self.scale
        seen = track.pose.keypoints[:, 2] >= _MIN_JOINT_SCORE
        stroke = min(max(round((track.box[3] - track.box[1]) * self.scale / 130), 1), self.stroke)
        bones = [points[[a, b]] for a, b in _BONES if seen[a] and seen[b]]
        self._strokes(bones, _WHITE, stroke)
        for point in _fixed(points[_FIRST_BODY_JOINT:][seen[_FIRST_BODY_JOINT:]]).tolist():
            radius = int((stroke + 0.6) * 2**_SUBPIXEL_BITS)
            colour = colour_of(track.id)
            cv2.circle(self.picture, point, radius, colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS)

    def mask(self, mask: Mask) -> None:
        outlines, _ = cv2.findContours(
            mask.pixels.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        shapes = [(outline[:, 0] + (mask.left, mask.top)) * self.scale for outline in outlines]
        self._tint(shapes, colour_of(mask.id), 0.4)
        self._strokes(shapes, colour_of(mask.id), 1, closed=True)

    def trails(self, trails: Trails) -> None:
        for owner in np.unique(trails.owners).tolist():
            paths = trails.points[trails.owners == owner] * self.scale
            colour = colour_of(owner) if owner else _GREY
            self._strokes(paths, colour, 1)
            self._strokes(paths[:, [-1, -1]], colour, self.stroke + 1)

    def boundaries(self, strength: np.ndarray) -> None:
        weight = cv2.resize(strength.astype(np.float32), self.size).clip(0, 1)
        ink = np.full_like(self.picture, _BOUNDARY)
        self.picture = cv2.blendLinear(ink, self.picture, weight, 1 - weight)

    def layout(self, layout: Layout) -> None:
        for region in ignored_regions(layout.ignored):
            self._tint([self._place(region.points)], _INK, 0.6)
            self._strokes([self._place(region.points)], _GREY, 1, closed=True)
        for zone in layout.zones:
            self._tint([self._place(zone.points)], _ZONE, 0.15)
            self._strokes([self._place(zone.points)], _ZONE, self.stroke, closed=True)
        for line in layout.lines:
            self._strokes(self._line_with_arrow(line), _LINE, self.stroke)

    def counts(self, layout: Layout, totals: Totals) -> None:
        for zone in layout.zones:
            if inside := totals.zones.get(zone.name):
                x, y = max(self._place(zone.points).tolist(), key=lambda point: point[::-1])
                self._tag(f"{zone.name}: {inside.occupancy}", x, y, _INK, _ZONE)
        for line in layout.lines:
            if ways := totals.lines.get(line.name):
                x, y = self._place(line.points)[0]
                self._tag(f"{line.name}: in {ways['in']}, out {ways['out']}", x, y, _INK, _LINE)

    def _line_with_arrow(self, line: Line) -> list[np.ndarray]:
        ends = self._place(line.points)
        along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0]) * 7 * self.unit
        inwards, middle = np.array([-along[1], along[0]]), ends.mean(0)
        tip = middle + 3.5 * inwards
        head = np.array([tip - inwards + along, tip, tip - inwards - along])
        return [ends, np.array([middle, tip]), head]

    def _place(self, points: Sequence[Point]) -> np.ndarray:
        return np.array(points) * self.size

    def _strokes(
        self,
        paths: Sequence[np.ndarray] | np.ndarray,
        colour: Colour,
        stroke: int,
        closed: bool = False,
    ) -> None:
        fixed = list(_fixed(paths)) if isinstance(paths, np.ndarray) else list(map(_fixed, paths))
        cv2.polylines(self.picture, fixed, closed, colour, stroke, cv2.LINE_AA, _SUBPIXEL_BITS)

    def _tint(self, shapes: Sequence[np.ndarray], colour: Colour, opacity: float) -> None:
        if not shapes:
            return
        polygons = [np.rint(shape).astype(np.int32) for shape in shapes]
        x, y, width, height = cv2.boundingRect(np.concatenate(polygons))
        left, top = max(x, 0), max(y, 0)
        patch = self.picture[top : max(y + height, 0), left : max(x + width, 0)]
        if patch.size:
            filled = cv2.fillPoly(patch.copy(), polygons, colour, offset=(-left, -top))
            patch[:] = cv2.addWeighted(filled, opacity, patch, 1 - opacity, 0)

    def _tag(self, text: str, x: float, bottom: float, ground: Colour, ink: Colour) -> None:
        x, y = np.divide((x, bottom), self.size).tolist()
        self.labels.append(Label(text, x, y, ground, ink))


def _fixed(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points * 2**_SUBPIXEL_BITS, np.int32)
