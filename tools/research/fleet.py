"""A fleet on several Ray nodes of this machine, which loses a worker and then a node."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from unittest import mock

if TYPE_CHECKING:
    import psutil

CAMERAS = [f"camera{number}" for number in range(1, 9)]
PASSWORD = "pass/word#of-the-fleet"
_NODES = 3
_FPS = 5
_PATIENCE = 300.0
"""A first start compiles the kernels."""


@dataclass(frozen=True, slots=True)
class Recovery:
    seconds: float
    """From the kill until each of its cameras has sent a frame under a new `run`."""
    restarted: list[str]
    longest_pause: float
    """Seconds between two frames of any other camera meanwhile."""


class Drill:
    """Eight small RTSP streams, two workers and three nodes, all on loopback."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.heard: dict[tuple[str, str], list[tuple[float, Any]]] = defaultdict(list)
        """By kind and camera: each message, and when it came."""

    def __enter__(self) -> Self:
        from steertrack.sinks import Subscriber

        from ..benchmarks.rtsp import free_port

        self.endpoint, self.page = f"tcp://127.0.0.1:{free_port()}", free_port()
        with ExitStack() as stack:
            self.cluster = stack.enter_context(_local_cluster())
            self.config = self._serve_cameras(stack)
            self.subscriber = stack.enter_context(
                Subscriber(self.endpoint, kinds=["frame", "status"])
            )
            command = [sys.executable, "-m", "steertrack.tools", "fleet", "--config"]
            self.launcher = stack.enter_context(
                subprocess.Popen(
                    [*command, str(self.config), "--address", self.cluster.address],
                    env=os.environ | {"CAMERA_PASSWORD": PASSWORD},
                    stdout=subprocess.DEVNULL,
                    stderr=stack.enter_context((self.folder / "log").open("w")),
                )
            )
            stack.callback(self.launcher.terminate)
            self.listen(lambda: all(self.heard["frame", name] for name in CAMERAS))
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def listen(self, done: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE
        while not done():
            if message := self.subscriber.receive(0.1):
                self.heard[message.kind, message.camera].append((time.monotonic(), message))
            elif self.launcher.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the fleet fell silent: {(self.folder / 'log').read_text()}")

    def kill_worker(self) -> Recovery:
        _, worker = self._workers()[0]
        return self._recover(worker.kill)

    def kill_node(self) -> Recovery:
        workers = self._workers()
        node, worker = next(w for w in workers if sum(w[0] is n for n, _ in workers) == 1)

        def pull_the_plug() -> None:
            worker.kill()
            self.cluster.remove_node(node, allow_graceful=False)

        return self._recover(pull_the_plug)

    def _recover(self, kill: Callable[[], None]) -> Recovery:
        frames = {name: self.heard["frame", name] for name in CAMERAS}
        before = {name: len(heard) - 1 for name, heard in frames.items()}

        def restarted() -> list[str]:
            return [n for n in CAMERAS if frames[n][-1][1].run != frames[n][before[n]][1].run]

        began = time.monotonic()
        kill()
        self.listen(lambda: len(restarted()) >= len(CAMERAS) // 2)
        ended, pauses = time.monotonic(), []
        for name in set(CAMERAS) - set(restarted()):
            times = [moment for moment, _ in frames[name][before[name] :]] + [ended]
            pauses += [later - earlier for earlier, later in pairwise(times)]
        return Recovery(ended - began, restarted(), max(pauses))

    def _workers(self) -> list[tuple[Any, psutil.Process]]:
        import psutil

        return [
            (node, child)
            for node in self.cluster.worker_nodes
            for child in psutil.Process(node.all_processes["raylet"][0].process.pid).children()
            if "".join(child.cmdline()).startswith("ray::Worker")
        ]

    def _serve_cameras(self, stack: ExitStack) -> Path:
        import av

        from .. import synthetic
        from ..benchmarks.cameras import encode_like_a_camera
        from ..benchmarks.rtsp import Feed, RtspServer

        scene = synthetic.crossing(width=160, height=96, fps=_FPS)
        pictures = (av.VideoFrame.from_ndarray(frame.bgr(), "bgr24") for frame in scene)
        clip = encode_like_a_camera(self.folder / "clip.mp4", pictures, Fraction(_FPS), (160, 96))
        server = stack.enter_context(RtspServer(self.folder, PASSWORD))
        lines = [
            f'publish = "{self.endpoint}"\npreview = {self.page}\nstate_file = "state.json"',
            '[defaults]\ndetector = "none"\npose = false\npassword_env = "CAMERA_PASSWORD"',
            'lines = [{ name = "middle", points = [[0.5, 1], [0.5, 0]] }]',
        ]
        for name in CAMERAS:
            stack.enter_context(Feed(server.url(name), clip))
            lines.append(f"[cameras.{name}]\nsource = {json.dumps(server.url(name, 'viewer'))}")
        path = self.folder / "site.toml"
        path.write_text("\n".join(lines))
        return path


@contextmanager
def _local_cluster() -> Iterator[Any]:
    """A head with no CPUs, and nodes with room for one worker each. Ray's timings are its own."""
    from ..fleet.cluster import import_ray, without_api_server

    # Ray's sockets lie in this folder, and their paths must be short.
    with (
        tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as folder,
        mock.patch.dict(os.environ, RAY_TMPDIR=folder),
    ):
        import_ray(local=True)
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            with without_api_server():
                cluster.add_node(num_cpus=0, include_dashboard=False, no_monitor=True)
            for _ in range(_NODES):
                cluster.add_node(num_cpus=2)
            yield cluster
        finally:
            cluster.shutdown()


def fleet() -> None:
    """Seconds until a fleet's cameras are back after a worker, and then a node, is killed."""
    with tempfile.TemporaryDirectory() as folder, Drill(Path(folder)) as drill:
        print("| Killed | Cameras restarted | Back after, s | Others' longest pause, s |")
        print("|---" * 4 + "|")
        for what, kill in (("A worker", drill.kill_worker), ("A node", drill.kill_node)):
            done = kill()
            times = f"{done.seconds:.1f} | {done.longest_pause:.1f}"
            print(f"| {what} | {len(done.restarted)} | {times} |")
