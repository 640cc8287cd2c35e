import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from steertrack.online.types import Extras, Health, InputError
from steertrack.sinks import views
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.preview import Preview
from steertrack.sinks.zones import Line, Zone
from tests.clips import until
from tests.http_client import fetch
from tests.sinks.results import person, result

AWKWARD = '<img src=x onerror="alert(1)"> \\ Käse'
TOKEN = "a-long-enough-token"
IGNORED = [[0.0, 0.0], [0.1, 0.0], [0.0, 0.1]]


@pytest.fixture
def preview():
    with Preview(0) as preview:
        yield preview


@pytest.fixture
def door(preview):
    zones = [Zone(AWKWARD, ((0.7, 0.3), (1, 0.3), (1, 1), (0.7, 1)))]
    lines = [Line("gate", ((0.5, 1), (0.5, 0.2)))]
    with CameraOutputs(
        "door.1", live=True, preview=preview, zones=zones, lines=lines, ignored=[IGNORED]
    ) as outputs:
        outputs.write(result(1, [person(1, 100), person(2, 100)]))
        outputs.write(result(2, [person(1, 100), person(2, 280)], masks=True))
        outputs.status(Health("live", fps=25.0, frames=2, latency=0.012, shedding=["poses"]))
        yield outputs


def test_metrics_parse_and_keep_names_as_text(preview, door):
    families = text_string_to_metric_families(fetch(f"{preview.url}metrics")[1].decode())
    samples = {(s.name, *sorted(s.labels.values())): s.value for f in families for s in f.samples}
    assert samples["steertrack_up", "door.1"] == 1
    assert samples["steertrack_frames_total", "door.1"] == 2
    assert samples["steertrack_latency_seconds", "door.1"] == 0.012
    assert samples["steertrack_shedding", "door.1", "poses"] == 1
    assert samples["steertrack_zone_occupancy", AWKWARD, "door.1"] == 1
    assert samples["steertrack_line_crossings", "door.1", "gate", "in"] == 1


def test_health_fails_for_a_camera_that_is_down_or_silent(preview, door, monkeypatch):
    assert fetch(f"{preview.url}health")[0] == 200
    with CameraOutputs("yard", live=True, preview=preview) as yard:
        yard.status(Health("reconnecting", "unreachable"))
    code, body = fetch(f"{preview.url}health")
    assert (code, json.loads(body)["cameras"]["yard"]["reason"]) == (503, "unreachable")
    assert fetch(f"{preview.url}health?camera=door.1")[0] == 200
    assert fetch(f"{preview.url}health?camera=attic")[0] == 404
    monkeypatch.setattr(views, "_SILENT_SECONDS", 0)
    assert fetch(f"{preview.url}health?camera=door.1")[0] == 503


def test_nothing_is_drawn_or_computed_unless_a_picture_is_asked_for(preview, door, monkeypatch):
    drawn, draw = [], views.draw_unlabelled
    monkeypatch.setattr(views, "draw_unlabelled", lambda *given: drawn.append(1) or draw(*given))
    monkeypatch.setattr(views, "_WATCHING_SECONDS", 0.3)
    door.write(result(3))
    for path in ("", "cameras", "metrics", "health"):
        fetch(preview.url + path)
    assert (door.extras(), drawn) == (Extras(), [])
    picture = f"{preview.url}picture?camera=door.1&layers=trails,zones"
    until(lambda: fetch(picture)[0] == 200 and door.extras() == Extras(trails=True))
    version = json.JSONDecoder().raw_decode(fetch(picture)[1].decode("latin-1"))[0]["version"]
    assert (fetch(f"{picture}&seen={version}")[0], drawn) == (204, [1])
    assert fetch(f"{picture}&width=-1")[0] == 400
    until(lambda: door.extras() == Extras())


def test_a_rebound_name_is_refused(preview, door):
    hosts = ("rebound.example", "127.0.0.1.example:80", "localhost:9", "[::1]:9")
    assert [fetch(f"{preview.url}cameras", Host=host)[0] for host in hosts] == [403, 403, 200, 200]


def test_a_token_guards_every_path():
    with Preview(0, token=TOKEN) as preview:
        for path in ("", "page.js", "cameras", "picture", "metrics", "health"):
            for offer in ("", "Bearer wrong", "Basic ???", "Basic é"):
                assert fetch(preview.url + path, Authorization=offer)[0] == 401
        assert fetch(f"{preview.url}metrics", Authorization=f"Bearer {TOKEN}")[0] == 200


def test_wrong_settings_are_named(preview):
    with pytest.raises(InputError, match="give it a token"):
        Preview(0, host="0.0.0.0")
    with pytest.raises(InputError, match="at least 16"):
        Preview(0, token="1234")
    with pytest.raises(OSError, match="the port is in use"):
        Preview(int(preview.url.strip("/").rpartition(":")[2]))


@pytest.mark.parametrize(
    ("host", "insecure", "monitoring", "pictures"),
    [("127.0.0.1", False, 403, 403), ("127.0.0.1", True, 200, 403), ("0.0.0.0", True, 200, 200)],
)
def test_insecure_lets_a_scraper_use_any_name(host, insecure, monitoring, pictures):
    with Preview(0, host=host, insecure=insecure) as preview:
        url, name = preview.url.replace(host, "127.0.0.1"), "tracker.example:8080"
        with CameraOutputs("door", live=True, preview=preview) as door:
            door.write(result(1))
            door.status(Health("live"))
            paths = ("metrics", "health", "", "snapshot?camera=door")
            answers = [fetch(url + path, Host=name)[0] for path in paths]
        assert answers == [monitoring, monitoring, pictures, pictures]
        assert fetch(f"{url}shapes", "PUT", Host=name, Origin=f"http://{name}")[0] == 403


def test_a_new_token_replaces_the_old_unless_it_is_too_weak():
    with Preview(0, token=TOKEN) as preview:
        preview.set_token(TOKEN[::-1])
        with pytest.raises(InputError, match="at least 16"):
            preview.set_token("1234")
        offers = (TOKEN, TOKEN[::-1], "1234")
        answers = [fetch(preview.url, Authorization=f"Bearer {offer}")[0] for offer in offers]
        assert answers == [401, 200, 401]
