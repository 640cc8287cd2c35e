"""Events, totals and history from tracks that cross lines and visit zones."""

from .counter import Counter, Event

__all__ = ["Counter", "Event"]
