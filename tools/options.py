"""The command line's options, made from the declared settings. Each is also a configuration key."""

import inspect
from collections.abc import Callable, Container, Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from typer.core import TyperCommand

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
            if option := find(Option, annotation):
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


def _parameters(keys: Container[str] | None = None) -> list[inspect.Parameter]:
    """The declared options, or those among `keys`, as typer wants them in a signature."""
    return [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[
                bool if kind is bool else kind | None,
                typer.Option("--" + name.replace("_", "-"), metavar=metavar, help=text),
            ],
        )
        for name, kind, metavar, text in _declared_options()
        if keys is None or name.removeprefix("no_") in keys
    ]


def _typer_options(parameters: list[inspect.Parameter]) -> list[Any]:
    def command() -> None: ...

    app = typer.Typer(add_completion=False)
    app.command()(_with_parameters(command, parameters))
    return list(typer.main.get_command(app).params)


def _with_parameters[F: Callable[..., None]](function: F, parameters: list[inspect.Parameter]) -> F:
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function


def with_options[F: Callable[..., None]](
    app: typer.Typer, source_only: bool = False
) -> Callable[[F], F]:
    """Add a command whose `**options` are the declared settings, or only those of a source.

    They are added once the command is chosen, so that the other commands start quickly.
    """

    class Command(TyperCommand):
        completed = False

        def get_params(self, ctx: Any) -> list[Any]:
            if not self.completed:
                self.completed = True
                self.params += _typer_options(_parameters(_source_keys() if source_only else None))
            return super().get_params(ctx)

    def add(function: F) -> F:
        own = inspect.signature(function).parameters.values()
        named = [parameter for parameter in own if parameter.kind is not parameter.VAR_KEYWORD]
        return app.command(cls=Command)(_with_parameters(function, named))

    return add


def _source_keys() -> set[str]:
    from steertrack.online.options import declared
    from steertrack.stream.sources import Source

    return {"password_env", "password_file", *declared(Source)} - {"realtime", "start_time"}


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
