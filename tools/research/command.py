"""The experiments' command line. Each measurement is imported only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from ..benchmarks.command import Clips, Frames, Model, Models, NoPose, choices
from ..options import split_list
from .fleet import fleet
from .history import history
from .messaging import outputs, proxy
from .recovery import recovery
from .soak import memory, soak
from .startup import idle, startup

app = typer.Typer(
    help="The experiments behind the manual's figures.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def compare(
    clips: Clips,
    rows: Annotated[
        list[str] | None, choices("Of tracker, dense, kernel, cut, boxes, poses, detr-poses, detr.")
    ] = None,
    small_detector: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="YOLOX-Nano, for the rows boxes, poses and detr-poses."),
    ] = None,
    frames: Frames = None,
    models: Models = None,
) -> None:
    """CPU time and HOTA beside other trackers, OpenCV, scipy and the plain DETR graph."""
    from .compare import report

    print(report(clips, split_list(rows), small_detector, frames, models))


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
    series: Annotated[list[str] | None, choices("Of people, resolution, window.")] = None,
) -> None:
    """The tracker's cost as a synthetic scene's people, resolution and window grow."""
    from .scaling import report

    print(report(split_list(series)))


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
def trajectories(
    clip: Annotated[Path, typer.Argument(help="A clip with labelled masks.")],
    detections: Annotated[Path, typer.Argument(help="A det.txt, which is used once a second.")],
    scale: Annotated[float, typer.Option(help="From the detections' pixels to the clip's.")] = 1.0,
) -> None:
    """How long points last on people, and how much of a cluster is its person."""
    from .trajectories import report

    print(report(clip, detections, scale))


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
        choices("Of accuracy, crossings, flips, forearm, steadiness, cost; or ablation."),
    ] = None,
    models: Models = None,
) -> None:
    """Poses between network runs, on synthetic scenes and against the network on every frame."""
    from .poses.report import report

    for table in report(clips or [], split_list(tables), models):
        print(table, flush=True)


@app.command()
def site(
    clips: Annotated[
        list[Path] | None,
        typer.Argument(help="Synchronised clips with a homography.txt. Default: a synthetic site."),
    ] = None,
    unit: Annotated[float, typer.Option(min=1e-6, help="Metres in the homography's unit.")] = 1.0,
    seconds: Annotated[float, typer.Option(min=2, max=600, help="Of the synthetic site.")] = 12,
    detector: Model = None,
    no_pose: NoPose = False,
) -> None:
    """A site's ids and head count on footage, or its error and cost on a synthetic one."""
    from .site import report_footage, report_scaling, report_synthetic

    if clips:
        print(report_footage(clips, unit, detector, not no_pose))
    else:
        print(report_scaling(seconds), end="\n\n", flush=True)
        print(report_synthetic(seconds, detector, not no_pose))


for command in (recovery, idle, startup, memory, soak, outputs, proxy, fleet, history):
    app.command()(command)
