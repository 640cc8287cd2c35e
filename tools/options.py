"""The command line's options, made from the declared settings. Each is also a configuration key."""

import inspect
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

import typer

_UNDECLARED = {
    "mot": ("FILE", "Immediate boxes in MOTChallenge format."),
    "mot_settled": ("FILE", "Boxes corrected with hindsight."),
    "mots": ("FILE", "Masks in MOTS format."),
    "jsonl": ("FILE", "Every message, one JSON object a line."),
    "video": ("FILE", "An annotated video."),
    "overlay": ("A,B", "Drawn in it: boxes, masks, poses, zones, trails, boundaries."),
    "rotate_megabytes": ("N", "Start a new recording at this size."),
    "rotate_minutes": ("N", "Start a new recording this often."),
    "keep_files": ("N", "Delete all but this many rotated recordings."),
}
_LIST = "A,B"


def _declared_options() -> Iterator[tuple[str, type, str | None, str]]:
    """Each option's name, its type, what its value is called, and its help."""
    from msgspec import structs

    from steertrack.online.options import Option, declared, find

    from .config import CameraConfig, Config

    yield "name", str, "NAME", "The camera's name in topics and messages. Default: camera."
    for shape in (CameraConfig, Config):
        defaults = {field.name: field.default for field in structs.fields(shape)}
        for key, annotation in declared(shape).items():
            if option := find(Option, annotation) or _UNDECLARED.get(key):
                (metavar, text), default = option, defaults[key]
                if default and default is not True:
                    text += f" Default: {','.join(default) if metavar == _LIST else default}."
                name = f"no_{key}" if default is True else key
                yield name, _plain_type(annotation), metavar, text


def _plain_type(annotation: Any) -> type:
    """What the command line parses. Lists and choices are checked with the configuration."""
    while get_origin(annotation):
        first = get_args(annotation)[0]
        annotation = type(first) if get_origin(annotation) is Literal else first
    return annotation if annotation in (bool, int, float) else str


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the shared options in place of `command`'s `**options`."""
    signature = inspect.signature(command)
    parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    for key, kind, metavar, text in _declared_options():
        flag = "--" + key.replace("_", "-")
        option = typer.Option(flag, metavar=metavar, help=text)
        annotation = Annotated[bool if kind is bool else kind | None, option]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(
                key,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if kind is bool else None,
                annotation=annotation,
            )
        )
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed, as configuration keys."""
    keys: dict[str, Any] = {}
    for name, _, metavar, _ in _declared_options():
        value = options.get(name)
        if value is True and name.startswith("no_"):
            keys[name.removeprefix("no_")] = False
        elif value is not None and value is not False:
            keys[name] = split_list([value]) if metavar == _LIST else value
    return keys


def split_list(values: list[str] | None) -> list[str]:
    return [word.strip() for value in values or () for word in value.split(",") if word.strip()]
