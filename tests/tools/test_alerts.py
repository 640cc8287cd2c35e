import base64
import json
import re
import signal
import ssl
import subprocess
import threading
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from steertrack.online.types import Health, InputError
from steertrack.sinks.alerts import mqtt, webhooks
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.zones import Layout
from steertrack.tools.config_file import load_config
from steertrack.tools.listeners import Host, OpenFeatures, feature_settings
from tests import needs
from tests.broker import PASSWORD, USER, Mosquitto
from tests.clips import until
from tests.rtsp import free_port
from tests.sinks.results import person, result

DOOR = """
[cameras.door]
source = "never-opened.mp4"
lines = [{name = "gate", points = [[0.5, 1], [0.5, 0]]}]
zones = [{name = "till/#1 {{ü}}", points = [[0.75, 0], [1, 0], [1, 1], [0.75, 1]]}]
"""
GATE, TILL = "steertrack/door/line/gate", "steertrack/door/zone/till%2F%231 {{ü}}"
SERVICE, CAMERA = "steertrack/availability", "steertrack/door/availability"


@pytest.fixture(autouse=True)
def secrets_and_short_waits(monkeypatch):
    monkeypatch.setenv("SECRET", PASSWORD)
    monkeypatch.setattr(webhooks, "FIRST_RETRY", 0.01)
    monkeypatch.setattr(webhooks, "CLOSING_SECONDS", 0.1)
    monkeypatch.setattr(mqtt, "CLOSING_SECONDS", 0.1)
    monkeypatch.setattr(mqtt, "MAX_RETRY", 1)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    files = [tmp_path_factory.mktemp("tls") / name for name in ("own.pem", "own.key")]
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run([needs.program("openssl"), *request.split(), *names], check=True)
    return files


@pytest.fixture
def broker(tmp_path, certificate):
    with closing(Mosquitto(tmp_path, certificate)) as broker:
        yield broker


def mqtt_table(broker, more=""):
    return f'[mqtt]\nurl = "mqtt://{USER}@127.0.0.1:{broker.port}"\npassword_env = "SECRET"\n{more}'


class Door:
    """A camera's outputs, with the listeners of a configuration file."""

    def __init__(self, folder, text, door=DOOR):
        (folder / "site.toml").write_text(text + door, "utf-8")
        config = load_config(folder / "site.toml")
        self.listeners, self.frame, own = OpenFeatures(), 0, config.cameras["door"]
        self.listeners.configure(feature_settings(config), Host(config, None, print, print))
        self.outputs = CameraOutputs(
            "door", live=True, listeners=self.listeners, zones=own.zones, lines=own.lines
        )

    def walk(self, *xs):
        for x in xs:
            self.frame += 1
            self.outputs.write(result(self.frame, [person(1, x)]))

    def status(self, state="live"):
        return self.outputs.status(Health(state, frames=1, fps=10))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.outputs.close()
        self.listeners.close()


def test_the_broker_gets_events_and_keeps_totals_and_availability(broker, tmp_path):
    heard = broker.listen()
    with Door(tmp_path, mqtt_table(broker)) as door:
        heard.expect({SERVICE: b"online", CAMERA: b"offline"})
        door.status()
        door.walk(100, 280)
        state = {CAMERA: b"online", f"{GATE}/in": b"1", f"{TILL}/occupancy": b"1"}
        heard.expect(state)
        late = broker.listen()
        late.expect(state)
        door.status("reconnecting")
        heard.expect({CAMERA: b"offline"})
    heard.expect({SERVICE: b"offline"})
    events = list(map(json.loads, heard.on("steertrack/door/event")))
    assert [(e["type"], e["box"], e["score"]) for e in events] == [
        (kind, [268, 90, 292, 150], 0.9) for kind in ("crossed", "entered")
    ]
    assert json.loads(late.latest["steertrack/door/totals"]) == events[-1]["totals"]
    assert not late.on("steertrack/door/event")
    assert not any("snapshot" in topic for topic in heard.latest)


