import pickle

import pytest
from msgspec.structs import replace

from steertrack.online.settings import ignored_regions
from steertrack.online.types import InputError
from steertrack.tools.config import read_secret
from steertrack.tools.config_file import load_config, lone_camera
from steertrack.tools.service import Service

SITE = """\
version = 1
publish = "tcp://127.0.0.1:6000"

[defaults]
pose_rate = 2
password_env = "SITE_PASSWORD"
jsonl = "logs/{camera}.jsonl"

[cameras.door]
source = "rtsp://admin:hunter2@10.0.0.5/live"
ignored = [[[0, 0], [0.2, 0], [0.2, 0.3]]]

[[cameras.door.lines]]
name = "entrée"
points = [[0.5, 0], [0.5, 1]]

[cameras.yard]
source = 0
pose_rate = 0
password_file = "secrets/yard"
detector = "none"
"""


def load(tmp_path, text, **overrides):
    path = tmp_path / "site.toml"
    path.write_bytes(text.encode())
    return load_config(path, overrides)


def test_cameras_take_the_defaults_unless_they_say_otherwise(tmp_path):
    config = load(tmp_path, SITE)
    door, yard = config.cameras.values()
    assert (door.pose_rate, door.password_env, door.lines[0].name) == (2, "SITE_PASSWORD", "entrée")
    assert door.settings().ignored == (((0, 0), (0.2, 0), (0.2, 0.3)),)
    assert (yard.pose_rate, yard.password_env, yard.source) == (0, None, "0")
    assert yard.settings().motion_only and not door.settings().motion_only
    assert yard.password_file == str(tmp_path / "secrets/yard")
    assert yard.paths("yard") == {"jsonl": tmp_path / "logs/yard.jsonl"}
    assert "hunter2" not in repr(config)
    assert pickle.loads(pickle.dumps(config.only(["yard"]))).cameras == {"yard": yard}


def test_a_dash_is_standard_output_and_no_file_beside_the_configuration(tmp_path):
    config = load(tmp_path, '[cameras.door]\nsource = 0\njsonl = "-"')
    assert config.cameras["door"].jsonl == "-"


def test_a_bare_polygon_tests_the_centre_and_a_table_names_its_anchor(tmp_path):
    corners = "[[0, 0], [0.2, 0], [0.2, 0.3]]"
    regions = f'[{corners}, {{points = {corners}}}, {{points = {corners}, anchor = "center"}}]'
    camera = load(tmp_path, f"[cameras.door]\nsource = 0\nignored = {regions}").cameras["door"]
    anchors = [region.anchor for region in ignored_regions(camera.settings().ignored)]
    assert anchors == ["center", "feet", "center"]
    with pytest.raises(InputError, match=r"ignored\[2\].ancor .* did you mean anchor"):
        load(
            tmp_path, f"[cameras.door]\nsource = 0\nignored = {regions.replace('anchor', 'ancor')}"
        )


def test_the_tables_of_features_have_their_keys_checked_and_their_paths_resolved(tmp_path):
    text = SITE + '[mqtt]\nurl = "mqtt://broker"\nca_file = "ca.pem"\n'
    assert load(tmp_path, text).mqtt.ca_file == str(tmp_path / "ca.pem")
    with pytest.raises(InputError, match=r"mqtt\.prefx .* did you mean prefix"):
        load(tmp_path, text + 'prefx = "a"')
    with pytest.raises(InputError, match=r"sites\.hall\.gapp .* did you mean gap"):
        load(tmp_path, text + "[sites.hall]\ngapp = 1")


