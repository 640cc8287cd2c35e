"""A detector that runs an exported graph: YOLOX, or any other kind in `layouts`."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from steertrack.online.frames.images import shrink

from . import mosaic
from .base import Detector, class_label
from .coco import COCO_IDS, COCO_NAMES
from .crops import GREY, STRIDE, grid_for
from .layouts import YOLOX, Layout, recognise
from .model_file import ModelFile, Size
from .runtime import ONE_THREAD, Hardware, Network, compiler, ov, shape_compiler
from .yolox import cut_head, fold_focus

IMAGENET_MEAN, IMAGENET_DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
PLACEHOLDER_NAMES = ("class0", "item", "0", "")
"""What training tools call a lone class that was given no name."""


class ExportedDetector(Detector):
    """Where the graph allows it, the input takes the picture's shape at the exported area.

    `as_exported` keeps the exported shape and pads it, as the models' own examples do.
    """

    def __init__(
        self, path: Path, hardware: Hardware = ONE_THREAD, *, as_exported: bool = False
    ) -> None:
        file = ModelFile(path)
        layout = self._layout = recognise(file)
        self.name = path.name
        self.classes = _columns(file.names, layout.classes)
        self.typical_score = layout.typical_score
        self.delay = _delay(file)
        self._size = file.size
        self._any_size = layout.any_size and not as_exported
        self.side = float(np.sqrt(np.prod(self._size)))
        self.max_crops = mosaic.MAX_CROPS if self._any_size else 0
        fold_focus(file.graph)
        self._file, self._hardware = file, hardware
        self._narrowed: dict[tuple[str, ...], Detector] = {}
        if not self._any_size or hardware.device != "CPU":
            self._network.prepare((1, *file.size, 3))

    @cached_property
    def _network(self) -> Network:
        return self._compile(self._file.graph)

    def only(self, classes: Sequence[str]) -> Detector:
        if self._layout.decode is not YOLOX.decode or not self._any_size:
            return self
        if (names := tuple(classes)) not in self._narrowed:
            narrow = copy(self)
            if graph := cut_head(self._file.graph, [self.classes[name] for name in names]):
                narrow.classes = {name: column for column, name in enumerate(names)}
                narrow._network = self._compile(graph)
            self._narrowed[names] = narrow
        return self._narrowed[names]

    def _compile(self, model: ov.Model) -> Network:
        hardware, exact = self._hardware, self._layout.exact
        graph = _on_pixels(model.clone(), (-1, -1) if self._any_size else self._size, self._layout)
        if self._any_size:
            return Network(shape_compiler(graph, hardware, self._file.graph_file, exact), hardware)
        return Network(compiler(graph, hardware, exact=exact), hardware)

    def look(
        self, image: np.ndarray, share: float, area: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        height, width = self._size
        if self._any_size:
            rows, columns = grid_for(image, area * height * width / STRIDE**2, 1)
            height, width = rows * STRIDE, columns * STRIDE
        source = np.array(image.shape[1::-1])
        scale = (width, height) / source
        scale = scale if self._layout.fit == "stretch" else scale.min()
        fitted = np.maximum(np.rint(source * scale), 1).astype(int)
        spare = (width, height) - fitted
        left, top = corner = spare // 2 * (self._layout.fit == "centre")
        right, bottom = spare - corner
        pixels = cv2.copyMakeBorder(
            shrink(image, *fitted), top, bottom, left, right, cv2.BORDER_CONSTANT, value=[GREY] * 3
        )
        boxes, scores = self._run(pixels, recurring=self._any_size and share == 1)
        return (boxes - np.tile(corner, 2)) * np.tile(source / fitted, 2), scores

    def look_unscaled(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._run(image, recurring=True)

    def _run(self, pixels: np.ndarray, recurring: bool) -> tuple[np.ndarray, np.ndarray]:
        size = (pixels.shape[0], pixels.shape[1])
        with self._network.run(pixels[None], recurring=recurring) as outputs:
            return self._layout.decode([each[0] for each in outputs], size, self._layout.classes)


def _columns(names: list[str], count: int) -> dict[str, int]:
    """Each class's column. A lone class with no name is `person`, unless asked for by number."""
    if not names and count == len(COCO_NAMES):
        names = list(COCO_NAMES)
    elif not names and count == max(COCO_IDS.values()) + 1:
        return COCO_IDS
    names = names[:count] or [f"class{column}" for column in range(count)]
    columns = {class_label(name): column for column, name in enumerate(names)}
    unnamed = len(names) == 1 and names[0] in PLACEHOLDER_NAMES
    return {"person": 0} | columns if unnamed else columns


def _on_pixels(model: ov.Model, size: Size, layout: Layout) -> ov.Model:
    """The graph from uint8 BGR pixels to the outputs that are decoded."""
    model.reshape([1, 3, *size])
    outputs = [model.output(each) for each in layout.outputs]
    steps = ov.preprocess.PrePostProcessor(ov.Model(outputs, model.get_parameters()))
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32)
    if layout.rgb:
        steps.input().preprocess().reverse_channels().scale(255.0)
    if layout.imagenet:
        steps.input().preprocess().mean(IMAGENET_MEAN).scale(IMAGENET_DEVIATION)
    for number in range(len(outputs)):
        steps.output(number).tensor().set_element_type(ov.Type.f32)
    return steps.build()


def _delay(file: ModelFile) -> float:
    """About the time that a fast core takes. It is counted, not timed, so that replays repeat."""
    graph = file.at(file.size)
    if graph is None:
        raise file.unknown()
    products = 0.0
    for node in graph.get_ops():
        kind = node.type_info.name
        if kind in ("Convolution", "MatMul") and node.get_output_partial_shape(0).is_static:
            first, second = (
                list(node.input(n).get_partial_shape().get_min_shape()) for n in (0, 1)
            )
            products += np.prod(node.output(0).shape) * np.prod(
                second[1:] if kind == "Convolution" else first[-1:]
            )
    return round(min(0.015 + float(products) / 1e11, 1.0), 3)
