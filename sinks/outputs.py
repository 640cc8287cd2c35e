"""Everything that one camera puts out, behind the few calls that its frame loop makes."""

import secrets
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..online.settings import IgnoredRegion, Polygon
from ..online.types import Ending, Extras, Health, Result, Tracklet
from . import bodies, messages
from .bodies import Body
from .camera_counts import CameraCounts
from .counting import Event
from .health import is_healthy, with_write_failure
from .history.updates import CountStore
from .layers import extras_for
from .listener import Listeners
from .messages import KINDS, Message, Totals
from .publisher import Publisher
from .recorder import Recorder
from .recording import Files, check_paths
from .zones import Layout, Line, Zone

if TYPE_CHECKING:
    from .preview import Preview

_TYPES: dict[str, Callable[..., Any]] = {
    "frame": messages.FrameMessage,
    "mask": messages.MaskMessage,
    "tracklet": messages.TrackletMessage,
    "event": messages.EventMessage,
    "status": messages.StatusMessage,
    "site": messages.SiteMessage,
}
_NO_FILES = Files()
_CLOSING_SECONDS = 5.0


class CameraOutputs:
    """A live camera's outputs never block, and report a failed write in `status`.

    A replay's lose nothing: they wait for the disk, and a failed write raises OSError.
    `status` may come from any thread. A `dated` recording has been given its start time.
    """

    def __init__(
        self,
        name: str,
        *,
        live: bool,
        publisher: Publisher | None = None,
        preview: Preview | None = None,
        dated: bool = False,
        state: CountStore | None = None,
        listeners: Listeners | None = None,
        files: Files = _NO_FILES,
        zones: Sequence[Zone] = (),
        lines: Sequence[Line] = (),
        ignored: Sequence[IgnoredRegion | Polygon] = (),
        inputs: Sequence[Path] = (),
    ) -> None:
        messages.check_camera_name(name)
        check_paths({name: files}, inputs)
        self.name, self._live, self._publisher = name, live, publisher
        self._listeners = listeners or Listeners()
        self._layout = Layout(zones, lines, ignored)
        self._counts = CameraCounts(name, self._layout, state, live and not dated)
        self._dated = dated
        self._topics = {kind: messages.topic(kind, name) for kind in KINDS}
        self._lock = threading.Lock()
        self._moment: Body = {"frame": 0, "time": 0.0, "utc": None}
        self._begin_run()
        self._recorder = Recorder(name, files, self._layout, live)
        self._view = preview.add_camera(name, self._layout) if preview else None
        self._closed = self._failure_raised = False
        self.last_status: messages.StatusMessage | None = None

    def extras(self) -> Extras:
        """What someone will consume of the next frame."""
        if self._publisher:
            self._publisher.refresh()
        layers = self._recorder.layers | (self._view.layers() if self._view else set())
        if self._wants_masks():
            layers |= {"masks"}
        return extras_for(layers)

    def write(self, result: Result) -> None:
        with self._lock:
            if self._closed:
                return
            self._moment = bodies.moment(result.frame)
            self._listeners.on_result(self.name, result, self._counts.totals)
            self._send("frame", partial(bodies.frame_body, result))
            masks = []
            if result.masks is not None and self._wants_masks():
                body = bodies.mask_body(result)
                masks = body["masks"]
                self._send("mask", body.copy)
            events = self._counts.update(result)
            if self._view:
                # Before they are sent, so that the quickest receiver finds their pictures.
                for seq, event in enumerate(events, self._sent["event"] + 1):
                    box, text = event.get("box"), str(event["id"])
                    self._view.snapshots.keep(result.frame, self.run, seq, box, text)
            self._send_events(events)
            self._recorder.add_frame(result, masks, self._counts.totals)
            self._send_tracklets(result.tracklets)
        if self._view:
            self._view.show(result, self._counts.totals)
        self._raise_failure()

    def status(self, health: Health) -> messages.StatusMessage | None:
        """Send the camera's health together with that of its files. None once closed."""
        if self._publisher:
            self._publisher.refresh()
        if self._live and health.reason and health.state != "ended":
            self._recorder.begin()  # a camera that is down from the start is worth recording
        health = with_write_failure(health, self._failure())
        body = bodies.status_body(health)
        body |= {
            "utc": self._moment["utc"] if self._dated else round(time.time(), 3),
            "healthy": is_healthy(health),
            "undelivered": self._listeners.undelivered(self.name),
        }
        with self._lock:
            if self._closed:
                return None
            body |= {"unrecorded": self._recorder.unrecorded, "totals": self._counts.totals}
            message = self._send("status", body.copy, always=True)
            self._recorder.flush_messages()
            assert isinstance(message, messages.StatusMessage)
            self.last_status = message
        if self._view:
            self._view.report(message)
        return message

    def set_layout(self, layout: Layout) -> None:
        with self._lock:
            if self._closed:
                return
            self._layout = layout
            self._recorder.set_layout(layout)
            self._send_events(self._counts.set_layout(layout))
        if self._view:
            self._view.layout = layout

    def finish(self, ending: Ending) -> None:
        with self._lock:
            if self._closed:
                return
            self._send_events(self._counts.finish(ending))
            self._send_tracklets(ending.tracklets)
        self._raise_failure()

    def restart(self) -> None:
        """Begin a new run, for a new tracker whose ids start again."""
        with self._lock:
            self._counts.restart()
            self._begin_run()

    def totals(self) -> Totals:
        return self._counts.totals

    def close(self) -> None:
        """Raises OSError if a file could not be completed."""
        if not self._lock.acquire(timeout=_CLOSING_SECONDS):
            raise OSError("a write does not return")
        was_closed, self._closed = self._closed, True
        self._lock.release()
        if was_closed:
            return
        self._recorder.close()
        self._raise_failure()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin_run(self) -> None:
        self.run = secrets.token_hex(8)
        self._sent = dict.fromkeys(KINDS, 0)

    def _wants_masks(self) -> bool:
        heard = self._is_subscribed("mask") or self._listeners.wants("mask")
        return heard or self._recorder.needs_rle

    def _is_subscribed(self, kind: str) -> bool:
        return self._publisher is not None and self._publisher.wants(self._topics[kind])

    def _send(self, kind: str, body: Callable[[], Body], always: bool = False) -> Message | None:
        """A message that nobody takes is numbered, but not built."""
        self._sent[kind] += 1
        subscribed, recorded = self._is_subscribed(kind), kind in self._recorder.kinds
        if not (subscribed or recorded or always or self._listeners.wants(kind)):
            return None
        message = _TYPES[kind](messages.FORMAT, self.name, self.run, self._sent[kind], **body())
        payload = messages.encode(message)
        if self._publisher and subscribed:
            self._publisher.send(self._topics[kind], payload)
        if recorded:
            self._recorder.add_message(payload)
        self._listeners.on_message(message)
        return message

    def _send_events(self, events: Sequence[Event]) -> None:
        for event in events:
            self._send("event", (self._moment | event).copy)

    def _send_tracklets(self, tracklets: Sequence[Tracklet]) -> None:
        for tracklet in tracklets:
            self._send("tracklet", partial(bodies.tracklet_body, tracklet, self._moment))
        self._recorder.add_tracklets(tracklets)
        self._recorder.flush_messages()

    def _failure(self) -> OSError | None:
        if error := self._counts.error:
            return OSError(error.errno, f"cannot save the totals: {error.strerror}")
        return self._listeners.error() or self._recorder.failure()

    def _raise_failure(self) -> None:
        if not (self._live or self._failure_raised) and (failure := self._recorder.failure()):
            self._failure_raised = True
            raise OSError(failure.strerror)
