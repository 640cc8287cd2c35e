"""`track`: a source's results in a `for` loop."""

import atexit
import logging
from collections.abc import Generator, Iterator
from dataclasses import replace
from datetime import datetime
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from steertrack.online import Extras, InputError, Result, Settings
from steertrack.online.options import declared, pick
from steertrack.online.site.ground import GroundPlane
from steertrack.online.site.locator import Locator

from .faults import Report
from .kernels import features_for, load_kernels
from .options import NetworkOptions, PipelineOptions
from .pipeline import Pipeline
from .plans import SharedNetworks
from .sources import Source
from .stereo import open_reader

log = logging.getLogger("steertrack")

Place = str | PathLike[str]


def track(
    source: Place | int,
    *,
    settings: Settings | None = None,
    extras: Extras | None = None,
    password: str | None = None,
    **options: Any,
) -> Generator[Result]:
    """Track a URL, a camera index, a video file or a folder of images, and yield each `Result`.

    `options` are those of `steertrack run` for the source, the networks and the tracker, such as
    `detector`, `fps` or `window`. A file gives every frame, and the same tracks every time; its
    last result also holds the tracklets that were still unsettled. A live source gives its newest
    frame each time, and reconnects for ever; its troubles are logged as warnings by the logger
    `steertrack`. Raises `InputError` for a source that cannot be used.
    """
    values = _plain(options)
    own, shared = pick(PipelineOptions, values), pick(NetworkOptions, values)
    settings = replace(
        settings or Settings(), **{key: values[key] for key in declared(Settings) if key in values}
    )
    if own.detector == "none" and own.detections is None:
        settings = replace(settings, motion_only=True)

    def view(place: Place | int) -> Source:
        address = str(place) if isinstance(place, int) else fspath(place)
        return pick(Source, values, address=address, password=password)

    def warn(report: Report) -> None:
        if report.reason:
            log.warning("%s", report.text)

    reader = open_reader(view(source), None if own.right is None else view(own.right))
    reader.check()
    reader.condition.on_change = warn
    networks = SharedNetworks(
        None if shared.models is None else Path(shared.models), shared.threads, device=shared.device
    )
    with networks.workers:
        detector = "none" if settings.motion_only else own.detector
        plan = networks.plan(detector, own.detections, own.detect_rate, own.pose, own.classes)
        pipeline = Pipeline(reader, plan, settings, own.frames)
        stereo = own.right is not None or reader.source.side_by_side
        masks = extras is not None and (extras.masks or extras.boundaries)
        load_kernels(features_for(settings, plan.pose is not None, masks, stereo))

        def shut_down() -> None:
            atexit.unregister(shut_down)
            pipeline.stop()
            pipeline.wait_for_networks()

        # A generator that is left unfinished is closed too late to wait for other threads.
        atexit.register(shut_down)
        try:
            reader.start()
            results = _with_ending(pipeline, extras or Extras())
            yield from (
                map(Locator(GroundPlane(own.ground)).update, results) if own.ground else results
            )
        finally:
            shut_down()


def _plain(options: dict[str, Any]) -> dict[str, Any]:
    """The keywords as a configuration file would hold them."""
    groups = (Source, PipelineOptions, NetworkOptions, Settings)
    known = [key for group in groups for key in declared(group)]
    if unknown := next((key for key in options if key not in known), None):
        raise InputError(f"track() has no option {unknown}; it has {', '.join(known)}")
    values = {key: fspath(v) if isinstance(v, PathLike) else v for key, v in options.items()}
    if isinstance(values.get("classes"), str):
        values["classes"] = (values["classes"],)
    if isinstance(values.get("start_time"), datetime):
        values["start_time"] = values["start_time"].isoformat()
    return values


def _with_ending(pipeline: Pipeline, extras: Extras) -> Iterator[Result]:
    reader = pipeline.reader
    for result in pipeline.results(lambda: extras):
        if reader.decoder.recorded:
            reader.wait()
        if reader.ended:
            ending = pipeline.finish()
            result = replace(
                result,
                tracklets=[*result.tracklets, *ending.tracklets],
                changes=[*result.changes, *ending.changes],
            )
        yield result
