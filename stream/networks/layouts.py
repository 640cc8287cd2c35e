"""The kinds of exported detector: how each is recognised, what it takes, and what it gives."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from .base import MIN_SCORE, corners, sigmoid
from .coco import COCO_NAMES
from .crops import STRIDE
from .model_file import ModelFile, Size

MAX_CLASSES = 10_000
OTHER_SIZE = (3 * STRIDE, 5 * STRIDE)
"""A graph that runs at this size is taken to run at any."""

Outputs = Sequence[np.ndarray]
"""Without the batch axis."""
Found = tuple[np.ndarray, np.ndarray]
"""(n, 4) corners in the input's pixels, and (n, classes) scores."""


@dataclass(frozen=True, slots=True)
class Layout:
    decode: Callable[[Outputs, Size, int], Found]
    """Takes the outputs, the input's size and the number of classes."""
    fit: Literal["corner", "centre", "stretch"]
    """Where the picture goes in an input of another shape."""
    rgb: bool = True
    """It takes RGB in 0..1. Otherwise it takes BGR in 0..255."""
    imagenet: bool = False
    """It takes values normalised by ImageNet's mean and deviation."""
    outputs: tuple[str | int, ...] = (0,)
    exact: bool = True
    """The graph computes coordinates, which 16-bit floats would round."""
    typical_score: float | None = None
    classes: int = 0
    any_size: bool = False


def _decode_yolox(outputs: Outputs, size: Size, _: int) -> Found:
    """Rows of offsets from a cell, logarithmic sizes, objectness and class scores."""
    likely = np.flatnonzero(outputs[0][:, 4] > MIN_SCORE)
    rows, cells = outputs[0][likely], _cells(size)[likely]
    boxes = np.hstack([rows[:, :2] + cells[:, :2], np.exp(rows[:, 2:4])]) * cells[:, 2:]
    return corners(boxes), rows[:, 4:5] * rows[:, 5:]


def _decode_columns(outputs: Outputs, _: Size, classes: int) -> Found:
    """Columns of centre, size and class scores. Keypoints or mask weights may follow."""
    columns = outputs[0][: 4 + classes, outputs[0][4 : 4 + classes].max(0) > MIN_SCORE].T
    return corners(columns[:, :4]), columns[:, 4:]


def _decode_final(outputs: Outputs, _: Size, classes: int) -> Found:
    """Rows of corners, score and class, from a model that suppresses overlaps itself."""
    rows = outputs[0][outputs[0][:, 4] > MIN_SCORE]
    return rows[:, :4], _score_table(rows[:, 4], rows[:, 5], classes)


def _decode_queries(outputs: Outputs, size: Size, classes: int) -> Found:
    """Rows of centre and size in 0..1, then either each class's score, or a score and a class."""
    boxes, rest = outputs[0][:, :4], outputs[0][:, 4:]
    # With two classes both forms have six columns, but only class numbers are all whole.
    labelled = rest.shape[1] == 2 and (classes != 2 or not (rest[:, 1] % 1).any())
    scores = _score_table(rest[:, 0], rest[:, 1], classes) if labelled else rest.copy()
    return corners(boxes) * np.tile(size[::-1], 2), scores


def _decode_labelled(outputs: Outputs, _: Size, classes: int) -> Found:
    boxes, scores, labels = outputs
    return boxes.copy(), _score_table(scores, labels, classes)


def _decode_logits(outputs: Outputs, size: Size, _: int) -> Found:
    boxes, logits = outputs
    return corners(boxes) * np.tile(size[::-1], 2), sigmoid(logits)


YOLOX = Layout(_decode_yolox, "corner", rgb=False, exact=False, typical_score=0.8)
ULTRALYTICS = Layout(_decode_columns, "centre", typical_score=0.85)
ULTRALYTICS_FINAL = replace(ULTRALYTICS, decode=_decode_final)
ULTRALYTICS_RT_DETR = Layout(_decode_queries, "stretch")
RT_DETR = Layout(_decode_labelled, "stretch", outputs=("boxes", "scores", "labels"))
"""D-FINE's too."""
RF_DETR = Layout(_decode_logits, "stretch", imagenet=True, outputs=("dets", "labels"))


