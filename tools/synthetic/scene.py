"""A scene seen by a pinhole camera that looks level over flat ground towards a wall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from pathlib import Path

import av
import cv2
import numpy as np

from steertrack.online.frames.images import frame_from_image
from steertrack.online.types import Frame

from . import paint
from .body import Body, Person, body_at

PILLAR = -1
"""The value of a pillar's pixels in `Truth.labels`."""
WALL_DEPTH = 24.0

_SHIRTS = (
    (52, 58, 196), (178, 112, 44), (72, 150, 66), (48, 180, 222), (150, 72, 132),
    (168, 164, 52), (44, 122, 226), (214, 214, 214), (150, 128, 224), (70, 66, 62),
)  # fmt: skip
_TROUSERS = ((104, 66, 44), (56, 54, 54), (92, 122, 142), (140, 102, 72), (58, 78, 70))
_SKINS = ((150, 178, 226), (104, 140, 190), (72, 98, 142))
_HAIRS = ((36, 40, 52), (44, 76, 116), (30, 28, 28), (92, 150, 184))
_SHOES = (44, 42, 42)
_CONTRASTS = np.array([17.0, 15.0, 6.0, 8.0, 6.0])
_TEXELS_PER_METRE = 64


@dataclass(frozen=True, slots=True)
class Pillar:
    x: float
    z: float
    width: float = 1.0


@dataclass(frozen=True, slots=True, eq=False)
class Truth:
    """One frame, and the people whose boxes touch it, hidden or not. Pixel centres are whole."""

    index: int
    image: np.ndarray
    """(height, width, 3) BGR."""
    labels: np.ndarray
    """(height, width) int16: the id of the person visible there, 0, or `PILLAR`."""
    ids: np.ndarray
    """(n,): a person's place in `SyntheticScene.people`, counted from 1."""
    boxes: np.ndarray
    """(n, 4): the whole body, not cut at the frame's edge or by what hides it."""
    joints: np.ndarray
    """(n, 17, 3): x, y, and 1 unless the joint is out of the frame or behind something else."""
    visibility: np.ndarray
    """(n,): the share that is not hidden, of the part of the body that is in the frame."""
    depths: np.ndarray
    """(n,) metres."""

    def mask(self, person_id: int) -> np.ndarray:
        return self.labels == person_id


