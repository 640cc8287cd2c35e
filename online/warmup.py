"""A few made-up frames that reach every kernel, so that no real frame waits for the compiler."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from .frames.images import frame_from_image
from .settings import Settings
from .types import Detections, Extras, PoseObservation, PoseRequest

FEATURES = ("poses", "masks", "stereo", "motion")
"""What has kernels of its own. `masks` covers all extras, and `motion` is having no detector."""

_JOINTS = np.array(
    [
        (0, -33), (1, -34), (-1, -34), (3, -33), (-3, -33), (8, -24), (-8, -24), (10, -12),
        (-10, -12), (10, 0), (-10, 0), (5, 0), (-5, 0), (5, 18), (-5, 18), (5, 36), (-5, 36),
    ]
)  # fmt: skip


def warm_up(new_tracker: Callable[[Settings], Any], features: Collection[str] = FEATURES) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (2, 40, 60), np.uint8)
    ground, cloth = noise.repeat(3, 1).repeat(3, 2)
    for motion_only in (False, True) if "motion" in features else (False,):
        tracker = new_tracker(Settings(motion_only=motion_only))
        crops: list[PoseRequest] = []
        for n in range(9):
            image, x = ground.copy(), 30 + 3 * n
            image[20:100, x : x + 30] = cloth[:80, :30]
            image[30:90, 150 - 2 * n : 175 - 2 * n] = cloth[:60, 40:65]
            if n == 5:
                image[20:60, x : x + 30] = 0  # points are lost, and sought again
            if n == 8:
                image = np.roll(image, 4, 1)  # the camera pans
            right = np.roll(image, -3, 1) if n > 6 and "stereo" in features else None
            frame = frame_from_image(image, n + 1, n / 10, right)
            other = 2.0 if n < 4 else 150.0  # a lost track, and a new one that might continue it
            boxes = np.array([[x, 20, x + 30, 100], [other, 30, other + 25, 90]])
            found = Detections(boxes, np.full(2, 0.99))
            last = n == 8
            tracker.update(
                frame,
                None if motion_only else found,
                poses=[_stand_in(crop) for crop in crops],
                extras=Extras(n > 6, last, last) if "masks" in features else None,
            )
            crops = tracker.pose_requests() if "poses" in features else []
            tracker.detection_request()
        tracker.finish()


def _stand_in(request: PoseRequest) -> PoseObservation:
    silhouette = np.zeros((64, 64), np.uint8)
    silhouette[8:56, 24:40] = 255
    keypoints = np.column_stack([_JOINTS + np.array(request.center), np.ones(len(_JOINTS))])
    return PoseObservation(request, 0.99, keypoints, silhouette)
