import csv
import time
from dataclasses import replace

from playwright.sync_api import expect

from steertrack.online.types import Ending
from steertrack.sinks.camera_counts import CameraCounts
from steertrack.sinks.history import periods
from steertrack.sinks.history.report import Query, csv_chunks
from steertrack.sinks.state import StateFile
from steertrack.sinks.zones import Layout
from tests.page.parts import AWKWARD
from tests.sinks.results import person, result


def record(path, layout, start, crossings):
    """A quarter hour of tracking, in which one person crosses the picture so many times."""
    with StateFile(path) as state:
        counts = CameraCounts("door.1", layout, state, live=False)
        for second in range(900):
            x = 260 if min(second // 10, crossings) % 2 else 100
            plain = result(10 * second + 1, [person(1, x)])
            counts.update(replace(plain, frame=replace(plain.frame, utc=start + second)))
        counts.finish(Ending())


def test_the_chart_tells_busy_quiet_and_dead_apart_and_offers_the_report(
    shop, visit, tmp_path, monkeypatch
):
    minute = int(time.time() // 60)
    monkeypatch.setattr(periods, "now", lambda: minute)
    quarter = minute // 15 * 900
    shop.preview.history = tmp_path / "state"
    for back, crossings in ((8, 9), (4, 0)):
        layout = Layout(shop.door.zones, shop.door.lines)
        record(shop.preview.history, layout, quarter - 900 * back, crossings)
    user = visit(shop.url, timezone_id="Asia/Tokyo")
    user.press("History")
    expect(user["figcaption b"]).to_have_text(["gate", AWKWARD])
    expect(user[".legend"]).to_have_text(["5 in", "4 out", "5 entered", "1 most inside"])
    intervals = user["figure"].first.locator(".interval")
    expect(intervals).to_have_count(97)
    busy, dead, quiet = (intervals.nth(96 - back) for back in (8, 6, 4))
    bars = [
        [bar.bounding_box()["height"] for bar in i.locator(".bar").all()] for i in (busy, quiet)
    ]
    assert bars == [[45, 36], [0, 0]]
    hatching = "one => Math.round(getComputedStyle(one.querySelector('.untracked')).opacity)"
    assert [interval.evaluate(hatching) for interval in (busy, dead, quiet)] == [0, 1, 0]

    with user.page.expect_download() as download:
        user.card.get_by_role("link", name="Download CSV").click()
    text = download.value.path().read_text()
    query = Query("15m", "24h", timezone="Asia/Tokyo", cameras=["door.1"])
    assert text == "".join(csv_chunks(shop.preview.history, query))
    assert sum(int(row["in"] or 0) for row in csv.DictReader(text.splitlines())) == 5
    assert download.value.suggested_filename == "door.1.csv"
