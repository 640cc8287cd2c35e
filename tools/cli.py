"""The `steertrack` command. Each command imports what it needs, so that light ones are quick."""

import os
import re
import sys
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from .benchmarks.command import app as bench
from .evaluation.command import evaluate
from .fleet.command import fleet
from .options import given, split_list, with_options
from .report import report
from .signals import ignore_reloads

app = typer.Typer(
    help="A live person tracker for CPUs: boxes, masks and poses over ZeroMQ.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # loading rich would triple the time that --help takes
    context_settings={"help_option_names": ["-h", "--help"]},
)

SOURCE_HELP = (
    "A URL (RTSP, HTTP, HLS, RTMP, SRT), a camera index or device, a video file or a folder "
    "of images."
)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print(metadata.version("steertrack"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit(2)


@with_options(app)
def demo(**options: Any) -> None:
    """Track a real street clip, fetched once, at its own speed, and leave an annotated video."""
    from steertrack.stream.networks import demo_clip

    from .config_file import lone_camera
    from .console import serve

    keys = given(options)
    names = (f"steertrack-demo{f'-{number}' if number > 1 else ''}.mp4" for number in count(1))
    keys.setdefault("video", next(name for name in names if not os.path.lexists(name)))
    clip = demo_clip(Path(keys["models"]) if "models" in keys else None)
    name = keys.pop("name", "camera")
    serve(lone_camera(name, keys | {"source": str(clip), "realtime": True}), hints=True)
    if os.path.exists(keys["video"]):
        print(f"The annotated video is {keys['video']}", file=sys.stderr)
    print("Next, your own camera: steertrack run rtsp://... --preview 8080", file=sys.stderr)


@with_options(app)
def run(
    source: Annotated[str | None, typer.Argument(help=SOURCE_HELP)] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Many cameras, from TOML.")
    ] = None,
    **options: Any,
) -> None:
    """Track a camera, a video or a folder of images, or every camera of a configuration file."""
    ignore_reloads()
    from steertrack.online.types import InputError

    from .config_file import load_config, lone_camera
    from .console import serve

    keys = given(options)
    if (source is None) == (config is None):
        raise InputError("give either a SOURCE or --config FILE")
    if source and source.lower().endswith(".toml"):
        raise InputError("a configuration file goes after --config")
    if config and "name" in keys:
        raise InputError("--name does not go with --config, where each table names its camera")
    name = keys.pop("name", "camera")
    serve(load_config(config, keys) if config else lone_camera(name, keys | {"source": source}))


@app.command()
def check(file: Annotated[Path, typer.Argument(help="A configuration file.")]) -> None:
    """Say whether a configuration and its secrets would be accepted, without running it."""
    from .check import check_file

    print(*check_file(file), sep="\n")


@app.command()
def listen(
    endpoint: Annotated[str | None, typer.Argument(help="Default: tcp://127.0.0.1:5556.")] = None,
    kind: Annotated[
        list[str] | None, typer.Option(help="Only these: frame, mask, tracklet, event, status.")
    ] = None,
    camera: Annotated[list[str] | None, typer.Option(help="Only these cameras.")] = None,
    latest: Annotated[bool, typer.Option("--latest", help="Skip to the newest frame.")] = False,
    limit: Annotated[
        int | None, typer.Option("--count", min=1, help="Stop after this many messages.")
    ] = None,
    keys: Annotated[Path | None, typer.Option(metavar="DIR", help="CURVE keys.")] = None,
) -> None:
    """Print messages as JSON Lines."""
    from steertrack.sinks import Subscriber, messages

    with (
        Subscriber(
            endpoint or messages.DEFAULT_ENDPOINT,
            kinds=split_list(kind) or None,
            cameras=split_list(camera) or None,
            latest=latest,
            keys=keys,
            on_gap=lambda gap: print(
                f"missed {gap.missed} of {gap.kind}/{gap.camera}/", file=sys.stderr
            ),
        ) as subscriber,
        suppress(KeyboardInterrupt),
    ):
        for message in islice(subscriber, limit):
            sys.stdout.buffer.write(messages.encode(message) + b"\n")
            sys.stdout.buffer.flush()


@with_options(app, source_only=True)
def probe(source: Annotated[str, typer.Argument(help=SOURCE_HELP)], **options: Any) -> None:
    """Say a source's codec, size and rate, or what exactly is wrong with it."""
    from steertrack.stream.faults import REFUSALS, SourceError
    from steertrack.stream.probe import probe as examine

    from .config import read_secret
    from .config_file import lone_camera

    camera = lone_camera("camera", given(options) | {"source": source}).cameras["camera"]
    (opened,) = camera.views(read_secret("password", camera.password_env, camera.password_file))
    try:
        facts = examine(opened)
    except SourceError as error:
        # A camera that is down is no fault of the call.
        if opened.path or error.reason in REFUSALS:
            raise
        raise OSError(str(error)) from None
    length = f", {facts.length} frames" if facts.length else ""
    print(f"{opened.label}: {facts.format}, {round(facts.fps, 2):g} fps{length}")
    for trouble in facts.troubles:
        print(trouble)


@app.command()
def models(
    folder: Annotated[Path, typer.Argument(help="The folder to fill, for --models.")],
    detector: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Also fetch yolox-tiny, yolox-s or hf://owner/repo/file."
        ),
    ] = None,
) -> None:
    """Fill a folder with the model files and the demo clip, for machines with no network."""
    from steertrack.stream.networks import fill_folder

    print(*fill_folder(folder, detector), sep="\n")


