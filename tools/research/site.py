"""A site's ids, head count, error in metres and cost."""

import math
import tempfile
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from scipy.optimize import linear_sum_assignment

from steertrack.online.site.fusion import Fusion
from steertrack.online.site.ground import GroundPlane
from steertrack.online.site.locator import Locator
from steertrack.online.site.types import Observations, SiteResult
from steertrack.online.types import InputError, Result
from steertrack.sinks import messages
from steertrack.sinks.messages import FrameMessage, SiteMessage
from steertrack.stream import track
from steertrack.stream.mot_files import read_rows
from steertrack.stream.reader import read_frames
from steertrack.tools.config import CameraConfig, Config
from steertrack.tools.evaluation.boxes import score_boxes
from steertrack.tools.evaluation.clips import Clip, find_clips
from steertrack.tools.evaluation.tables import markdown
from steertrack.tools.service import Service
from steertrack.tools.sites.clocks import STEP
from steertrack.tools.sites.config import SiteConfig

from ..synthetic.site import CAMERAS, SyntheticSite, wanderers

_SETTLING_SECONDS = 1.0
_IDS_PER_CAMERA = 1_000_000


def report_footage(places: Sequence[Path], unit: float, detector: str | None, pose: bool) -> str:
    """Runs the service on the clips as one site, and scores what it published as it did."""
    clips = find_clips(places)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/{{camera}}.jsonl"
        shared = {"detector": detector, "pose": pose, "jsonl": path, "jsonl_kinds": ["frame"]}
        tables = {
            clip.name: {"source": str(footage), "fps": fps, "ground": _ground(clip, unit)} | shared
            for clip in clips
            for footage, fps in [clip.footage]
        }
        cameras = msgspec.convert(tables, dict[str, CameraConfig])
        site = SiteConfig(cameras=tuple(cameras), jsonl=path)
        Service(Config(cameras=cameras, sites={"site": site}, publish="none")).run()
        read = {
            file.stem: [messages.decode(line) for line in file.read_bytes().splitlines()]
            for file in sorted(Path(folder).glob("*.jsonl"))
        }
    steps = [message for message in read.pop("site") if isinstance(message, SiteMessage)]
    frames = {name: [m for m in own if isinstance(m, FrameMessage)] for name, own in read.items()}
    return markdown(_score({clip.name: read_rows(clip.labels) for clip in clips}, frames, steps))


def report_synthetic(seconds: float, detector: str | None, pose: bool) -> str:
    """Four rendered views of 30 people, tracked as files are."""
    site = SyntheticSite(wanderers(30, seconds), seconds)
    views, tracking, locating = {}, 0.0, 0.0
    with tempfile.TemporaryDirectory() as folder:
        for camera in CAMERAS:
            site.scene(camera).write_video(video := Path(folder, f"{camera}.mp4"))
            results = track(video, detector=detector, pose=pose, threads=1)
            next(results)  # loading is not counted
            began = time.process_time()
            views[camera], spent = locate(results, site.ground(camera))
            tracking += time.process_time() - began - spent
            locating += spent
    steps, fusing = fuse(views, seconds)
    row = _accuracy(site, steps) | {
        "Cameras, ms/s": 1000 * tracking / seconds,
        "Positions, % of that": 100 * locating / tracking,
        "Fusion, % of that": 100 * fusing / tracking,
    }
    return markdown([row], 2)


def report_scaling(seconds: float) -> str:
    """Simulated tracks, on a floor that grows with its people."""
    rows = []
    for count in (30, 100, 300):
        side = 12 * math.sqrt(count / 30)
        site = SyntheticSite(wanderers(count, seconds, side), seconds, side)
        views = {
            camera: locate((r for r, _ in site.results(camera, lifetime=10)), site.ground(camera))[
                0
            ]
            for camera in CAMERAS
        }
        steps, spent = fuse(views, seconds)
        cost = 1000 * spent / seconds
        rows.append(_accuracy(site, steps) | {"Fusion, ms/s": cost, "Per person": cost / count})
    return markdown(rows, 2)


def locate(
    results: Iterable[Result], ground: Sequence[Sequence[float]]
) -> tuple[list[Observations], float]:
    """What a camera hands to fusion, and the CPU seconds that making it took."""
    locator, views, spent = Locator(GroundPlane(ground)), [], 0.0
    for result in results:
        began = time.thread_time()
        locator.update(result)
        views.append(locator.observations(result.frame.time, result.changes))
        spent += time.thread_time() - began
    return views, spent


