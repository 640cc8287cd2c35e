"""Where a configuration's totals and history are kept, and for which cameras."""

from contextlib import ExitStack
from pathlib import Path

from steertrack.sinks.state import StateFile, default_state_path
from steertrack.stream.sources import Source

from .config import CameraConfig, Config


def state_path(config: Config) -> Path | None:
    if config.state_file is not None:
        return Path(config.state_file)
    return default_state_path(Path(config.file)) if config.file else None


def keeps_totals(config: Config, camera: CameraConfig) -> bool:
    """A recording's counts start from nothing, unless it is dated or a state file is asked for."""
    dated = camera.start_utc() is not None
    return config.state_file is not None or dated or Source(camera.source).path is None


def has_counts_to_keep(config: Config) -> bool:
    kept = {name for name, camera in config.cameras.items() if keeps_totals(config, camera)}
    places = [config.cameras[name] for name in kept]
    sites = [site for site in config.sites.values() if kept.intersection(site.cameras)]
    return any(each.zones or each.lines for each in places) or any(
        each.zones or each.lines for each in sites
    )


def open_state(config: Config, resources: ExitStack) -> StateFile | None:
    """Nothing is made on the disk until there is something to count."""
    if (path := state_path(config)) is None:
        return None
    named_after = Path(config.file) if config.file and config.state_file is None else None
    return resources.enter_context(StateFile(path, config.history_megabytes, named_after))
