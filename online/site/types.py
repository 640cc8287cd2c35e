"""What cameras hand to fusion, and what it gives. Lengths are metres on the floor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..types import TrackChange

Point = tuple[float, float]


@dataclass(frozen=True, slots=True, eq=False)
class Observations:
    """One camera's tracks on the floor, on one frame."""

    time: float
    ids: Sequence[int]
    labels: Sequence[str]
    positions: np.ndarray
    """(n, 2)."""
    covariances: np.ndarray
    """(n, 2, 2): the uncertainty of the positions."""
    velocities: np.ndarray
    """(n, 2), in metres a second."""
    scores: np.ndarray
    """(n,): the probability that the track is on a real object."""
    visibilities: np.ndarray
    """(n,): the share that can be seen. It is 0 where the box is only an estimate."""
    at_edge: np.ndarray
    """(n,): whether the box touches the frame's edge, through which it may leave."""
    appearances: Mapping[int, np.ndarray] = field(default_factory=dict)
    """The colour histograms of the tracks whose appearance is due again, by id."""
    changes: Sequence[TrackChange] = ()


@dataclass(frozen=True, slots=True)
class Person:
    id: int
    label: str
    score: float
    position: Point
    velocity: Point
    """Metres a second."""
    tracks: Mapping[str, int]
    """The track id in each camera that reports this person. Empty while all have lost them."""
    merged_ids: Sequence[int] = ()
    """Ids that turned out, in this step, to be this person. They are not used again."""


@dataclass(frozen=True, slots=True)
class SiteResult:
    """Who is on the floor at one moment."""

    index: int
    """Counts the site's steps from 1."""
    time: float
    people: Sequence[Person]
    changes: Sequence[TrackChange] = ()
    """People who started, ended or merged, by their site ids."""
    utc: float | None = None
