"""The editor in Chromium, down to the saved file."""

import tomllib

import numpy as np
import pytest
from playwright.sync_api import expect

from steertrack.tools.config_file import load_config
from steertrack.tools.service import Service
from tests.clips import picture, until, write_clip
from tests.page.parts import AWKWARD, CONFIGURATION, flat, near

TRIANGLE = ((0.15, 0.3), (0.4, 0.3), (0.3, 0.8))


@pytest.fixture
def user(shop, visit):
    user = visit(shop.url)
    user.press("Edit shapes")
    return user


def test_shapes_are_added_and_named_with_real_keys(shop, user):
    user.press("Draw zone")
    user.click((0.2, 0.3), (0.6, 0.3), (0.995, 0.8), times=2)
    user.retype(user[".name"].last, f"{AWKWARD} 2x")
    for key in ("Backspace", "Tab", "ArrowDown"):
        user.page.keyboard.press(key)
    user.press("Ignore region")
    user.click(*TRIANGLE, TRIANGLE[0])
    expect(user["[data-draw][aria-pressed=true]"]).to_have_count(0)
    user.press("Ignore region")
    user.click(*TRIANGLE[::-1])
    user[".anchor"].last.select_option("by centre")
    user.save()
    old, new = shop.door.zones
    assert (old.name, old.dwell, new.name, new.anchor) == (AWKWARD, 30, f"{AWKWARD} 2", "center")
    assert flat(new.points) == near((0.2, 0.3), (0.6, 0.3), (1, 0.8))
    bare, ground, poster = shop.door.ignored
    assert (bare, ground.anchor, poster.anchor) == (((0, 0), (0.1, 0), (0, 0.1)), "feet", "center")
    assert flat(ground.points) == near(*TRIANGLE)
    assert "# The shop" in shop.path.read_text() and "# a long wait" in shop.path.read_text()
    expect(user[".counts th"]).to_have_text([AWKWARD, f"{AWKWARD} 2", "gate"])


def test_undo_follows_a_swap_and_a_third_click_spares_the_line(shop, user):
    user.press("Draw line")
    user.click((0.1, 0.5), (0.3, 0.6))
    user.press("Swap in and out", "Undo", "Undo")
    user.click((0.4, 0.7), (0.2, 0.95))
    user.press("Swap in and out")
    user.save()
    assert flat(shop.door.lines[1].points) == near((0.4, 0.7), (0.1, 0.5))


def test_shapes_are_moved_reshaped_renamed_and_deleted(shop, user):
    user.drag((0.8, 0.6), (0.99, 0.6))  # the picture's edge stops it
    user.drag((0.8, 0.3), (0.7, 0.2))
    user.drag((0.9, 0.9), (0.9, 0.95))  # the middle of an edge
    user.click((1 - 0.002, 0.9))
    user.page.keyboard.press("Delete")
    user.click((0.5, 0.6))
    user.page.keyboard.press("Shift+ArrowLeft")
    shift = 20 / user[".sketch"].bounding_box()["width"]
    user.retype(user[".name"].last, "way in")
    user.press("Delete")
    user.page.keyboard.press("Escape")
    user.page.keyboard.press("Escape")
    expect(user[".outcome"]).to_contain_text("Discard to drop your changes")
    user.save()
    (zone,), (line,) = shop.door.zones, shop.door.lines
    assert flat(zone.points) == near((0.7, 0.2), (1, 0.3), (0.9, 0.95), (0.8, 0.9))
    assert flat(line.points) == near((0.5 - shift, 0.9), (0.5 - shift, 0.2))
    assert (zone.dwell, line.name, shop.door.ignored) == (30, "way in", ())
    assert shop.outputs.totals().lines == {"way in": {"in": 1, "out": 0}}
    user.page.keyboard.press("Escape")
    expect(user[".editor"]).to_be_hidden()


def test_wrong_shapes_are_refused_and_a_read_only_file_gives_the_text(shop, user):
    shop.path.chmod(0o444)
    user.press("Draw line")
    user.click((0.1, 0.5), (0.3, 0.6))
    user.retype(user[".name"].last, "gate")
    user.save("two lines of one camera are named 'gate'")
    expect(user[".offer"]).to_be_hidden()
    user.retype(user[".name"].last, "back")
    user.save("read-only")
    offered = tomllib.loads(user[".toml"].inner_text())
    assert [line["name"] for line in offered["lines"]] == ["gate", "back"]
    assert shop.path.read_text() == CONFIGURATION


def test_ground_points_are_clicked_and_typed_and_checked_by_a_grid(shop, user):
    def has_grid_at(x, y):
        alphas = user[".sketch"].evaluate(
            "(c, [x, y]) => [...c.getContext('2d').getImageData("
            "x * c.width - 2, y * c.height - 2, 5, 5).data].filter((_, i) => i % 4 == 3)",
            [x, y],
        )
        return max(alphas) > 0

    corners = [(0.1, 0.85), (0.45, 0.85), (0.45, 0.25), (0.1, 0.25)]
    user.press("Ground points")
    user.click(*corners)
    user.save("Ground point 1 needs its X and Y")
    for row, place in enumerate(["-1\t0", "1\t0", "-1\t1,5", "1\t1.5"]):
        user.retype(user[".place"].nth(2 * row), place)
    expect(user[".ground-note"]).to_contain_text("no two places are swapped")
    user.save("disagree")
    user.retype(user[".place"].nth(4), "1")
    user.retype(user[".place"].nth(6), "-1")
    expect(user[".ground-note"]).to_contain_text("should be 1 m wide")
    # X = 0, Y = 1, and the middle of a square.
    assert [has_grid_at(*at) for at in ((0.275, 0.7), (0.2, 0.45), (0.2, 0.7))] == [1, 1, 0]
    user.save()
    places = [(-1, 0), (1, 0), (1, 1.5), (-1, 1.5)]
    assert flat(shop.door.ground) == near(*np.hstack([corners, places]))


def test_a_line_drawn_on_a_running_service_counts_at_once(tmp_path, visit):
    lefts = [20 + 3 * abs(index % 60 - 30) for index in range(3000)]
    images = {left: picture(0) for left in lefts}
    for left, image in images.items():
        image[24:84, left : left + 24] = picture(7)[20:80, 40:64] // 2
    write_clip(tmp_path / "pacing.mp4", fps=25, images=[images[left] for left in lefts])
    rows = (f"{index},-1,{left},24,24,60,0.9\n" for index, left in enumerate(lefts, 1))
    (tmp_path / "boxes.txt").write_text("".join(rows))
    (path := tmp_path / "site.toml").write_text(
        'publish = "none"\npreview = 0\nstate_file = "state"\n[cameras.door]\n'
        'source = "pacing.mp4"\nrealtime = true\ndetections = "boxes.txt"\npose = false\n'
    )
    with Service(load_config(path)) as service:
        user = visit(service.preview.url)
        expect(user[".labels span"]).to_have_count(1)
        walker, run = user[".labels span"].inner_text(), service.cameras[0].outputs.run
        user.press("Edit shapes", "Draw line")
        user.click((0.5, 0.995), (0.5, 0.3))
        user.save()
        until(lambda: min(service.cameras[0].outputs.totals().lines["line 1"].values()) > 0)
        expect(user[".counts"]).to_contain_text("line 1")
        assert (user[".labels span"].inner_text(), service.cameras[0].outputs.run) == (walker, run)
    assert load_config(path).cameras["door"].lines[0].name == "line 1"
