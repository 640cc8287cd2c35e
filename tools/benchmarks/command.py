"""`steertrack bench`. Each measurement is imported only when it runs."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..options import split_list
from .counts import counts
from .fleet import fleet
from .live import live
from .messaging import outputs, proxy
from .recovery import recovery
from .soak import memory, soak
from .startup import idle, startup
from .zones import alarms, occupancy


class _StagesByDefault(TyperGroup):
    """`steertrack bench VIDEO` stands for `steertrack bench stages VIDEO`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        first = args[0] if args else "."
        mistyped = get_close_matches(first, self.commands, cutoff=0.8) and not Path(first).exists()
        named = first in self.commands or first in ctx.help_option_names or mistyped
        return super().parse_args(ctx, args if named else ["stages", *args])


app = typer.Typer(
    cls=_StagesByDefault,
    help="Measure speed and accuracy. With only a video, or nothing: the time per stage.",
)

Clips = Annotated[list[Path], typer.Argument(help="Labelled clips, or folders of them.")]
Frames = Annotated[int | None, typer.Option(min=2, metavar="N", help="The first N frames only.")]
Model = Annotated[str | None, typer.Option(metavar="MODEL", help="A file or hf://owner/repo/file.")]
Models = Annotated[Path | None, typer.Option(metavar="DIR", help="Take model files from here.")]
NoPose = Annotated[bool, typer.Option("--no-pose", help="Run no pose network.")]


def _choices(text: str) -> Any:
    return typer.Option(metavar="A,B", help=text)


@app.command()
def stages(
    video: Annotated[
        Path | None, typer.Argument(help="A video or a folder of images. Default: the demo clip.")
    ] = None,
    frames: Frames = 300,
    detector: Model = None,
    detections: Annotated[
        Path | None, typer.Option(metavar="FILE", help="MOTChallenge detections.")
    ] = None,
    detect_rate: Annotated[float | None, typer.Option(metavar="HZ", help="A fixed rate.")] = None,
    no_pose: NoPose = False,
    masks: Annotated[bool, typer.Option("--masks", help="Compute masks too.")] = False,
    models: Models = None,
) -> None:
    """CPU time per stage on one video, and how many such cameras fit on a core."""
    from .stages import report

    print(report(video, frames, detector, detections, detect_rate, not no_pose, masks, models))


@app.command()
def compare(
    clips: Clips,
    rows: Annotated[
        list[str] | None, _choices("Of tracker, dense, kernel, cut, boxes, poses, defaults, detr.")
    ] = None,
    small_detector: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="YOLOX-Nano, for the rows boxes, poses and defaults."),
    ] = None,
    frames: Frames = None,
    models: Models = None,
) -> None:
    """CPU time and HOTA beside other trackers, OpenCV, scipy and the plain DETR graph."""
    from .compare import report

    print(report(clips, split_list(rows), small_detector, frames, models))


@app.command()
def accuracy(
    clips: Clips,
    rates: Annotated[
        list[str] | None, _choices("Detections a second; 0 is every frame, auto as needed.")
    ] = None,
    methods: Annotated[list[str] | None, _choices("full, ablations, or all.")] = None,
    copies: Annotated[
        list[str] | None, _choices("Of original, flipped, rescaled, dropped; or all.")
    ] = None,
    detections: Annotated[
        str, typer.Option(metavar="NAME", help="Each clip's file of detections.")
    ] = "det.txt",
    detector: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Run this detector instead; or default.")
    ] = None,
    no_pose: NoPose = False,
    frames: Frames = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Default: one per core.")] = None,
    models: Models = None,
) -> None:
    """HOTA by detection rate, method and altered copy of the clips."""
    from .accuracy import Inputs, report

    inputs = Inputs(detections, detector, not no_pose, frames, models)
    print(report(clips, inputs, split_list(rates), split_list(methods), split_list(copies), jobs))


@app.command()
def empty(
    seconds: Annotated[float, typer.Option(min=2, max=3600, help="Stream time.")] = 60,
    detector: Model = None,
    models: Models = None,
) -> None:
    """What an empty, still 1080p scene costs beside its decoding."""
    from .scaling import report_empty

    print(report_empty(seconds, detector, models))


@app.command()
def scaling(
    series: Annotated[list[str] | None, _choices("Of people, resolution, window.")] = None,
) -> None:
    """The tracker's cost as a synthetic scene's people, resolution and window grow."""
    from .scaling import report

    print(report(split_list(series)))


for on_clips in (counts, occupancy, alarms):
    app.command()(on_clips)
for command in (live, recovery, idle, startup, memory, soak, outputs, proxy, fleet):
    app.command()(command)


@app.command()
def masks(clips: Clips, no_pose: NoPose = False, models: Models = None) -> None:
    """Mask IoU on clips with labelled masks, from each clip's det.txt."""
    from .masks import report_accuracy

    print(report_accuracy(clips, not no_pose, models))


@app.command()
def mask_speed(
    seconds: Annotated[float, typer.Option(min=1, max=600, help="Stream time.")] = 6,
) -> None:
    """What masks for ten people cost beside OpenCV's DIS flow, and that they change no track."""
    from .masks import report_speed

    print(report_speed(seconds))


@app.command()
def motion(clips: Clips) -> None:
    """Tracking with no detector, beside OpenCV's MOG2 with connected components."""
    from .masks import report_motion

    print(report_motion(clips))


@app.command()
def clustering(
    scenes: Annotated[int, typer.Option(min=1, max=1000, help="Per experiment.")] = 18,
) -> None:
    """Discontinuity merging, topology and stereo on synthetic scenes."""
    from .clustering import report

    print(report(scenes))


@app.command()
def poses(
    clips: Annotated[
        list[Path] | None, typer.Argument(help="Clips with labelled boxes, masks or joints.")
    ] = None,
    tables: Annotated[
        list[str] | None,
        _choices("Of accuracy, crossings, flips, forearm, steadiness, cost; or ablation."),
    ] = None,
    models: Models = None,
) -> None:
    """Poses between network runs, on synthetic scenes and against the network on every frame."""
    from .poses.report import report

    for table in report(clips or [], split_list(tables), models):
        print(table, flush=True)
