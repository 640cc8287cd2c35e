"""The service in this process, with the real tracker and sockets, and two people who stand."""

import json
import time
from contextlib import contextmanager

import zmq

from steertrack.online import DetectorTraits
from steertrack.tools import synthetic
from steertrack.tools.config_file import load_config
from steertrack.tools.service import Service

SCENE = synthetic.standing(2, 2.0, width=480, height=272)


class Oracle:
    """A detector for `SCENE`, whose people never move."""

    name = "oracle"
    delay = 0.1

    def check_classes(self, classes):
        pass

    traits = DetectorTraits()

    def detect(self, frame, region, classes, area):
        found = synthetic.noisy_detections(SCENE, 1, jitter=0, region=region)
        return type(found)(found.boxes, found.scores, frame=frame.index, region=region)


@contextmanager
def serving(tmp_path, cameras, defaults="", top=""):
    """The running service, and a function that waits for a message with certain fields."""
    tables = "".join(f"[cameras.{name}]\nsource = '{url}'\n" for name, url in cameras.items())
    path = tmp_path / "site.toml"
    path.write_text(
        f"publish = 'tcp://127.0.0.1:*'\n{top}\n[defaults]\npose = false\n{defaults}\n{tables}"
    )
    with Service(load_config(path)) as service, zmq.Context.instance().socket(zmq.SUB) as socket:
        socket.connect(service.publisher.endpoint)
        socket.subscribe(b"frame/")
        socket.subscribe(b"status/")
        socket.subscribe(b"tracklet/")
        socket.rcvtimeo = 30_000

        def message(where=lambda message: True, **fields):
            def arrives():
                received = json.loads(socket.recv_multipart()[1])
                return fields.items() <= received.items() and where(received) and received

            deadline = time.monotonic() + 30
            while not (found := arrives()):
                assert time.monotonic() < deadline, fields
            return found

        yield service, message


def two_people(message):
    return len(message["tracks"]) == 2
