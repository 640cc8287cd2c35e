import os
import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from steertrack.online.settings import IgnoredRegion
from steertrack.online.types import InputError
from steertrack.sinks.shapes import NotSavedError, Outline
from steertrack.tools.config_file import load_config, lone_camera
from steertrack.tools.config_writer import ConfigWriter

TRIANGLE = ((0.1, 0.1), (0.5, 0.1), (0.5, 0.6))
SEGMENT = ((0.2, 0.9), (0.8, 0.9))
GROUND = "[[0.1, 0.9, 0, 0], [0.9, 0.9, 4, 0], [0.7, 0.4, 4, 6], [0.3, 0.4, 0, 6]]"
USUAL = """\
# keep: the shop
publish = "none"  # keep: nobody listens

[defaults]
pose = false
ignored = [[[0, 0], [0.1, 0], [0, 0.1]]]

[[defaults.lines]]
name = "everywhere"
points = [[0, 0.5], [1, 0.5]]
min_score = 0.5

# keep: the front door
[cameras.door]
source = "rtsp://admin:hunter2@192.0.2.10/a"  # keep: the old one
# keep: fps = 10

# keep: where people wait
[[cameras.door.zones]]
name = 'queue'  # of the queue
points = [  # of the queue too
  [0, 0], [1, 0],
  [1, 1],  # by the till
]
dwell = 30

[[cameras.door.zones]]
name = "till"
points = [[0, 0], [0.5, 0], [0.5, 1]]
anchor = "center"

# keep: the yard
[cameras.yard]
source = "rtsp://192.0.2.11/a"
"""
ZONES = (
    '[{name = "a", points = [[0,0],[1,0],[1,1]], dwell = 3}, {name="b",points=[[0,0],[1,0],[0,1]]}]'
)
LAYOUTS = {
    "usual": USUAL,
    "windows": "\ufeff" + USUAL.replace("\n", "\r\n"),
    "bare": '[cameras.door] # keep: one\nsource = "rtsp://192.0.2.10/a"',
    "inline": f'# keep: a\n[cameras]\ndoor = {{source = "0", zones = {ZONES}}} # keep: b\n',
    "dotted": f'cameras.door.source = "0" # keep: a\ncameras.yard.source = "1"\n'
    f"cameras.door.zones = {ZONES}\n# keep: end",
    "arrays": f"""\
[cameras."door"]
  source = "0"
  zones = {ZONES}  # keep: both
  ignored = [
    # keep: the mirror
    [[0, 0], [0.1, 0], [0, 0.1]],
    {{points = [[0, 0], [0.2, 0], [0, 0.2]], anchor = "feet"}}  # the poster
  ]
  ground = [
    [0.1, 0.9, 0, 0],
    [0.9, 0.9, 4, 0], [0.7, 0.4, 4, 6],
    [0.3, 0.4, 0, 6]
  ]
# keep: touches both
[cameras.yard]
  source = "1"
""",
    "scattered": """\
[[cameras.door.lines]]
name = "early"
points = [[0, 0], [1, 1]]
# keep: a
[cameras.yard]
source = "1"
[cameras.door]
source = "0"
[[cameras.door.zones]]
name = "a"
points = [[0, 0], [1, 0], [1, 1]]

# keep: b
[defaults]
pose = false
[[cameras.door.ignored]]
points = [[0, 0], [1, 0], [1, 1]]
[[cameras.door.lines]]
name = "late"
points = [[0, 1], [1, 0]]
# keep: c
[[cameras.door.zones]]
name = "b"
points = [[0, 0], [1, 0], [0, 1]]
# keep: d
""",
}


class Running:
    """A configuration file and the little of a service that the writer uses."""

    def __init__(self, folder, text=USUAL):
        self.path = folder / "site.toml"
        self.path.write_bytes(text.encode())
        self.reload()
        self.writer = ConfigWriter(lambda: self.config, lambda *given: self.reload(*given))

    def reload(self, config=None):
        self.config = config or load_config(self.path, {"preview": 0})

    def shapes(self, name="door", section="cameras"):
        return self.writer.read(section, name)

    def add(self, key, outline, name="door", section="cameras", shapes=None):
        shapes = shapes or self.shapes(name, section)
        added = replace(shapes, **{key: (*getattr(shapes, key), outline)})
        self.writer.save(section, name, added)


