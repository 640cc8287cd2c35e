"""`steertrack report`: a site's history as CSV."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from .options import split_list

_TIME = "2027-03-28, 2027-03-28T09:30, or 24h for a day ago."


def report(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The service's configuration.")],
    every: Annotated[str, typer.Option(metavar="LENGTH", help="1m, 15m, 2h, 1d or 1w.")] = "15m",
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help=_TIME)] = None,
    end: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="The first time that is left out.")
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option("--timezone", "--tz", metavar="NAME", help="Default: this machine's."),
    ] = None,
    camera: Annotated[list[str] | None, typer.Option(help="Only these cameras or sites.")] = None,
) -> None:
    """Print each zone's and line's history as CSV, whether the service runs or not."""
    from steertrack.online.types import InputError
    from steertrack.sinks.history.migration import is_database
    from steertrack.sinks.history.report import Query, csv_chunks

    from .config_file import load_config
    from .storage import state_path

    settings, cameras = load_config(config), split_list(camera)
    for name in cameras:
        if name not in settings.cameras and name not in settings.sites:
            raise InputError(f"--camera: {config} has no camera or site named {name!r}")
    path = state_path(settings)
    assert path is not None
    if not (path.is_file() and is_database(path)):
        raise InputError(
            f"there is no history in {path}. It begins when the service runs with a zone or a "
            "line, as this user, on a live camera or on a recording with a start_time"
        )
    chunks = csv_chunks(path, Query(every, start, end, timezone, cameras))
    with suppress(BrokenPipeError):
        for chunk in chunks:
            sys.stdout.buffer.write(chunk.encode())
        sys.stdout.buffer.flush()
