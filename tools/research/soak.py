"""Whether time and memory stay level over a long run, and what each camera costs in memory."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from steertrack.online.types import Frame, PoseObservation, PoseRequest

FPS = 25
SCENE_FRAMES = 251
CYCLE = 2 * (SCENE_FRAMES - 1)
MEGABYTE = 1e6


def soak(
    frames: Annotated[int, typer.Option(min=20 * CYCLE, help="How long to run.")] = 100_000,
    pose: Annotated[bool, typer.Option(help="Track poses, from a stand-in network.")] = True,
) -> None:
    """Memory and CPU time per frame after a tenth of a long run and at its end.

    A small synthetic scene, in which people come, cross, hide and go, plays forwards and
    backwards through the tracker, the counters and the publisher.
    """
    from dataclasses import replace

    import psutil
    import zmq

    from steertrack.online import Tracker
    from steertrack.online.types import Detections
    from steertrack.sinks.outputs import CameraOutputs
    from steertrack.sinks.publisher import Publisher
    from steertrack.sinks.zones import Line, Zone

    from .. import synthetic

    seconds = SCENE_FRAMES / FPS
    people = [
        synthetic.Person([(1, -5.5, 8), (9, 5.5, 8)]),
        synthetic.Person([(0, 6.5, 10), (10, -6.5, 10)]),
        synthetic.Person([(0, 2, 12)]),
    ]
    scene = synthetic.SyntheticScene(
        people, seconds, pillars=[synthetic.Pillar(-1.5, 7, 0.8)], width=320, height=180, fps=FPS
    )
    pictures = list(scene)
    found = [synthetic.noisy_detections(scene, f.index, false_rate=0.2) for f in pictures]

    def place(index: int) -> int:
        return SCENE_FRAMES - 1 - abs((index - 1) % CYCLE - (SCENE_FRAMES - 1))

    def observe(request: PoseRequest) -> PoseObservation:
        seen = synthetic.noisy_pose(scene, replace(request, frame=place(request.frame) + 1))
        return replace(seen, request=request)

    tracker, publisher = Tracker(), Publisher("tcp://127.0.0.1:*")
    outputs = CameraOutputs(
        "soak",
        live=True,
        publisher=publisher,
        zones=[Zone("middle", ((0.3, 0), (0.7, 0), (0.7, 1), (0.3, 1)))],
        lines=[Line("across", ((0.5, 0), (0.5, 1)))],
    )
    # It never reads, so the run also holds a stalled subscriber's full queue.
    stalled = zmq.Context().socket(zmq.SUB)
    stalled.rcvhwm = 10
    stalled.connect(publisher.endpoint)
    for kind in ("frame/", "tracklet/", "event/"):
        stalled.subscribe(kind)
    span = frames // 20 // CYCLE * CYCLE
    marks, spent, control, last_id = (frames // 10, frames), 0.0, 0.0, 0
    poses: list[PoseObservation] = []
    figures = []
    for index in range(1, frames + 1):
        frame: Frame = replace(pictures[place(index)], index=index, time=index / FPS)
        seen: Detections | None = None
        if index % FPS == 1:
            seen = replace(found[place(index)], frame=index)
        began = time.thread_time()
        result = tracker.update(frame, seen, poses=poses, extras=outputs.extras())
        requests = tracker.pose_requests() if pose else []
        outputs.write(result)
        if any(mark - span < index <= mark for mark in marks):
            spent += time.thread_time() - began
            control += _fixed_work()
        poses = [observe(request) for request in requests]
        last_id = max([last_id, *(track.id for track in result.tracks)])
        if index in marks:
            memory, cost = psutil.Process().memory_info().rss / MEGABYTE, 1000 * spent / span
            print(f"frame {index}: {memory:.1f} MB, {cost:.3f} ms a frame, ids up to {last_id}")
            figures.append((memory, cost, control))
            spent = control = 0.0
    outputs.close()
    stalled.close()
    publisher.close()
    memory, cost, drift = (100 * (late / early - 1) for early, late in zip(*figures, strict=True))
    print(f"change: memory {memory:+.1f}%, time {cost:+.1f}% (over the last {span} frames each)")
    print(f"the machine itself: a fixed piece of work changed by {drift:+.1f}%")


def _fixed_work() -> float:
    began = time.thread_time()
    sorted(str(number * number) for number in range(500))
    return time.thread_time() - began


def memory(
    clip: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A video file.")],
    cameras: Annotated[int, typer.Option(min=2, help="The larger of the two runs.")] = 3,
    detector: Annotated[str | None, typer.Option(metavar="MODEL")] = None,
) -> None:
    """Peak resident memory of `steertrack run` playing a clip as one camera, and as several."""
    import json
    import os

    def peak(count: int) -> float:
        table = f"source = {json.dumps(str(clip.absolute()))}\nrealtime = true\n"
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder) / "site.toml"
            config.write_text("".join(f"[cameras.c{number}]\n{table}" for number in range(count)))
            command = [sys.executable, "-m", "steertrack.tools", "run", "--config", str(config)]
            command += ["--publish", "none", *(["--detector", detector] if detector else [])]
            _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        if status:
            raise RuntimeError("the run failed")
        return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MEGABYTE

    one, several = peak(1), peak(cameras)
    print(f"one camera: {one:.0f} MB; each further one: {(several - one) / (cameras - 1):.0f} MB")
