"""A site's floor from above, in Chromium."""

import pytest
from playwright.sync_api import expect

from steertrack.online.types import Health
from steertrack.sinks.drawing import colour_of
from steertrack.sinks.messages import Totals
from steertrack.sinks.zones import FloorLine, Layout
from tests.clips import until
from tests.page.parts import Visitor

GROUND = [(0.1, 0.9, 0, 0), (0.9, 0.9, 4, 0), (0.7, 0.4, 4, 6), (0.3, 0.4, 0, 6)]
PLACES = {1: (0, 0), 2: (4, 0), 3: (0, 6)}
CENTRE_OF_COLOUR = """(canvas, colour) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const found = [];
    for (let at = 0; at < data.length / 4; at++) {
        if (colour.every((value, i) => Math.abs(data[4 * at + i] - value) < 4)) found.push(at);
    }
    const mean = (of) => found.reduce((sum, at) => sum + of(at), 0) / found.length;
    return [mean((at) => at % canvas.width), mean((at) => Math.floor(at / canvas.width))];
}"""


@pytest.mark.parametrize("hand", [1, -1])
def test_people_stand_to_scale_and_unmirrored_whichever_way_y_runs(shop, visit, hand):
    ground = [(x, y, east, hand * north) for x, y, east, north in GROUND]
    layout = Layout(lines=[FloorLine("middle", ((-2, 3 * hand), (6, 3 * hand)))])
    people = [
        {"id": id, "position": (x, hand * y), "velocity": (0, 0), "tracks": {"door.1": id}}
        for id, (x, y) in PLACES.items()
    ]
    view = shop.preview.add_site("hall", layout, {"door.1": ground})
    site = Visitor(visit(shop.url).page, ".sites")

    def shows(selector, text):
        view.show({"people": people}, Totals(lines={"middle": {"in": 2, "out": 1}}))
        return text in site[selector].inner_text()

    until(lambda: shows(".labels", "middle: in 2, out 1") and shows(".state", "live"))
    near_left, near_right, far_left = (
        site[".picture"].evaluate(CENTRE_OF_COLOUR, [*colour_of(id)[::-1], 255]) for id in PLACES
    )
    metre = (near_right[0] - near_left[0]) / 4
    assert metre > 5 and near_right[1] == pytest.approx(near_left[1], abs=1)
    assert far_left == pytest.approx([near_left[0], near_left[1] - 6 * metre], abs=2)
    shop.health = Health("reconnecting", "timeout")
    until(lambda: shows(".state", "unhealthy") and shows(".problem", "door.1"))
    shop.preview.remove_site("hall")
    expect(site.card).to_have_count(0)
