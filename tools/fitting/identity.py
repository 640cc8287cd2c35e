"""Fit the logistic models of `online/identity/weights.json` on labelled clips.

    python -m tools.fitting.identity CLIPS --detector yolox-nano --detector detr-r50 > weights.json

The clips and altered copies of them are tracked with the present weights, through the real
networks and their real schedule. So a large change takes two passes. Standard error gets each
clip's figures under the defaults, with weights that were fitted without its scene.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

from steertrack.online import Settings
from steertrack.online.identity.logistic import FITTED, Weights
from steertrack.online.params import Params
from steertrack.online.variants import VARIANTS, Method

from ..evaluation.clips import DETECTIONS, Clip, find_clips
from ..evaluation.replay import prepare
from ..evaluation.reports import box_figures
from ..evaluation.tables import markdown, means
from .copies import Copy
from .examples import Examples
from .runs import Recipe, play
from .training import fit

DECAY = {"detection": 3e-4, "link": 3e-4, "report": 3e-4, "merge": 1e-3, "pose": 1e-3}
COPIES = (Copy(flipped=True, scale=0.7), Copy(panned=True, scale=0.85), Copy(fps=1))
"""For the first detector, besides the clips as they are."""
FROM_FILES = (Recipe(rate=0), Recipe(rate=1, pose=True), Recipe(rate=2, copy=Copy(flipped=True)))
"""For the clips that have a file of detections."""
FIXED = {
    "link": {"manoeuvre": 4.0},
    "pose": {"only_witness": 0.6},
    "report": {"found_by_pose": 9.0},
}
"""Clips of pedestrians have too few people who fall, or whom only the pose network finds."""

Recorded = list[tuple[Clip, dict[str, Examples]]]


def record(
    pool: Executor,
    clips: Sequence[Clip],
    detectors: Sequence[str],
    partial: Sequence[str],
    settings: Settings,
) -> Recorded:
    recipes = [Recipe(detector, pose=True) for detector in detectors]
    recipes += [*(Recipe(detectors[0], copy=copy) for copy in COPIES), *FROM_FILES]
    recipes.append(Recipe(detectors[0], rate=1))
    jobs = [
        (clip, pool.submit(play, clip, recipe, settings, clip.name in partial))
        for recipe, clip in product(recipes, clips)
        if recipe.detector or any(clip.folder.rglob(DETECTIONS))
    ]
    return [(clip, job.result().examples) for clip, job in jobs]


def fit_models(recorded: Recorded) -> Weights:
    """A model that met no example keeps its present weights."""
    weights = dict(FITTED)
    for model, decay in DECAY.items():
        if runs := [examples[model] for _, examples in recorded if model in examples]:
            weights[model] = fit(runs, decay, FIXED.get(model, {}), choice=model == "link")
    return weights


def held_out(
    pool: Executor,
    recorded: Recorded,
    scenes: dict[Clip, str],
    detector: str,
    out: Path | None,
    method: Method,
) -> str:
    """A table of each clip's figures under weights that never met its scene."""
    jobs = {}
    for clip, scene in scenes.items():
        weights = fit_models([run for run in recorded if scenes[run[0]] != scene])
        settings = Settings(method=method, params=Params(weights=weights))
        jobs[clip] = pool.submit(play, clip, Recipe(detector, pose=True), settings, record=False)
    figures = []
    for clip, job in jobs.items():
        run = job.result().run
        own = box_figures(clip, run.rows)
        settled = box_figures(clip, run.settled)["HOTA"]
        figures.append({"HOTA": own["HOTA"], "Settled": settled, "FP%": own["FP%"]})
        if out:
            lines = (",".join(f"{value:g}" for value in row) + "\n" for row in run.rows)
            (out / f"{clip.name}.txt").write_text("".join(lines))
    rows = [{"Held out": clip.name, **own} for clip, own in zip(jobs, figures, strict=True)]
    return markdown([*rows, {"Held out": "Mean", **means(figures)}])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--detector", action="append", required=True, help="the default first")
    parser.add_argument("--far-unlabelled", nargs="*", default=[], metavar="CLIP")
    parser.add_argument("--same-scene", nargs="*", default=[], metavar="CLIP")
    parser.add_argument("--out", type=Path, help="a folder for the held-out clips' boxes")
    parser.add_argument("--method", choices=VARIANTS, default="full", help="an ablation to fit")
    options = parser.parse_args()
    clips = find_clips(options.clips)
    if unknown := {*options.far_unlabelled, *options.same_scene} - {clip.name for clip in clips}:
        parser.error(f"there is no clip named {min(unknown)}")
    scenes = {clip: "" if clip.name in options.same_scene else clip.name for clip in clips}
    prepare()  # once, and not in every process at the same time
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        settings = Settings(method=options.method)
        recorded = record(pool, clips, options.detector, options.far_unlabelled, settings)
        print(json.dumps(fit_models(recorded), indent=2), flush=True)
        if len(set(scenes.values())) > 1:
            table = held_out(
                pool, recorded, scenes, options.detector[0], options.out, options.method
            )
            print(table, file=sys.stderr)


if __name__ == "__main__":
    main()
