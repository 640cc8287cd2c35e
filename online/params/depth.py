"""Numbers of `depth/`."""

from typing import NamedTuple


class GroundPlaneParams(NamedTuple):
    min_places: int = 40  # where people were seen, before the first fit
    max_places: int = 600  # bound
    refit_after: int = 12  # new places
    upright: tuple[float, float] = (1.8, 5.0)  # height over width of the boxes learned from
    on_plane: float = 0.22  # the relative error of a height that still supports the plane
    min_support: float = 0.8  # the share of places that must support it
    max_error: float = 0.12  # heights of standard error from which the plane abstains
    level_view: float = 0.55  # the slope from which all heads are near the horizon
    plausible: tuple[float, float] = (0.5, 1.55)  # usual heights: a child, an adult in a loose box
    partial_heights: tuple[float, ...] = (0.0, 1.5, 2.2, 3.0)  # box widths of someone partly seen
    level_reach: float = 3.0  # heights within which people off the plane show another floor...
    level_travel: float = 0.75  # heights: ...if they moved this far


class StereoParams(NamedTuple):
    mean_height: float = 1.7  # m
    max_disparity: float = 0.25  # bound, as a share of the width
    noise: float = 0.5  # px of disparity
    unique: float = 0.75  # the best match must cost less than this share of any other
    min_points: int = 3  # trajectories that give a track its disparity
    people: tuple[int, int] = (5, 64)  # needed and kept, to learn the usual height uncalibrated
    whole_visibility: float = 0.8  # of those people
    min_measured: float = 1 / 3  # the share of a box's probes that need a disparity to judge it...
    min_suiting: float = 1 / 8  # ...and of those, at a depth that suits a person of its size
