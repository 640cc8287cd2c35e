from contextlib import closing

import zmq

from steertrack.online.types import Health
from steertrack.sinks import Subscriber
from steertrack.sinks.keys import generate_keys
from steertrack.sinks.outputs import CameraOutputs
from steertrack.tools.fleet.proxy import Intake, Proxy, Tap, Uplink
from tests.clips import until
from tests.sinks.results import await_subscription


def test_curve_and_masks_on_demand_work_through_the_proxy(tmp_path):
    generate_keys(tmp_path)
    with closing(Proxy("tcp://127.0.0.1:*", 2, tmp_path)) as proxy:
        intake = proxy.open_intake("127.0.0.1")
        with (
            Subscriber(proxy.endpoint, kinds=["status"], keys=tmp_path) as statuses,
            Subscriber(proxy.endpoint) as keyless,
            Uplink(intake) as first,
            Uplink(intake) as second,
            Uplink(Intake(intake.endpoint, zmq.curve_keypair()[0])) as stranger,
        ):
            door = CameraOutputs("door", live=True, publisher=first)
            yard = CameraOutputs("yard", live=True, publisher=second)
            for uplink, camera in ((first, door), (second, yard)):
                await_subscription(uplink, b"status/any/")
                stranger.send(b"status/door/", b"forged")
                camera.status(Health("live"))
                assert statuses.receive(30).camera == camera.name
            with Subscriber(proxy.endpoint, kinds=["mask"], cameras=["yard"], keys=tmp_path):
                until(lambda: yard.extras().masks)
                assert not door.extras().masks
            until(lambda: not yard.extras().masks)
            stranger.refresh()
            assert not stranger.wants(b"status/door/")
            assert keyless.receive(0) is None


def test_the_launchers_listeners_get_only_the_kinds_that_they_want(tmp_path):
    generate_keys(tmp_path)
    heard = []
    with closing(Proxy("tcp://127.0.0.1:*", 1, tmp_path)) as proxy:
        intake = proxy.open_intake("127.0.0.1")
        with closing(Tap(proxy, heard.append)) as tap, Uplink(intake) as uplink:
            tap.subscribe(["status"])
            await_subscription(uplink, b"status/door/")
            assert not uplink.wants(b"frame/door/")
            CameraOutputs("door", live=True, publisher=uplink).status(Health("live"))
            until(lambda: heard)
    assert [(message.kind, message.camera) for message in heard] == [("status", "door")]