@pytest.fixture
def running(tmp_path):
    return Running(tmp_path)


@st.composite
def edited(draw, shapes):
    names = iter(draw(st.permutations(['x"\\', "入口", "# [a]", "it's", "\x7f", *"cdefgh"])))
    anchors = st.sampled_from(["feet", "center"])
    lists = {}
    for key in ("zones", "lines", "ignored"):
        forms = [SEGMENT, SEGMENT[::-1]] if key == "lines" else [TRIANGLE, (*TRIANGLE, (0, 1))]
        new = [Outline(forms[0], anchor="feet")] * draw(st.integers(0, 2))
        lists[key] = []
        for outline in [old for old in getattr(shapes, key) if draw(st.booleans())] + new:
            if draw(st.booleans()):
                outline = replace(
                    outline, points=draw(st.sampled_from(forms)), anchor=draw(anchors)
                )
            if key != "ignored" and (outline.name is None or draw(st.booleans())):
                outline = replace(outline, name=next(names))
            lists[key].append(outline)
    rows = tomllib.loads(f"a = {GROUND}")["a"]
    scaled = [Outline(((x, y),), place=(2.5 * east, north)) for x, y, east, north in rows]
    moved = [
        replace(new, origin=old.origin) for new, old in zip(scaled, shapes.ground, strict=False)
    ]
    return replace(
        shapes, **lists, ground=draw(st.sampled_from([shapes.ground, (), scaled, moved]))
    )


def drawn(shapes):
    keys = ("zones", "lines", "ignored", "ground")
    return [[replace(outline, origin=None) for outline in getattr(shapes, key)] for key in keys]


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_any_edits_are_saved_with_the_comments_in_order(layout, tmp_path_factory, data):
    running = Running(tmp_path_factory.mktemp("edit"), LAYOUTS[layout])
    others = {name: camera for name, camera in running.config.cameras.items() if name != "door"}
    wanted = data.draw(edited(running.shapes()))
    dwells = [zone.dwell for zone in running.config.cameras["door"].zones]
    running.writer.save("cameras", "door", wanted)
    assert drawn(running.shapes()) == drawn(wanted)
    assert [zone.dwell for zone in running.config.cameras["door"].zones] == [
        10 if zone.origin is None else dwells[zone.origin] for zone in wanted.zones
    ]
    assert others.items() <= running.config.cameras.items()
    text = running.path.read_bytes().decode()
    assert re.findall("# keep.*", text) == re.findall("# keep.*", LAYOUTS[layout])
    assert (
        text.startswith("\ufeff")
        == (text.count("\r\n") == text.count("\n"))
        == (layout == "windows")
    )


def test_a_moved_corner_changes_one_number(running):
    shapes = running.shapes()
    queue = replace(shapes.zones[0], points=((0, 0), (1, 0), (0.75, 1)))
    running.writer.save("cameras", "door", replace(shapes, zones=(queue, shapes.zones[1])))
    assert running.path.read_text() == USUAL.replace("[1, 1],  #", "[0.75, 1],  #")


def test_a_new_zone_stands_before_the_next_cameras_comment(running):
    running.add("zones", Outline(TRIANGLE, "new"))
    added = (
        '[[cameras.door.zones]]\nname = "new"\npoints = [[0.1, 0.1], [0.5, 0.1], [0.5, 0.6]]\n\n'
    )
    assert running.path.read_text() == USUAL.replace("# keep: the yard", f"{added}# keep: the yard")


def test_a_cameras_first_shape_keeps_those_of_the_defaults(running):
    running.add("lines", Outline(SEGMENT, "own"))
    running.add("ignored", Outline(TRIANGLE, anchor="feet"))
    running.add("ignored", Outline(TRIANGLE[::-1], anchor="center"))
    door, yard = running.config.cameras.values()
    assert [(line.name, line.min_score) for line in door.lines] == [("everywhere", 0.5), ("own", 0)]
    new = (IgnoredRegion([*TRIANGLE], "feet"), IgnoredRegion([*TRIANGLE[::-1]], "center"))
    assert (door.ignored, len(yard.lines)) == ((*yard.ignored, *new), 1)