@app.command()
def keygen(
    folder: Annotated[Path, typer.Argument(help="Where to put them.")] = Path("keys"),
) -> None:
    """Make the CURVE keys that publishing beyond loopback needs."""
    from steertrack.sinks.keys import generate_keys

    print(*generate_keys(folder), sep="\n")


@app.command()
def schema() -> None:
    """Print the JSON Schema of the messages."""
    import json

    from steertrack.sinks.messages import json_schema

    print(json.dumps(json_schema(), indent=2))


app.command()(report)
app.command()(fleet)
app.command("eval")(evaluate)
app.add_typer(bench, name="bench")


def main(command: typer.Typer = app, name: str = "steertrack") -> NoReturn:
    # The idle threads of these pools spin, and our matrices and pictures are small.
    for pool in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(pool, "1")
    _hide_arguments()
    try:
        status = command(prog_name=name, standalone_mode=False) or 0
    except typer.Abort, KeyboardInterrupt:
        status = 130
    except Exception as error:
        status = _explain(error)
    _leave(status)


def _hide_arguments() -> None:
    """Take a URL's credentials out of what `ps` shows."""
    if re.search("(rtsp|http|rtmp|srt)s?://", " ".join(sys.argv), re.I):
        from setproctitle import setproctitle

        from steertrack.stream.sources import hide_credentials

        setproctitle(" ".join(["steertrack", *map(hide_credentials, sys.argv[1:])]))


def _explain(error: Exception) -> int:
    """Print one line that names the cause, and give the exit status."""
    import traceback

    from steertrack.online.types import InputError
    from steertrack.stream.sources import hide_credentials

    status, text = 1, str(error)
    if isinstance(error, typer.TyperException):
        status, text = 2, error.format_message()
    elif isinstance(error, InputError):
        status = 2
    elif isinstance(error, MemoryError):
        text = "out of memory"
    elif not isinstance(error, OSError | RuntimeError):
        text = f"{type(error).__name__}: {error} (a bug; STEERTRACK_DEBUG=1 shows where)"
    if os.environ.get("STEERTRACK_DEBUG"):
        print(hide_credentials("".join(traceback.format_exception(error))), file=sys.stderr)
    print("steertrack:", hide_credentials(" ".join(text.splitlines())), file=sys.stderr)
    return status


def _leave(status: int) -> NoReturn:
    """Exit without waiting for a network run or a blocked read, neither of which can be ended."""
    import threading

    if threading.active_count() == 1:
        sys.exit(status)
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)
