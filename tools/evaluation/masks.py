"""Score masks against labelled ones: IoU, and the clustering measures of thesis 3.3.3 and 3.4.1.

Both sides are label images by frame: an id per pixel, 0 for the background, VOID where unscored.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from steertrack.online.types import MAX_FRAME_SIDE, InputError, Mask

VOID = -1
MOTS_IGNORED_CLASS = 10
PALETTE_VOID = 255
MISSED_BELOW = 0.7

Labels = Mapping[int, np.ndarray]


@dataclass(frozen=True, slots=True)
class MaskScores:
    iou: float
    """The best mask's IoU, averaged over every labelled object in every frame; 0 for none."""
    exclusive_iou: float
    """The same when a mask may match only one object."""
    clustering_error: float
    """The percentage of pixels whose cluster mostly lies on something else."""
    region_error: float
    """The same, taken per object (the background is one) and then averaged."""
    over_segmentation: float
    """Clusters beyond the first that lie on one object, averaged over the objects."""
    leakage: float
    """The percentage of clusters that fit a second object over half as well as their own."""
    missed: float
    """The percentage of objects that no cluster matches at an IoU of 0.7 over the whole clip."""


def score_masks(truth: Labels, result: Labels) -> MaskScores:
    """Score the frames that `truth` has. A frame that `result` lacks has no masks."""
    totals: Counter[tuple[int, int]] = Counter()
    ious: list[list[float]] = []
    for frame, labelled in truth.items():
        found = result.get(frame)
        found = np.zeros_like(labelled) if found is None else found
        if found.shape != labelled.shape:
            raise InputError(
                f"frame {frame}: the labelled masks are {labelled.shape[::-1]} pixels "
                f"and the result's are {found.shape[::-1]}"
            )
        counts = _count_pairs(labelled, found)
        totals.update(counts)
        ious += _matched_ious(counts)
    if not ious:
        raise InputError("the labelled masks hold no object")
    return MaskScores(*np.mean(ious, 0).tolist(), *_clustering_measures(totals))


def paint_masks(masks: Collection[Mask], shape: tuple[int, int]) -> np.ndarray:
    """The label image of one frame's masks."""
    labels = np.zeros(shape, np.int32)
    for mask in masks:
        height, width = mask.pixels.shape
        labels[mask.top : mask.top + height, mask.left : mask.left + width][mask.pixels] = mask.id
    return labels


def _count_pairs(labelled: np.ndarray, found: np.ndarray) -> dict[tuple[int, int], int]:
    scored = labelled != VOID
    busy = scored & ((labelled > 0) | (found > 0))
    codes = labelled[busy].astype(np.int64) << 32 | np.maximum(found[busy], 0)
    pairs, sizes = np.unique(codes, return_counts=True)
    counts = {
        (int(p >> 32), int(p & 0xFFFFFFFF)): int(n) for p, n in zip(pairs, sizes, strict=True)
    }
    return counts | {(0, 0): int(scored.sum() - busy.sum())}


def _tables(counts: Mapping[tuple[int, int], int]) -> tuple[np.ndarray, np.ndarray]:
    """Shared pixels and IoU, (objects, clusters); row and column 0 are the backgrounds."""
    pairs = np.array(list(counts))
    rows, columns = (np.unique(side, return_inverse=True)[1] for side in pairs.T)
    shared = np.zeros((rows.max() + 1, columns.max() + 1))
    shared[rows, columns] = list(counts.values())
    union = shared.sum(1, keepdims=True) + shared.sum(0) - shared
    return shared, shared / np.maximum(union, 1)


def _matched_ious(counts: Mapping[tuple[int, int], int]) -> list[list[float]]:
    """Per labelled object, the IoU of its best mask, and of its mask in a one-to-one matching."""
    iou = _tables(counts)[1][1:, 1:]
    exclusive = np.zeros(len(iou))
    rows, columns = linear_sum_assignment(iou, maximize=True)
    exclusive[rows] = iou[rows, columns]
    return np.column_stack([iou.max(1, initial=0), exclusive]).tolist()


