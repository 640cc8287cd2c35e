"""What the web server answers. Handlers that are not `async` may block, on threads of a pool."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated

import msgspec
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ..online.site.ground import GroundPlane
from ..online.types import InputError
from . import metrics
from .history import report
from .layers import DEFAULT_LAYERS, LAYERS
from .messages import check_choices
from .shapes import NotSavedError, Section, Shapes, ShapeStore
from .views import Content

MAX_BODY_BYTES = 1 << 20
_PAGE = Path(__file__).with_name("page")

_Width = Annotated[int, msgspec.Meta(ge=16)]


class _PictureQuery(msgspec.Struct):
    camera: str
    layers: str = ",".join(DEFAULT_LAYERS)
    width: _Width = 960
    shown_width: _Width = 960
    seen: str = ""


class _SnapshotQuery(msgspec.Struct):
    camera: str
    layers: str = "boxes,zones"
    width: _Width | None = None
    run: str | None = None
    seq: int | None = None


class _Subject(msgspec.Struct):
    """A camera or a site."""

    section: Section
    name: str


class _HistoryQuery(msgspec.Struct):
    name: str
    timezone: str | None = None


def application(content: Content) -> Starlette:
    routes = [
        Route("/cameras", _cameras),
        Route("/sites", _sites),
        Route("/picture", _picture),
        Route("/snapshot", _snapshot),
        Route("/floor", _floor),
        Route("/shapes", _read_shapes),
        Route("/shapes", _save_shapes, methods=["PUT"]),
        Route("/grid", _grid, methods=["POST"]),
        Route("/history", _history),
        Route("/history.csv", _history_file),
        Route("/metrics", _metrics),
        Route("/health", _health),
        Mount("/", StaticFiles(directory=_PAGE, html=True, follow_symlink=True)),
    ]
    handlers = dict.fromkeys((InputError, msgspec.DecodeError), _bad_request)
    app = Starlette(routes=routes, exception_handlers=handlers)
    app.state.content = content
    return app


async def _cameras(request: Request) -> Response:
    content = _content(request)
    cameras = [
        {
            "name": name,
            "status": (status := view.status()),
            "healthy": metrics.is_healthy(status),
            "age": view.status_age(),
            **_abilities(content),
        }
        for name, view in content.cameras.items()
    ]
    return _json(cameras)


async def _sites(request: Request) -> Response:
    content = _content(request)
    return _json([{"name": name, **_abilities(content)} for name in content.sites])


def _abilities(content: Content) -> dict[str, bool]:
    return {"editable": content.shapes is not None, "history": content.history is not None}


def _picture(request: Request) -> Response:
    """A JSON text, then the JPEG. A crowd's labels would overflow a proxy's room for headers."""
    query = _query(request, _PictureQuery)
    view = _named(_content(request).cameras, query.camera)
    picture = view.picture(_layers(query.layers), query.width, query.shown_width, query.seen)
    if not picture:
        return Response(status_code=204)
    about = msgspec.json.encode(
        {"version": picture.version, "age": picture.age, "labels": picture.labels}
    )
    headers = {"X-Jpeg-Offset": str(len(about))}
    return Response(about + picture.jpeg, headers=headers, media_type="application/octet-stream")


def _snapshot(request: Request) -> Response:
    query = _query(request, _SnapshotQuery)
    view = _named(_content(request).cameras, query.camera)
    if query.run is None and query.seq is None:
        if not (jpeg := view.snapshot(_layers(query.layers), query.width)):
            raise HTTPException(503, "This camera has no picture now.")
    elif query.run is None or query.seq is None:
        raise InputError("name an event by both its run and its seq")
    elif not (jpeg := view.snapshots.jpeg(query.run, query.seq)):
        raise HTTPException(404, "No picture is kept of that event.")
    return Response(jpeg, media_type="image/jpeg")


async def _floor(request: Request) -> Response:
    content = _content(request)
    view = _named(content.sites, _query(request, _Subject).name)
    healthy = [name for name, own in content.cameras.items() if metrics.is_healthy(own.status())]
    return _json(view.floor(healthy))


def _read_shapes(request: Request) -> Response:
    subject = _query(request, _Subject)
    return _json(_store(request).read(subject.section, subject.name))


async def _save_shapes(request: Request) -> Response:
    subject, store = _query(request, _Subject), _store(request)
    shapes = msgspec.json.decode(await _body(request), type=Shapes)
    try:
        await run_in_threadpool(store.save, subject.section, subject.name, shapes)
    except NotSavedError as error:
        return _json({"reason": str(error), "toml": error.toml}, 409)
    return _json(store.read(subject.section, subject.name))


async def _grid(request: Request) -> Response:
    """The metre grid that some ground points would give. It changes nothing."""
    points = msgspec.json.decode(await _body(request), type=list[list[float]])
    plane = await run_in_threadpool(GroundPlane, points)
    step, lines = plane.grid()
    return _json({"step": step, "lines": lines, "errors": plane.errors.tolist()})


def _history(request: Request) -> Response:
    return _json(_last_day(request, report.rows))


def _history_file(request: Request) -> Response:
    text = "".join(_last_day(request, report.csv_chunks))
    # The name is a camera's or a site's by now, and those hold nothing that needs quoting.
    attachment = f'attachment; filename="{request.query_params["name"]}.csv"'
    return Response(text, headers={"Content-Disposition": attachment}, media_type="text/csv")


def _last_day[T](request: Request, read: Callable[[Path, report.Query], Iterable[T]]) -> list[T]:
    query, content = _query(request, _HistoryQuery), _content(request)
    _named({**content.cameras, **content.sites}, query.name)
    if content.history is None:
        raise HTTPException(404, "No history is kept.")
    day = report.Query("15m", start="24h", timezone=query.timezone, cameras=[query.name])
    try:
        return list(read(content.history, day))
    except OSError as error:
        raise HTTPException(503, str(error)) from None


async def _metrics(request: Request) -> Response:
    statuses = {name: view.status() for name, view in _content(request).cameras.items()}
    return Response(metrics.exposition(statuses), media_type=CONTENT_TYPE_PLAIN_0_0_4)


async def _health(request: Request) -> Response:
    views = _content(request).cameras
    names = request.query_params.getlist("camera") or list(views)
    statuses = {name: _named(views, name).status() for name in names}
    cameras = {
        name: {
            "healthy": metrics.is_healthy(status),
            "state": status.state if status else "silent",
            "reason": status and status.reason,
            "text": status.text if status else "",
        }
        for name, status in statuses.items()
    }
    healthy = bool(cameras) and all(camera["healthy"] for camera in cameras.values())
    return _json({"healthy": healthy, "cameras": cameras}, 200 if healthy else 503)


def _content(request: Request) -> Content:
    return request.app.state.content


def _store(request: Request) -> ShapeStore:
    if not (store := _content(request).shapes):
        raise HTTPException(404, "Shapes cannot be edited here.")
    return store


def _named[T](views: Mapping[str, T], name: str) -> T:
    if name not in views:
        raise HTTPException(404, "There is no such camera or site.")
    return views[name]


def _layers(listed: str) -> set[str]:
    layers = set(listed.split(",")) - {""}
    check_choices("layer", layers, LAYERS)
    return layers


def _query[T](request: Request, shape: type[T]) -> T:
    return msgspec.convert(dict(request.query_params), shape, strict=False)


async def _body(request: Request) -> bytearray:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"The limit is {MAX_BODY_BYTES >> 20} MiB.")
    return body


def _json(body: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(body), status, media_type="application/json")


async def _bad_request(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400)
