"""From the `[mqtt]` and `[[webhooks]]` tables to their listeners."""

import hashlib
import socket
import ssl
from typing import TYPE_CHECKING, Any

from steertrack.online.types import InputError
from steertrack.sinks.alerts.common import Address
from steertrack.sinks.alerts.settings import Mqtt, Receiver, Webhook
from steertrack.sinks.listener import Listener
from steertrack.stream.urls import split_url

from .config import Config, read_secret

if TYPE_CHECKING:
    from .features import Host


def mqtt_settings(config: Config) -> tuple[Mqtt, Address] | None:
    try:
        return (config.mqtt, _address(config.mqtt, "mqtt")) if config.mqtt else None
    except InputError as error:
        raise InputError(f"{config.file}: mqtt: {error}") from None


def open_mqtt(settings: tuple[Mqtt, Address], host: Host) -> Listener:
    from steertrack.sinks.alerts.mqtt import Broker

    # The same at each start, so that the broker drops a dead connection before we say `online`.
    identity = f"{socket.gethostname()} {host.config.file} {settings[0].prefix}"
    return Broker(*settings, "steertrack" + hashlib.sha256(identity.encode()).hexdigest()[:12])


def webhook_settings(config: Config) -> list[tuple[Webhook, Address]] | None:
    hooks = []
    for number, hook in enumerate(config.webhooks):
        try:
            _check_choices(hook, config)
            token = read_secret("token", hook.token_env, hook.token_file)
            hooks.append((hook, _address(hook, "http", token)))
        except InputError as error:
            raise InputError(f"{config.file}: webhooks[{number}]: {error}") from None
    return hooks or None


def open_webhooks(hooks: list[tuple[Webhook, Address]], host: Host) -> Listener:
    from steertrack.sinks.alerts.webhooks import Webhooks

    return Webhooks(hooks)


def _check_choices(hook: Webhook, config: Config) -> None:
    """A mistyped name would silence an alarm."""
    places: dict[str, Any] = {**config.cameras, **config.sites}
    for name in hook.cameras:
        if name not in places:
            raise InputError(f"cameras: there is no camera or site named {name!r}")
    chosen = [places[name] for name in hook.cameras or places]
    shapes = {shape.name for place in chosen for shape in (*place.zones, *place.lines)}
    for name in hook.shapes:
        if name not in shapes:
            raise InputError(f"shapes: its cameras have no zone or line named {name!r}")


def _address(receiver: Receiver, scheme: str, token: str | None = None) -> Address:
    url = split_url(receiver.url)
    if url is None or url.scheme not in (scheme, f"{scheme}s"):
        raise InputError(f"url must begin with {scheme}:// or {scheme}s://")
    try:
        url.hostname.encode("idna")
    except UnicodeError:
        raise InputError("the URL's host is not valid") from None
    secure = url.scheme != scheme
    if scheme == "mqtt" and url.path.strip("/"):
        raise InputError("a broker's URL has no path; set prefix for the topics")
    password = read_secret("password", receiver.password_env, receiver.password_file)
    if (password or url.password) and not url.user:
        raise InputError(f"a password needs a user in the URL: {url.scheme}://USER@host")
    if token and url.user:
        raise InputError("give a user in the URL or a token, not both")
    if token and not (token.isascii() and token.isprintable()):
        raise InputError("the token must be one line of ASCII")
    if receiver.ca_file:
        if not secure:
            raise InputError(f"ca_file needs a URL that begins with {scheme}s://")
        try:
            ssl.create_default_context(cafile=receiver.ca_file)
        except OSError as error:
            cause = (
                "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            )
            raise InputError(f"cannot use ca_file: {cause}") from None
    password = password or url.password
    return Address(url.label, url.hostname, url.port, secure, url.user, password, url.path, token)