def _clustering_measures(counts: Mapping[tuple[int, int], int]) -> tuple[float, ...]:
    shared, iou = _tables(counts)
    objects, clusters = shared.any(1), shared.any(0)
    own = (shared.argmax(0) == np.arange(len(shared))[:, None]) & clusters
    wrong = (shared * ~own).sum(1)
    second = (iou * ~own)[1:].max(0)
    on_objects = own[1:].any(0)
    leaking = (second > 0.5 * (iou * own).sum(0))[on_objects]
    return (
        100 * float(wrong.sum() / shared.sum()),
        100 * float((wrong[objects] / shared.sum(1)[objects]).mean()),
        float(np.maximum(own.sum(1) - 1, 0)[objects].mean()),
        100 * float(leaking.sum() / max(len(leaking), 1)),
        100 * float((iou.max(1) < MISSED_BELOW)[objects].mean()),
    )


class LazyLabels(Mapping[int, np.ndarray]):
    """Decodes a frame when it is asked for, so that a long clip never sits in memory."""

    def __init__(
        self, decoders: Mapping[int, Callable[[], np.ndarray]], ignore: Collection[int] = ()
    ):
        self._decoders, self._ignore = decoders, list(ignore)

    def __getitem__(self, frame: int) -> np.ndarray:
        labels = self._decoders[frame]()
        labels[np.isin(labels, self._ignore)] = 0
        return labels

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._decoders))

    def __len__(self) -> int:
        return len(self._decoders)


def read_masks(path: Path, ignore: Collection[int] = ()) -> Labels:
    """Read a MOTS text file, or a folder of palette PNGs numbered from 0 as in DAVIS.

    Objects whose id is in `ignore` count as background.
    """
    if path.is_dir():
        files = [file for file in path.iterdir() if file.suffix.lower() == ".png"]
        numbered = {int(f.stem) + 1: partial(_read_png, f) for f in files if f.stem.isdecimal()}
        if not numbered:
            raise InputError(f"{path} holds no masks named like 00000.png")
        return LazyLabels(numbered, ignore)
    rows = _read_mots(path)
    return LazyLabels({frame: partial(_decode, path, rows[frame]) for frame in rows}, ignore)


def _read_png(path: Path) -> np.ndarray:
    from PIL import Image

    try:
        with Image.open(path) as image:
            labels = np.array(image, np.int32)
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not a readable PNG: {error}") from None
    if labels.ndim != 2:
        raise InputError(f"{path} is a colour picture; masks need one palette index per object")
    if image.mode == "P":
        labels[labels == PALETTE_VOID] = VOID
    return labels


_Row = tuple[int, int, tuple[int, int], str]
"""Line number, label, size and COCO RLE."""


def _read_mots(path: Path) -> dict[int, list[_Row]]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {path} as UTF-8 text: {error}") from None
    rows: dict[int, list[_Row]] = defaultdict(list)
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            *numbers, rle = line.split()
            frame, identity, kind, height, width = map(int, numbers)
            if not (0 < min(height, width) <= max(height, width) <= MAX_FRAME_SIDE):
                raise ValueError
            if not (0 < identity < 2**31 and frame >= 0):
                raise ValueError
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected `frame id class height width RLE`, "
                f"with an id above 0 and sides up to {MAX_FRAME_SIDE}"
            ) from None
        label = VOID if kind == MOTS_IGNORED_CLASS else identity
        rows[frame].append((number, label, (height, width), rle))
    return dict(rows)


def _decode(path: Path, rows: list[_Row]) -> np.ndarray:
    from pycocotools import mask as coco

    labels = np.zeros(rows[0][2], np.int32)
    for number, label, size, rle in sorted(rows, key=lambda row: row[1]):
        try:
            labels[coco.decode({"size": size, "counts": rle}) > 0] = label
        except ValueError, IndexError:
            raise InputError(f"{path}, line {number}: the RLE does not fit the frame") from None
    return labels
