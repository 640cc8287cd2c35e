"""How many cameras fit: share of frames published, latency and accuracy over RTSP."""

import logging
import tempfile
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import numpy as np

    from .cameras import Observed


def live(
    clip: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A video file.")],
    cameras: Annotated[
        list[int] | None, typer.Option(min=1, help="How many at once; may be repeated.")
    ] = None,
    height: Annotated[int | None, typer.Option(min=16, help="Scale the clip to this.")] = None,
    every: Annotated[int, typer.Option(min=1, help="Keep every n-th frame.")] = 1,
    detector: Annotated[
        str | None, typer.Option(metavar="MODEL", help="As for steertrack run.")
    ] = None,
    pose: Annotated[bool, typer.Option(help="Run the pose network.")] = True,
    mot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each camera's boxes here.")
    ] = None,
) -> None:
    """Play a clip over RTSP to several cameras of one service. Needs mediamtx.

    The clip's packets are sent as they are, unless --height or --every has it encoded anew.
    With a gt.txt beside the clip, the published boxes are scored too.
    """
    import av
    import numpy as np

    from steertrack.stream.mot_files import read_rows

    from ..evaluation.boxes import score_boxes
    from ..evaluation.tables import markdown
    from .cameras import encode_like_a_camera, play
    from .choices import processor

    logging.getLogger("steertrack").setLevel(logging.ERROR)
    labels = clip.with_name("gt.txt")
    truth = read_rows(labels) if labels.is_file() else None
    table = []
    with tempfile.TemporaryDirectory() as folder, av.open(clip) as original:
        stream, served = original.streams.video[0], clip
        coded = stream.codec_context
        fps = (stream.average_rate or Fraction(25)) / every
        length = -(-stream.frames // every)
        if height or every > 1:
            scale = (height or coded.height) / coded.height
            size = (2 * round(scale * coded.width / 2), 2 * round(scale * coded.height / 2))
            pictures = islice(original.decode(stream), 0, None, every)
            served = encode_like_a_camera(Path(folder) / "served.mp4", pictures, fps, size)
        for count in cameras or [1]:
            observed, cores = play(
                served, count, {"detector": detector, "pose": pose}, Path(folder)
            )
            row = {"cameras": count, "cores": cores} | _figures(observed, length, length / fps)
            boxes = {name: _rows(seen, every, coded.height) for name, seen in observed.items()}
            if truth is not None:
                shown = truth[(truth[:, 0] - 1) % every == 0]
                scores = [score_boxes(shown, rows, stream.frames).hota for rows in boxes.values()]
                row["HOTA"] = float(np.mean(scores))
            for name, rows in boxes.items() if mot else ():
                assert mot is not None
                mot.mkdir(parents=True, exist_ok=True)
                np.savetxt(mot / f"{name}-of-{count}.txt", rows, "%.7g", ",")
            table.append(row)
    print(f"{processor()}; detector: {detector or 'default'}; rates are per camera")
    print(markdown(table, decimals=2))


def _figures(observed: dict[str, Observed], length: int, seconds: Fraction) -> dict[str, object]:
    import numpy as np

    cameras = list(observed.values())
    tracks = [t for seen in cameras for message in seen.frames.values() for t in message["tracks"]]
    ages = [track["pose"]["age"] for track in tracks if track["pose"]]
    latencies = [1000 * latency for seen in cameras for latency in seen.latencies]
    delays = [delay for seen in cameras for delay in seen.delays]
    if not latencies:
        raise RuntimeError("no frame was published")
    return {
        "published %": 100 * len(latencies) / length / len(cameras),
        "p50 ms": float(np.median(latencies)),
        "p95 ms": float(np.percentile(latencies, 95)),
        "p95 from sending": 1000 * float(np.percentile(delays, 95)),
        "detector /s": float(np.mean([seen.detector_runs for seen in cameras]) / float(seconds)),
        "pose /s": float(np.mean([seen.pose_runs for seen in cameras]) / float(seconds)),
        "pose age s": float(np.median(ages)) if ages else "",
        "posed %": 100 * len(ages) / max(1, len(tracks)),
        "shed": " ".join(sorted(set().union(*(seen.shed for seen in cameras)))),
    }


def _rows(seen: Observed, every: int, height: int) -> np.ndarray:
    """MOTChallenge rows in the frame numbers and pixels of the original clip."""
    import numpy as np

    rows = []
    for number, message in seen.frames.items():
        for track in message["tracks"]:
            x1, y1, x2, y2 = (side * height / message["height"] for side in track["box"])
            frame = (number - 1) * every + 1
            rows.append((frame, track["id"], x1, y1, x2 - x1, y2 - y1, track["score"], -1, -1, -1))
    return np.array(rows, float).reshape(-1, 10)