def fuse(
    views: Mapping[str, Sequence[Observations]],
    seconds: float,
    skews: Mapping[str, float] | None = None,
) -> tuple[list[SiteResult], float]:
    """Fusion's steps and their CPU seconds. `skews` are the seconds by which clocks are fast."""
    waiting = {
        camera: [replace(view, time=view.time + (skews or {}).get(camera, 0)) for view in own[::-1]]
        for camera, own in views.items()
    }
    fusion, steps, began = Fusion(), [], time.thread_time()
    for moment in np.arange(0, seconds, STEP).tolist():
        for camera, own in waiting.items():
            while own and own[-1].time <= moment + 1e-6:
                fusion.observe(camera, own.pop())
        steps.append(fusion.step(moment))
    return steps, time.thread_time() - began


def position_errors(site: SyntheticSite, steps: Sequence[SiteResult]) -> np.ndarray:
    """Metres from each person to the one matched to them at each step; infinite for none."""
    errors = []
    for step in steps:
        if step.time >= _SETTLING_SECONDS:
            found = np.array([person.position for person in step.people]).reshape(-1, 2)
            apart = np.linalg.norm(site.positions(step.time)[:, None] - found, axis=2)
            matched = apart[linear_sum_assignment(np.minimum(apart, 1))].tolist()
            errors += matched + [math.inf] * (len(apart) - len(matched))
    return np.array(errors)


def _accuracy(site: SyntheticSite, steps: Sequence[SiteResult]) -> dict[str, object]:
    counts = [len(step.people) for step in steps if step.time >= _SETTLING_SECONDS]
    return {
        "People": len(site.people),
        "Listed": float(np.mean(counts)),
        "Ids": len({person.id for step in steps for person in step.people}),
        "Median error, m": float(np.median(position_errors(site, steps))),
    }


def _ground(clip: Clip, unit: float) -> tuple[tuple[float, float, float, float], ...]:
    """Four points of the frame's lower half, through the clip's homography from pixels."""
    if not (path := clip.folder / "homography.txt").is_file():
        raise InputError(f"{clip.folder} has no homography.txt")
    frame = next(read_frames(clip.footage[0]))
    image = np.array([[0.1, 0.6], [0.9, 0.6], [0.9, 0.95], [0.1, 0.95]])
    pixels = np.column_stack([image * (frame.width, frame.height), np.ones(4)])
    floor = pixels @ np.loadtxt(path).T
    return tuple(map(tuple, np.column_stack([image, unit * floor[:, :2] / floor[:, 2:]]).tolist()))


def _score(
    labels: Mapping[str, np.ndarray],
    frames: Mapping[str, list[FrameMessage]],
    steps: list[SiteMessage],
) -> list[dict[str, object]]:
    """A box takes the id that the last site message up to its frame gave its track.

    A box that the message does not list keeps an id of its own, and later merges change nothing.
    """
    times = [step.time for step in steps]
    ids = [{pair: p.id for p in step.people for pair in p.tracks.items()} for step in steps]
    first, length = next(iter(frames.values())), max(map(len, frames.values()))
    offsets = {camera: number * length for number, camera in enumerate(frames)}

    def step_at(frame: FrameMessage) -> int:
        return max(bisect_right(times, frame.time + 1e-4) - 1, 0)

    def idf1(site_id: Callable[[FrameMessage, int], int | None]) -> float:
        rows = []
        for number, (camera, own) in enumerate(frames.items(), 1):
            for frame, each in ((m, each) for m in own for each in m.tracks):
                identity = site_id(frame, each.id) or number * _IDS_PER_CAMERA + each.id
                x1, y1, x2, y2 = each.box
                rows.append((offsets[camera] + frame.frame, identity, x1, y1, x2 - x1, y2 - y1))
        truth = [np.column_stack([offsets[c] + own[:, 0], own[:, 1:]]) for c, own in labels.items()]
        return score_boxes(np.concatenate(truth), np.array(rows), length * len(frames)).idf1

    scored = np.concatenate([own[own[:, 6] != 0, :2] for own in labels.values()]).astype(int)
    present = np.bincount(np.unique(scored, axis=0)[:, 0], minlength=length + 1)
    misses = np.array([len(steps[step_at(f)].people) - present[f.frame] for f in first])
    return [
        {
            "People": len(np.unique(scored[:, 1])),
            "Site ids": len({number for step in ids for number in step.values()}),
            "IDF1, cameras' ids": idf1(lambda frame, number: None),
            "IDF1, site ids": idf1(lambda f, number: ids[step_at(f)].get((f.camera, number))),
            "Head count right, %": 100 * float(np.mean(misses == 0)),
            "Too many, %": 100 * float(np.mean(misses > 0)),
            "Within one, %": 100 * float(np.mean(abs(misses) <= 1)),
        }
    ]
