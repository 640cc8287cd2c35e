"""Numbers of `pose/`. `torsos` are the heights of the person's torso."""

from typing import NamedTuple


class HypothesisParams(NamedTuple):
    max_age: float = 5.0  # s after which a pose that no run has confirmed is given up
    max_delay: float = 0.45  # s back from which a late observation is tracked to the present
    max_delay_frames: int = 14  # bound on the same
    silhouette_slack: float = 0.08  # torsos by which a joint may miss the network's silhouette
    off_silhouette: float = 0.3  # the confidence left in a joint that misses it by more
    off_figure: float = 0.1  # the weight of a limb's colour samples outside the silhouette
    innovation: float = 0.25  # torsos from the propagated joint at which one is also tracked back
    innovation_gain: float = 0.3  # the share of that distance that is put down to velocity
    flip_margin: float = 1.0  # the mean log odds from which left and right count as exchanged
    flip_noise: float = 0.1  # torsos
    max_side_support: float = 1.5  # under 2, two flipped runs in a row overrule the tracker
    rejected: float = 0.01  # the confidence left in a joint of another track, or of the wrong side


class JointAssignmentParams(NamedTuple):
    sigma: float = 0.15  # torsos, of equation 5.20
    runner_up: float = 0.3  # a joint needs this share of its affinity to the best other track
    reach: float = 1.8  # torsos from its track's cluster beyond which a joint is never its own


class PropagationParams(NamedTuple):
    trunk_radius: float = 0.35  # torsos from the spine within which trajectories move the trunk
    trunk_scatter: float = 0.08  # torsos by which such a point's step may differ from the trunk's
    trunk_stiffness: float = 0.15  # resists turning and scaling the trunk
    head_freedom: float = 0.95  # how far the head follows its own points; above 0 and below 1
    twist_freedom: float = 0.5  # the same for each shoulder and hip
    probed_torso: float = 50.0  # px: on anyone smaller a tracked patch takes in the background
    limb_scatter: float = 0.06  # torsos by which a point's step may differ from its limb's
    momentum: float = 0.07  # s in which a limb's own velocity dies away
    momentum_weight: float = 0.3  # of that velocity, where one tracked point weighs 1
    velocity_gain: float = 0.35  # per frame
    rigidity: float = 0.5  # how far a part returns, in a frame, to its observed length


class LimbSearchParams(NamedTuple):
    colour_range: float = 60.0  # grey levels at which a sample counts as wholly wrong
    chroma_weight: float = 1.5  # against luma
    contour_weight: float = 0.9  # of the contrast beside a part, against its colours
    slipping: float = 0.25  # the misfit from which a limb's place is refined
    lost: float = 0.35  # the misfit from which all turns are searched; not below `slipping`
    leap_cost: float = 0.05  # misfit for leaving the place that point tracking found...
    leap_scale: float = 0.15  # torsos: ...by this much
    stretch_cost: float = 5.0  # misfit per squared torso of change in a part's length
    nudges: tuple[float, float] = (0.05, 0.025)  # torsos: the steps of the refinement


class JointFilterParams(NamedTuple):
    drift_per_swing: float = 0.3  # a joint's error per distance moved against the trunk
    drift_per_step: float = 0.05  # ...per distance moved
    drift_per_second: float = 0.1  # torsos
    drift_per_misfit: float = 1.0  # torsos a second, at a misfit of 1 or while hidden
    trunk_noise: float = 0.04  # torsos: the network's error
    limb_noise: float = 0.07  # torsos
    max_error: float = 0.5  # torsos: a larger likely error lowers a score no further
    astray: float = 0.25  # torsos outside its track's box from which a skeleton is hidden


