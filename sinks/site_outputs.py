"""A site's outputs: its own messages, and a camera's events, totals and status."""

from functools import partial
from typing import TYPE_CHECKING

from ..online.site.types import SiteResult
from . import bodies
from .outputs import CameraOutputs

if TYPE_CHECKING:
    from .views import SiteView


class SiteOutputs(CameraOutputs):
    floor: SiteView | None = None
    """The page's view from above."""

    def write_site(self, result: SiteResult, has_frames: bool) -> None:
        """Until a camera `has_frames` no file is opened, since the start may yet fail."""
        if self._publisher:
            self._publisher.refresh()
        floor = self.floor
        with self._lock:
            if self._closed:
                return
            if has_frames:
                self._recorder.begin(result.time)
            self._moment = bodies.site_moment(result)
            message = self._send("site", partial(bodies.site_body, result), always=bool(floor))
            self._send_events(self._counts.update(result))
            self._recorder.flush_messages()
        if floor:
            floor.show(message, self._counts.totals)
        self._raise_failure()
