"""The pose network: MediaPipe's BlazePose, on one person's crop."""

from pathlib import Path

import cv2
import numpy as np

from steertrack.online.types import Frame, PoseObservation, PoseRequest

from .base import sigmoid
from .crops import GREY, warp_square
from .runtime import (
    ONE_THREAD,
    Hardware,
    Network,
    cached_compiler,
    compile_graph,
    constant,
    core,
    ov,
)

SIDE = 256
SILHOUETTE_SIDE = 64
# COCO's 17 joints among BlazePose's landmarks, then the two that frame the next crop.
LANDMARKS = np.array([0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28, 33, 34])
HEAT_WINDOW = np.arange(-3, 4)


class BlazePose:
    def __init__(self, path: Path, hardware: Hardware = ONE_THREAD) -> None:
        copies = cached_compiler("blazepose", lambda: _graph(path), [Path(__file__)], hardware)
        self._network = Network(copies, hardware)
        self._network.prepare((1, SIDE, SIDE, 3))

    def observe(self, frame: Frame, request: PoseRequest) -> PoseObservation:
        to_frame = request.to_frame()
        crop = warp_square(frame.bgr(), to_frame, SIDE)
        if request.hidden is not None:
            others = cv2.resize(request.hidden, (SIDE, SIDE)).astype(np.float32) / 255
            crop = cv2.blendLinear(np.full_like(crop, GREY), crop, others, 1 - others)
        with self._network.run(cv2.cvtColor(crop, cv2.COLOR_BGR2RGB)[None]) as outputs:
            raw, presence, mask, heat = outputs
            landmarks = raw.reshape(-1, 5)[LANDMARKS]
            points = _refined(landmarks[:, :2] / SIDE, heat[0])
            size = (SILHOUETTE_SIDE, SILHOUETTE_SIDE)
            cover = cv2.resize(sigmoid(mask[0, :, :, 0]), size, interpolation=cv2.INTER_AREA)
            score = presence.item()
        points = points @ to_frame[:, :2].T + to_frame[:, 2]
        keypoints = np.column_stack([points[:17], sigmoid(landmarks[:17, 3])])
        silhouette = (255 * cover + 0.5).astype(np.uint8)
        return PoseObservation(request, score, keypoints, silhouette, points[17:])


def _graph(path: Path) -> ov.Model:
    """The published graph on uint8 pixels, without its 3D landmarks."""
    whole = core.read_model(path)
    _halve_silhouette(whole)
    steps = ov.preprocess.PrePostProcessor(ov.Model(whole.outputs[:4], whole.get_parameters()))
    steps.input().tensor().set_element_type(ov.Type.u8)
    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)
    return steps.build()


def _halve_silhouette(model: ov.Model) -> None:
    """Leave out the silhouette's last doubling in size, which takes a sixth of the time.

    On the coarser grid, each outer tap of the later filters falls half way to the next pixel.
    """
    nodes = model.get_ordered_ops()
    spread = np.array([[0.5, 0, 0], [0.5, 1, 0.5], [0, 0, 0.5]])
    for node in nodes:
        if "Convolution" in node.get_type_name() and node.output(0).shape[2] == SIDE:
            kernel = compile_graph(ov.Model([node.input_value(1)], []), exact=True)([])[0]
            if kernel.shape[-1] == 3:
                node.input(1).replace_source_output(constant(spread @ kernel @ spread.T).output(0))
    doubling = [node for node in nodes if node.get_type_name() == "Interpolate"][-1]
    doubling.output(0).replace(doubling.input_value(0))
    model.validate_nodes_and_infer_types()


def _refined(points: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Move each point of the unit square to the centre of the heat near it, where there is any."""
    side = len(heat)
    cells = np.floor(points * side).astype(int)[:, :, None] + HEAT_WINDOW
    inside = (cells >= 0) & (cells < side)
    x, y = cells.clip(0, side - 1).transpose(1, 0, 2)
    weights = sigmoid(heat[y[:, :, None], x[:, None, :], LANDMARKS[:, None, None]])
    weights *= inside[:, 1, :, None] & inside[:, 0, None, :]
    moments = np.column_stack([(weights.sum(1) * x).sum(1), (weights.sum(2) * y).sum(1)])
    centres = moments / np.maximum(weights.sum((1, 2)), 1e-9)[:, None] / side
    return np.where(weights.max((1, 2))[:, None] >= 0.5, centres, points)
