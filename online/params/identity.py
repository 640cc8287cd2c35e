"""Numbers of `identity/`. Pairs are across and down; fours are left, top, right and bottom."""

from typing import NamedTuple

Pair = tuple[float, float]
Four = tuple[float, float, float, float]


class KalmanParams(NamedTuple):
    half_support: float = 0.9  # the trajectories' weight at which a box follows them by half
    half_hidden: float = 0.6  # the visible fraction under which a cluster loses weight
    drift: Pair = (0.085, 0.04)  # heights by which a box strays in a second
    parallax: float = 0.5  # of the camera's own noise, by which a box strays in a step
    resize: Pair = (0.028, 0.038)  # heights by which its size does
    acceleration: Pair = (0.24, 0.055)  # heights per second by which its velocity does
    first_speed: Pair = (0.5, 0.2)  # heights per second
    velocity_time: Pair = (0.4, 0.8)  # s over which a cluster's steps make the velocity
    coast_time: float = 8.0  # s over which a hidden person is taken to slow down
    manoeuvre_drift: float = 0.6  # heights by which each edge strays in a second of a manoeuvre
    manoeuvre_time: float = 1.5  # s


class SmootherParams(NamedTuple):
    memory_power: Pair = (0.55, 0.3)  # of the variances' ratio: coasting, and added by support
    first_velocity: Pair = (0.2, 0.7)  # s, least and most, over which a start is extrapolated


class CalibrationParams(NamedTuple):
    quantile: float = 0.75  # of recent logits: that of a plainly visible person
    remembered: int = 1000  # bound
    min_plain: Pair = (0.9, 0.75)  # a logit, and a share of the detector's stated one
    even_odds: Pair = (0.7, 1.0)  # lie at this share of the plain logit, less this
    steepness: Pair = (5.0, 1.5)  # the gain is the first over the plain logit plus the second
    weak: Pair = (0.3, 0.9)  # of the plain logit: wholly weak, and not at all
    beyond_doubt: tuple[float, float, float] = (2.5, 2.0, 3.0)  # a floor's zero, slope and top


class MeasurementParams(NamedTuple):
    min_logit: float = -4.5
    max_count: int = 300  # bound
    edge_noise: Four = (0.028, 0.026, 0.028, 0.028)  # heights, of a good detection
    doubt_noise: float = 1.2  # by how much more a doubtful one is off
    pixel_noise: float = 1.0  # px
    cut_off_noise: float = 0.25  # heights that may be missing beyond an edge that is cut off
    border: float = 0.01  # of the picture's longer side: an edge this near it is cut off
    view_border: float = 0.012  # of a tile's or a crop's: a box this near its edge is dropped
    own_track: float = (
        0.5  # a track that overlaps a box this much may be its own, and hides nothing
    )
    same_box: float = 0.55  # the IoU from which boxes of two crops are of one person
    edge_strip: float = 0.15  # of a box: what an occluder must cover to cut an edge off
    aspect: float = 0.39  # a walker's width over their height
    max_aspect: float = 0.65  # a wider box is no walker's
    legless_aspect: float = 0.46  # a wider box whose lower edge is cut off lacks its legs
    aspect_pull: float = 0.5  # how far a box is drawn towards a walker's shape
    side_pull: float = 0.7  # the same, where a side is cut off
    legs_pull: float = 0.7
    plain_logit: float = 1.0  # from which a box teaches the ground plane
    still_camera: float = 2.0  # px a frame under which the ground plane holds


class AppearanceParams(NamedTuple):
    band_weights: tuple[float, ...] = (0.2, 1.0, 0.8, 0.7, 0.8)  # from the head down
    opacity: float = 1.5  # how far a nearer figure's shape hides pixels
    memory: float = 8.0  # independent detections
    alike: float = 0.42  # the usual distance between two views of one person
    usual_gain: float = 0.3  # a link's share in the track's usual distance
    surround_interval: float = 0.19  # s between looks at the ground beside each figure
    surround_gain: float = 0.5  # by which each look fades those before it
    rare: float = 0.006  # the share of a band under which a colour says little
    first_gain: float = 0.5  # the least that a first view counts


class MatchingParams(NamedTuple):
    min_link: float = -1.0  # logit
    margin: float = 1.2  # logits by which a sure link beats every rival (thesis 4.3.2)
    min_merge: float = -0.8  # logit
    sure: float = 2.5  # the logit of a detection that is beyond doubt
    leap: tuple[float, float, float] = (0.15, 0.1, 0.5)  # least IoU, most distance, manoeuvre


class ReidentificationParams(NamedTuple):
    recent: float = 0.6  # s over which a track's present colours are averaged
    lag: float = 1.0  # s
    memory: float = 24.0  # independent views in an id's own colours
    independent: float = 0.3  # s
    reach: float = 0.3  # heights to each side of a box...
    close: float = 0.25  # ...with which this IoU makes two tracks close
    keep: float = 3.0  # s after that in which they may exchange ids
    alike: float = 0.4  # the distance that speaks neither for an id nor against it
    min_gain: float = 0.18  # in distance, of both tracks together
    tolerance: float = 0.01  # that either of them may lose


