import math
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from steertrack.online.site.fusion import Fusion
from steertrack.online.site.matching import best_matching
from steertrack.online.site.types import Observations
from steertrack.online.types import TrackChange
from steertrack.tools.research.site import fuse, locate, position_errors
from steertrack.tools.synthetic.site import CAMERAS, SyntheticSite, wanderers

CLOTHES = np.random.default_rng(0).dirichlet(np.full(50, 0.1), (4, 3))


def view(time, tracks, changes=(), visibility=1.0):
    """`tracks` has each id's X, Y, speed along X and clothes."""
    rows, count = np.array(list(tracks.values()), float).reshape(-1, 4), len(tracks)
    return Observations(
        time,
        list(tracks),
        ["person"] * count,
        rows[:, :2],
        np.tile(np.eye(2) / 100, (count, 1, 1)),
        rows[:, 2:3] * (1, 0),
        np.full(count, 0.9),
        np.full(count, visibility),
        np.ones(count, bool),
        {n: CLOTHES[int(row[3])] for n, row in tracks.items() if row[3] >= 0},
        changes,
    )


def play(seconds, gap=10.0, **cameras):
    """Each camera is a function from the time to its tracks, to a view, or to None when dead."""
    fusion, steps = Fusion(gap), []
    for time in np.arange(0, seconds, 0.1).round(1).tolist():
        for name, camera in cameras.items():
            if (seen := camera(time)) is not None:
                fusion.observe(name, view(time, seen) if isinstance(seen, dict) else seen)
        steps.append(fusion.step(time))
    return steps


def links(step):
    return {person.id: dict(person.tracks) for person in step.people}


def changes(steps):
    return [(c.kind, c.id, c.into) for step in steps for c in step.changes]


def test_someone_keeps_their_id_through_another_camera_and_when_one_dies():
    steps = play(
        12,
        a=lambda t: {1: (t, 0, 1, 0)} if t < 3 else {} if t < 5 else {2: (t, 0, 1, 0)},
        b=lambda t: {7: (t, 0.3, 1, 0)} if t < 7 else None,
    )
    assert [links(steps[n]) for n in (20, 40, 60, 110)] == [
        {1: {"a": 1, "b": 7}}, {1: {"b": 7}}, {1: {"a": 2, "b": 7}}, {1: {"a": 2}},
    ]  # fmt: skip
    assert changes(steps) == [("started", 1, None)]
    assert steps[-1].people[0].velocity == pytest.approx((1, 0), abs=0.05)


@pytest.mark.parametrize(
    ("unseen", "gap", "clothes", "kept"),
    [(2, 10, 0, True), (4, 10, 0, True), (2, 10, -1, True), (2, 10, 1, False), (4, 3, 0, False)],
)
def test_an_id_crosses_a_short_gap_between_views_but_passes_to_no_stranger(
    unseen, gap, clothes, kept
):
    steps = play(
        7 + unseen,
        gap,
        a=lambda t: {1: (t, 0, 1, min(clothes, 0))} if t < 4 else {},
        b=lambda t: {1: (t, 0, 1, clothes)} if t > 4 + unseen else {},
    )
    assert links(steps[50]) == {}
    assert links(steps[-1]) == {1 if kept else 2: {"b": 1}}


def test_nothing_of_someone_is_kept_after_the_gap():
    fusion = Fusion(2.0)
    for time in np.arange(0, 4, 0.1):
        fusion.observe("a", view(time, {1: (0, 0, 0, 0)} if time < 1 else {}))
        fusion.step(time)
    assert not fusion._people and not fusion._cameras._cameras["a"].tracks


def test_two_ids_of_one_person_are_merged_into_the_older():
    steps = play(
        8,
        a=lambda t: {1: (0, 0, 0, 0)},
        b=lambda t: {5: (0, 5 if t < 3 else 0, 0, 0)} if t > 1 else {},
    )
    assert changes(steps) == [("started", 1, None), ("started", 2, None), ("merged", 2, 1)]
    assert [list(p.merged_ids) for step in steps for p in step.people if p.merged_ids] == [[2]]
    assert links(steps[-1]) == {1: {"a": 1, "b": 5}}


def test_two_tracks_of_one_camera_are_never_one_person_even_later():
    """The other camera sees one person between them, and in the end only one is left."""
    steps = play(
        8,
        a=lambda t: {1: (0, 0, 0, 0), 2: (0.1, 0, 0, 0)} if t < 4 else {2: (0.1, 0, 0, 0)},
        b=lambda t: {1: (0, 0, 0, 0)},
    )
    assert len(steps[30].people) == 2
    assert [kind for kind, *_ in changes(steps)] == ["started", "started"]


