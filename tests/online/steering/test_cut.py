import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online import Detections, Tracker
from steertrack.online.frames.history import FrameHistory
from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.identity.matching import double_threshold
from steertrack.online.params import Params
from steertrack.online.steering import shapes
from steertrack.online.steering.anchoring import Anchors, anchor
from steertrack.online.steering.claims import Claims
from steertrack.online.steering.cluster_motion import GROWTH, SHIFT_X, SHIFT_Y, cluster_motion
from steertrack.online.steering.detectlets import CAPACITY
from steertrack.online.steering.pool import BACKGROUND, favourites_of, partitions, select
from steertrack.online.steering.repulsion import steer
from steertrack.online.trajectories.store import Trajectories, scatter
from steertrack.tools import synthetic
from tests.online.numerics.test_spectral import groups, planted, sparse
from tests.online.playing import detectlets_at, play

CUT = Params().cut
BLANK = ImagePyramid(np.zeros((200, 300), np.uint8))


def parted(seed):
    """Whether two people in step get a cluster each: by motion alone, and with steering."""
    scene, tracker = synthetic.side_by_side(2.0, gap=0.38, seed=seed), Tracker()
    for frame in scene:
        due = frame.index % 25 == 1
        tracker.update(frame, synthetic.noisy_detections(scene, frame.index) if due else None)
    store, associations = tracker.scene.trajectories, tracker._points.claims
    slots = store.living()
    x, y = store.positions()[slots].round().astype(int).T
    people = scene.truth(len(scene)).labels[y, x]
    claimed = (people > 0) & (store.owner[slots] > 0)
    slots, people = slots[claimed], people[claimed]

    def clusters(graph):
        labels = partitions(graph, np.ones(len(slots)), np.full(len(slots), -1), 1, True, CUT)[0]
        large = [label for label in set(labels) if (labels == label).sum() > len(slots) / 5]
        return sorted(np.mean(people[labels == label] == 1) for label in large)

    motion = tracker.scene.affinities.graph(slots)
    _, claims = favourites_of(
        associations.rows[slots], associations.strengths[slots], CUT.exclusive
    )
    claims = np.where(tracker._tracks.table.detectlets().selected[claims], claims, -1)
    steered = steer(motion, claims, associations.sides_of(slots), 0.0)
    return [clusters(graph) == pytest.approx([0, 1], abs=0.25) for graph in (motion, steered)]


def test_steering_parts_people_in_step_whom_motion_alone_does_not():
    alone, steered = np.transpose([parted(seed) for seed in range(20)])
    assert (steered & ~alone).sum() >= 18


def test_the_clusters_alone_carry_people_who_cross():
    scene = synthetic.crossing(3.0)
    played = play(scene, rate=0.1)
    for person in (1, 2):
        assert played.on(person, len(scene)).id == played.on(person, 1).id


def test_a_detection_across_two_clusters_is_rejected():
    scene = synthetic.side_by_side(3.0, gap=0.5)

    def detect(index):
        boxes = scene.truth(index).boxes
        between = boxes.mean(0, keepdims=True)[: index > 1]
        return Detections(np.vstack([boxes, between]), np.r_[0.95, 0.95, [0.7] * len(between)])

    assert len(play(scene, detect=detect).ids()) == 2


def test_a_large_component_is_split_along_its_weak_links():
    matrix = planted(0, 400, 4, 0.06)
    labels = partitions(sparse(matrix), np.ones(400), np.full(400, -1), 1, False, CUT)[0]
    people = np.random.default_rng(0).permutation(400) % 4
    assert all(len(set(people[list(group)])) == 1 for group in groups(labels))


def test_only_components_that_changed_are_cut():
    matrix = planted(0, 40, 2, 0)
    first = matrix[0] > 0
    first[0] = True
    labels = partitions(sparse(matrix), first * 1.0, np.full(40, -1), 1, False, CUT)[0]
    assert np.array_equal(labels >= 0, first)


