"""The figures, each as the rows of a table."""

from collections.abc import Sequence

import numpy as np

from steertrack.online.pose.model import DEFAULT_PARTS, PARTS
from steertrack.online.pose.skeleton import MIRROR

from ...evaluation.poses import PCK_RADIUS, summarise, torso_height
from .material import Material
from .methods import Joints, Outcome, carried, dense_flow, errors, hold, lucas_kanade, track

Row = dict[str, object]

EVERY = 5
LEFT_WRIST = 9
_STILL, _MOVING = 0.005, 0.03
"""Torso heights a frame."""


def method_errors(
    material: Material, truth: Joints, outcomes: Sequence[Outcome]
) -> dict[str, np.ndarray]:
    """Each method's errors on the same people and frames, given the same runs of the network."""
    tables: dict[str, list[np.ndarray]] = {}
    for outcome in outcomes:
        methods = {
            "Hold": carried(material, outcome, hold),
            "Lucas-Kanade": carried(material, outcome, lucas_kanade),
            "Immediate": outcome.immediate,
            "Settled": outcome.settled,
        }
        keys = [key for key in truth if key in methods["Hold"]]
        for name, joints in methods.items():
            tables.setdefault(name, []).append(errors(truth, joints, keys))
    return {name: np.concatenate(table) for name, table in tables.items()}


def wrong_share(table: np.ndarray) -> float:
    return 100 - summarise(table).pck


def accuracy_row(name: str, tables: dict[str, np.ndarray]) -> Row:
    wrong = {method: wrong_share(table) for method, table in tables.items()}
    ratios = {
        f"% of {short}": 100 * wrong["Immediate"] / max(wrong[method], 1e-9)
        for short, method in (("hold", "Hold"), ("LK", "Lucas-Kanade"))
    }
    return {"Footage": name, "Joints": summarise(tables["Hold"]).joints, **wrong, **ratios}


