"""Numbers of `segment/`. `widths` are those of the picture."""

from typing import NamedTuple


class MaskParams(NamedTuple):
    samples: int = 30_000  # bound, for all the figures of a frame together...
    samples_per_figure: tuple[int, int] = (2_000, 20_000)  # bound: ...unless each needs more
    area_power: float = 0.75  # a figure's part of them grows with this power of its area...
    still_share: float = 0.1  # ...times this plus the share of it that moves
    first_moving_share: float = 0.5
    finest_step: float = 0.7  # px between samples
    step_range: tuple[float, float] = (0.87, 1.2)  # of the ideal step, within which one is kept
    margin: float = 0.1  # round a box, as a share of its mean side
    max_delay_frames: int = 8  # bound: a later silhouette is moved with the box alone
    silhouette_life: float = 0.65  # s in which a silhouette's weight falls to 1/e
    colour_life: float = 0.3  # s, the same for a frame's colours
    good_fit: float = 0.7  # the IoU with the figure's box from which a silhouette counts in full
    upright: float = 1.6  # the height over the width of a box that holds someone standing
    linger: float = 0.25  # s for which an unreported figure keeps its pixels from its neighbours
    learning_step: float = 0.1  # s between two updates of the background
    still_change: int = 6  # grey levels between two updates, up to which a person keeps still
    tolerance: float = 0.02  # of the random walker's potentials


class CueParams(NamedTuple):
    """What each cue for a mask is worth, roughly in log odds."""

    shape: float = 1.6  # inside the usual outline of a body
    flank: float = 1.3  # beside it
    outside: float = 2.1  # outside the box
    hidden: float = 0.1
    silhouette: float = 2.8
    previous: float = 0.7  # the last mask
    nearer: float = 0.4  # a nearer figure's mask
    rival: float = 2.0  # another figure's last mask
    foreground: float = 1.5  # with no detector
    own_points: float = 0.7
    free_points: float = 0.2
    others_points: float = 1.3
    colour: float = 1.5
    change: float = 2.0  # from the background
    motion: float = 12.0
    hold: float = 2.3  # a superpixel's own evidence, against the edges to its neighbours
    walker: float = 1.8  # a superpixel's potential, against one sample's own evidence
    rare: float = 0.002  # a histogram bin that holds less than this share of samples says little


class SuperpixelParams(NamedTuple):
    compactness: float = 14.0  # squared grey levels per squared sample from the centre
    chroma_gain: float = 2.0  # U and V span less than Y does, and shadows leave them alone
    full_contrast: float = 120.0  # grey levels of a sure boundary
    boundary_scale: float = 0.1  # of equation 3.10
    good_match: float = 4.0  # grey levels of mean difference that end the search in a past frame
    poor_match: float = 40.0  # the same, at which what is warped from there counts half
    travel_cost: float = 0.5  # grey levels per sample from the figure's or the camera's motion


class BackgroundParams(NamedTuple):
    memory: float = 1.0  # s in which an unprotected pixel becomes background
    min_change: float = 14.0  # grey levels
    noise_margin: float = 2.5  # multiples of a pixel's own noise that are added to that
    shadow: float = 0.33  # the share of the light that a shadow may take; that much counts half
    max_drift: float = 0.4  # px of camera motion before the plate is moved, which blurs it
    tremor: float = 0.15  # px of camera motion in a frame that are only the estimate's noise
    ghost_edge: float = 0.6  # of the plate's outline: a change with a weaker one is a ghost


class BoundaryParams(NamedTuple):
    samples: int = 130_000  # bound
    max_clusters: int = 48  # bound
    eigenvectors: int = 16
    span: float = 1.0  # s of each trajectory that are compared
    sigma_factor: float = 3.0  # of the tracker's sigma, since these links are longer than its own
    tolerance: float = 0.004  # of the random walker's potentials


class EmbeddingParams(NamedTuple):
    min_eigenvalue: float = 0.85
    min_cluster: int = 4  # trajectories
    min_link: float = 0.03  # parts that nothing stronger joins are embedded apart, which is cheaper


class SaliencyParams(NamedTuple):
    salient_share: float = 0.1  # of its life for which a salient trajectory has moved
    max_pause: float = 120.0  # s after which something that stopped becomes background
    min_speed: float = 0.006  # widths a second
    min_travel: float = 1.5  # px
    travel_memory: float = 0.5  # s
    panning: float = 0.015  # widths a second of the camera from which flow replaces the plate
    camera_memory: float = 0.3  # s
    flow_memory: float = 0.06  # s
    held_after: float = 0.5  # s of motion after which trajectories hold their pixels in a pan...
    pausing: float = 0.1  # widths a second: ...while they are slower than this
    closing: tuple[float, float] = (0.008, 0.018)  # widths across and down of gaps that are closed
    flow_closing: tuple[float, float] = (0.03, 0.03)  # the same in a pan
    flow_noise: float = 0.5  # px
    flow_margin: float = 3.5  # times its surround's irregularity by which flow must stand out
    bleed: float = 0.3  # flow spreads past an outline, so it is cut at this share of its peak
    own_mismatch: float = 1.15  # a pixel's own flow must match this many times better...
    clear_gain: float = 1.5  # grey levels: ...than its surround's, and by this much more


class ObjectParams(NamedTuple):
    min_area: float = 0.0002  # of the picture
    min_points: int = 3
    max_components: int = 100  # bound
    max_nodes: int = 160  # bound: a component's oldest trajectories that are cut
    eigenvectors: tuple[int, int] = (8, 16)  # the second if the first leaves a repulsion inside
    tolerated: float = 0.06  # the share of a cluster's pairs that may repel
    repelled: float = 0.3  # the share of repelling pairs that keeps two clusters apart
    stray_share: float = 0.35  # of a past component: fewer points do not take its past elsewhere
    min_share: float = 0.12  # of a component's points, for an object set apart by motion alone
    limb_reach: float = 0.6  # component sizes of relative travel in a second, for a full border
    body_depth: float = 0.2  # the relative difference in depth for the same
    scores: tuple[float, float] = (0.27, 0.9)  # weak, which only continues a track, and sure
    sure_after: float = 0.15  # s of motion
    scrap_share: float = 0.25  # a box with under this share of another's area is weak...
    scrap_reach: float = 0.2  # ...within this many of its longer sides
