"""Line counts from the tracker, beside those that the labels give for the same lines."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import numpy as np

    from steertrack.online.types import Frame, Result

_PLACES = (0.2, 0.35, 0.5, 0.65, 0.8)

Clips = Annotated[list[Path], typer.Argument(help="Labelled clips, or folders of them.")]
Detector = Annotated[str | None, typer.Option(metavar="MODEL", help="As for run.")]


def counts(
    clips: Clips,
    detector: Detector = None,
    detections: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Each clip's file of detections. Default: the detector."),
    ] = None,
    detect_rate: Annotated[float | None, typer.Option(metavar="HZ", help="A fixed rate.")] = None,
    pose: Annotated[bool, typer.Option(help="Run the pose network.")] = True,
) -> None:
    """Crossings of five upright lines, spread over the picture, against the labels' crossings."""
    from steertrack.sinks.counting import Counter
    from steertrack.sinks.messages import Totals
    from steertrack.sinks.zones import Layout, Line
    from steertrack.stream import track

    from ..evaluation.clips import find_clips

    layout = Layout(lines=[Line(f"x = {x}", ((x, 1), (x, 0))) for x in _PLACES])
    print("| Clip | Line | Labels, raw | Labels: in, out | Tracker: in, out | Difference |")
    print("|---" * 6 + "|")
    for clip in find_clips(clips):
        ours, theirs = Counter(layout, Totals()), Counter(layout, Totals())
        labels, (footage, fps) = scored_rows(clip.labels), clip.footage
        file = clip.detections(detections) if detections else None
        results = track(
            footage, fps=fps, detector=detector, detections=file, detect_rate=detect_rate, pose=pose
        )
        for result in results:
            ours.update(result)
            theirs.update(_labelled(result.frame, labels))
        rows = {
            line.name: (
                _side_changes(labels, line.points[0][0] * result.frame.width),
                *theirs.totals().lines[line.name].values(),
                *ours.totals().lines[line.name].values(),
            )
            for line in layout.lines
        }
        rows["all"] = tuple(map(sum, zip(*rows.values(), strict=True)))
        for name, (raw, true_in, true_out, our_in, our_out) in rows.items():
            off = (our_in + our_out - true_in - true_out) / max(true_in + true_out, 1)
            ways = f"{raw} | {true_in}, {true_out} | {our_in}, {our_out}"
            print(f"| {clip.name} | {name} | {ways} | {off:+.0%} |")


def scored_rows(path: Path) -> np.ndarray:
    from steertrack.stream.mot_files import read_rows

    rows = read_rows(path)
    rows = rows[rows[:, 6] != 0] if rows.shape[1] > 6 else rows
    return rows[rows[:, 7] == 1] if rows.shape[1] == 9 else rows


def _labelled(frame: Frame, labels: np.ndarray) -> Result:
    """What a perfect tracker would give, for people in full hiding too."""
    from steertrack.online.types import Result, Track, TrackChange

    tracks = [
        Track(int(person), "person", 1, "detected", (x, y, x + width, y + height), (0, 0), 1, 0)
        for _, person, x, y, width, height in labels[labels[:, 0] == frame.index, :6]
    ]
    staying = set(labels[labels[:, 0] > frame.index, 1])
    ended = [TrackChange("ended", each.id, "person") for each in tracks if each.id not in staying]
    return Result(frame, tracks, changes=ended)


def _side_changes(labels: np.ndarray, x: float) -> int:
    """A check on the counting rules: every change of side, the labels' own jitter included."""
    import numpy as np

    rows = labels[np.lexsort((labels[:, 0], labels[:, 1]))]
    return int(np.diff(rows[:, 2] + rows[:, 4] / 2 > x)[np.diff(rows[:, 1]) == 0].sum())