def test_discovery_follows_home_assistant_s_rules_and_the_shapes(broker, tmp_path):
    def entities():
        found = heard.latest.copy().items()
        return {t: json.loads(p) for t, p in found if p and t.startswith("homeassistant/")}

    heard = broker.listen()
    with Door(tmp_path, mqtt_table(broker, "snapshots = true\n")) as door:
        heard.expect({SERVICE: b"online"})
        door.walk(100, 280)
        until(lambda: heard.on("steertrack/door/snapshot"))
        assert len({entity["unique_id"] for entity in entities().values()}) == 9
        for topic, entity in entities().items():
            assert re.fullmatch(r"homeassistant/\w+(/[\w-]+){2}/config", topic, re.A)
            state = entity.get("state_topic") or entity["image_topic"]
            until(lambda state=state: heard.latest.get(state))  # totals may follow the snapshot
            assert [each["topic"] for each in entity["availability"]] == [SERVICE, CAMERA]
            assert entity["device"]["identifiers"] and entity["origin"]["name"]
            assert "till" not in entity.get("value_template", "")
    with Door(tmp_path, mqtt_table(broker), DOOR.partition("zones")[0]) as door:
        until(lambda: len(entities()) == 3)
        heard.expect({f"{TILL}/occupancy": b""})
        door.listeners.on_camera("door", Layout())
        heard.expect({f"{GATE}/in": b""})
        door.listeners.on_camera("door", None)
        until(lambda: not entities())