def pooled(tables: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {method: np.concatenate([table[method] for table in tables]) for method in tables[0]}


def curve_rows(name: str, tables: dict[str, np.ndarray]) -> list[Row]:
    rows: list[Row] = []
    for method, table in tables.items():
        curve = summarise(table).curve
        rows.append({"Footage": name, "Method": method} | {f"{r:g}": v for r, v in curve.items()})
    return rows


def strays(material: Material, joints: Joints, min_score: float) -> np.ndarray:
    """Joints reported on the wrong person; visible ones reported in place; all visible ones."""
    counts = np.zeros(3, int)
    for (frame, person), own in material.truth.items():
        counts[2] += (own[:, 2] > 0).sum()
        pose = joints.get((frame, person))
        if pose is None:
            continue
        radius, reported = PCK_RADIUS * torso_height(own), pose[:, 2] >= min_score
        on_own, on_other = np.zeros((2, 17), bool)
        for (index, other), true in material.truth.items():
            if index == frame:
                sides = np.stack([true[:, :2], true[MIRROR, :2]])
                near = (np.linalg.norm(sides - pose[:, :2], axis=2) <= radius).any(axis=0)
                (on_own if other == person else on_other)[near] = True
        in_place = np.linalg.norm(own[:, :2] - pose[:, :2], axis=1) <= radius
        counts[0] += (reported & on_other & ~on_own).sum()
        counts[1] += (reported & in_place & (own[:, 2] > 0)).sum()
    return counts


def crossing_rows(materials: Sequence[Material]) -> list[Row]:
    totals = {"Network on every frame": np.zeros(3, int), "Tracker": np.zeros(3, int)}
    for material in materials:
        totals["Network on every frame"] += strays(material, per_frame(material), 0.5)
        totals["Tracker"] += strays(material, track(material, None).immediate, 1e-6)
    return [
        {
            "Method": name,
            "On the wrong person": int(wrong),
            "Visible joints right %": 100 * right / all_,
        }
        for name, (wrong, right, all_) in totals.items()
    ]


def flip_row(materials: Sequence[Material]) -> Row:
    row: Row = {}
    for name, parts in (("Defaults", DEFAULT_PARTS), ("without flips", DEFAULT_PARTS - {"flips"})):
        tables = [method_errors(m, m.truth, [track(m, EVERY, parts)]) for m in materials]
        row[name] = wrong_share(pooled(tables)["Immediate"])
    return row


def forearm_row(material: Material) -> Row:
    outcome = track(material, EVERY)
    ordinary = track(material, EVERY, DEFAULT_PARTS - {"articulated-flow"})
    methods = {
        "Lucas-Kanade": carried(material, outcome, lucas_kanade),
        "DIS flow": carried(material, outcome, dense_flow),
        "Tracker without articulated flow": ordinary.immediate,
        "Tracker": outcome.immediate,
    }
    keys = [key for key in methods["Lucas-Kanade"] if material.frames[key[0] - 1].time > 0.4]
    return {"Forearm": material.name} | {
        name: 100 * float(errors(material.truth, joints, keys)[:, LEFT_WRIST].mean())
        for name, joints in methods.items()
    }


def steadiness_row(material: Material, outcome: Outcome) -> Row:
    """Jitter where the true joints stand still, and lag where they move."""
    truth, network = material.truth, per_frame(material)
    keys = [
        (frame, person)
        for frame, person in outcome.immediate
        if (frame - 1, person) in outcome.immediate
        and all((frame + n, person) in j for n in range(-3, 4) for j in (truth, network))
    ]

    def places(joints: Joints, offset: int) -> np.ndarray:
        found = np.reshape([joints[f + offset, p][:, :2] for f, p in keys], (-1, 17, 2))
        return found / torso[:, None, None]

    exact = np.reshape([truth[key] for key in keys], (-1, 17, 3))
    torso, visible = torso_height(exact), exact[..., 2] >= 0.5
    velocity = (places(truth, 1) - places(truth, -1)) / 2
    trunk = np.linalg.norm(
        (places(truth, 3) - places(truth, -3))[:, [5, 6, 11, 12]].mean(1), axis=1
    )
    speed = np.linalg.norm(places(truth, 3) - places(truth, -3), axis=2) / 6
    still = visible & ((trunk / 6 < _STILL) & (speed.mean(axis=1) < 2 * _STILL))[:, None]
    row: Row = {"Footage": material.name}
    if still.sum() > 200:
        for name, joints in (("Network's jitter", network), ("Tracker's", outcome.immediate)):
            steps = np.linalg.norm(places(joints, 0) - places(joints, -1), axis=2)
            row[name] = 100 * float(steps[still].mean())
    moving = visible & (speed > _MOVING)
    if moving.sum() > 200:
        behind = ((places(truth, 0) - places(outcome.immediate, 0)) * velocity).sum(axis=2)
        row["Lag, frames"] = float(
            np.median((behind / ((velocity**2).sum(axis=2) + 1e-12))[moving])
        )
    return row


def cost_row(material: Material, name: str, outcome: Outcome, network_seconds: float) -> Row:
    people = sum(len(material.boxes.get(frame.index, ())) for frame in material.frames)
    spent = outcome.run_count * network_seconds + outcome.seconds
    keys = [key for key in material.truth if key in outcome.immediate]
    return {
        "Footage": material.name,
        "Runs": name,
        "Runs, % of people": 100 * outcome.run_count / people,
        "Tracking, ms a person": 1000 * outcome.seconds / people,
        "CPU %": 100 * spent / (people * network_seconds),
        "Median age, s": float(np.median(outcome.ages or [np.nan])),
        "Wrong %": wrong_share(errors(material.truth, outcome.immediate, keys)) if keys else np.nan,
    }


def ablation_rows(groups: dict[str, Sequence[Material]]) -> list[Row]:
    """Each default part taken away, and each other part added."""
    variants = {"Defaults": DEFAULT_PARTS} | {
        f"{'without' if part in DEFAULT_PARTS else 'with'} {part}": DEFAULT_PARTS ^ {part}
        for part in PARTS
    }
    rows = []
    for name, parts in variants.items():
        track(next(iter(groups.values()))[-1], EVERY, parts)  # so that no compiling is timed
        row: Row = {"Parts": name}
        settled, seconds, people, stray = [], 0.0, 0, 0
        for group, materials in groups.items():
            immediate = []
            for material in materials:
                outcome = track(material, EVERY, parts)
                keys = [key for key in carried(material, outcome, hold) if key in material.truth]
                immediate.append(errors(material.truth, outcome.immediate, keys))
                settled.append(errors(material.truth, outcome.settled, keys))
                seconds, people = seconds + outcome.seconds, people + len(material.every_frame)
                if group == "Synthetic":
                    stray += int(strays(material, outcome.immediate, 1e-6)[0])
            row[group] = wrong_share(np.concatenate(immediate))
        row["Settled, all"] = wrong_share(np.concatenate(settled))
        rows.append(
            row | {"On the wrong person": stray, "µs a person": round(1e6 * seconds / people)}
        )
    return rows


def per_frame(material: Material) -> Joints:
    return {
        key: seen.keypoints for key, seen in material.every_frame.items() if seen.presence >= 0.5
    }