def test_options_override_the_file(tmp_path):
    config = load(tmp_path, SITE, publish="none", pose_rate=1.0)
    assert config.publish == "none"
    assert [camera.pose_rate for camera in config.cameras.values()] == [1, 1]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SITE,
        SITE.replace("\n", "\r\n"),
        SITE.replace("\n", "  \n\n\t").replace(" = ", "="),
        SITE.replace("version = 1\n", "# our site\n").rstrip(),
    ],
    ids=["byte order mark", "crlf", "spaces", "no version"],
)
def test_a_file_as_people_save_it_is_the_same(tmp_path, saved):
    assert replace(load(tmp_path, saved), digest=None) == replace(load(tmp_path, SITE), digest=None)


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("version = 1", "version = 2", "reads format 1"),
        ("pose_rate = 2", "pose-rate = 2", "defaults.pose-rate .* did you mean pose_rate"),
        ("pose_rate = 2", 'pose_rate = "2"', "defaults.pose_rate: expected a number, got text"),
        ("pose_rate = 0", "pose_rate = -1", "cameras.yard: pose_rate is -1.0; it must be 0 to"),
        ("pose_rate = 0", 'password = "hunter2"', "cameras.yard.password .* use password_env"),
        ("pose_rate = 0", "threads = 2", "cameras.yard.threads .* top of the file"),
        ("pose_rate = 0", 'method = "best"', "cameras.yard.method: choose one of full"),
        ("pose_rate = 0", 'password_env = "A"', "not both"),
        ("version = 1", "fps = 1", r"fps .* under \[defaults\]"),
        ("source = 0", "", "cameras.yard: add the key source"),
        ("[cameras.yard]", "[cameras.yard.2]", "if its name has a dot"),
        ("[cameras.yard]", '[cameras."a/b"]', "a/b"),
        ("[cameras.yard]", "[cameras.door]", "not valid TOML.*line 17"),
        ('/live"', "/live", "not valid TOML.*line 10"),
        ("rtsp://", "rtps://", "cameras.door: rtps:// is not supported"),
        ("[0.2, 0.3]", "[200, 300]", r"cameras.door.ignored\[0\]\[2\].* fractions of the frame"),
        ("[0.5, 1]]", "[0.5, 1]]\nfps = 5", r"lines\[0\].fps .* above its zones and lines"),
        ("[[0.5, 0], [0.5, 1]]", "[[0.5, 0]]", r"cameras.door.lines\[0\]"),
        ('"logs/{camera}.jsonl"', '""', "defaults.jsonl: it is empty"),
        ("logs/{camera}", "all", "a file of its own"),
        ("logs/{camera}.jsonl", "site.toml", "overwrite the input"),
    ],
)
def test_an_error_names_the_key_and_the_fix_in_one_line(tmp_path, old, new, cause):
    assert old in SITE
    with pytest.raises(InputError, match=cause) as refusal:
        load(tmp_path, SITE.replace(old, new))
    assert "hunter2" not in str(refusal.value) and "\n" not in str(refusal.value)


def test_a_wrong_option_is_named_as_it_was_typed():
    with pytest.raises(InputError, match="--detect-rate: expected a number, got text"):
        lone_camera("camera", {"source": "0", "detect_rate": "often"})


def test_too_many_cameras_are_refused_before_anything_opens(tmp_path):
    config = load(tmp_path, "".join(f"[cameras.c{n}]\nsource = 'a.mp4'\n" for n in range(65)))
    with pytest.raises(InputError, match="65 cameras, and one process takes 64"):
        Service(config)


def test_secrets_come_from_the_environment_or_a_files_first_line(tmp_path, monkeypatch):
    monkeypatch.setenv("SITE_PASSWORD", "a b#")
    (tmp_path / "secret").write_bytes("\ufeffa b#\r\n\r\n".encode())
    assert read_secret("password", "SITE_PASSWORD", None) == "a b#"
    assert read_secret("password", None, str(tmp_path / "secret")) == "a b#"
    for mistaken in [("hunter2", None), (None, "hunter2")]:
        with pytest.raises(InputError, match=r"password_(env|file)") as refusal:
            read_secret("password", *mistaken)
        assert "hunter2" not in str(refusal.value)
