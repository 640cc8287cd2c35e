"""The outputs that all cameras of a service, or of a fleet, have in common."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from steertrack.sinks.destination import check_unlocked
from steertrack.sinks.history.updates import CountStore
from steertrack.sinks.messages import KINDS
from steertrack.sinks.publisher import Publisher
from steertrack.sinks.recording import Files

from .config import Config
from .config_writer import ConfigWriter
from .features import Host
from .listeners import OpenFeatures, layout_of, open_preview
from .reload import Changes, Resolved
from .sites.hub import Sites
from .storage import has_counts_to_keep, open_state

if TYPE_CHECKING:
    from .fleet.proxy import Tap


class SharedOutputs:
    """The page, the state file, the listeners and the sites. They close with `resources`.

    `connect` it, and then `configure` it at the start and at each reload. A fleet's worker gives
    its own `store` and never configures it, since the rest is with the launcher.
    """

    def __init__(
        self,
        resolved: Resolved,
        resources: ExitStack,
        reload: Callable[..., object],
        store: CountStore | None = None,
    ) -> None:
        self._config, self._resources, self._reload = resolved.config, resources, reload
        self.preview = open_preview(self._config, resolved.token, resources)
        self.state_file = None if store else open_state(self._config, resources)
        self.store: CountStore | None = store or self.state_file
        self.listeners = OpenFeatures()
        if self.preview:
            self.preview.history = self.state_file.path if self.state_file else None
            self.preview.shapes = ConfigWriter(lambda: self._config, reload)

    def connect(self, publisher: Publisher | None, tap: Tap | None = None) -> None:
        """With a `tap`, listeners get their messages from it, and not from the cameras."""
        self._publisher, self._tap = publisher, tap
        self._resources.callback(self.listeners.close)
        if tap:
            self._resources.callback(tap.close)
        self.sites = Sites(publisher, self.preview, self.listeners, tapped=tap is not None)
        self._resources.callback(self.sites.close)

    def configure(self, new: Resolved) -> None:
        config = new.config
        check_unlocked(recordings(_site_files(config)) - recordings(_site_files(self._config)))
        if self.state_file and has_counts_to_keep(config):
            self.state_file.open()
        send = self._publisher.send if self._publisher else lambda topic, payload: None
        self.listeners.configure(new.features, Host(config, self.preview, send, self._reload))
        if self._tap:
            self._tap.subscribe([kind for kind in KINDS if self.listeners.wants(kind)])
        self.sites.apply(config, self.store)
        if self.preview:
            self.preview.set_token(new.token)
        self._config = config

    def announce(self, changes: Changes) -> None:
        """Tell the listeners and the page of the cameras that a reload has changed."""
        for name in changes.removed:
            self.listeners.on_camera(name, None)
            if self.preview:
                self.preview.remove_camera(name)
        for name in (*changes.added, *changes.restarted, *changes.updated):
            self.listeners.on_camera(name, layout_of(self._config.cameras[name]))


def recordings(files: Mapping[str, Files]) -> set[Path]:
    return {path.resolve() for name, own in files.items() for path in own.paths(name).values()}


def _site_files(config: Config) -> dict[str, Files]:
    return {name: site.files() for name, site in config.sites.items()}