class UpdateParams(NamedTuple):
    independent: float = 0.4  # s after which a detector's errors on one object are new ones
    correlation: float = 0.1  # s for which it repeats its error on an edge
    gaps: Pair = (0.03, 1.5)  # bound, s: the least and most that count between two runs
    interval_gain: float = 0.5  # a gap's share in the usual one
    min_birth: float = -0.5  # logit
    misaligned: float = 2.0  # logits lost by a detection whose trajectories are all others'
    max_logit: float = 4.0
    hit_rate_gain: float = 0.4
    weakness_gain: float = 0.1
    quality_gain: float = 0.3
    contested_gain: float = 0.5
    unsure_noise: float = 4.0  # times the variance that is added for a match that may be wrong
    outlier: float = 15.0  # the squared error, in variances, at which an edge's noise doubles
    astray: Pair = (0.05, 0.25)  # widths of error between which a late path replaces the track's
    findable: Pair = (0.03, 0.12)  # of a view's side: heights between which a miss comes to count
    swerve: Pair = (0.25, 0.5)  # one less the IoU with the prediction: a walker's, and a leap's
    swerve_time: float = 0.35  # s
    alone: float = 0.1  # the IoU with other tracks under which a box is of one person
    wide: Pair = (0.5, 0.2)  # the aspect from which a box is no walker's, and the ramp's width
    fast: float = 1.3  # heights per second
    manoeuvre_logit: float = 1.5  # from which a detection can show a manoeuvre
    manoeuvre_gain: float = 0.6
    catch_up_after: float = 0.16  # s of delay from which matched detections are followed too
    catch_up_stride: float = 0.06  # s between the frames through which a late box is followed
    catch_up_cut_off: float = 0.2  # the share of a cut-off edge's variance that it starts with


class VerificationParams(NamedTuple):
    present: float = 0.5  # the network's own probability
    accept: float = 0.5  # the probability that it found the track's person
    edge_noise: Four = (0.06, 0.06, 0.06, 0.1)  # heights, of the box round a silhouette
    presence_gain: float = 0.5
    presence_time: float = 2.0  # s
    clear_crop: Pair = (90.0, 180.0)  # source pixels between which a miss comes to count...
    small_miss: float = 0.1  # ...from this much
    moved: float = 0.1  # widths: a larger correction counts as a new box for the cut
    shape_gain: float = 0.4
    shape_mix: Pair = (0.7, 0.25)  # of the silhouette, and of the usual shape
    sides: tuple[int, int] = (25, 200)  # silhouette values: surely ground, surely figure


class CandidateParams(NamedTuple):
    max_count: int = 6  # bound
    rare: float = 0.3  # s between detections from which motion alone may propose a track
    explaining: float = 0.3  # the score of a track that can account for motion
    reach: Four = (-0.08, -0.03, 0.08, 0.08)  # heights round it: limbs and shadows
    explained: float = 0.3  # the share of a mover that it must cover
    feet: float = 0.7  # a cluster's heights from its centre to the feet
    height: float = 1.25  # a cluster's heights in a person, where the ground plane cannot say
    above: float = 0.3  # the share of the missing height that lies above the cluster
    sizes: tuple[float, float, float] = (0.3, 1.3, 0.8)  # heights: least, most, widest cluster
    edge_noise: float = 0.2  # heights
    trial: float = 0.2  # s within which the pose network must find someone there


class DepthOrderParams(NamedTuple):
    lead_time: float = 1.0  # s
    lead_reach: float = 0.08  # heights by which ended trajectories can move the feet
    lead_scale: float = 10.0  # trajectories
    opacity: float = 1.3  # how far a nearer figure's shape hides another
    own_depth: float = 0.15  # the relative disparity by which two boxes are not one person


class ScoringParams(NamedTuple):
    start: float = 0.65  # the score from which a track is first reported
    keep: float = 0.48  # and above which it is from then on
    plain: Pair = (0.08, 0.16)  # picture heights between which a lone person comes to get...
    leniency: float = 0.55  # ...thresholds that are lower by this share
    still: tuple[float, float, float] = (0.04, 0.3, 0.1)  # most travel, foreground and moving share
    scenery: float = 0.45  # the weakness from which such a thing is not reported...
    scenery_score: float = 0.15  # ...and has at most this score
    travel_time: float = 3.0  # s over which steps add up to a movement
    max_misses: float = 4.0  # in plain view, after which only the pose network can vouch
    vouched: float = 0.2  # the presence with which it does
    support_time: float = 0.3  # s
    support_visibility: float = 1.5  # a missed figure is at most this times its support visible
    occluded: float = 0.3  # the visibility under which the state is `occluded`
    doubt: tuple[float, float, float] = (0.3, 3.0, 0.35)  # at once, per s of coasting, least
    absent_doubt: float = 3.0  # how fast doubt goes when the pose network finds nobody
    claiming: float = 0.15  # the score from which a detectlet claims trajectories
    min_confidence: float = 0.17  # added to the score, for the cut
    steering: float = 0.35  # the score from which it steers...
    in_view: float = 0.45  # ...while this much of what was detected is visible


