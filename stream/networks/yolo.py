"""A user's own detector: ONNX exports of YOLOX and of Ultralytics YOLO, v8 and later.

The kind of model is told from the shape of its output on a grey picture.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from steertrack.online.frames.images import shrink
from steertrack.online.types import InputError

from .base import MIN_SCORE, Detector, corners
from .coco import COCO_NAMES
from .crops import STRIDE, grid_for
from .runtime import Network, compile_graph, core, ov

GREY = 114
DEFAULT_SIDE = 640
MAX_SIDE = 4096
MAX_CLASSES = 10_000

Size = tuple[int, int]
"""Height and width."""
Decoder = Callable[[np.ndarray, Size, int], tuple[np.ndarray, np.ndarray]]
"""From the output, the input's size and the number of classes to boxes and scores."""


@dataclass(frozen=True, slots=True)
class Layout:
    decode: Decoder
    classes: int
    ultralytics: bool
    """It takes RGB in 0..1, centred. YOLOX takes BGR in 0..255, in the top left corner."""


class Yolo(Detector):
    """Where the graph allows it, the input takes the picture's shape at the exported area.

    `as_exported` keeps the exported shape and pads it, as the models' own examples do.
    """

    def __init__(
        self, path: Path, threads: int = 1, team: int = 1, *, as_exported: bool = False
    ) -> None:
        self.name = path.name
        model = _read(path)
        metadata = _metadata(model)
        names = _names(metadata, path)
        self._size = _input_size(model, metadata, path)
        self._layout = _recognise(model, self._size, names, metadata.get("task"), path)
        count = self._layout.classes
        names = names or (list(COCO_NAMES) if count == 80 else [f"class{n}" for n in range(count)])
        self.classes = {name: column for column, name in enumerate(names)}
        self.typical_score = 0.85 if self._layout.ultralytics else 0.8
        self.delay = _delay(model, self._size)
        self._flexible = not as_exported and _takes_any_shape(model, self._layout)
        graph = _on_pixels(model, (-1, -1) if self._flexible else self._size, self._layout)
        # Ultralytics graphs compute pixel coordinates, which 16-bit floats would round.
        exact = self._layout.ultralytics
        self._network = Network(partial(compile_graph, graph, exact=exact), threads, team)

    def look(self, image: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
        height, width = self._size
        if self._flexible:
            rows, columns = grid_for(image, height * width / STRIDE**2, share)
            height, width = rows * STRIDE, columns * STRIDE
        source = np.array(image.shape[1::-1])
        fitted = np.maximum(np.rint(source * min((width, height) / source)), 1).astype(int)
        spare = (width, height) - fitted
        left, top = corner = spare // 2 * self._layout.ultralytics
        right, bottom = spare - corner
        pixels = cv2.copyMakeBorder(
            shrink(image, *fitted), top, bottom, left, right, cv2.BORDER_CONSTANT, value=[GREY] * 3
        )
        with self._network.run(pixels[None]) as (output,):
            boxes, scores = self._layout.decode(output[0], (height, width), self._layout.classes)
        return (boxes - np.tile(corner, 2)) * np.tile(source / fitted, 2), scores


def _decode_yolox(output: np.ndarray, size: Size, _: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of offsets from a cell, logarithmic sizes, objectness and class scores."""
    likely = output[:, 4] > MIN_SCORE
    rows, cells = output[likely], _cells(size)[likely]
    boxes = np.hstack([rows[:, :2] + cells[:, :2], np.exp(rows[:, 2:4])]) * cells[:, 2:]
    return corners(boxes), rows[:, 4:5] * rows[:, 5:]


def _decode_columns(output: np.ndarray, _: Size, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns of centre, size and class scores. Keypoints or mask weights may follow."""
    columns = output[: 4 + classes, output[4 : 4 + classes].max(0) > MIN_SCORE].T
    return corners(columns[:, :4]), columns[:, 4:]


def _decode_final(output: np.ndarray, _: Size, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of corners, score and class, from a model that suppresses overlaps itself."""
    rows = output[output[:, 4] > MIN_SCORE]
    return rows[:, :4], rows[:, 4:5] * (np.rint(rows[:, 5:6]) == np.arange(classes))


@lru_cache(maxsize=64)
def _cells(size: Size, strides: tuple[int, ...] = (8, 16, 32)) -> np.ndarray:
    """(n, 3): the column, row and stride of each cell that predicts a box."""
    levels = []
    for stride in strides:
        rows, columns = np.indices((size[0] // stride, size[1] // stride)).reshape(2, -1)
        levels.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.vstack(levels)


def _read(path: Path) -> ov.Model:
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path} is not an .onnx file; export the detector to ONNX")
    try:
        return core.read_model(path)
    except RuntimeError:
        raise InputError(f"{path} is not an ONNX model that OpenVINO can read") from None


def _metadata(model: ov.Model) -> dict[str, str]:
    keys = (key for key in ("names", "imgsz", "task") if model.has_rt_info(["framework", key]))
    return {key: model.get_rt_info(["framework", key]).astype(str) for key in keys}


def _names(metadata: dict[str, str], path: Path) -> list[str]:
    """The class names, which Ultralytics writes as the text of a Python dictionary or list."""
    try:
        names = ast.literal_eval(metadata.get("names", "[]"))
        return [str(names[number]) for number in range(len(names))]
    except (ValueError, SyntaxError, LookupError, TypeError):
        raise InputError(f"the class names in {path} are not like {{0: 'person'}}") from None


def _input_size(model: ov.Model, metadata: dict[str, str], path: Path) -> Size:
    shape = model.inputs[0].partial_shape if len(model.inputs) == 1 else None
    if shape is None or not shape.compatible(ov.PartialShape([1, 3, -1, -1])):
        raise _unknown(model, path)
    if shape.rank.is_static and shape[2].is_static and shape[3].is_static:
        sides = [shape[2].get_length(), shape[3].get_length()]
    else:
        stated = metadata.get("imgsz", "").strip("[]()").split(",")
        sides = [int(side) for side in stated if side.strip().isdecimal()] or [DEFAULT_SIDE]
    if not STRIDE <= min(sides) <= max(sides) <= MAX_SIDE:
        raise InputError(f"{path} takes {sides} pixels; sides must be {STRIDE} to {MAX_SIDE}")
    return sides[0], sides[-1]


def _recognise(
    model: ov.Model, size: Size, names: list[str], task: str | None, path: Path
) -> Layout:
    output = _probe(model, size)
    if output is None or output.ndim != 3 or task not in (None, "detect", "pose", "segment"):
        raise _unknown(model, path)
    _, rows, columns = output.shape
    usual = len(_cells(size))
    # The P2 and P6 variants of Ultralytics have one more level.
    cells = {usual, len(_cells(size, (4, 8, 16, 32))), len(_cells(size, (8, 16, 32, 64)))}
    if rows == usual and 5 < columns <= MAX_CLASSES and len(names) in (0, columns - 5):
        if np.median(output[0, :, :2]) > 4:
            raise _unknown(model, path, "YOLOX must be exported without --decode_in_inference")
        return Layout(_decode_yolox, columns - 5, ultralytics=False)
    plain = len(model.outputs) == 1 and task in (None, "detect")
    if columns in cells and max(4, 3 + len(names)) < rows <= MAX_CLASSES and (names or plain):
        return Layout(_decode_columns, len(names) or rows - 4, ultralytics=True)
    if names and rows not in cells and rows < usual and (columns == 6 or (columns > 6 and task)):
        return Layout(_decode_final, len(names), ultralytics=True)
    raise _unknown(model, path)


def _takes_any_shape(model: ov.Model, layout: Layout) -> bool:
    """Fixed exports often have their size in constants, and then fail at another one."""
    other = (3 * STRIDE, 5 * STRIDE)
    if layout.decode is _decode_final:  # it may ask for more boxes than a small input has
        return False
    output = _probe(model, other, free=True)
    return output is not None and len(_cells(other)) in output.shape[1:]


def _probe(model: ov.Model, size: Size, *, free: bool = False) -> np.ndarray | None:
    """The first output on a grey picture, or None if the graph cannot run at that size."""
    copy = model.clone()
    try:
        copy.reshape([1, 3, *((-1, -1) if free else size)])
        grey = np.full((1, 3, *size), GREY, copy.input().element_type.to_dtype())
        return compile_graph(copy)(grey)[0]
    except RuntimeError:
        return None


def _on_pixels(model: ov.Model, size: Size, layout: Layout) -> ov.Model:
    """The graph from uint8 BGR pixels to its first output."""
    model.reshape([1, 3, *size])
    steps = ov.preprocess.PrePostProcessor(ov.Model(model.outputs[:1], model.get_parameters()))
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32)
    if layout.ultralytics:
        steps.input().preprocess().reverse_channels().scale(255.0)
    steps.output().tensor().set_element_type(ov.Type.f32)
    return steps.build()


def _delay(model: ov.Model, size: Size) -> float:
    """About the time that a fast core takes. It is counted, not timed, so that replays repeat."""
    copy = model.clone()
    copy.reshape([1, 3, *size])
    products = sum(
        np.prod(node.output(0).shape) * np.prod(node.input(1).get_shape()[1:])
        for node in copy.get_ops()
        if node.get_type_name() == "Convolution" and node.get_output_partial_shape(0).is_static
    )
    return round(min(0.015 + float(products) / 1e11, 1.0), 3)


def _unknown(model: ov.Model, path: Path, hint: str = "") -> InputError:
    def shapes(ports: list[ov.Output]) -> str:
        return " and ".join(str(port.partial_shape) for port in ports) or "nothing"

    hint = hint or "expected YOLOX's [1,N,5+classes] or Ultralytics' [1,4+classes,N] or [1,N,6]"
    return InputError(
        f"{path} is not a known detector: it takes {shapes(model.inputs)} "
        f"and gives {shapes(model.outputs)}; {hint}"
    )
