"""The crop through which the pose network sees one person, and none of their neighbours."""

from dataclasses import replace

import cv2
import numpy as np

from ..params.pose import CropParams
from ..scene import Figure, Scene
from ..types import PoseRequest
from .table import RING

_SIDE = 64
_CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]
_RETRY_ANGLES = (0.0, np.pi, np.pi / 2, -np.pi / 2)
"""The network finds only those who are roughly upright in their crop."""


def choose_crop(
    scene: Scene, figure: Figure, person: np.void, reach: float, failures: int, params: CropParams
) -> PoseRequest:
    """Centred on the hips and turned upright, as the network was trained; else from the box."""
    (left, top, right, bottom), scale = figure.box, scene.picture.scale
    centre, side = complex(left + right, top + bottom) / 2, max(right - left, bottom - top)
    joints = person["estimate"][scene.history.tick % RING]
    hips, neck = complex(joints[11:13].mean()), complex(joints[5:7].mean())
    size, (low, high) = params.anchor_margin * reach * float(person["torso"]), params.size_range
    inside = left <= (hips + neck).real / 2 <= right and top <= (hips + neck).imag / 2 <= bottom
    aspect = (right - left) / max(bottom - top, 1e-9)
    if person["newest"] >= 0 and inside and low * side < size < high * side:
        if aspect < params.aspects[0]:
            size = min(size, params.max_upright * params.margin * side)
        centre, angle = hips, float(np.angle((neck - hips) * 1j))
    else:
        whole = figure.visibility > params.whole_visibility and bottom < 0.98 * scene.picture.height
        tries = failures if whole and aspect > params.aspects[1] else 0
        size, angle = params.margin * side, _RETRY_ANGLES[tries % len(_RETRY_ANGLES)]
    place = centre.real / scale, centre.imag / scale
    request = PoseRequest(scene.frame.index, figure.id, place, size / scale, angle)
    return replace(request, hidden=_neighbours(scene, figure, request, params.own_margin))


def _neighbours(
    scene: Scene, figure: Figure, request: PoseRequest, margin: float
) -> np.ndarray | None:
    """Other people's boxes, less the figure's own. A limb flung out over nobody stays in view."""
    to_crop = cv2.invertAffineTransform(request.to_frame() * scene.picture.scale) * _SIDE
    own = np.add(figure.box, margin * (figure.box[3] - figure.box[1]) * np.array([-1, -1, 1, 1]))
    x, reach = request.center[0] * scene.picture.scale, 0.75 * request.size * scene.picture.scale
    others = [
        f.box
        for f in scene.figures
        if f is not figure and f.reported and f.visibility > 0.1
        if f.box[0] - reach < x < f.box[2] + reach
    ]
    if not others:
        return None
    corners = np.array([*others, own])[:, _CORNERS] @ to_crop[:, :2].T + to_crop[:, 2]
    hidden = np.zeros((_SIDE, _SIDE), np.uint8)
    for number, polygon in enumerate(np.floor(corners.clip(-1e4, 1e4)).astype(np.int32)):
        cv2.fillConvexPoly(hidden, polygon, 255 * (number < len(others)))
    return hidden if hidden.any() else None
