import numpy as np
import pytest

from steertrack.online.frames.history import FrameHistory
from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.params import Params
from steertrack.online.trajectories import affinity
from steertrack.online.trajectories.affinity import Affinities
from steertrack.online.trajectories.camera import CameraMotion
from steertrack.online.trajectories.seeding import changed_tiles, reseed
from steertrack.online.trajectories.store import CAPACITY, DEPTH, Trajectories, scatter
from tests.online.playing import detectlets_at, moved, texture

SEEDING = Params().seeding
NOBODY = detectlets_at(), np.zeros((1, 1), bool)


def test_the_ring_wraps_and_keeps_each_trajectory_in_order():
    ground, store, previous = texture(1), Trajectories(FrameHistory()), None
    for n in range(DEPTH + 20):
        picture = ImagePyramid(moved(ground, 0.25 * n, 0))
        store.history.advance(n + 1, n / 25, picture)
        store.extend(previous, picture)
        reseed(store, picture, *NOBODY, 1.0, SEEDING)
        previous = picture
    old = store.living()[store.age[store.living()] >= 100]
    travel = store.positions()[old] - store.positions(100)[old]
    assert len(old) > 50
    assert np.abs(np.median(travel, 0) - (25, 0)).max() < 1.5
    assert len(set(store.serial[store.living()])) == len(store.living())


def test_seeding_stops_at_the_capacity():
    store, count = Trajectories(FrameHistory()), CAPACITY + 10
    store.history.advance(1, 0, ImagePyramid(texture(1)))
    assert len(store.seed(np.ones((count, 2)), np.ones((count, 2)), np.ones(count))) == CAPACITY


def test_points_are_dense_on_people_absent_on_blank_walls_and_thinned_afterwards():
    image = texture(2, 360, 640)
    image[:, 500:] = 90
    store, picture, box = (
        Trajectories(FrameHistory()),
        ImagePyramid(image),
        np.array([[100.0, 100, 150, 230]]),
    )

    def count(x1, y1, x2, y2):
        points = store.positions()[store.living()]
        return ((points >= (x1, y1)) & (points < (x2, y2))).all(1).sum()

    store.history.advance(1, 0, picture)
    reseed(store, picture, detectlets_at(box), NOBODY[1], 1.0, SEEDING)
    assert count(*box[0]) > 4 * count(300, 100, 350, 230) > 0
    assert count(510, 0, 640, 360) == 0
    reseed(store, picture, *NOBODY, 1.0, SEEDING)
    assert count(*box[0]) < 20


def test_the_camera_fit_ignores_a_third_of_the_points_moving_otherwise():
    rng = np.random.default_rng(0)
    start = (rng.random((250, 2)) * (159, 119)).astype(np.float32)
    matrix = np.array([[1.01, -0.004, 2.0], [0.004, 1.01, -1.5]])
    end = (start @ matrix[:, :2].T + matrix[:, 2]).astype(np.float32)
    end[::3] += 6
    camera = CameraMotion()
    stray = camera.fit(start, end, np.ones(250, bool), ImagePyramid(texture(0)))
    assert np.abs(camera.flow(start) + start - end)[1::3].max() < 0.02
    assert stray[::3] == pytest.approx(6 * 2**0.5, abs=0.05)


def test_change_is_what_the_camera_does_not_explain():
    before = texture(3, 128, 192)
    after = moved(before, 4, 0)
    after[64:96, 96:128] = 255
    tiles = changed_tiles(
        ImagePyramid(before),
        ImagePyramid(after),
        np.array([[1.0, 0, 4], [0, 1, 0]]),
        SEEDING._replace(changed_share=0.4),
    )
    assert np.argwhere(tiles).tolist() == [[2, 3]]


def test_incremental_affinities_equal_those_from_the_whole_history():
    count, fps, window, unit = 6, 10, 1.5, 200
    steps = np.random.default_rng(1).normal(0, 0.5, (40, count, 2))
    steps[5, 0] += 9  # a jerk that must be forgotten
    steps[6, 0] -= 9
    paths = (60 + 3 * np.arange(count)[:, None] + steps.cumsum(0)).astype(np.float32)
    store = Trajectories(FrameHistory())
    affinities = Affinities(store, window)
    store.history.advance(1, 0, picture := ImagePyramid(texture(0)))
    slots = store.seed(paths[0], np.zeros((count, 2)), np.full(count, unit))
    for tick in range(1, len(paths)):
        store.history.advance(tick + 1, tick / fps, picture)
        store.age[slots] += 1
        scatter(store.positions(), slots, paths[tick])
        affinities.update(slots)

        blocks = np.arange(tick + 1) / fps // (window / affinity.BLOCKS)
        kept = [t for t in range(1, tick + 1) if blocks[t] > blocks[-1] - affinity.BLOCKS]
        apart = paths[:, :, None] - paths[:, None]
        distance = np.linalg.norm(apart[kept], axis=3).max(0) / unit
        speeds = [
            np.maximum(((apart[t] - apart[t - min(t, 2)]) ** 2).sum(2) - 0.15**2, 0)
            / (unit * min(t, 2) / fps) ** 2
            for t in kept
        ]
        exact = np.exp(-np.maximum(distance, 0.05) * np.max(speeds, 0) / affinities.params.sigma)
        np.fill_diagonal(exact, 0)
        graph, found = affinities.graph(slots), np.zeros((count, count))
        rows = np.repeat(np.arange(count), np.diff(graph.starts))
        np.add.at(found, (rows, graph.neighbours), graph.weights / 2)  # both ends watch each pair
        assert np.abs(found - exact).max() < 2e-3
