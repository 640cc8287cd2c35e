"""Counts that merges, withdrawals and settled tracklets correct."""

import pytest

from steertrack.sinks.messages import Totals, ZoneTotals
from tests.sinks.results import person, tracklet


@pytest.mark.parametrize("ended_first", [False, True])
def test_a_withdrawn_track_takes_its_counts_with_it(street, ended_first):
    street.walk(1, 100, 280)
    for x in (100, *[280] * 25):
        street.step(person(1, 280), person(2, x))
    if ended_first:
        street.change("ended", 2)
    street.change("ended", 2, withdrawn=True)
    assert street.events[-1]["totals"] == Totals(
        {"till": ZoneTotals(1, 0, 1, 1)}, {"gate": {"in": 1, "out": 0}}
    )


@pytest.mark.parametrize(("gone", "kept"), [(1, 2), (2, 1)])
def test_two_ids_of_one_person_count_once_after_their_merge(street, gone, kept):
    street.walk(1, 90)
    for x in (100, 200, *[280] * 25):
        street.step(person(1, x), person(2, x + 3))
    assert (street.crossed, street.till) == ((2, 0), ZoneTotals(2, 0, 2, 2))
    street.change("merged", gone, into=kept)
    street.walk(kept, 280)
    assert (street.crossed, street.till) == ((1, 0), ZoneTotals(1, 0, 1, 1))


def test_a_merge_finds_the_crossing_between_two_pieces(street):
    street.walk(1, 100, 140)
    street.change("ended", 1)
    street.walk(2, 180, 200)
    street.change("merged", 2, into=1)
    assert street.crossed == (1, 0)


def test_a_merge_joins_a_visit_that_a_lost_track_had_split(street):
    street.walk(1, *[280] * 15)
    street.change("ended", 1)
    street.walk(2, 280)
    street.change("merged", 2, into=1)
    street.walk(1, *[280] * 5)
    assert street.till == ZoneTotals(1, 0, 1, 1)


def test_a_merge_keeps_two_real_visits(street):
    street.walk(1, 280, 200)
    street.walk(2, 200, 280)
    street.change("merged", 2, into=1)
    assert street.till == ZoneTotals(2, 1, 0, 1)


def test_hindsight_counts_a_crossing_from_before_the_first_detection(street):
    street.frame = 10
    street.walk(1, 200, 210)
    for frames, x in [([8], 140), ([9, 10], 165), ([11], 200), ([12], 210)]:
        street.step(tracklets=[tracklet(1, frames, x)])
    assert street.crossed == (1, 0)
    street.change("ended", 1, withdrawn=True)
    assert street.crossed == (0, 0)


def test_a_settled_tracklet_replaces_what_was_counted_at_once(street):
    street.walk(1, 100, 200, 100, 100)
    street.walk(2, 100, 140, 150, 150)
    assert street.crossed == (1, 1)
    street.step(tracklets=[tracklet(1, [1, 2, 3], 100)])
    assert street.crossed == (0, 0)
    street.step(tracklets=[tracklet(2, [5, 6], 100), tracklet(2, [7, 8, 9], 200, ended=True)])
    assert street.crossed == (1, 0)
    assert [e["id"] for e in street.events if e["type"] == "crossed"] == [1, 1, 2]


def test_a_crossing_that_the_tracklet_confirms_is_announced_once(street):
    street.walk(1, 100, 200, 200)
    street.step(tracklets=[tracklet(1, [1], 100)])
    street.step(tracklets=[tracklet(1, [2, 3], 200)])
    assert (street.crossed, len(street.events)) == ((1, 0), 1)
