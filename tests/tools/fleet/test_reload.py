"""A running fleet is changed by SIGHUP and from its page."""

import json
import signal
import time
from collections import defaultdict
from contextlib import ExitStack
from importlib.util import find_spec

import psutil

from steertrack.sinks import Subscriber
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.recording import Files
from steertrack.sinks.state import StateFile
from tests import needs
from tests.clips import until
from tests.http_client import fetch
from tests.rtsp import free_port
from tests.tools.test_cli import running
from tests.web import jpeg, web_server

LINE = "lines = [{ name = 'middle', points = [[0.5, 1], [0.5, 0]] }]  # by the mat"


def snapshot(request):
    request.send(jpeg(int(10 * time.monotonic()) % 50), Content_Type="image/jpeg")


def test_a_fleet_saves_grows_and_shrinks_and_a_refusal_changes_nothing(tmp_path):
    if not find_spec("ray"):
        needs.missing("Ray, from the [fleet] extra")
    endpoint, page = f"tcp://127.0.0.1:{free_port()}", free_port()
    config, log, statuses = tmp_path / "site.toml", tmp_path / "log", defaultdict(list)
    earlier = {"door": {"lines": {"middle": {"in": 1000, "out": 0}}}}
    (tmp_path / "state").write_text(json.dumps({"format": 1, "cameras": earlier}))

    def text(**cameras):
        top = f"publish = '{endpoint}'\npreview = {page}\nstate_file = 'state'\n"
        defaults = f"[defaults]\nsource = '{web.url}'\ndetector = 'none'\npose = false\n"
        return top + defaults + "".join(f"[cameras.{n}]\n{keys}\n" for n, keys in cameras.items())

    def listen(done):
        def arrived():
            while message := subscriber.receive(0):
                statuses[message.camera].append(message)
            assert launcher.poll() is None, log.read_text()
            return done()

        until(arrived, 300)

    def reload(expected, **cameras):
        config.write_text(text(**cameras))
        seen = len(log.read_text())
        launcher.send_signal(signal.SIGHUP)
        listen(lambda: "eloaded" in log.read_text()[seen:])
        assert expected in log.read_text()[seen:]

    def tracks(*names):
        return all(statuses[name] and statuses[name][-1].frames for name in names)

    def workers():
        family = {child.pid for child in psutil.Process(launcher.pid).children(recursive=True)}
        commands = (p.info["cmdline"] for p in psutil.process_iter(["cmdline"]) if p.pid in family)
        return sum("".join(words or ()).startswith("ray::Worker") for words in commands)

    with ExitStack() as stack:
        web = stack.enter_context(web_server(snapshot))
        config.write_text(text(door=LINE))
        subscriber = stack.enter_context(Subscriber(endpoint, kinds=["status"]))
        shares = ("--cameras-per-worker", 1, "--cpus-per-camera", 0.5)
        launcher = stack.enter_context(
            running("fleet", "--config", config, *shares, log=stack.enter_context(log.open("w")))
        )
        stack.callback(lambda: (launcher.terminate(), launcher.wait(60)))
        listen(lambda: tracks("door"))

        reload("Reloaded: added yard", door=LINE, yard="")
        listen(lambda: tracks("yard"))
        assert workers() == 2

        # Only the worker can know that the file is taken on its node.
        with CameraOutputs("other", live=True, files=Files(mot=str(tmp_path / "taken.txt"))):
            cause = "nothing has changed: the worker for yard refuses: another steertrack records"
            reload(cause, door=LINE.replace("middle", "never"), yard="mot = 'taken.txt'")
        many = {f"c{number}": "" for number in range(2 * psutil.cpu_count())}
        reload("nothing has changed: too few CPUs", door=LINE, yard="", **many)

        reload("Reloaded: removed yard", door=LINE)
        listen(lambda: statuses["yard"][-1].state == "ended" and workers() == 1)

        url = f"http://127.0.0.1:{page}/shapes?section=cameras&name=door"
        shapes = json.loads(fetch(url)[1])
        shapes["lines"][0] |= {"name": "gate", "points": [[0.2, 1], [0.2, 0]]}
        assert fetch(url, "PUT", json.dumps(shapes).encode())[0] == 200
        listen(lambda: "gate" in statuses["door"][-1].totals.lines)

    assert launcher.returncode == 0
    assert "gate" in config.read_text() and "# by the mat" in config.read_text()
    assert {name for status in statuses["door"] for name in status.totals.lines} == {
        "middle",
        "gate",
    }
    assert [len({status.run for status in statuses[name]}) for name in ("door", "yard")] == [1, 1]
    with StateFile(tmp_path / "state") as state:
        assert state.load("door").totals.lines["gate"]["in"] >= 1000