@dataclass(frozen=True, eq=False)
class SyntheticScene:
    """With the defaults, someone 8 m away is 140 pixels tall, and in view for x within 4 m."""

    people: Sequence[Person]
    seconds: float = 4.0
    width: int = 640
    height: int = 360
    fps: float = 25.0
    pillars: Sequence[Pillar] = ()
    pan: float = 0.0
    """How fast the camera turns to the right, in frame widths a second."""
    stereo_baseline: float | None = None
    """Metres to a second camera on the right, which gives `Frame.right`."""
    focal: float = 1.0
    """The focal length as a fraction of the width."""
    camera_height: float = 2.4
    horizon: float = 0.22
    """The horizon's row, as a fraction of the height."""
    noise: float = 1.0
    """The sensor's noise, in grey levels."""
    seed: int = 0
    _recent: dict[int, Truth] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return round(self.seconds * self.fps)

    def __iter__(self) -> Iterator[Frame]:
        return (self.frame(index) for index in range(1, len(self) + 1))

    def time(self, index: int) -> float:
        return (index - 1) / self.fps

    def frame(self, index: int) -> Frame:
        """Frames count from 1, and may be asked for in any order."""
        right = self.right_image(index) if self.stereo_baseline else None
        return frame_from_image(self.truth(index).image, index, self.time(index), right)

    def truth(self, index: int) -> Truth:
        if index not in self._recent:
            if len(self._recent) >= 16:
                del self._recent[next(iter(self._recent))]
            self._recent[index] = self._render(index, 0.0)
        return self._recent[index]

    def right_image(self, index: int) -> np.ndarray:
        return self._render(index, self.stereo_baseline or 0.0).image

    def depth_map(self, index: int) -> np.ndarray:
        """(height, width) metres."""
        truth = self.truth(index)
        depths = np.repeat(self._row_depths[:, None], self.width, axis=1)
        for person_id, depth in zip(truth.ids, truth.depths, strict=True):
            depths[truth.mask(person_id)] = depth
        for pillar in sorted(self.pillars, key=lambda pillar: -pillar.z):
            x, _, scale = self._project(pillar.x, pillar.z, index, 0.0)
            columns = np.abs(np.arange(self.width) - x) <= scale * pillar.width / 2 + 1
            depths[truth.mask(PILLAR) & columns] = pillar.z
        return depths

    def write_video(self, path: Path | str, codec: str = "libx264") -> None:
        """A stereo scene is written side by side, the left view first."""
        with av.open(str(path), "w") as container:
            rate = Fraction(self.fps).limit_denominator(1001)
            stream = container.add_stream(codec, rate, {"crf": "16", "preset": "veryfast"})
            assert isinstance(stream, av.VideoStream)
            stream.codec_context.width = self.width * (2 if self.stereo_baseline else 1)
            stream.codec_context.height = self.height
            stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            stream.codec_context.thread_count = 1
            for index in range(1, len(self) + 1):
                image = self.truth(index).image
                if self.stereo_baseline:
                    image = np.hstack((image, self.right_image(index)))
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            container.mux(stream.encode())

    @cached_property
    def _row_depths(self) -> np.ndarray:
        below = np.maximum(np.arange(self.height) - self.horizon * self.height, 1e-6)
        return np.minimum(self.focal * self.width * self.camera_height / below, WALL_DEPTH)

    @cached_property
    def _backdrop(self) -> np.ndarray:
        rng = np.random.default_rng([self.seed, 0])
        period = paint.backdrop(rng, 2 * self.width, self._row_depths, self.focal * self.width)
        return np.hstack((period, period[:, : self.width + 2]))

    @cached_property
    def _grain(self) -> np.ndarray:
        rng = np.random.default_rng([self.seed, 1])
        grain = self.noise * rng.standard_normal((self.height + 64, self.width + 64), np.float32)
        return np.repeat((grain + 128).round().clip(0, 255).astype(np.uint8)[..., None], 3, axis=2)

    def _project(self, x: float, z: float, index: int, eye: float) -> tuple[float, float, float]:
        """A ground point's column and row, and the pixels per metre there."""
        scale = self.focal * self.width / z
        column = self.width * (0.5 - self.pan * self.time(index)) + scale * (x - eye)
        return column, self.horizon * self.height + scale * self.camera_height, scale

    def _render(self, index: int, eye: float) -> Truth:
        time = self.time(index)
        image: np.ndarray = np.empty((self.height, self.width, 3), np.uint8)
        labels = np.zeros((self.height, self.width), np.int16)
        shifts = self.width * (self.pan * time + self.focal * eye / self._row_depths)
        paint.shift_rows(self._backdrop, shifts % (2 * self.width), image)

        things: list[tuple[int, Body | Pillar]] = [(PILLAR, pillar) for pillar in self.pillars]
        things += [
            (number, body_at(person, time))
            for number, person in enumerate(self.people, 1)
            if person.present[0] <= time <= person.present[1]
        ]
        drawn = {}
        for label, thing in sorted(things, key=lambda pair: -pair[1].z):
            x, y, scale = self._project(thing.x, thing.z, index, eye)
            if isinstance(thing, Pillar):
                self._draw_pillar(image, labels, x, y, scale, thing.width)
                continue
            capsules = thing.parts[:, :6] * scale * (1, -1, 1, -1, 1, 1) + (x, y, x, y, 0, 0)
            ends, radii = capsules[:, :4].reshape(-1, 2), capsules[:, 4:].reshape(-1, 1)
            box = (*(ends - radii).min(axis=0), *(ends + radii).max(axis=0))
            area = self._draw_body(image, labels, label, thing, capsules, scale)
            if area:
                drawn[label] = box, thing.joints * (scale, -scale) + (x, y), area, thing.z

        if self.noise:
            top, left = np.random.default_rng([self.seed, index, eye > 0]).integers(64, size=2)
            grain = self._grain[top : top + self.height, left : left + self.width]
            image = cv2.addWeighted(image, 1, grain, 1, -128)
        return _measure(index, image, labels, drawn)

    def _draw_body(
        self,
        image: np.ndarray,
        labels: np.ndarray,
        label: int,
        body: Body,
        capsules: np.ndarray,
        scale: float,
    ) -> int:
        person, pick = self.people[label - 1], self.seed + label - 1
        wardrobe = np.array(
            [
                person.shirt or _SHIRTS[pick % len(_SHIRTS)],
                person.trousers or _TROUSERS[(pick + pick // 10) % len(_TROUSERS)],
                _SKINS[pick % len(_SKINS)],
                _HAIRS[pick % len(_HAIRS)],
                _SHOES,
            ],
            float,
        )
        materials = body.parts[:, 6].astype(int)
        weaves = np.empty((len(materials), 4))
        weaves[:, 0] = 30 + (body.textures * 37 + label * 53) % 170
        weaves[:, 1] = 30 + (body.textures * 71 + label * 29) % 190
        weaves[:, 2] = _TEXELS_PER_METRE / scale
        weaves[:, 3] = _CONTRASTS[materials]
        cloth = _cloth(self.seed)
        return paint.draw_capsules(
            image, labels, capsules, wardrobe[materials], weaves, cloth, label
        )

    def _draw_pillar(
        self, image: np.ndarray, labels: np.ndarray, x: float, y: float, scale: float, width: float
    ) -> None:
        foot, radius = max(round(y), 0), scale * width / 2
        capsule = np.array([[x, y + radius, x, -radius, radius, radius]])
        weave = np.array([[0, 128, 0.7 * _TEXELS_PER_METRE / scale, 11]])
        stone = np.array([[176.0, 188, 196]])
        cloth = _cloth(self.seed)
        paint.draw_capsules(image[:foot], labels[:foot], capsule, stone, weave, cloth, PILLAR)


@lru_cache(maxsize=4)
def _cloth(seed: int) -> np.ndarray:
    return paint.noise(np.random.default_rng([seed, 2]), (paint.TILE, paint.TILE), 1.2, 2.8)


def _measure(index: int, image: np.ndarray, labels: np.ndarray, drawn: dict[int, tuple]) -> Truth:
    ids = sorted(drawn)
    boxes, joints = np.empty((len(ids), 4)), np.empty((len(ids), 17, 3))
    visibility, depths = np.empty(len(ids)), np.empty(len(ids))
    last = np.array(labels.shape[::-1]) - 1
    for row, label in enumerate(ids):
        boxes[row], joints[row, :, :2], area, depths[row] = drawn[label]
        left, top, right, bottom = (boxes[row] + (-1, -1, 2, 2)).clip(0).astype(int)
        visibility[row] = np.count_nonzero(labels[top:bottom, left:right] == label) / area
        pixels = joints[row, :, :2].round().astype(int)
        inside = pixels.clip(0, last)
        on_top = labels[inside[:, 1], inside[:, 0]] == label
        joints[row, :, 2] = on_top & (inside == pixels).all(axis=1)
    return Truth(index, image, labels, np.array(ids, int), boxes, joints, visibility, depths)
