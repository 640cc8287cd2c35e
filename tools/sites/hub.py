"""All the sites of a configuration."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from steertrack.sinks.history.updates import CountStore
from steertrack.sinks.listener import Listeners
from steertrack.sinks.publisher import Publisher
from steertrack.sinks.site_outputs import SiteOutputs

from ..config import Config
from ..storage import keeps_totals
from .feed import Update
from .site import Site

if TYPE_CHECKING:
    from steertrack.sinks.preview import Preview


class Sites:
    """The `Inlet` of cameras in this process, and of a fleet's workers through a `Collector`."""

    def __init__(
        self,
        publisher: Publisher | None,
        preview: Preview | None,
        listeners: Listeners,
        tapped: bool = False,
    ) -> None:
        """`tapped` says that the listeners hear what is published, and need not be told."""
        self._tapped = tapped
        self._publisher, self._preview, self._listeners = publisher, preview, listeners
        self._sites: dict[str, Site] = {}
        self._by_camera: dict[str, Site] = {}
        """Replaced whole, since the cameras' threads read it."""
        self._ended: dict[str, Update] = {}

    def apply(self, config: Config, state: CountStore | None) -> None:
        """Start, change and end sites, at the start and after a reload."""
        for name, site in list(self._sites.items()):
            own = config.sites.get(name)
            if not own or (own.files(), config.is_live(name)) != (site.config.files(), site.live):
                self._remove(name)
        for name, own in config.sites.items():
            self._listeners.on_camera(name, own.layout())
            if name in self._sites:
                self._sites[name].reconfigure(own)
            else:
                self._add(name, config, state)
            if self._preview:
                grounds = {camera: config.cameras[camera].ground for camera in own.cameras}
                self._sites[name].outputs.floor = self._preview.add_site(
                    name, own.layout(), grounds
                )
        self._by_camera = {c: site for site in self._sites.values() for c in site.config.cameras}
        for camera, update in list(self._ended.items()):
            # A site must not wait for a file that ended before it was listed there.
            if camera in config.cameras:
                self.offer(update, patience=None)
            else:
                self._ended.pop(camera, None)

    def offer(self, update: Update, patience: float | None) -> bool:
        if update.last:
            self._ended[update.camera] = update
        else:
            self._ended.pop(update.camera, None)
        site = self._by_camera.get(update.camera)
        return site is None or site.clock.offer(update, patience)

    def close(self) -> None:
        """Call it after the cameras have ended."""
        with ExitStack() as stack:
            while self._sites:
                stack.callback(self._sites.popitem()[1].close)

    def _add(self, name: str, config: Config, state: CountStore | None) -> None:
        own, live = config.sites[name], config.is_live(name)
        cameras = [config.cameras[camera] for camera in own.cameras]
        outputs = SiteOutputs(
            name,
            live=live,
            dated=not live and cameras[0].start_utc() is not None,
            publisher=self._publisher,
            state=state if any(keeps_totals(config, camera) for camera in cameras) else None,
            listeners=None if self._tapped else self._listeners,
            files=own.files(),
            zones=own.zones,
            lines=own.lines,
            inputs=config.inputs(),
        )
        self._sites[name] = Site(own, outputs, live)

    def _remove(self, name: str) -> None:
        self._sites.pop(name).close()
        self._listeners.on_camera(name, None)
        if self._preview:
            self._preview.remove_site(name)
