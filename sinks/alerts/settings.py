"""The `[mqtt]` and `[[webhooks]]` tables of the configuration. Their URLs may hold secrets."""

import re

from msgspec import Struct

from ...online.types import InputError
from ..messages import EventType


class Receiver(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: str
    password_env: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    """A certificate to trust in place of the system's."""
    verify_tls: bool = True
    snapshots: bool = False
    """Send a picture with each zone and line event."""

    def __post_init__(self) -> None:
        if self.password_env and self.password_file:
            raise InputError("give password_env or password_file, not both")

    def __repr__(self) -> str:
        return type(self).__name__


class Mqtt(Receiver, frozen=True, kw_only=True):
    prefix: str = "steertrack"
    discovery: bool = True
    discovery_prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        super().__post_init__()
        for key in ("prefix", "discovery_prefix"):
            if not re.fullmatch(r"[\w.-]{1,64}(/[\w.-]{1,64}){0,7}", getattr(self, key), re.A):
                raise InputError(f"{key} must be letters, digits, '_', '-' and '.', joined by '/'")


class Webhook(Receiver, frozen=True, kw_only=True):
    """An empty `cameras` or `shapes` means all."""

    token_env: str | None = None
    token_file: str | None = None
    events: tuple[EventType, ...] = ("entered", "dwelt", "crossed")
    cameras: tuple[str, ...] = ()
    shapes: tuple[str, ...] = ()
    """Names of zones and lines."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.token_env and self.token_file:
            raise InputError("give token_env or token_file, not both")
        if not self.events:
            raise InputError("events is empty; name some, or leave it out")
