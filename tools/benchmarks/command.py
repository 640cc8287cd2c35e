"""`steertrack bench`. Each measurement is imported only when it runs."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..options import split_list
from .counts import counts
from .live import live
from .zones import alarms, occupancy


class _StagesByDefault(TyperGroup):
    """`steertrack bench VIDEO` stands for `steertrack bench stages VIDEO`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        first = args[0] if args else "."
        if first in self.commands or first in ctx.help_option_names:
            return super().parse_args(ctx, args)
        if re.fullmatch("[a-z][a-z-]*", first) and not Path(first).exists():
            ctx.fail(
                f"{first} is no file and none of {', '.join(self.commands)}; "
                "the research experiments run from a clone, as python -m tools.research"
            )
        return super().parse_args(ctx, ["stages", *args])


app = typer.Typer(
    cls=_StagesByDefault,
    help="Measure your own cameras and clips. With only a video, or nothing: the time per stage.",
)

Clips = Annotated[list[Path], typer.Argument(help="Labelled clips, or folders of them.")]
Frames = Annotated[int | None, typer.Option(min=2, metavar="N", help="The first N frames only.")]
Model = Annotated[str | None, typer.Option(metavar="MODEL", help="As for steertrack run.")]
Models = Annotated[Path | None, typer.Option(metavar="DIR", help="Take model files from here.")]
NoPose = Annotated[bool, typer.Option("--no-pose", help="Run no pose network.")]


def choices(text: str) -> Any:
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
def accuracy(
    clips: Clips,
    rates: Annotated[
        list[str] | None, choices("Detections a second; 0 is every frame, auto as needed.")
    ] = None,
    methods: Annotated[list[str] | None, choices("full, ablations, or all.")] = None,
    copies: Annotated[
        list[str] | None, choices("Of original, flipped, rescaled, dropped; or all.")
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


for command in (live, counts, occupancy, alarms):
    app.command()(command)
