"""From a camera's configuration to its source and pipeline, with the networks and kernels."""

from pathlib import Path

from steertrack.online.types import InputError
from steertrack.stream.kernels import features_for, load_kernels
from steertrack.stream.pipeline import Pipeline
from steertrack.stream.plans import SharedNetworks
from steertrack.stream.reader import Reader
from steertrack.stream.stereo import open_reader

from .config import MAX_CAMERAS, Config
from .reload import Resolved, blaming


class Kernels:
    """Loads each feature's kernels once: a needless warm-up takes time from running cameras."""

    def __init__(self) -> None:
        self._loaded: set[str] | None = None

    def load(self, config: Config, masks: bool) -> None:
        """Without `masks`, their kernels are compiled in the background."""
        features = {
            feature
            for own in config.cameras.values()
            for feature in features_for(
                own.settings(), own.pose, masks, bool(own.right or own.side_by_side)
            )
        }
        if self._loaded is None or features - self._loaded:
            load_kernels(features, masks_later=True)
            self._loaded = {"masks", *features, *(self._loaded or ())}


def check_size(config: Config) -> None:
    if len(config.cameras) > MAX_CAMERAS:
        raise InputError(
            f"there are {len(config.cameras)} cameras, and one process takes {MAX_CAMERAS}; "
            "use steertrack fleet"
        )


def open_source(resolved: Resolved, name: str, persistent: bool) -> Reader:
    camera, password = resolved.cameras[name]
    # The other files of its site would wait for ever for one that cannot be opened.
    persistent &= camera.live or resolved.config.site_of(name) is None
    with blaming(resolved.config, name):
        left, *right = camera.views(password)
        reader = open_reader(left, next(iter(right), None), persistent)
        reader.check()
    return reader


def open_networks(config: Config) -> SharedNetworks:
    models = Path(config.models) if config.models else None
    return SharedNetworks(models, config.threads, len(config.cameras), config.device)


def open_pipeline(networks: SharedNetworks, config: Config, name: str, reader: Reader) -> Pipeline:
    own = config.cameras[name]
    with blaming(config, name):
        plan = networks.plan(own.detector, own.detections, own.detect_rate, own.pose, own.classes)
    return Pipeline(reader, plan, own.settings(), own.frames, checks_picture=reader.live)
