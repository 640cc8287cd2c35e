"""Pictures of a camera and of its events, and the labels on them."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steertrack.online.types import Health
from steertrack.sinks import snapshots, views
from steertrack.sinks.labels import Label, write_labels
from steertrack.sinks.listener import Listener, Listeners
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.preview import Preview
from steertrack.sinks.zones import Line
from tests import needs
from tests.http_client import fetch
from tests.sinks.results import box_at, person, result

LINE = Line("gate", ((0.5, 1), (0.5, 0)))


def decoded(answer):
    assert answer[0] == 200
    return cv2.imdecode(np.frombuffer(answer[1], np.uint8), cv2.IMREAD_COLOR)


def test_a_snapshot_is_of_the_present_or_refused(monkeypatch):
    with Preview(0) as preview, CameraOutputs("door", live=True, preview=preview) as door:
        url = f"{preview.url}snapshot?camera=door"
        assert fetch(url)[0] == 503
        door.write(result(1, [person(1)]))
        drawn, bare = decoded(fetch(url)), decoded(fetch(f"{url}&layers=&width=160"))
        assert (drawn.shape, bare.shape) == ((240, 320, 3), (120, 160, 3))
        assert np.ptp(bare) < 5 < np.ptp(drawn)
        assert [fetch(url + rest)[0] for rest in ("&layers=box", "&seq=1", "s")] == [400, 400, 404]
        door.status(Health("reconnecting", "timeout"))
        monkeypatch.setattr(views, "_SILENT_SECONDS", 0)
        assert fetch(url)[0] == 503


def test_an_event_has_its_own_frame_with_its_person_marked_by_the_time_it_arrives(monkeypatch):
    class Receiver(Listener):
        kinds = ("event",)

        def on_message(self, event):
            urls.append(f"{preview.url}snapshot?camera=door&run={event.run}&seq={event.seq}")
            codes.append(fetch(urls[-1])[0])

    monkeypatch.setattr(snapshots, "MAX_EVENTS", 2)
    urls, codes, listeners = [], [], Listeners()
    listeners.members = [Receiver()]
    with (
        Preview(0) as preview,
        CameraOutputs(
            "door", live=True, preview=preview, lines=[LINE], listeners=listeners
        ) as door,
    ):
        for index, x in enumerate([400, 1400, 400, 1500, 1700], 1):
            walker, bystander = person(1, x, 900, height=400), person(2, 200, 900, height=400)
            door.write(result(index, [walker, bystander], size=(1920, 1080)))
        assert codes == [200, 200, 200]
        assert [fetch(url)[0] for url in (urls[0], urls[2].replace("run=", "run=0"))] == [404, 404]
        picture = decoded(fetch(urls[2])).astype(int)
    rows, columns = np.nonzero(picture[..., 2] - picture[..., 0] > 120)
    left, _, right, bottom = np.divide(box_at(1500, 900, 400), 2)
    assert picture.shape == (540, 960, 3)
    assert (columns.min(), columns.max(), rows.max()) == pytest.approx((left, right, bottom), abs=4)


def lettered(*labels):
    picture = np.zeros((120, 200, 3), np.uint8)
    write_labels(picture, labels, 1.0)
    return picture


def test_chinese_names_are_written_with_their_own_letters():
    needs.program("fc-match")
    pictures = [
        lettered(Label(text, 0, 1, (0, 0, 0), (255,) * 3)) for text in ("入口", "出口", "??")
    ]
    assert len({picture.tobytes() for picture in pictures}) == 3


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.floats(-1, 2), st.floats(-1, 2)), min_size=2, max_size=12))
def test_a_label_is_shown_whole_or_not_at_all(places):
    labels = [Label("12", x, y, (n, 0, 0), (n, 255, 0)) for n, (x, y) in enumerate(places, 1)]
    whole = np.count_nonzero(lettered(labels[0])[..., 0])
    areas = np.bincount(lettered(*labels)[..., 0].ravel(), minlength=3)[1:]
    assert areas[0] == areas[1] == whole > 0 and set(areas) <= {0, whole}
