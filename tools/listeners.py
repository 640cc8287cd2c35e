"""What a service has once for all its cameras: the page and the listeners."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from steertrack.sinks.listener import Listener, Listeners
from steertrack.sinks.zones import Layout

from .alerts import mqtt_settings, open_mqtt, open_webhooks, webhook_settings
from .config import CameraConfig, Config, read_secret
from .features import Feature, Host

if TYPE_CHECKING:
    from steertrack.sinks.preview import Preview


FEATURES: list[Feature] = [
    Feature(mqtt_settings, open_mqtt),
    Feature(webhook_settings, open_webhooks),
]


def feature_settings(config: Config) -> list[Any]:
    return [feature.settings(config) for feature in FEATURES]


class OpenFeatures(Listeners):
    """The listeners of the features that are on."""

    def __init__(self) -> None:
        super().__init__()
        self._open: dict[int, tuple[Any, Listener]] = {}

    def configure(self, settings: list[Any], host: Host) -> None:
        """Open those whose `feature_settings` have changed. One that fails to stays as it was."""
        for index, wanted in enumerate(settings):
            before = self._open[index][0] if index in self._open else None
            if wanted != before:
                self._close(index)
                try:
                    self._start(index, wanted, host)
                except Exception:
                    self._start(index, before, host)
                    raise

    def close(self) -> None:
        with ExitStack() as stack:
            for index in self._open:
                stack.callback(self._close, index)

    def _start(self, index: int, settings: Any, host: Host) -> None:
        if settings is not None:
            listener = FEATURES[index].open(settings, host)
            for name, camera in host.config.cameras.items():
                listener.on_camera(name, layout_of(camera))
            for name, site in host.config.sites.items():
                listener.on_camera(name, site.layout())
            self._open[index] = (settings, listener)
            self.members = [listener for _, listener in self._open.values()]

    def _close(self, index: int) -> None:
        if index in self._open:
            _, listener = self._open.pop(index)
            self.members = [member for member in self.members if member is not listener]
            listener.close()


def layout_of(camera: CameraConfig) -> Layout:
    return Layout(camera.zones, camera.lines, camera.ignored)


def read_token(config: Config) -> str | None:
    if config.preview is None:
        return None
    from steertrack.sinks.access import check_access

    token = read_secret("preview_token", config.preview_token_env, config.preview_token_file)
    check_access(config.preview_host, token, config.insecure)
    return token


def open_preview(config: Config, token: str | None, resources: ExitStack) -> Preview | None:
    if config.preview is None:
        return None
    from steertrack.sinks.preview import Preview

    return resources.enter_context(
        Preview(config.preview, host=config.preview_host, token=token, insecure=config.insecure)
    )
