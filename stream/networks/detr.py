"""The default detector. Nothing outside this module and its graph depends on DETR."""

import json
from functools import partial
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
from .runtime import Network, compile_graph, compile_once, ov

RANGES = Path(__file__).with_name("detr_ranges.json")
"""The top of each int8 activation, as `python -m steertrack.tools.calibrate` measures it."""
CELLS = 300
"""The size of a whole frame's input, in cells of 32x32 pixels: 640x480 or 736x416."""


class Detr(Detector):
    name = "DETR-R50"
    delay = 0.2
    typical_score = 0.99
    classes = COCO_IDS

    def __init__(self, path: Path, threads: int = 1, team: int = 1, *, plain: bool = False) -> None:
        """`path` holds the published weights. `plain` leaves out int8, for comparisons."""

        def build() -> ov.Model:
            ranges = None if plain else json.loads(RANGES.read_text("utf-8"))
            return DetrGraph(load_file(path), ranges).model

        recipe = [RANGES, Path(detr_graph.__file__), Path(int8.__file__)]
        if plain:
            self._network = Network(partial(compile_graph, build()), threads, team)
        else:
            self._network = Network(compile_once("detr", build, recipe), threads, team)

    def look(self, image: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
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
