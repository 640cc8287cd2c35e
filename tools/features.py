"""How a listener that the configuration switches on is described, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from steertrack.sinks.listener import Listener

from .config import Config

if TYPE_CHECKING:
    from steertrack.sinks.preview import Preview


@dataclass(frozen=True, slots=True)
class Host:
    """What the service, or a fleet's launcher, offers a listener."""

    config: Config
    """As it was when the listener was opened."""
    preview: Preview | None
    send: Callable[[bytes, bytes], None]
    """Publishes a topic and a payload, from any thread."""
    reload: Callable[[], object]


class Feature(NamedTuple):
    settings: Callable[[Config], Any]
    """All that the listener depends on, with its secrets, or None when it is off.

    It raises InputError for a wrong configuration, and changes nothing.
    """
    open: Callable[[Any, Host], Listener]
