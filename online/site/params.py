"""Fusion's numbers. Scores are log-likelihood ratios. All are tuned, but for the one bound."""

from typing import NamedTuple


class FusionParams(NamedTuple):
    # A track's place
    place_error: float = 0.15  # m that its box does not explain, as from the ground points
    hidden_error: float = 0.3  # m more while it cannot be seen
    clock_error: float = 0.12  # s by which a camera's clock may be off
    offset_error: float = 0.15  # m by which a camera is off, until its offset is learnt
    offset_time: tuple[float, float] = (2.0, 20.0)  # s of shared people for that: at first, later
    max_silence: float = 1.5  # bound: s after which a silent camera's tracks no longer count

    # Grouping the tracks of different cameras
    area: float = 15.0  # square metres in which one expects a stranger
    velocity_error: float = 0.4  # m/s between two tracks of one person
    velocity_spread: float = 1.0  # m/s between those of two people
    window: float = 0.7  # s over which a pair's score is averaged
    min_score: float = -7.0  # of a pair, however far apart
    apart: float = -1.5  # the score above which two tracks are one person
    hysteresis: float = 2.0  # added to the score of two tracks that are one person already

    # Telling who a group is
    stay: float = 3.0  # a track's score for its person, if it has been in plain view
    doubtful_stay: float = 0.5  # the same just after being hidden, when cameras confuse people
    doubt_time: float = 3.0  # s over which that doubt fades
    max_course: float = 1.0  # the most that being where a person is expected scores
    min_course: float = -7.0  # the least, for someone lost
    min_seen_course: float = -3.0  # the least for someone seen, who may have the wrong tracks
    min_own_course: float = -2.0  # the least for one's own person, since a far box can jump
    return_time: float = 4.0  # s for which someone has been lost, for each point that it costs
    new_person: float = -2.5  # the score for being someone new
    reappearing: float = 2.0  # added for someone who vanished within the pictures, and is in them
    maturity: float = 2.0  # s until a new person holds on to their tracks in full

    # Appearance
    likeness_gain: float = 1.25  # of the discriminant's score
    max_likeness: float = 5.0
    track_memory: float = 0.6  # the share of a track's appearance that outlasts the next one
    hidden_forgetting: float = 0.8  # the share of that which being hidden takes away
    person_memory: float = 30.0  # appearances
    half_known: float = 0.3  # appearances at which a person's counts by half

    # A person's life
    start_time: float = 0.3  # s in plain view, summed over the cameras, that start a person
    entry_share: float = 3.0  # what such a second counts for a new track at the picture's edge
    split_share: float = 0.2  # what such a second counts for a track that was somebody else
    merge_time: float = 1.0  # s for which two people's tracks must be together
    smoothing: float = 0.15  # s over which a person's place follows their tracks
    wander: float = 0.7  # m/s by which the place of someone lost becomes uncertain
    coast_time: float = 3.0  # s over which they are taken to slow down
    left_time: float = 0.3  # s for which someone is listed after leaving the pictures
    hidden_time: float = 1.0  # s for which someone is listed after vanishing within them