@pytest.mark.parametrize(
    ("key", "outline", "error"),
    [
        ("zones", Outline(TRIANGLE, "queue"), "two zones .* named 'queue'$"),
        ("zones", Outline(((0, 0), (0.5, 0.5), (1, 1)), "flat"), "'flat' has no area"),
        ("zones", Outline(TRIANGLE, " "), "cannot name a zone"),
        ("lines", Outline(((0, 0), (2, 0)), "far"), "outside the frame"),
        ("lines", Outline(SEGMENT, "twice", origin=0), "origins"),
        ("ground", Outline(((0, 0),), place=(0, 0)), "ground needs 4"),
    ],
)
def test_shapes_that_would_stop_a_start_are_neither_saved_nor_offered(running, key, outline, error):
    for mode in (0o644, 0o444):
        running.path.chmod(mode)
        with pytest.raises(InputError, match=error):
            running.add(key, outline)
    assert running.path.read_text() == USUAL


def test_a_sites_shapes_are_in_metres_and_its_cameras_keep_their_ground(tmp_path):
    text = f'[sites.hall]\ncameras = ["door"]\n[cameras.door]\nsource = "0"\nground = {GROUND}\n'
    running = Running(tmp_path, text)
    running.add("lines", Outline(((-1, 3), (5, 3)), "middle"), "hall", "sites")
    assert running.config.sites["hall"].lines[0].points == ((-1, 3), (5, 3))
    with pytest.raises(InputError, match="needs ground points"):
        running.writer.save("cameras", "door", replace(running.shapes(), ground=()))


def fail(*_):
    raise OSError(28, "No space left on device")


@pytest.mark.parametrize("trouble", ["read-only", "edited after", "No space", "cannot read its"])
def test_a_save_that_cannot_be_made_changes_nothing_and_offers_the_text(
    running, trouble, monkeypatch
):
    if trouble == "read-only":
        running.path.chmod(0o444)
    elif trouble == "edited after":
        running.path.write_text(USUAL + "# mine\n")
    else:
        monkeypatch.setattr(
            *((os, "fsync") if trouble == "No space" else (running, "reload")), fail
        )
    before, config = running.path.read_text(), running.config
    with pytest.raises(NotSavedError, match=trouble) as refusal:
        running.add("lines", Outline(SEGMENT, "own"))
    assert (running.path.read_text(), running.config) == (before, config)
    assert os.listdir(running.path.parent) == ["site.toml"]
    assert "hunter2" not in f"{refusal.value} {refusal.value.toml}"
    pasted = running.path.with_name("pasted.toml")
    pasted.write_text(USUAL.replace("[cameras.door]\n", f"[cameras.door]\n{refusal.value.toml}"))
    assert [line.name for line in load_config(pasted).cameras["door"].lines] == [
        "everywhere",
        "own",
    ]


def test_two_editors_collide_only_on_one_camera(running):
    door, yard = running.shapes(), running.shapes("yard")
    running.add("zones", Outline(TRIANGLE, "first"), shapes=door)
    running.add("zones", Outline(TRIANGLE, "first"), "yard", shapes=yard)
    with pytest.raises(NotSavedError, match="someone else") as refusal:
        running.add("zones", Outline(TRIANGLE, "second"), shapes=door)
    queue, _, second = tomllib.loads(refusal.value.toml)["zones"]
    assert (queue["dwell"], second["name"]) == (30, "second")
    assert running.shapes().zones[-1].name == "first"


def test_a_link_and_the_files_permissions_stay(running):
    real = running.path.rename(running.path.with_name("real.toml"))
    real.chmod(0o640)
    running.path.symlink_to(real)
    running.add("lines", Outline(SEGMENT, "own"))
    assert running.path.is_symlink() and '"own"' in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640


def test_without_a_file_the_text_is_offered():
    writer = ConfigWriter(lambda: lone_camera("cam.1", {"source": "0"}), fail)
    shapes = replace(writer.read("cameras", "cam.1"), lines=(Outline(SEGMENT, "own"),))
    with pytest.raises(NotSavedError, match="without --config") as refusal:
        writer.save("cameras", "cam.1", shapes)
    assert '[cameras."cam.1"]' in refusal.value.toml
