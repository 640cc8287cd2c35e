"""What docs/poses.md claims on synthetic scenes, through the tracker, on shorter scenes."""

from functools import cache

import numpy as np
import pytest

from steertrack.online.pose.model import DEFAULT_PARTS, PARTS
from steertrack.online.trajectories.store import Trajectories
from steertrack.tools import synthetic
from steertrack.tools.research.poses import measures, methods
from steertrack.tools.research.poses.material import from_scene

SEEDS = (31, 32, 33)


@cache
def crowd(seed):
    return from_scene("crowd", synthetic.crowd(4, 2.4, seed=seed))


@cache
def forearm(degrees, seconds=1.4, seed=32):
    return from_scene("forearm", synthetic.fast_forearm(degrees, seconds, seed=seed), flip_rate=0)


def wrist_error(material, parts):
    joints = methods.track(material, 5, parts).immediate
    return methods.errors(material.truth, joints, [k for k in joints if k[0] > 11])[:, 9].mean()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_on_every_fifth_frame_beats_holding_and_lucas_kanade(seed):
    material = crowd(seed)
    tables = measures.method_errors(material, material.truth, [methods.track(material, 5)])
    wrong = {name: measures.wrong_share(table) for name, table in tables.items()}
    assert wrong["Immediate"] <= 0.5 * wrong["Hold"]
    assert wrong["Immediate"] <= 0.75 * wrong["Lucas-Kanade"]
    assert wrong["Settled"] < 0.75 * wrong["Immediate"]


def test_crossings_put_half_as_many_joints_on_the_wrong_person():
    scenes = [synthetic.crossing(2.4, 0.9, seed=seed) for seed in SEEDS]
    network, tracker = measures.crossing_rows([from_scene("", scene) for scene in scenes])
    assert tracker["On the wrong person"] <= 0.5 * network["On the wrong person"]
    assert tracker["Visible joints right %"] > 75


@pytest.mark.parametrize(("degrees", "seed"), list(zip((30, 45, 60), SEEDS, strict=True)))
def test_a_fast_forearm_has_half_the_wrist_error_of_ordinary_flow(degrees, seed):
    material = forearm(degrees, seed=seed)
    outcome = methods.track(material, 5)
    keys = [key for key in outcome.immediate if key[0] > 11]
    flow = methods.carried(material, outcome, methods.lucas_kanade)
    ours, ordinary = (
        methods.errors(material.truth, joints, keys)[:, 9].mean()
        for joints in (outcome.immediate, flow)
    )
    assert ours <= 0.5 * ordinary


@pytest.mark.parametrize("seed", SEEDS)
def test_those_who_stand_are_steady_and_those_who_move_do_not_lag(seed):
    standing = from_scene("", synthetic.standing(2, 2, seed=seed), flip_rate=0)
    still = measures.steadiness_row(standing, methods.track(standing, None))
    assert still["Tracker's"] <= 0.5 * still["Network's jitter"]
    moving = measures.steadiness_row(crowd(seed), methods.track(crowd(seed), None))
    assert abs(moving["Lag, frames"]) < 0.5


def test_pose_from_flow_finds_a_forearm_without_the_search():
    ordinary, arms = DEFAULT_PARTS - {"articulated-flow"}, [forearm(45, 1.6, s) for s in SEEDS]
    found, control = (
        np.mean([wrist_error(arm, parts) for arm in arms])
        for parts in (ordinary | {"pose-from-flow"}, ordinary)
    )
    assert found < 0.85 * control


def test_dense_flow_extends_the_point_trajectories_of_a_lost_limb(monkeypatch):
    material, revive, misses = forearm(45, 1.0), Trajectories.revive, []

    def watched(store, slots, points):
        revive(store, slots, points)
        index = store.history.tick + 1
        old, new = (material.truth[i, 1][[7, 9], :2] @ (1, 1j) for i in (index - 1, index))
        along = (store.positions(1)[slots] @ (1, 1j) - old[0]) / (old[1] - old[0])
        true = new[0] + along * (new[1] - new[0])
        misses.extend(np.abs(points @ (1, 1j) - true)[along.real > 0.3] / abs(new[1] - new[0]))

    monkeypatch.setattr(Trajectories, "revive", watched)
    methods.track(material, 5, DEFAULT_PARTS | {"dense-flow"})
    assert len(misses) >= 5
    assert np.median(misses) < 0.2


@pytest.mark.parametrize("parts", [frozenset(), frozenset(PARTS)], ids=["none", "all"])
def test_poses_stay_on_walkers_with_no_part_and_with_every_part(parts):
    material = from_scene("", synthetic.side_by_side(0.8, gap=1.5, seed=36), flip_rate=0)
    tables = measures.method_errors(material, material.truth, [methods.track(material, 5, parts)])
    assert measures.wrong_share(tables["Immediate"]) < 0.5 * measures.wrong_share(tables["Hold"])
