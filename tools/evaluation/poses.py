"""Score poses against labelled ones: PCK, and the accuracy-against-radius curve of thesis 5.4."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from steertrack.online.types import JOINTS, InputError

PCK_RADIUS = 0.2
RADII = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
MAX_LABEL_BYTES = 1 << 28

Poses = Mapping[int, Mapping[int, np.ndarray]]
"""By frame and then by id, (17, 3): x, y and a score. A joint without a position is NaN."""

_COLUMNS = ("frame", "joint", "x", "y", "visible", "id")
_JOINT_NUMBERS = {"head": 0} | {name: number for number, name in enumerate(JOINTS)}
_TRUTH_VALUES = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True, slots=True)
class PoseScores:
    pck: float
    """The percentage of visible labelled joints found within 0.2 torso heights."""
    curve: dict[float, float]
    """That percentage for each radius."""
    per_joint: dict[str, float]
    mean_error: float
    """In torso heights, each error capped at 1."""
    joints: int


def score_poses(truth: Poses, result: Poses) -> PoseScores:
    """People are paired anew in each frame. One who has no pose has every joint wrong."""
    errors = [np.empty((0, 17))]
    for frame, people in truth.items():
        labelled = np.reshape(list(people.values()), (-1, 1, 17, 3))
        found = np.reshape(list(result.get(frame, {}).values()), (1, -1, 17, 3))
        table = joint_errors(labelled, found)
        rows, columns = linear_sum_assignment(np.nansum(table.clip(max=1) - 1, axis=2))
        paired = joint_errors(labelled[:, 0], np.full((17, 3), np.nan))
        paired[rows] = table[rows, columns]
        errors.append(paired)
    return summarise(np.concatenate(errors))


def joint_errors(labelled: np.ndarray, found: np.ndarray) -> np.ndarray:
    """(..., 17) distances in torso heights: NaN where unscored, infinite where not found."""
    torso = torso_height(labelled)[..., None]
    scored = (labelled[..., 2] >= 0.5) & np.isfinite(labelled[..., 0]) & (torso > 0)
    distances = np.linalg.norm(found[..., :2] - labelled[..., :2], axis=-1)
    distances = np.where(np.isnan(distances), np.inf, distances)
    return np.where(scored, distances / np.where(torso > 0, torso, 1), np.nan)


def torso_height(poses: np.ndarray) -> np.ndarray:
    """From the middle of the shoulders to the middle of the hips."""
    return np.linalg.norm((poses[..., 5:7, :2] - poses[..., 11:13, :2]).mean(axis=-2), axis=-1)


def summarise(errors: np.ndarray) -> PoseScores:
    """Scores from the (n, 17) result of `joint_errors`."""
    scored = ~np.isnan(errors)
    if not scored.any():
        raise InputError("no label has a visible joint together with both shoulders and both hips")

    def share(values: np.ndarray, radius: float) -> float:
        return 100 * float((values <= radius).mean())

    per_joint = {
        name: share(errors[scored[:, joint], joint], PCK_RADIUS)
        for joint, name in enumerate(JOINTS)
        if scored[:, joint].any()
    }
    values = errors[scored]
    curve = {radius: share(values, radius) for radius in RADII}
    return PoseScores(
        curve[PCK_RADIUS], curve, per_joint, float(values.clip(max=1).mean()), len(values)
    )


def read_joints(path: Path) -> Poses:
    """Read a CSV file with the columns frame, joint, x and y, and optionally visible and id.

    Joints have COCO's names; `head` is scored as the nose.
    """
    try:
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_LABEL_BYTES >> 20} MiB")
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path} as UTF-8 text: {error}") from None
    start, delimiter, columns = _find_header(path, lines)
    poses: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    for number, line in enumerate(lines[start:], start + 1):
        if not line.strip(f'{delimiter} \t"') or line.lstrip().startswith("#"):
            continue
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if delimiter == ";":  # as spreadsheets save it where a comma marks decimals
                cells = [cell.replace(",", ".") for cell in cells]
            if any(cell.strip() for cell in cells[len(columns) :]):
                raise ValueError("more cells than the header has")
            frame, person, joint, values = _parse(dict(zip(columns, cells, strict=False)))
            pose = poses[frame].setdefault(person, np.full((17, 3), np.nan))
            if np.isfinite(pose[joint, 0]) and tuple(pose[joint]) != values:
                raise ValueError("this joint already has another place; several people need an id")
            pose[joint] = values
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    return dict(poses)


def read_messages(path: Path, settled: bool = False) -> Poses:
    """The poses in a `--jsonl` file: of its `frame` messages, or else of its `tracklet` ones."""
    poses: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
    withdrawn = set()
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007
                message: dict = json.loads(line) if line.strip() else {"kind": None}
                if message["kind"] != ("tracklet" if settled else "frame"):
                    continue
                if settled and message["withdrawn"]:
                    withdrawn.add(message["id"])
                for item in message["samples" if settled else "tracks"]:
                    if item["pose"]:
                        both = message | item
                        keypoints = np.array(item["pose"]["keypoints"], float).reshape(17, 3)
                        poses[both["frame"]][both["id"]] = keypoints
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path} as UTF-8 text: {error}") from None
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path}, line {number}: not a steertrack message") from None
    return {
        frame: {track: pose for track, pose in people.items() if track not in withdrawn}
        for frame, people in poses.items()
    }


def _name(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().strip('"').lower())


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, the delimiter and the column names. Titles may stand above it."""
    for number, line in enumerate(lines[:100], 1):
        for delimiter in ",;\t|":
            columns = [_name(cell) for cell in line.split(delimiter)]
            if set(_COLUMNS[:4]) <= set(columns):
                if repeated := [name for name in _COLUMNS if columns.count(name) > 1]:
                    raise InputError(f"{path} has two columns named {repeated[0]}")
                return number, delimiter, columns
    raise InputError(f"{path} has no header with the columns frame, joint, x and y")


def _parse(row: dict[str, str]) -> tuple[int, int, int, tuple[float, float, float]]:
    def number(column: str) -> float:
        text = row.get(column, "1" if column in _COLUMNS[4:] else "").strip().lower()
        if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", _TRUTH_VALUES.get(text, text)):
            return float(_TRUTH_VALUES.get(text, text))
        raise ValueError(f"{column} is {text[:40]!r}, not a number written like 12.5")

    name = _name(row.get("joint", ""))
    if name not in _JOINT_NUMBERS:
        raise ValueError(f"{name[:40]!r} is not one of COCO's joints, such as left_wrist")
    frame, person, visible = number("frame"), number("id"), number("visible")
    if frame < 1 or frame % 1 or person % 1:
        raise ValueError("frames and ids are whole numbers, and frames count from 1")
    unplaced = not visible and not (row.get("x", "") + row.get("y", "")).strip()
    x, y = (np.nan, np.nan) if unplaced else (number("x"), number("y"))
    return int(frame), int(person), _JOINT_NUMBERS[name], (x, y, visible)
