"""DETR-R50. Nothing outside this module and its graph depends on it."""

import json
import platform
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file

from steertrack.online.frames.images import shrink

from . import detr_graph, int8
from .base import Detector, corners
from .coco import COCO_IDS
from .crops import STRIDE, grid_for
from .detr_graph import BORDER, MEAN_BGR, DetrGraph, position_code
from .runtime import ONE_THREAD, Hardware, Network, cached_compiler, ov

RANGES = Path(__file__).with_name("detr_ranges.json")
"""The top of each int8 activation, as `python -m tools.research.calibrate` measures it."""
CELLS = 300
"""The size of a whole frame's input, in cells of 32x32 pixels: 640x480 or 736x416."""


class Detr(Detector):
    name = "detr-r50"
    delay = 0.2
    typical_score = 0.99
    classes = COCO_IDS

    def __init__(self, path: Path, hardware: Hardware = ONE_THREAD, *, plain: bool = False) -> None:
        """`path` holds the published weights. `plain` leaves out int8, for comparisons."""
        # On ARM OpenVINO only simulates int8, which is slower than floats.
        x86 = platform.machine().lower() in ("x86_64", "amd64")
        integers = not plain and x86 and hardware.device == "CPU"

        def build() -> ov.Model:
            ranges = json.loads(RANGES.read_text("utf-8")) if integers else None
            return DetrGraph(load_file(path), ranges).model

        recipe = [RANGES, Path(detr_graph.__file__), Path(int8.__file__)]
        name = "detr" if integers else "float-detr"
        self._network = Network(cached_compiler(name, build, recipe, hardware), hardware)
        self._network.prepare(*(each.shape for each in inputs(np.zeros((9, 16, 3), np.uint8))))

    def look(
        self, image: np.ndarray, share: float, area: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        height, width = image.shape[:2]
        with self._network.run(*inputs(image, share)) as (boxes, scores):
            return corners(boxes[0]) * (width, height, width, height), scores[0].copy()


def inputs(image: np.ndarray, share: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """The graph's inputs for a BGR picture that covers `share` of the frame."""
    rows, columns = grid_for(image, CELLS, share)
    pixels = shrink(image, columns * STRIDE, rows * STRIDE)
    border = (BORDER, BORDER, BORDER, BORDER)
    pixels = cv2.copyMakeBorder(pixels, *border, cv2.BORDER_CONSTANT, value=MEAN_BGR.tolist())
    return pixels[None], position_code(rows, columns)
