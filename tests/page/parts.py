"""A served camera with a configuration file, and someone who uses its page."""

import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from steertrack.online.types import Health
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.preview import Preview
from steertrack.sinks.zones import Layout
from steertrack.tools.config_file import load_config
from steertrack.tools.config_writer import ConfigWriter
from tests.sinks.results import person, result

AWKWARD = '<img src=x onerror="alert(1)"> \\ 入口'
TOKEN = "a-long-enough-token"
CONFIGURATION = f"""\
# The shop
[cameras."door.1"]
source = "rtsp://192.0.2.10/a"
ignored = [[[0, 0], [0.1, 0], [0, 0.1]]]

[[cameras."door.1".zones]]
name = '{AWKWARD}'
points = [[0.7, 0.3], [0.9, 0.3], [0.9, 0.9], [0.7, 0.9]]
dwell = 30  # a long wait

[[cameras."door.1".lines]]
name = "gate"
points = [[0.5, 0.9], [0.5, 0.2]]
"""


class Shop(ExitStack):
    """The real server, outputs and writer, fed made-up results in place of a tracker's."""

    def __init__(self, folder, token=None):
        super().__init__()
        self.path = folder / "site.toml"
        self.path.write_text(CONFIGURATION)
        self.preview = self.enter_context(Preview(0, token=token))
        self.url = self.preview.url
        self.preview.shapes = ConfigWriter(lambda: self.config, self.reload)
        self.outputs = self.enter_context(CameraOutputs("door.1", live=True, preview=self.preview))
        self.reload()
        self.people = [person(1, 100), person(2, 260)]
        self.health = Health("live", fps=25.0, latency=0.012, shedding=["poses"])
        self.decoding = True
        self.outputs.write(result(1, [person(1, 100), person(2, 100)]))
        stopping = threading.Event()
        feeder = threading.Thread(target=self._feed, args=(stopping,))
        feeder.start()
        self.callback(feeder.join)
        self.callback(stopping.set)

    def reload(self, config=None):
        self.config = config or load_config(self.path)
        self.outputs.set_layout(Layout(self.door.zones, self.door.lines, self.door.ignored))

    @property
    def door(self):
        return self.config.cameras["door.1"]

    def _feed(self, stopping):
        index = 1
        while not stopping.wait(0.1):
            index += 1
            if self.decoding:
                self.outputs.write(result(index, self.people, masks=True))
            self.outputs.status(self.health)


class Visitor:
    """Uses one card with a real mouse and keyboard. Points are fractions of its picture."""

    def __init__(self, page, card=".cameras"):
        self.page, self.card = page, page.locator(card).first

    def __getitem__(self, selector):
        return self.card.locator(selector)

    def press(self, *buttons):
        for name in buttons:
            self.card.get_by_role("button", name=name, exact=True).last.click()

    def pixel(self, x, y):
        self[".sketch"].scroll_into_view_if_needed()
        area = self[".sketch"].bounding_box()
        return area["x"] + x * area["width"], area["y"] + y * area["height"]

    def click(self, *points, times=1):
        for point in points:
            self.page.mouse.click(*self.pixel(*point), click_count=times)

    def drag(self, start, end):
        self.page.mouse.move(*self.pixel(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.pixel(*end), steps=3)
        self.page.mouse.up()

    def retype(self, field, text):
        field.click()
        self.page.keyboard.press("Control+a")
        first, *others = text.split("\t")
        self.page.keyboard.type(first)
        for other in others:
            self.page.keyboard.press("Tab")
            self.page.keyboard.type(other)

    def save(self, outcome="Saved and applied"):
        self.press("Save")
        expect(self[".outcome"]).to_contain_text(outcome)


def flat(points):
    return [value for point in points for value in point]


def near(*points, within=0.005):
    return pytest.approx(flat(points), abs=within)
