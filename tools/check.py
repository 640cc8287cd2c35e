"""`steertrack check`: all that a start would refuse, without a socket, a lock or a download."""

from pathlib import Path

from steertrack.online.types import InputError

from .config import MAX_CAMERAS, Config
from .config_file import load_config
from .pipelines import open_networks, open_source
from .reload import blaming, resolve


def check_file(path: Path) -> list[str]:
    """Raises for a wrong file, and gives the lines to print for a right one."""
    config = load_config(path)
    resolved = resolve(config)
    notes = []
    for name in config.cameras:
        try:
            open_source(resolved, name, persistent=False)
        except InputError as error:
            if len(config.cameras) == 1:
                raise
            notes.append(f"{error}; it would be tried again and again")
    check_models(config)
    if len(config.cameras) > MAX_CAMERAS:
        notes.append(f"More than {MAX_CAMERAS} cameras need steertrack fleet.")
    cameras = config.cameras.values()
    zones, lines = sum(len(c.zones) for c in cameras), sum(len(c.lines) for c in cameras)
    return [*notes, f"{path} is valid: {len(cameras)} camera(s), {zones} zone(s), {lines} line(s)"]


def check_models(config: Config) -> None:
    """Load the networks that the configuration takes from files."""
    if not config.cameras:
        return
    networks = open_networks(config)
    with networks.workers:
        for name, camera in config.cameras.items():
            is_fetched = not config.models and _may_be_fetched(camera.detector)
            detector = "none" if is_fetched else camera.detector
            pose = camera.pose and bool(config.models)
            with blaming(config, name):
                networks.plan(detector, camera.detections, camera.detect_rate, pose, camera.classes)


def _may_be_fetched(detector: str | None) -> bool:
    """A configuration's paths are absolute by now, and anything else names a published model."""
    return detector is None or not Path(detector).is_absolute()
