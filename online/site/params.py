"""Fusion's numbers. Scores are log-likelihood ratios, in nats."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class FusionParams:
    place_error: float = 0.15
    """Metres: the error of a position that its box does not explain, as from the ground points."""
    hidden_error: float = 0.3
    """Metres more for a track that cannot be seen."""
    clock_error: float = 0.12
    """Seconds by which a camera's clock may be off."""
    velocity_error: float = 0.4
    """Metres a second, between two cameras' tracks of one person."""
    velocity_spread: float = 1.0
    """The same between different people."""
    area: float = 25.0
    """Square metres in which one expects a stranger."""
    min_score: float = -7.0
    """What a pair scores however far apart it is."""
    window: float = 0.7
    """Seconds: the time constant over which a pair's score is averaged."""
    within_camera: tuple[float, float] = (18.0, 0.08)
    across_cameras: tuple[float, float] = (12.0, 0.04)
    max_likeness: float = 3.0
    maturity: float = 2.0
    hysteresis: float = 1.0
    apart: float = -1.5
    min_course: float = -7.0
    max_course: float = 1.0
    return_seconds: float = 4.0
    start_seconds: float = 0.3
    split: float = 0.3
    merge_seconds: float = 1.0
    appearance_seconds: float = 20.0
    """The memory of a person's appearance."""
    stay: float = 3.0
    """What a track scores for keeping its person, if it has been in plain view."""
    doubtful_stay: float = 0.5
    """The same if it has just been hidden, which is when a camera confuses people."""
    doubt_seconds: float = 3.0
    """The time constant with which that doubt fades."""
    new_person: float = -2.5
    """The score of a track for being someone new."""
    wander: float = 0.7
    """Metres a second by which the place of someone unseen becomes uncertain."""
    coast_seconds: float = 3.0
    """The time constant with which they are expected to slow down."""
    listed_seconds: float = 0.3
    """For how long someone whom no camera reports is still listed."""
    smoothing: float = 0.15
    """Seconds: the time constant with which a person's place follows their tracks."""
    offset_seconds: float = 20.0
    """Seconds of one person in two views, over which the views' offset is learnt."""
    max_silence: float = 1.5
    """Seconds after which the tracks of a camera that sends nothing no longer count."""
