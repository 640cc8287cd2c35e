"""The interface of whatever follows all cameras: history, alerts, a site's map."""

import logging
from collections.abc import Callable, Collection, Sequence

from ..online.types import Result
from .messages import Message, Totals
from .zones import Layout

log = logging.getLogger("steertrack")


class Listener:
    """Override what you need. Calls come from the cameras' own threads, and must not block."""

    kinds: Collection[str] = ()
    """The kinds of message that `on_message` gets."""
    error: OSError | None = None
    """Why data cannot be stored now. It makes the cameras unhealthy."""

    def on_camera(self, camera: str, layout: Layout | None) -> None:
        """A camera was added or its layout changed. None means that it was removed."""

    def on_result(self, camera: str, result: Result, totals: Totals) -> None:
        """A frame with its picture, before its messages. A fleet's launcher gets none."""

    def on_message(self, message: Message) -> None:
        """A message as it is published."""

    def undelivered(self, camera: str) -> int:
        """How many of a camera's messages it has had to give up."""
        return 0

    def close(self) -> None:
        """No more calls will come."""


class Listeners:
    """Passes each call on to a changing set of listeners. A bug in one reaches no camera."""

    def __init__(self) -> None:
        self.members: Sequence[Listener] = ()
        """Replaced whole, since other threads iterate over it."""
        self._logged: set[type] = set()

    def wants(self, kind: str) -> bool:
        return any(kind in member.kinds for member in self.members)

    def error(self) -> OSError | None:
        return next((member.error for member in self.members if member.error), None)

    def undelivered(self, camera: str) -> int:
        return sum(member.undelivered(camera) for member in self.members)

    def on_camera(self, camera: str, layout: Layout | None) -> None:
        for member in self.members:
            self._call(member, member.on_camera, camera, layout)

    def on_result(self, camera: str, result: Result, totals: Totals) -> None:
        for member in self.members:
            self._call(member, member.on_result, camera, result, totals)

    def on_message(self, message: Message) -> None:
        for member in self.members:
            if message.kind in member.kinds:
                self._call(member, member.on_message, message)

    def _call(self, member: Listener, method: Callable[..., None], *arguments: object) -> None:
        try:
            method(*arguments)
        except Exception:
            if type(member) not in self._logged:
                self._logged.add(type(member))
                log.exception("%s met an internal error", type(member).__name__)
