"""Which footage each table is measured on."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import cv2

from steertrack.online.tracker import compile_kernels
from steertrack.online.types import Frame, InputError, PoseObservation, PoseRequest
from steertrack.stream.networks import load_pose_network

from ... import synthetic
from ...evaluation.tables import markdown
from . import measures
from .material import Material, from_clip, from_scene
from .measures import EVERY
from .methods import Outcome, track

TABLES = ("accuracy", "crossings", "flips", "forearm", "steadiness", "cost", "ablation")


def report(
    clips: Sequence[Path], tables: Sequence[str] | None, models: Path | None
) -> Iterator[str]:
    if unknown := set(tables or ()) - set(TABLES):
        raise InputError(f"there is no table {min(unknown)!r}; choose from {', '.join(TABLES)}")
    cv2.setNumThreads(1)
    compile_kernels()
    bench = Bench(clips, models)
    for table in tables or TABLES[:-1]:
        yield from getattr(bench, table)()


class Bench:
    def __init__(self, clips: Sequence[Path], models: Path | None) -> None:
        self._network_seconds: list[float] = []
        self._network = load_pose_network(models) if clips else None
        self.real = [from_clip(clip, self._observe) for clip in clips]
        self._own: dict[str, Outcome] = {}

    @cached_property
    def made(self) -> list[Material]:
        return [
            from_scene("Synthetic crowd", synthetic.crowd(8, 4, seed=1)),
            from_scene("Synthetic crossing, panning", synthetic.crossing(3, seed=2, pan=0.03)),
            from_scene("Synthetic exercise", synthetic.exercising(2, 3, seed=3)),
        ]

    @cached_property
    def _crossings(self) -> list[Material]:
        return [from_scene("", synthetic.crossing(3, 0.5 + 0.2 * n, seed=20 + n)) for n in range(6)]

    def accuracy(self) -> Iterator[str]:
        rows, curves = [], []
        for name, materials in (("Synthetic", self.made), ("Model-labelled", self.real)):
            tables = []
            for material in materials:
                # A short clip has few runs, so it is played with each of the five frames to run on.
                short = materials is self.real and len(material.every_frame) < 300
                phases = range(EVERY) if short else (0,)
                outcomes = [track(material, EVERY, phase=phase) for phase in phases]
                tables.append(measures.method_errors(material, material.truth, outcomes))
                rows.append(measures.accuracy_row(material.name, tables[-1]))
                if materials is self.real and 100 < len(material.alone()) < len(material.truth):
                    apart = measures.method_errors(material, material.alone(), outcomes)
                    rows.append(measures.accuracy_row(f"{material.name}, people apart", apart))
                if material.labels:
                    own = measures.method_errors(material, material.labels, outcomes)
                    rows.append(measures.accuracy_row(f"{material.name}, its labels", own))
            if tables:
                rows.append(measures.accuracy_row(f"{name}, all", measures.pooled(tables)))
                curves += measures.curve_rows(name, measures.pooled(tables))
        yield _table("% of joints over 0.2 torso heights off, a run on every fifth frame", rows)
        yield _table("% of joints within each radius, in torso heights", curves)

    def crossings(self) -> Iterator[str]:
        rows = measures.crossing_rows(self._crossings)
        yield _table("Joints in six synthetic crossings", rows)

    def flips(self) -> Iterator[str]:
        scenes = synthetic.crowd(3, 4, seed=4), synthetic.exercising(2, 4, seed=5)
        materials = [from_scene("", scene, flip_rate=0.1) for scene in scenes]
        yield _table(
            "% of joints wrong when a tenth of the runs flip", [measures.flip_row(materials)]
        )

    def forearm(self) -> Iterator[str]:
        scenes = {f"{turn}° a frame": synthetic.fast_forearm(turn, 2.4) for turn in (30, 45, 60)}
        materials = [from_scene(name, scene, flip_rate=0) for name, scene in scenes.items()]
        yield _table("Mean wrist error, % of the torso", list(map(measures.forearm_row, materials)))

    def steadiness(self) -> Iterator[str]:
        standing = from_scene("Synthetic, standing", synthetic.standing(3, 3), flip_rate=0)
        materials = [standing, *self.made, *self.real]
        rows = [measures.steadiness_row(material, self._asked(material)) for material in materials]
        yield _table(
            "Jitter of those who stand, % of the torso, and lag of those who move", rows, 2
        )

    def cost(self) -> Iterator[str]:
        rows = []
        for material in self.real:
            outcomes = {"fifth frames": track(material, EVERY), "as asked": self._asked(material)}
            seconds = sum(self._network_seconds) / len(self._network_seconds)
            rows += [measures.cost_row(material, *pair, seconds) for pair in outcomes.items()]
        if rows:
            yield _table("Cost beside the network on every person in every frame", rows, 2)

    def ablation(self) -> Iterator[str]:
        forearm = from_scene("", synthetic.fast_forearm(45, 1.6))
        groups = {
            "Synthetic": [*self.made, self._crossings[1], self._crossings[3], forearm],
            "Model-labelled": self.real,
        }
        rows = measures.ablation_rows({name: group for name, group in groups.items() if group})
        yield _table("% of joints wrong, with a part taken away or added", rows)

    def _asked(self, material: Material) -> Outcome:
        """The tracker with the runs that it asks for."""
        if material.name not in self._own:
            self._own[material.name] = track(material, None)
        return self._own[material.name]

    def _observe(self, frame: Frame, request: PoseRequest) -> PoseObservation:
        assert self._network
        frame.bgr()
        began = time.thread_time()
        seen = self._network.observe(frame, request)
        self._network_seconds.append(time.thread_time() - began)
        return seen


def _table(title: str, rows: Sequence[measures.Row], decimals: int = 1) -> str:
    return f"{title}\n\n{markdown(rows, decimals)}\n"