def test_a_camera_that_swaps_two_people_does_not_swap_their_site_ids():
    def first(t):
        return t - 4, 0, 1, 0

    def second(t):
        return 4 - t, 0.2, -1, 1

    def confused(t):
        tracks = {1: first(t), 2: second(t)} if t < 4 else {1: second(t), 2: first(t)}
        return view(t, tracks, visibility=0.3 if abs(t - 4) < 0.3 else 1)

    for names in (("a", "b"), ("b", "a")):
        cameras = dict(zip(names, (confused, lambda t: {1: first(t), 2: second(t)}), strict=True))
        steps = play(8, **cameras)
        assert links(steps[-1]) == {1: {names[0]: 2, names[1]: 1}, 2: {names[0]: 1, names[1]: 2}}


def test_a_cameras_own_merges_and_withdrawals_reach_the_site():
    def camera(t):
        tracks = {1: (0, 0, 0, 0)} if t < 2 else {1 if t >= 4 else 2: (9, 0, 0, 1)}
        news = {4: [TrackChange("merged", 2, "person", into=1)]}
        news[6] = [TrackChange("ended", 3, "person", withdrawn=True)]
        return view(t, tracks | ({3: (30, 0, 0, 2)} if 5 <= t < 6 else {}), news.get(t, ()))

    steps = play(8, a=camera)
    assert changes(steps)[2:] == [("merged", 2, 1), ("started", 3, None), ("ended", 3, None)]
    assert steps[60].changes[0].withdrawn
    assert links(steps[-1]) == {1: {"a": 1}}


@pytest.mark.parametrize("seed", range(3))
def test_thirty_people_in_four_views_with_lost_tracks_and_clocks_200_ms_apart(seed):
    site = SyntheticSite(wanderers(30, 10, seed=seed), 10, fps=12.5, seed=seed)
    views, truth = {}, defaultdict(dict)
    for camera in CAMERAS:
        results, owners = zip(*site.results(camera, lifetime=8), strict=True)
        views[camera] = locate(results, site.ground(camera))[0]
        for each in owners:
            truth[camera] |= each
    steps, _ = fuse(views, 10, dict(zip(CAMERAS, (-0.1, 0.1, 0.1, -0.1), strict=True)))
    assert np.median(position_errors(site, steps)) < 0.2
    assert np.mean([len(step.people) == 30 for step in steps[12:]]) > 0.9
    pairs = Counter(
        (person.id, truth[camera][number])
        for step in steps
        for person in step.people
        for camera, number in person.tracks.items()
    )
    table = np.zeros((max(pairs)[0] + 1, 30))
    table[tuple(np.array(list(pairs)).T)] = list(pairs.values())
    assert table[linear_sum_assignment(-table)].sum() > 0.95 * table.sum()
    assert sum(map(len, truth.values())) > 6 * 30  # the cameras' own ids


TRACKS = st.dictionaries(
    st.integers(1, 4),
    st.tuples(st.floats(0, 3), st.floats(0, 1), st.floats(-20, 20), st.integers(-1, 3)),
)
NEWS = st.lists(
    st.tuples(st.sampled_from(["ended", "merged"]), st.integers(1, 4), st.integers(1, 3)),
    max_size=1,
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("abc"), TRACKS, NEWS, st.integers(0, 8)), max_size=25))
def test_whatever_the_cameras_say_ids_and_tracks_stay_consistent(script):
    fusion, time, living, used = Fusion(1.0), 0.0, set(), set()
    for camera, tracks, news, steps in script:
        told = [TrackChange(k, n, "person", (n + by - 1) % 4 + 1, by == 1) for k, n, by in news]
        fusion.observe(camera, view(time, tracks, told))
        if not steps:
            fusion.forget(camera)
        for _ in range(steps):
            result = fusion.step(time := time + 0.1)
            for change in result.changes:
                if change.kind == "started":
                    assert change.id not in used
                    used.add(change.id), living.add(change.id)
                else:
                    living.remove(change.id)
                    assert change.into is None or change.into in living
            listed = [pair for person in result.people for pair in person.tracks.items()]
            assert len(listed) == len(set(listed))
            assert {person.id for person in result.people} <= living
            assert all(math.isfinite(sum(person.position)) for person in result.people)
    assert {change.id for change in fusion.finish()} == living


@pytest.mark.parametrize("seed", range(10))
def test_the_sparse_matching_gains_as_much_as_a_dense_one(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(list(product(range(6), range(5))))[: 2 * seed].T
    gains, table = rng.normal(0.5, 1, len(rows)), np.zeros((6, 5))
    table[rows, columns] = np.maximum(gains, 0)
    chosen = best_matching(rows, columns, gains)
    assert gains[chosen].sum() == pytest.approx(table[linear_sum_assignment(-table)].sum())
    assert len(set(rows[chosen])) == len(set(columns[chosen])) == len(chosen)