class LifecycleParams(NamedTuple):
    settle_interval: float = 0.5  # s
    young: float = 2.2  # s for which a new track may still turn out to be an older one
    proven: float = 1.2  # the hits from which a track is no longer withdrawn
    withdrawn: float = 0.8  # misses per hit from which an unproven one is
    patience: Pair = (0.1, 0.5)  # of the occlusion limit: at once, and per hit
    false: tuple[float, float, float] = (0.2, 1.5, 1.0)  # misses, those per hit, under a quality
    candidate_support: float = 0.3  # under which a candidate ends
    present: float = 0.5  # the presence that keeps a track whatever the detector says
    min_inside: float = 0.02  # of a box, in the picture
    max_absence: float = 30.0  # bound: s past the occlusion limit, where no detector runs
    unseen_share: float = 0.6  # of the gap between runs: there before the first, after the last
    slow_start: float = 0.2  # s for which the detector misses someone who is coming into view


class SchedulerParams(NamedTuple):
    idle_interval: float = 60.0  # s between runs on an empty scene that is as last seen
    changed_interval: float = 1.8  # s, once it differs
    relit: float = 0.03  # the relative change of brightness that may have shown someone
    calm_interval: float = 0.65  # s between runs on the whole frame while someone is in view...
    calm_cost: float = 1.3  # ...or this many times the interval that the budget affords
    min_interval: tuple[float, float] = (0.15, 0.03)  # s: usually, and during a manoeuvre
    rate: Pair = (0.28, 0.65)  # runs a second: the first over a run's seconds to the second
    min_rate: float = 1.1  # ...but at least this, or newcomers wait too long
    crowd: Pair = (4.0, 20.0)  # people between which that rate rises...
    crowd_gain: float = 3.0  # ...by this factor
    moving_gain: float = 3.0  # the same on a moving camera, where mosaics make it pay
    burst: float = 2.0  # runs
    whole_share: float = 0.5  # of the budget, where the detector takes mosaics
    strip_share: float = 0.3  # of it, for the strip with small people
    point_share: float = 0.7  # of the usual trajectories, which is enough between mosaics
    mosaic_cost: float = 0.25  # runs, besides the crops' own
    along: float = 0.5  # the need from which a track joins a mosaic that is made anyway
    min_score: float = 0.2  # of a track that counts as someone in view
    motion_urgency: float = 3.0
    lost_urgency: float = 3.0  # for a sure track in plain view that has just been missed
    pan_urgency: float = 10.0  # per picture width that the camera has turned since
    track_urgency: float = 0.3  # per unit of need, where there are no mosaics
    false_alarm: Pair = (0.5, 30.0)  # added by each run that motion calls for; s to fade


class SurveyParams(NamedTuple):
    height: float = 64.0  # input pixels that people should have
    small: float = 38.0  # pixels of the usual input under which they need a larger one
    memory: float = 3.0  # s for which a place with small people is remembered
    min_small: float = 5.0  # people...
    min_share: float = 0.15  # ...of whom, or of the fullest strip's, a strip must have this share
    probe_interval: float = 4.0  # s between runs on the whole frame at twice the area
    max_upsampling: float = 3.0  # bound: input pixels per pixel of the frame


class ViewParams(NamedTuple):
    calm: float = 1.3  # views a second that a sure track which stands needs
    fast: float = 1.5  # more, for each height per second of speed
    manoeuvre: float = 25.0  # more, during a full manoeuvre
    undecided: float = 3.0  # more, at a score of one half
    new: float = 8.0  # more, before its first detections
    overlapped: float = 4.0  # more, were it wholly hidden
    hidden: float = 0.3  # the visible fraction under which views stop paying
    discouraged: float = 1.0  # how fast misses lower the need
    fill: float = 0.72  # of a crop that the figure takes
    min_fill: float = 0.45
    margin: float = 3.0  # deviations of the box's place that a crop takes in
    small: float = 0.2  # of the side of a square with the picture's area: gains from a tile
    tile: float = 0.55  # of the picture's sides
    tile_gain: float = 2.0  # small people that make a tile worth a run


class ForegroundParams(NamedTuple):
    interval: float = 0.19  # s
    still_camera: float = 0.8  # px a frame
    settling: float = 0.3  # s of stillness before learning, in which people get their tracks
    memory: float = 3.0  # s in which an unprotected pixel becomes background
    protecting: float = 0.3  # the score of a track that is kept out of the background
    margin: float = 0.06  # heights round it
    reach: float = 0.25  # widths beside a box in which its foreground is sought
    min_blob: int = 12  # pixels of the model
    upright: float = 1.2  # a blob's least height over its width
    max_blobs: int = 8  # bound
    min_fill: float = 0.35  # of a box, for the foreground to hold it in place
    noise: float = 0.25  # widths by which the foreground's centre is off