def recognise(file: ModelFile) -> Layout:
    """Tell the kind from the outputs' names, or else from the output for a blank picture."""
    named = {name for output in file.graph.outputs for name in output.names}
    if named >= set(RT_DETR.outputs) or named >= set(RF_DETR.outputs):
        return _recognise_named(file, RT_DETR if "boxes" in named else RF_DETR)
    output = None
    with suppress(RuntimeError):  # it may ask for more boxes than a small input has
        output = file.run_on_grey(OTHER_SIZE)
    if output is not None and len(_cells(OTHER_SIZE)) in output.shape[1:]:
        return replace(_recognise_output(file, output, OTHER_SIZE), any_size=True)
    return _recognise_output(file, file.run_on_grey(file.size), file.size)


def _recognise_named(file: ModelFile, layout: Layout) -> Layout:
    graph = file.at(file.size)
    if graph is None:
        raise file.unknown()
    boxes, scores = (graph.output(name).partial_shape for name in layout.outputs[:2])
    ranks = (3, 2 if layout is RT_DETR else 3)
    if (boxes.rank, scores.rank) != ranks or boxes[2] != 4:
        raise file.unknown()
    if layout is RF_DETR:
        if scores[2].is_dynamic:
            raise file.unknown()
        return replace(layout, classes=scores[2].get_length())
    # The best boxes are picked from a flattened table of queries by classes.
    table = graph.output("scores").get_node().input_value(0)
    while table.get_node().inputs() and table.partial_shape.rank != 3:
        table = table.get_node().input_value(0)
    counted = table.partial_shape.rank == 3 and table.partial_shape[2].is_static
    classes = table.partial_shape[2].get_length() if counted else len(COCO_NAMES)
    return replace(layout, classes=len(file.names) or classes)


def _recognise_output(file: ModelFile, output: np.ndarray | None, size: Size) -> Layout:
    names, task = len(file.names), file.metadata.get("task")
    if output is None or output.ndim != 3 or task not in (None, "detect", "pose", "segment"):
        raise file.unknown()
    _, rows, columns = output.shape
    usual = len(_cells(size))
    # The P2 and P6 variants of Ultralytics have one more level.
    cells = {usual, len(_cells(size, (4, 8, 16, 32))), len(_cells(size, (8, 16, 32, 64)))}
    boxes_only = task in (None, "detect")
    if rows == usual and 5 < columns <= MAX_CLASSES and names in (0, columns - 5):
        if np.median(output[0, :, :2]) > 4:
            raise file.unknown("YOLOX must be exported without --decode_in_inference")
        return replace(YOLOX, classes=columns - 5)
    plain = len(file.graph.outputs) == 1 and boxes_only
    if columns in cells and max(4, 3 + names) < rows <= MAX_CLASSES and (names or plain):
        return replace(ULTRALYTICS, classes=names or rows - 4)
    if names and rows not in cells and rows < usual:
        # Older exports do not name their head; their boxes are fractions, and YOLO's are pixels.
        fractions = 0 < output[..., :4].max(initial=0) <= 1
        queries = file.metadata.get("head") == "RTDETRDecoder" or fractions
        if boxes_only and (queries if columns == 6 else columns == 4 + names):
            return replace(ULTRALYTICS_RT_DETR, classes=names)
        if columns == 6 or (columns > 6 and not boxes_only):
            return replace(ULTRALYTICS_FINAL, classes=names)
    raise file.unknown()


def _score_table(scores: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    return scores[:, None] * (np.rint(labels[:, None]) == np.arange(classes))


@lru_cache(maxsize=64)
def _cells(size: Size, strides: tuple[int, ...] = (8, 16, 32)) -> np.ndarray:
    """(n, 3): the column, row and stride of each cell that predicts a box."""
    levels = []
    for stride in strides:
        rows, columns = np.indices((size[0] // stride, size[1] // stride)).reshape(2, -1)
        levels.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.vstack(levels)
