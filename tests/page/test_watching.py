"""What the page shows, in Chromium."""

from itertools import combinations

import pytest
from playwright.sync_api import expect

from steertrack.online.types import Health
from steertrack.sinks.drawing import colour_of
from tests.clips import until
from tests.page.parts import AWKWARD, flat, near
from tests.sinks.results import person

PHONE = {
    "viewport": {"width": 390, "height": 844},
    "device_scale_factor": 3,
    "is_mobile": True,
    "has_touch": True,
}


def boxes(locator):
    return locator.evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")


def is_grey(user):
    return "grayscale(1)" in user[".picture"].evaluate("c => getComputedStyle(c).filter")


def test_the_picture_figures_and_counts_are_shown_and_overlays_remembered(shop, visit):
    def is_chest(colour):
        pixel = user[".picture"].evaluate(
            "c => [...c.getContext('2d').getImageData(c.width / 3.2, c.height / 2, 1, 1).data]"
        )
        return pixel[2::-1] == pytest.approx(colour, abs=8)

    user = visit(shop.url)
    expect(user[".counts th"]).to_have_text([AWKWARD, "gate"])
    expect(user[".labels span"]).to_contain_text(["gate: in 1, out 0", f"{AWKWARD}: 1"])
    expect(user[".health"]).to_contain_text("12 ms")
    expect(user[".problem"]).to_have_text("Overloaded: shedding poses")
    assert is_chest([0.4 * value + 0.6 * 90 for value in colour_of(1)])
    user.page.get_by_label("Masks").uncheck()
    user.page.get_by_label("Trajectories").check()
    user.page.reload()
    until(lambda: is_chest([90] * 3) and shop.outputs.extras().trails)
    expect(user.page.get_by_label("Trajectories")).to_be_checked()


def test_the_page_gives_the_verdict_of_status_and_health(shop, visit):
    user = visit(shop.url)
    for health, word, healthy in [
        (Health("live", "frozen", "the picture is frozen"), "unhealthy", False),
        (Health("live"), "live", True),
        (Health("reconnecting", "timeout", "the camera <b>stopped</b>"), "reconnecting", False),
    ]:
        shop.health = health
        expect(user[".state"]).to_have_text(word)
        expect(user[".problem"]).to_have_text(health.text)
        expect(user.page.locator("#summary")).to_have_text(f"{healthy:d} of 1 camera healthy")
        until(lambda healthy=healthy: is_grey(user) != healthy)
        answer = user.page.request.get(f"{shop.url}health")
        assert answer.ok == shop.outputs.last_status.healthy == healthy


@pytest.mark.parametrize("trouble", ["no frames", "a hang", "a slow link"])
def test_what_is_not_renewed_is_grey_with_its_age_within_three_seconds(shop, visit, trouble):
    user = visit(shop.url, clock=True)
    page, held = user.page, []
    until(lambda: not is_grey(user))
    if trouble == "no frames":
        shop.decoding, seq = False, shop.outputs.last_status.seq
        until(
            lambda: page.evaluate("1") and shop.outputs.last_status.seq > seq + 10
        )  # none in flight
    else:
        page.route("**/*", lambda route: held.append(route))
        until(lambda: page.evaluate("1") and any("picture" in route.request.url for route in held))
    page.clock.run_for(3000)
    if trouble == "a slow link":
        shop.people, seq = [person(77)], shop.outputs.last_status.seq
        until(lambda: shop.outputs.last_status.seq > seq + 1)
        held.pop(["picture" in route.request.url for route in held].index(True)).continue_()
        expect(user[".labels"]).to_contain_text("77")
    assert is_grey(user) and user[".picture-age"].inner_text().endswith(" s old")
    if trouble != "no frames":
        assert user[".figures-age"].inner_text().endswith(" s old")
        assert user[".state"].inner_text() == "no answer"
        page.unroute_all(behavior="ignoreErrors")
    shop.decoding = True
    until(lambda: not is_grey(user))
    expect(user[".figures-age"]).to_be_hidden()


def test_a_phone_gets_legible_labels_large_buttons_and_a_larger_picture(shop, visit):
    shop.people = [person(id, 150 + id % 3, 150) for id in range(100, 106)]
    user = visit(shop.url, **PHONE)
    expect(user[".labels span"]).to_have_count(8)
    # Each picture replaces the labels, so they are found and measured in one step.
    spans = "document.querySelectorAll('.labels span')"
    read = f"Array.from({spans}, one => one.getBoundingClientRect().toJSON())"
    until(lambda: user.page.evaluate(read)[0]["height"])
    labels = user.page.evaluate(read)
    assert min(label["height"] for label in labels) >= 15
    for a, b in combinations(labels, 2):
        assert any(p["right"] <= q["left"] or p["bottom"] <= q["top"] for p, q in ((a, b), (b, a)))

    user[".edit"].tap()
    expect(user[".shape"]).to_have_count(3)
    controls = boxes(user[":is(button, input, select):visible"])
    assert min(min(control["width"], control["height"]) for control in controls) >= 44
    assert user.page.evaluate("document.documentElement.scrollWidth") == 390

    touch = user.page.context.new_cdp_session(user.page)
    for kind, y in [("Start", 0.9), ("Move", 0.8), ("Move", 0.7), ("Move", 0.6), ("End", None)]:
        points = [dict(zip("xy", user.pixel(0.5, y), strict=True))] if y else []
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    user.save()
    assert flat(shop.door.lines[0].points) == near((0.5, 0.6), (0.5, 0.2))

    user[".enlarge"].tap()
    assert user[".picture"].bounding_box()["width"] >= 1.5 * 388