def test_a_broker_that_dies_and_returns_gets_the_state_and_the_events_that_waited(
    broker, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(mqtt, "MAX_QUEUED", 3)
    with Door(tmp_path, mqtt_table(broker)) as door:
        broker.listen().expect({SERVICE: b"online"})
        broker.kill()
        until(lambda: "the connection is lost" in caplog.text)
        door.walk(*[100, 200] * 3)
        assert door.status().undelivered == 2
        # The client is kept waiting until the test listens again.
        with door.listeners.members[0]._lock:
            broker.start()
            heard = broker.listen()
        heard.expect({SERVICE: b"online", CAMERA: b"online", f"{GATE}/in": b"3"})
        until(lambda: len(heard.on("steertrack/door/event")) == 3)
        assert any(topic.startswith("homeassistant/") for topic in heard.latest)
    assert [json.loads(event)["seq"] for event in heard.on("steertrack/door/event")] == [1, 2, 3]


def test_a_broker_that_hangs_holds_up_no_frame(broker, tmp_path):
    with Door(tmp_path, mqtt_table(broker)) as door:
        broker.listen().expect({SERVICE: b"online"})
        broker.process.send_signal(signal.SIGSTOP)
        door.walk(*[100, 200] * 550)
        assert door.status().undelivered == 1099 - mqtt.MAX_QUEUED


def test_a_wrong_password_is_named_but_not_shown(broker, tmp_path, caplog):
    with Door(tmp_path, f'[mqtt]\nurl = "mqtt://{USER}:hunter2@127.0.0.1:{broker.port}"'):
        until(lambda: "refuses us" in caplog.text)
    assert "hunter2" not in caplog.text


@contextmanager
def receiver(answer=lambda: 200, certificate=None):
    """Gives its port, and the path, headers and body of each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            posts.append((self.path, self.headers, json.loads(body)))
            self.send_response(answer())
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    posts = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port, posts
        finally:
            server.shutdown()


def hook(port, more="", login=""):
    return f'[[webhooks]]\nurl = "http://{login}127.0.0.1:{port}/hook?key=hunter2"\n{more}\n'


def test_each_webhook_gets_its_own_choice_and_a_picture_only_if_it_asks(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "abc")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    with receiver() as (first, plain), receiver() as (second, pictured):
        hooks = hook(first, 'shapes = ["gate"]\npassword_env = "SECRET"', "ann@")
        hooks += hook(second, 'events = ["left"]\nsnapshots = true\ntoken_env = "TOKEN"')
        with Door(tmp_path, hooks) as door:
            door.walk(100, 280, 100)
            until(lambda: len(plain) == 2 and pictured)
    assert [(path, body["direction"], "snapshot" in body) for path, _, body in plain] == [
        ("/hook?key=hunter2", way, False) for way in ("in", "out")
    ]
    assert base64.b64decode(plain[0][1]["Authorization"][6:]).decode() == f"ann:{PASSWORD}"
    ((_, headers, body),) = pictured
    assert (body["type"], headers["Authorization"]) == ("left", "Bearer abc")
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(body["snapshot"]), np.uint8), 0)
    rows, columns = np.nonzero(abs(picture.astype(int) - picture[-1, -1]) > 40)
    assert abs(np.median(columns) / picture.shape[1] - 100 / 320) < 0.05
    assert abs(rows.max() / picture.shape[0] - 150 / 240) < 0.05


def test_a_webhook_retries_in_order_what_may_pass_and_counts_what_will_not(tmp_path, caplog):
    answers = iter([503, 429, 200, 404, 307, 204])
    with receiver(answers.__next__) as (port, posts), Door(tmp_path, hook(port)) as door:
        door.walk(100, 200, 100, 200, 100)
        until(lambda: len(posts) == 6)
        assert door.status().undelivered == 2
    assert [body["seq"] for _, _, body in posts] == [1, 1, 1, 2, 3, 4]
    assert len({headers["Idempotency-Key"] for _, headers, _ in posts}) == 4
    assert "status 404" in caplog.text and "hunter2" not in caplog.text


def test_a_receiver_that_hangs_holds_up_neither_frames_nor_another_receiver(tmp_path, monkeypatch):
    monkeypatch.setattr(webhooks, "MAX_QUEUED", 5)
    monkeypatch.setattr(webhooks, "TIMEOUT", 60)
    woken = threading.Event()
    with ExitStack() as stack:
        slow, late = stack.enter_context(receiver(lambda: woken.wait(60) and 200))
        quick, prompt = stack.enter_context(receiver())
        door = stack.enter_context(Door(tmp_path, hook(slow) + hook(quick)))
        stack.callback(woken.set)
        for crossings, x in enumerate([100, 200] * 6):
            door.walk(x)
            until(lambda crossings=crossings: len(prompt) == crossings)
        assert door.status().undelivered == 6
        woken.set()
        until(lambda: len(late) == 5)
    assert [body["seq"] for _, _, body in late] == [1, 8, 9, 10, 11]


def test_an_event_for_a_receiver_that_is_away_is_given_up_in_the_end(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(webhooks, "MAX_AGE", 0.05)
    with Door(tmp_path, hook(free_port())) as door:
        door.walk(100, 200)
        until(lambda: door.status().undelivered == 1)
    assert "Connection refused" in caplog.text and "hunter2" not in caplog.text


@pytest.mark.parametrize("trust", ["", 'ca_file = "{}"', "verify_tls = false"])
def test_certificates_are_verified_unless_waived(broker, certificate, tmp_path, caplog, trust):
    heard, trust = broker.listen(), trust.format(certificate[0]) + "\n"
    with receiver(certificate=certificate) as (port, posts):
        tables = mqtt_table(broker, trust).replace(str(broker.port), str(broker.tls_port))
        tables = (tables + hook(port, trust)).replace("://", "s://")
        with Door(tmp_path, tables) as door:
            door.walk(100, 200)
            if trust.strip():
                until(lambda: posts and heard.on("steertrack/door/event"))
            else:
                until(lambda: caplog.text.count("name it in ca_file") >= 2)
                assert not posts and not heard.messages


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('[mqtt]\nurl = "ann:hunter2@127.0.0.1"', "must begin with mqtt://"),
        ('[mqtt]\nurl = "mqtt://127.0.0.1/hunter2"', "has no path"),
        ('[mqtt]\nurl = "mqtt://127.0.0.1"\npassword_env = "SECRET"', "needs a user"),
        ('[mqtt]\nurl = "mqtt://a@127.0.0.1"\npassword_env = "hunter2"', "is not set"),
        ('[mqtt]\nurl = "mqtt://127.0.0.1"\npassword = "hunter2"', "use password_env"),
        ('[mqtt]\nurl = "mqtt://127.0.0.1"\nprefix = "a/#"', "prefix must be"),
        ('[mqtt]\nurl = "mqtts://127.0.0.1"\nca_file = "site.toml"', "no PEM certificate"),
        ('[[webhooks]]\nurl = "http://ann@127.0.0.1/hunter2@localhost"', "ambiguous"),
        (hook(1, 'cameras = ["dor"]'), "no camera or site named 'dor'"),
        (hook(1, 'shapes = ["gat"]'), "no zone or line named 'gat'"),
        (
            '[cameras.yard]\nsource = "a.mp4"\n'
            'lines = [{name = "a", points = [[0, 0], [1, 1]], classes = ["dog"]}]',
            "counts 'dog', which is not in classes",
        ),
        (hook(1, 'events = ["enter"]'), "enter"),
        (hook(1, 'token_env = "SECRET"'), "one line of ASCII"),
    ],
)
def test_a_wrong_table_is_named_without_its_secrets(tmp_path, table, cause):
    (tmp_path / "site.toml").write_text(table + DOOR, "utf-8")
    with pytest.raises(InputError, match=cause) as raised:
        feature_settings(load_config(tmp_path / "site.toml"))
    assert "hunter2" not in str(raised.value)