def test_selection_prefers_coherent_aligned_clusters_and_never_overlaps():
    truth = np.repeat([0, 1, 2], 6)
    graph = sparse(np.where(truth == truth[:, None], 1, 0.05))
    pool = np.array([np.zeros(18, int), truth, np.arange(18) // 3])
    claims = np.array([4, 7, 4])[truth, None]
    strengths = np.array([0.9, 0.9, 0.2], np.float32)[truth, None]
    strengths[0] = 0.1  # outvoted by its cluster
    owners = select(
        graph, pool, claims, strengths, np.ones(CAPACITY), CUT._replace(coverage_power=0.2)
    )
    assert np.array_equal(owners, np.array([4, 7, BACKGROUND])[truth])


@given(st.integers(0, 999), st.integers(0, 5), st.integers(0, 5))
def test_the_double_threshold_against_its_definition(seed, rows, columns):
    scores = np.random.default_rng(seed).normal(size=(rows, columns))
    expected = [
        (i, j)
        for (i, j), score in np.ndenumerate(scores)
        if score > 0
        and all(
            score - 0.3 >= rival
            for rival in [*np.delete(scores[i], j), *np.delete(scores[:, j], i)]
        )
    ]
    assert list(zip(*double_threshold(scores, 0, 0.3), strict=True)) == expected


def stepped(before, after):
    """A store whose trajectories took one step of 0.1 s, and a detectlet in row 0."""
    store = Trajectories(FrameHistory())
    store.history.advance(1, 0, BLANK)
    slots = store.seed(before, before * 0, np.full(len(before), 100))
    store.history.advance(2, 0.1, BLANK)
    store.age[slots] = 1
    scatter(store.positions(), slots, after)
    return store, detectlets_at([100, 50, 140, 150], velocity=(40, 0))


def test_claims_follow_place_and_motion():
    before = np.array([[120, 80], [120, 80], [101, 55], [200, 80], [120, 80]], float)
    store, detectlets = stepped(before, before + np.array([[4, 0], [0, 0], [0, 0], [4, 0], [4, 0]]))
    store.age[4] = 20  # it was there before the box came
    associations = Claims(Params().claims)
    assert associations.update(store, BLANK, detectlets).tolist() == [0, 1, 2, 4]
    along, still, corner, _, swept = associations.strengths[:5, 0]
    assert along > 0.95 > swept and along > still > 0.1 > corner
    assert associations.rows[:5, 0].tolist() == [0, 0, 0, -1, 0]


def test_a_cluster_gives_its_shift_and_growth_despite_outliers():
    before = np.mgrid[105:140:6, 55:120:6].reshape(2, -1).T * 1.0
    after = before + np.array([4, -1]) + 0.01 * (before - (120, 100))
    after[::4] = before[::4]
    store, detectlets = stepped(before, after)
    associations = Claims(Params().claims)
    associations.update(store, BLANK, detectlets)
    motion = cluster_motion(
        store, np.where(store.serial > 0, 0, -1), associations, detectlets, Params().cluster_motion
    )[0]
    assert motion[[SHIFT_X, SHIFT_Y]] == pytest.approx([4, -1], abs=0.1)
    assert motion[GROWTH] == pytest.approx(0.01, abs=0.003)


@pytest.mark.parametrize(("discounts", "shift"), [((0.85, 0.7), 4), ((0.0, 0.0), 0)])
def test_the_background_inside_a_box_does_not_outvote_a_walker(discounts, shift):
    before = np.mgrid[112:130:3, 70:100:3].reshape(2, -1).T * 1.0
    after = before + (np.arange(len(before))[:, None] % 5 < 2) * [4, 0]
    store, detectlets = stepped(before, after)
    detectlets.velocities[:], detectlets.velocity_variances[:] = 0, 50**2
    claims, params = Claims(Params().claims), Params().cluster_motion._replace(discounts=discounts)
    claims.rows[:, 0], claims.strengths[:, 0] = 0, 1
    owners = np.where(store.serial > 0, 0, -1)
    motion = cluster_motion(store, owners, claims, detectlets, params)[0]
    assert motion[SHIFT_X] == pytest.approx(shift, abs=0.6)


def test_tied_trajectories_know_their_person_after_the_box_has_strayed():
    before = np.mgrid[112:130:3, 70:100:3].reshape(2, -1).T * 1.0
    store, detectlets = stepped(before, before + np.array([4, 0]))
    claims, anchors = Claims(Params().claims), Anchors(Params().anchors)
    claims.update(store, BLANK, detectlets)
    owners, rows = np.where(store.serial > 0, 0, -1), np.array([0, 1])
    boxes = detectlets.boxes[0] + np.array([[4, 0, 4, 0], [44, 0, 44, 0]])
    anchors.tie(store, owners, claims, detectlets)
    assert not anchors.shared(store, boxes, rows).any()  # nothing was detected
    detectlets.corrected[0] = True
    anchors.tie(store, owners, claims, detectlets)
    detectlets.boxes[0] = boxes[1]
    assert anchors.shared(store, boxes, rows) == pytest.approx(np.diag([1, 0]), abs=0.05)
    anchors.release(rows[:1])
    assert not anchors.shared(store, boxes, rows).any()


def test_anchoring_against_a_plain_count():
    rng = np.random.default_rng(0)
    before = rng.uniform(90, 160, (200, 2))
    store, detectlets = stepped(before, before + np.array([3, 1]))
    owners = np.full(len(store.serial), -1)
    owners[:200] = rng.integers(-1, 2, 200)
    box = detectlets.boxes[:1]
    held, contained = anchor(store, 1, owners, box, detectlets.shapes[:1])
    inside = ((before > box[0, :2]) & (before < box[0, 2:])).all(1)
    column, row = ((before[inside] - box[0, :2]) / (40, 100) * (12, 24)).astype(int).T
    weights = shapes.PERSON[row, column]
    for owner in range(2):
        own = owners[:200] == owner
        assert held[0, owner] == pytest.approx(weights[own[inside]].sum() / (1 + weights.sum()))
        assert contained[0, owner] == pytest.approx((own & inside).sum() / (1 + own.sum()))
