"""The signals that stop and reload a service. It is quick to import."""

import os
import signal
import sys

_RELOADS: list[int] = []
if sys.platform != "win32":
    _RELOADS.append(signal.SIGHUP)


def ignore_reloads() -> None:
    """Until there is something to reload, since SIGHUP would end the process."""
    for number in _RELOADS:
        signal.signal(number, signal.SIG_IGN)


class Signals:
    """SIGINT and SIGTERM ask for a stop, and SIGHUP for a reload. A handler must take no lock."""

    def __init__(self) -> None:
        self.stop = self._reload = False
        self._had_terminal = os.isatty(2)
        for number in (signal.SIGINT, signal.SIGTERM, *_RELOADS):
            signal.signal(number, self._note)

    def take_reload(self) -> bool:
        if not self._reload:
            return False
        self._reload = False
        return True

    def _note(self, number: int, _: object) -> None:
        if number == signal.SIGINT and self.stop:
            os._exit(1)
        # A terminal that closes sends SIGHUP too.
        if number in _RELOADS and os.isatty(2) == self._had_terminal:
            self._reload = True
        else:
            self.stop = True
