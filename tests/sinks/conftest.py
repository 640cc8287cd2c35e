import pytest
import zmq

from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.publisher import Publisher
from tests.sinks.street import Street


@pytest.fixture
def publisher():
    with Publisher("tcp://127.0.0.1:*") as publisher:
        yield publisher


@pytest.fixture
def camera(publisher):
    with CameraOutputs("door", live=True, publisher=publisher) as outputs:
        yield outputs


@pytest.fixture
def plain_subscriber():
    """Opens bare pyzmq sockets, as a user's own program would."""
    context, sockets = zmq.Context(), []

    def subscribe(endpoint, prefix, **options):
        socket = context.socket(zmq.SUB)
        sockets.append(socket)
        for name, value in {"rcvtimeo": 30_000, **options}.items():
            setattr(socket, name, value)
        socket.subscribe(prefix)
        socket.connect(endpoint)
        return socket

    yield subscribe
    context.destroy(linger=0)


@pytest.fixture
def street():
    return Street()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state"
