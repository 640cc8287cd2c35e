import json
import stat
import threading

import psutil
import pytest

from steertrack.online.types import Health, InputError
from steertrack.sinks import Subscriber
from steertrack.sinks.keys import generate_keys
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.publisher import QUEUE_LENGTH, Publisher
from tests.clips import until
from tests.sinks.results import await_subscription, person, result


def test_a_plain_subscriber_gets_a_topic_and_one_object(publisher, camera, plain_subscriber):
    socket = plain_subscriber(publisher.endpoint, "frame/door/")
    await_subscription(publisher, b"frame/door/")
    camera.write(result(7, [person(3, posed=True)]))
    topic, payload = socket.recv_multipart()
    message = json.loads(payload)
    (track,) = message.pop("tracks")
    assert topic == b"frame/door/"
    assert message == {
        "v": 1, "kind": "frame", "camera": "door", "run": camera.run, "seq": 1, "frame": 7,
        "time": 0.6, "utc": None, "clock": None, "width": 320, "height": 240,
    }  # fmt: skip
    assert (track["id"], track["box"], track["depth"]) == (3, [88, 90, 112, 150], None)
    assert track["pose"]["keypoints"][0] == [100.0, 94.2, 0.9]


def test_masks_are_asked_for_only_while_someone_subscribes(publisher, camera, plain_subscriber):
    plain_subscriber(publisher.endpoint, "mask/door2/")
    await_subscription(publisher, b"mask/door2/")
    assert not camera.extras().masks
    first, second = (plain_subscriber(publisher.endpoint, p) for p in ("mask/door/", "mask"))
    await_subscription(publisher, b"mask/other/")
    first.close()
    assert camera.extras().masks
    camera.write(result(1, [person(1)], masks=True))
    assert json.loads(second.recv_multipart()[1])["masks"][0]["rle"]["size"] == [240, 320]
    second.close()
    until(lambda: not camera.extras().masks)


def test_waiting_for_a_subscriber_loses_no_frame(publisher, camera):
    stop = threading.Event()
    with Subscriber(publisher.endpoint, kinds=["frame"]) as subscriber:
        assert publisher.wait_for_subscriber(["door"], stop)
        camera.write(result(1))
        assert subscriber.receive(30).frame == 1
    await_subscription(publisher, b"frame/door/", wanted=False)
    threading.Timer(0.1, stop.set).start()
    assert not publisher.wait_for_subscriber(["door"], stop)


def test_cameras_on_many_threads_never_mix_their_messages(publisher):
    def play(name):
        with CameraOutputs(name, live=True, publisher=publisher) as outputs:
            for index in range(1, 101):
                outputs.write(result(index, size=(16, 16)))

    with Subscriber(publisher.endpoint, kinds=["frame"]) as subscriber:
        await_subscription(publisher, b"frame/a/")
        for name in "abcd":
            threading.Thread(target=play, args=(name,)).start()
        received = [subscriber.receive(30) for _ in range(400)]
    for name in "abcd":
        assert [m.frame for m in received if m.camera == name] == list(range(1, 101))


def test_a_stalled_subscriber_costs_bounded_memory_and_blocks_nobody(publisher, plain_subscriber):
    plain_subscriber(publisher.endpoint, "frame/", rcvhwm=1, rcvbuf=4096)
    await_subscription(publisher, b"frame/door/")
    reader = plain_subscriber(publisher.endpoint, "")
    await_subscription(publisher, b"status/door/")
    size, before = 20_000, psutil.Process().memory_info().rss
    for _ in range(8 * QUEUE_LENGTH):
        publisher.send(b"frame/door/", bytes(size))
        assert len(reader.recv_multipart()[1]) == size
    assert psutil.Process().memory_info().rss - before < 1.5 * QUEUE_LENGTH * size


def test_a_port_in_use_is_named(publisher):
    with pytest.raises(OSError, match=f"{publisher.endpoint}: the port is in use"):
        Publisher(publisher.endpoint)


@pytest.mark.parametrize("endpoint", ["5556", "127.0.0.1:5556", "tcp://127.0.0.1:70000", "ipc://"])
def test_a_malformed_endpoint_is_refused(endpoint):
    with pytest.raises(InputError, match="is no endpoint"):
        Publisher(endpoint)


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]"])
def test_publishing_off_loopback_takes_keys(host):
    with pytest.raises(InputError, match="open to other machines"):
        Publisher(f"tcp://{host}:*")


def test_ipc_replaces_only_a_dead_socket(tmp_path_factory):
    path = tmp_path_factory.mktemp("ipc") / "s"
    path.write_text("precious")
    with pytest.raises(InputError, match="would replace the file"):
        Publisher(f"ipc://{path}")
    assert path.read_text() == "precious"
    path.unlink()
    with Publisher(f"ipc://{path}"), pytest.raises(OSError, match="in use"):
        Publisher(f"ipc://{path}")
    Publisher(f"ipc://{path}").close()


def test_curve_admits_only_known_clients(tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    generate_keys(ours)
    generate_keys(theirs)
    (theirs / "server.key").write_bytes((ours / "server.key").read_bytes())
    with (
        Publisher("tcp://127.0.0.1:*", keys=ours) as publisher,
        CameraOutputs("door", live=True, publisher=publisher) as camera,
        Subscriber(publisher.endpoint) as keyless,
        Subscriber(publisher.endpoint, keys=theirs) as stranger,
        Subscriber(publisher.endpoint, kinds=["status"], keys=ours) as friend,
    ):
        await_subscription(publisher, b"status/door/")
        assert stranger.receive(0.3) is None
        camera.status(Health("live"))
        assert friend.receive(30).state == "live"
        assert (keyless.receive(0.1), stranger.receive(0)) == (None, None)
        assert not camera.extras().masks


def test_keys_are_private_never_replaced_and_checked(tmp_path):
    generate_keys(tmp_path)
    secret = tmp_path / "server.key_secret"
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    with pytest.raises(InputError, match="never replaced"):
        generate_keys(tmp_path)
    secret.write_text("nonsense")
    with pytest.raises(InputError, match="no CURVE key file"):
        Publisher("tcp://127.0.0.1:*", keys=tmp_path)
    with pytest.raises(InputError, match=r"there is no .*client\.key_secret"):
        Subscriber("tcp://127.0.0.1:1", keys=tmp_path / "absent")


@pytest.mark.parametrize("name", ["", "a/b", "..", "a b", "<b>", "x" * 65, "door\n"])
def test_a_name_that_could_not_stay_text_is_refused(name):
    with pytest.raises(InputError, match="cannot name a camera"):
        CameraOutputs(name, live=True)
