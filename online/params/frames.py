"""Numbers of `frames/`."""

from typing import NamedTuple


class ClockParams(NamedTuple):
    burst: float = 0.2  # usual periods: a shorter step is not believed
    period_gain: float = 0.1  # a step's share in the usual period
    max_period: tuple[float, float] = (3.0, 0.1)  # periods and s: a longer step is an outage


class MotionGateParams(NamedTuple):
    calm_after: float = 0.3  # s: under 1, so that a clock in the picture lets the gate close
    interval: float = 0.19  # s between tracked frames of an empty scene
    still_interval: float = 0.8  # s: the same while a sparse grid of pixels is unchanged too
    samples_across: int = 160  # of that grid
    contrast: int = 16  # grey levels by which a sample has changed
    max_changed: int = 2  # samples


class SceneChangeParams(NamedTuple):
    max_step: float = 1.0  # s between two frames, beyond which points are not followed
    blank: float = 3.0  # grey levels: the deviation under which a picture shows nothing
    same_scene: float = 0.3  # the correlation of edges under which the scene is another
    light_jump: float = 20.0  # grey levels
    grey: float = 0.7  # the deviation of a chroma plane that holds no colour
