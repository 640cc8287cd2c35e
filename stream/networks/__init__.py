"""The detector, the pose network, their files and their threads.

OpenVINO is imported when a network is loaded, and not before.
"""

from .base import Detector, PoseNetwork, class_label
from .cache import cache_directory
from .cores import default_threads
from .files import DETECTORS, demo_clip, fill_folder
from .loading import load_detector, load_pose_network
from .workers import Workers

__all__ = [
    "DETECTORS",
    "Detector",
    "PoseNetwork",
    "Workers",
    "cache_directory",
    "class_label",
    "default_threads",
    "demo_clip",
    "fill_folder",
    "load_detector",
    "load_pose_network",
]