class MrfParams(NamedTuple):
    vote_distance: float = 0.25  # torsos at which two candidates' affinity is 1/e
    vote_sigma: float = 0.5  # of equation 5.3, for torsos and seconds
    vote_memory: float = 0.1  # torsos of drift at which an observation's vote is halved
    pair_weight: float = 0.5  # of equation 5.5
    min_pair_share: float = 0.05  # of the votes, for two joints that were never seen together
    overreach_cost: float = 20.0  # per squared torso by which a bone is too long
    max_overreach: float = 3.0  # bound on that cost
    switch_cost: float = 0.5  # per torso between two candidates
    binding: float = 0.1  # the reward for staying on one candidate
    occlusion_cost: float = 0.3  # between an occluded joint and a visible neighbour
    agreement: float = 0.25  # torsos within which candidates are averaged with the chosen one


class PoseSchedulerParams(NamedTuple):
    budget: float = 20.0  # bound: runs a second, for all the people of a camera
    burst: float = 0.5  # s of that budget that can be saved up
    usual_rate: float = 5.0  # runs a second in doubt; a higher `pose_rate` speeds everything up
    max_drift: float = 0.18  # torsos of likely error in the worst joint that call for a run
    lost_drift: float = 2.0  # torsos a second: the error's growth for someone who was not found
    patience: float = 4.0  # failed runs in a row after which the tries thin out
    full_size: float = 200.0  # source pixels: a smaller person's error counts less
    size_power: float = 2.0  # by which it does
    max_wait: float = 2.0  # s between runs on someone still; under half of `hypotheses.max_age`
    min_size: float = 24.0  # source pixels: the network finds nobody smaller
    min_visibility: float = 0.15


class CropParams(NamedTuple):
    margin: float = 1.35  # a crop's side, in longer sides of the box
    anchor_margin: float = 2.5  # the same, in distances between the network's two anchors
    size_range: tuple[float, float] = (0.9, 4.0)  # of the box: anchors outside it are not used
    max_upright: float = 1.15  # of the box's own crop, or one that took in two people grows
    aspects: tuple[float, float] = (0.55, 0.75)  # width over height: upright below, lying above
    whole_visibility: float = 0.8  # from which a box's aspect is that of the whole person
    own_margin: float = 0.05  # heights round the box in which neighbours are not painted out


class SegmentabilityParams(NamedTuple):
    kept_share: float = 0.6  # of a joint's best confidence, below which a candidate is discarded
    eigenvectors: int = 8
    max_points: int = 300  # bound
    reach: float = 3.0  # torsos from the chest within which trajectories count
    bands: tuple[float, float, float] = (1.3, 1.8, 4.5)  # half widths: the part, and its ground


class DenseFlowParams(NamedTuple):
    cells: int = 40  # along the longer side of the field
    smoothness: float = 12.0  # gamma of equation 6.5
    pulls: tuple[float, float, float] = (1.0, 3.0, 8.0)  # beta, per pyramid level from the finest
    match_sigma: float = 30.0  # grey levels
    sweeps: int = 20


class LimbProposalParams(NamedTuple):
    reach: tuple[float, float] = (1.35, 1.95)  # torsos from its root to a hand, and to a foot
    boundaries: tuple[float, float, float] = (0.08, 0.16, 0.28)  # where the hierarchy is cut
    motion_sigma: float = 0.7  # samples
    coverage: float = 0.04  # alpha: trajectories per sample from which they give a region's motion
    min_affinity: float = 0.35  # of two regions that merge
    min_association: float = 0.5  # the share of a segment's links that must stay inside it
    min_motion: float = 0.5  # of its tip, as the tanh of samples a frame
    min_confidence: float = 0.8  # of an observed limb that becomes an exemplar
    match_scales: tuple[float, float] = (0.2, 0.08)  # torsos: of the joints, and of the contour
    cue_weights: tuple[float, float, float] = (0.7, 0.1, 0.2)  # exemplar, skin colour, motion
    min_score: float = 0.5  # of their sum
    votes: float = 3.0  # a proposal must outvote observations that were all lost together
    misfit_gain: float = 3.0  # log confidence per misfit by which it beats the lost limb
