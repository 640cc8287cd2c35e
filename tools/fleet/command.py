"""`steertrack fleet`."""

from pathlib import Path
from typing import Annotated

import typer

from ..signals import ignore_reloads


def fleet(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The cameras, as for run.")],
    address: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="The head of a Ray cluster. Left out, Ray is started on this machine.",
        ),
    ] = None,
    publish: Annotated[
        str | None, typer.Option(metavar="ENDPOINT", help="Replaces the file's endpoint.")
    ] = None,
    cameras_per_worker: Annotated[
        int, typer.Option(min=1, max=64, help="Cameras that share one process and its networks.")
    ] = 4,
    cpus_per_camera: Annotated[
        float, typer.Option(min=0.01, max=64, help="The CPUs that Ray sets aside for a camera.")
    ] = 0.5,
    worker_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="Where workers send messages. Default: a free port."),
    ] = None,
) -> None:
    """Spread a configuration's cameras over a Ray cluster, behind one endpoint."""
    ignore_reloads()
    from ..config_file import load_config
    from .launcher import Launcher

    settings = load_config(config, {"publish": publish} if publish else {})
    Launcher(settings, cameras_per_worker, cpus_per_camera).run(address, worker_port)
