"""Numbers of `trajectories/` and `steering/`."""

from typing import NamedTuple


class FlowParams(NamedTuple):
    iterations: int = 8  # bound, per level
    round_trip: float = 0.95  # px by which the backward track may miss the start
    still_error: float = 3.0  # squared grey levels that sensor and coding noise explain
    still_guess: float = 0.02  # px under which a point is first tried in place
    quick_misfit: float = 0.25  # a match on the finest level alone must fit this well...
    quick_reach: float = 1.5  # px: ...and lie this near the guess
    damping: tuple[float, float] = (0.04, 8.0)  # of the gradients' energy, and absolute
    converged: tuple[float, float] = (0.0009, 0.04)  # squared px: finest level, and the others
    tolerance: tuple[float, float] = (1.2, 40.0)  # misfit 1: px squared, and grey levels squared
    patch_height: float = 300.0  # px of height from which a person's patches are twice as large
    recovery_misfit: float = 0.5  # of a patch that is found again...
    recovery_reach: tuple[float, float] = (2.0, 0.03)  # ...within these px and heights of its place


class RecoveryParams(NamedTuple):
    key_interval: float = 0.1  # s
    patience: float = 1.0  # s after its key frame for which a lost patch is sought


class SeedingParams(NamedTuple):
    interval: float = 0.13  # s
    urgent_loss: float = 0.2  # the share of points lost in a step that calls for seeds at once
    cells_per_person: int = 64
    points_per_cell: int = 4  # the oldest stay
    min_figure: float = 0.7  # the probability of lying on the figure, for a seed in a box
    inset: float = 0.015  # heights to each side of a seed that must be figure too
    min_spacing: float = 3.5  # px
    cells_per_tile: int = 12  # where the picture changed
    shares: tuple[float, float] = (0.5, 0.25)  # bound: of all slots, for people and changed tiles
    background_cells: int = 180
    background_turns: int = 4  # empty background cells are tried on one frame in so many
    min_texture: tuple[float, float] = (2.0, 6.0)  # squared grey levels a px: people, elsewhere
    centre_bias: float = 1.5  # how much more texture a later spot of a cell needs
    people_high: float = 5.0  # the picture's height in people, where none is known
    change_contrast: int = 9  # grey levels
    changed_share: float = 0.06  # of a tile, for it to count as changed
    moving_camera: float = 0.1  # px a frame from which seeds start with the camera's motion


OBJECT_SEEDING = SeedingParams(
    interval=0.06, points_per_cell=2, min_figure=0.0, cells_per_tile=16, min_texture=(1.0, 3.0)
)
"""With no detector, trajectories give objects their outlines, and so must cover them."""


class AffinityParams(NamedTuple):
    sigma: float = 0.004  # of equation 4.1, for heights and heights per second
    velocity_span: float = 0.2  # s over which velocities are taken: t_f of equation 4.2
    jitter: float = 0.15  # px of displacement that tracking noise explains
    depth_sigma: float = 0.1  # the relative difference in depth at which an affinity is 1/e
    disparity_noise: float = 0.5  # px
    reach: float = 0.3  # heights within which neighbours are sought
    min_weight: float = 1e-3  # a weaker edge is left out


class ClaimParams(NamedTuple):
    margin: float = 0.1  # box widths by which a trajectory may stray outside
    min_prior: float = 0.03  # of lying on the figure, anywhere in the box
    crossed_in: float = -3.8  # the logit of a trajectory that is older than its time in the box
    speed_noise: float = 0.125  # heights per second by which points of one torso differ
    flow_noise: float = 0.2  # px
    tails: tuple[float, float] = (1.5, 2.0)  # exponents: a figure's limbs stray, the ground not
    memory: float = 0.6  # s over which the evidence of motion fades
    evidence_time: float = 0.11  # s of motion that count as one independent observation
    max_evidence: float = 4.0  # logits, of one observation
    side_evidence: float = 1.5  # logits for lying on, or off, the silhouette
    colour_evidence: float = 1.3  # the weight of a colour's log-odds
    colour_time: float = 0.15  # s over which they are averaged along a trajectory
    colour_side: float = 1.2  # the log-odds from which colour alone gives a side
    opacity: float = 0.9  # how far a nearer figure hides those behind it


class CutParams(NamedTuple):
    interval: float = 0.15  # s
    full_pool_interval: float = 0.35  # s
    claimed: float = 0.02  # the strength from which a trajectory takes part
    exclusive: float = 0.8  # of the strongest claim: weaker ones do not share the trajectory
    changed_share: float = 0.25  # of a component, new or disputed, for it to be cut again
    scales: int = 2  # cluster counts that are tried between detections
    same_side_boost: float = 0.3  # figure-aware, equation 5
    confident: float = 0.8  # the confidence of the detectlets in the second selection
    long_trajectory: float = 0.3  # s
    weakest_link: float = 0.03  # the affinity that joins two nodes in one component
    problem_sizes: tuple[int, int] = (8, 160)  # nodes: fewer stay whole, more are split first
    eigenvalues: tuple[float, float] = (0.5, 0.98)  # of a cluster: worth a split, and distinct
    min_alignment: float = 0.5
    coverage_power: float = 0.4
    background_coverage: float = 0.3


class AnchorParams(NamedTuple):
    sure: float = 0.7  # the strength of a claim from which a trajectory is tied
    spread: tuple[float, float] = (0.1, 0.12)  # heights by which a detection puts it elsewhere


class ClusterMotionParams(NamedTuple):
    spread: float = 0.095  # heights per second within which points move together
    surprise: float = 0.6  # heights per second by which a velocity may change at once
    noise: tuple[float, float] = (0.04, 0.25)  # squared px added to those two
    mature: float = 0.3  # s after which a trajectory has its full weight
    young: float = 0.4  # the weight of a new one
    legs: tuple[float, float, float] = (0.15, 1.2, 4.0)  # weight: least, at the centre, per height
    floor: float = 0.03  # the weight of a point that is in the cluster by its links alone
    discounts: tuple[float, float] = (0.85, 0.7)  # for moving as the ground does, or a neighbour
    rigidity: float = 0.03  # squared heights: resists growth


class MoverParams(NamedTuple):
    interval: float = 0.15  # s
    min_speed: float = 0.02  # picture heights per second, against the background
    min_step: tuple[float, float] = (3.0, 0.2)  # times the camera's noise, and px
    min_age: float = 0.12  # s that a trajectory must have lasted
    min_points: int = 6
    max_clusters: int = 16  # bound
    reach: tuple[float, float, float, float] = (-0.2, -1.2, 0.2, 1.4)  # heights: to other parts
    part_share: float = 0.4  # of a part that lies within that reach
