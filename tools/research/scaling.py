"""How cost follows the work, on synthetic scenes: from an empty one to a crowd in 4K."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import av

from steertrack.online import Frame, Settings
from steertrack.stream import networks

from .. import synthetic
from ..benchmarks.choices import chosen, processor
from ..evaluation.replay import ComputedDetections, Footage, open_footage, replay, with_progress
from ..evaluation.tables import markdown

FPS = 25
# Per series: its label, the work that it stands for, and how it differs from the usual case.
SERIES: dict[str, list[tuple[str, float, dict[str, float]]]] = {
    "people": [(f"{n} people", n, {"people": n}) for n in (5, 10, 20, 50)],
    "resolution": [(f"{n}p", n * n, {"height": n}) for n in (360, 720, 1080, 2160)],
    "window": [(f"{n} s window", n, {"window": n, "seconds": 30}) for n in (2.5, 25)],
}
CAMERA_BITRATE = 4_000_000
LOOP = 2.0
"""Seconds of the empty scene that are encoded: one group of pictures."""


def tracker_cost(
    people: float = 10, height: float = 540, window: float = 2.5, seconds: float = 4
) -> float:
    """CPU seconds a frame, with detections once a second and no networks."""
    view = {"width": round(height * 16 / 9), "height": round(height), "fps": FPS}
    scene = synthetic.crowd(round(people), seconds, **view)
    found = {i: synthetic.noisy_detections(scene, i) for i in range(1, len(scene) + 1, FPS)}
    detections = ComputedDetections(found.__getitem__)
    run = replay(Footage(scene, FPS), Settings(window=window), detections=detections, detect_rate=1)
    return run.cost / len(run.frames)


def report(series: Sequence[str]) -> str:
    rows = []
    for name in with_progress(chosen("series", series, SERIES), "Measuring"):
        costs = [tracker_cost(**change) for *_, change in SERIES[name]]
        rows += [
            {
                "Case": label,
                "CPU ms a frame": 1000 * cost,
                "Times the first's work": work / SERIES[name][0][1],
                "Times its cost": cost / costs[0],
            }
            for (label, work, _), cost in zip(SERIES[name], costs, strict=True)
        ]
    return (
        f"The tracker alone, with detections at 1 Hz, on {processor()}. Unless a case says "
        f"otherwise: 10 people, 540p, a 2.5 s window.\n\n{markdown(rows, 2)}"
    )


def report_empty(seconds: float, detector: str | None, models: Path | None) -> str:
    model, pose = networks.load_detector(detector, models), networks.load_pose_network(models)
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "empty.mp4")
        _film_empty_scene(video)
        model.detect(next(iter(open_footage(video).frames)))  # the first call compiles kernels
        frames = islice(_looped(video), round(seconds * FPS))
        run = replay(Footage(frames, FPS), detector=model, pose=pose)
    names = {
        "decoding": "Decoding",
        "tracker": "Tracker",
        "detect": model.name,
        "pose": "Pose network",
    }
    parts = {names[part]: spent for part, spent in run.seconds.items()}
    rows = [
        {
            "Part": name,
            "CPU ms a frame": 1000 * spent / len(run.frames),
            "Times decoding": spent / run.seconds["decoding"],
        }
        for name, spent in (parts | {"Total": sum(parts.values())}).items()
    ]
    return (
        f"{seconds:g} s of an empty scene in 1080p H.264 at {FPS} fps and {CAMERA_BITRATE / 1e6:g} "
        f"Mbit/s, on {processor()}. Detector runs: {run.calls['detect']}.\n\n{markdown(rows, 2)}"
    )


def _film_empty_scene(path: Path) -> None:
    """As a camera would: sensor noise, a steady bit rate and no B-frames."""
    scene = synthetic.SyntheticScene([], LOOP, width=1920, height=1080, fps=FPS)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "bf": "0"})
        coded = stream.codec_context
        coded.width, coded.height, coded.bit_rate = scene.width, scene.height, CAMERA_BITRATE
        for frame in scene:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.bgr(), "bgr24")))
        container.mux(stream.encode())


def _looped(video: Path) -> Iterator[Frame]:
    frames = (frame for _ in count() for frame in open_footage(video).frames)
    return (replace(frame, index=n + 1, time=n / FPS) for n, frame in enumerate(frames))
