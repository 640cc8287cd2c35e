"""Zones and lines, counted frame by frame."""

from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from steertrack.online.site.types import Person, SiteResult
from steertrack.online.types import Ending, InputError, TrackChange
from steertrack.sinks.counting import Counter
from steertrack.sinks.messages import Totals, ZoneTotals
from steertrack.sinks.zones import FloorLine, FloorZone, Layout, Line, Zone
from tests.sinks.results import person, tracklet
from tests.sinks.street import GATE, TILL, Street


def test_a_walk_there_and_back(street):
    street.walk(1, 100, 200, *[280] * 25, 200, 100)
    assert [(e["type"], e.get("direction"), e.get("duration")) for e in street.events] == [
        ("crossed", "in", None),
        ("entered", None, None),
        ("dwelt", None, 2.0),
        ("left", None, 2.5),
        ("crossed", "out", None),
    ]
    assert [e["totals"].zones["till"].occupancy for e in street.events] == [0, 1, 1, 0, 0]
    assert (street.crossed, street.till) == ((1, 1), ZoneTotals(1, 1, 1, 0))


@given(st.lists(st.floats(-5, 5), max_size=60))
def test_a_box_that_jitters_on_an_edge_is_counted_once(jitter):
    street = Street()
    street.walk(1, 100, *np.add(160, jitter), 200, *np.add(240, jitter), 280)
    assert (street.crossed, street.till.entered, street.till.left) == ((1, 0), 1, 0)


@given(st.lists(st.floats(0, 320), min_size=1, max_size=40))
def test_net_crossings_follow_from_where_a_track_began_and_ended(xs):
    street = Street()
    street.walk(1, *xs)
    street.change("ended", 1)
    assert street.crossed[0] - street.crossed[1] == (xs[-1] / 320 > 0.5) - (xs[0] / 320 > 0.5)
    assert (street.till.occupancy, street.till.left) == (0, street.till.entered)


def test_walking_round_the_end_of_a_line_is_no_crossing(street):
    street.walk(1, 100, 200, feet=235)
    street.walk(1, 200, 100)
    assert street.crossed == (0, 1)


def test_a_change_of_resolution_moves_nobody(street):
    street.walk(1, 100)
    street.step(person(1, 300, 450, height=180), size=(960, 720))
    assert street.crossed == (0, 0)
    street.step(person(1, 600, 450, height=180), size=(960, 720))
    assert street.crossed == (1, 0)


def test_a_guess_behind_a_pillar_is_not_counted_but_the_reappearance_is(street):
    street.walk(1, 100)
    street.walk(1, 200, 100, 200, state="occluded")
    assert street.crossed == (0, 0)
    street.walk(1, 220)
    assert street.crossed == (1, 0)


def test_feet_below_the_picture_are_inside_a_zone_drawn_to_its_edge(street):
    street.walk(1, *[280] * 6, feet=300)
    assert street.till.occupancy == 1


def test_the_centre_can_be_the_anchor():
    street = Street(Layout([], [Line("gate", ((0, 0.5), (1, 0.5)), "center")]))
    street.step(person(1, feet=130))
    street.step(person(1, feet=170))
    assert street.crossed == (1, 0)


def test_ended_tracks_do_not_pile_up(street):
    for id in range(1, 1201):
        street.step(person(id), changes=[TrackChange("ended", id, "person")], size=(8, 8))
    assert (len(street.counter._living), len(street.counter._ended)) == (0, 1000)


def test_whoever_is_no_longer_reported_leaves_within_a_second_and_can_resume(street):
    street.walk(1, *[280] * 25)
    street.wait(0.9)
    assert street.till.occupancy == 1
    street.wait(0.2)
    assert (street.till, street.events[-1]["duration"]) == (ZoneTotals(1, 1, 1, 0), 2.4)
    street.wait(4)
    street.walk(1, *[290] * 25)
    assert (street.till, street.events[-1].get("resumed")) == (ZoneTotals(1, 0, 1, 1), True)


@pytest.mark.parametrize("pause", [0, 10])
def test_walking_into_an_ignored_region_is_leaving_and_coming_back_is_a_new_visit(pause):
    street = Street(Layout([TILL], [], [((0, 0), (0.75, 0), (0.75, 1), (0, 1))]))
    street.walk(1, *range(290, 240, -5), *[245] * pause)
    street.step()
    assert street.till == ZoneTotals(1, 1, 0, 0)
    street.wait(3)
    street.walk(1, 242)
    assert street.till == ZoneTotals(2, 1, 0, 1)


@pytest.mark.parametrize(("xs", "entries"), [([280] * 10, 1), (range(250, 290, 4), 2)])
def test_a_new_id_continues_the_visit_of_someone_who_stood_there_but_not_of_a_passer_by(
    street, xs, entries
):
    street.walk(1, *xs)
    street.change("ended", 1)
    street.wait(3)
    street.walk(2, 282)
    assert (street.till.entered, street.till.occupancy) == (entries, 1)
    street.change("ended", 2, withdrawn=True)
    assert street.till == ZoneTotals(1, 1, 0, 0)


@pytest.mark.parametrize("how", ["finish", "fault", "with the next frame"])
@pytest.mark.parametrize(("seconds", "visits"), [(9, 1), (400, 2)])
def test_a_visit_outlasts_an_outage_or_a_tracker_s_restart(street, how, seconds, visits):
    street.walk(1, *[280] * 25)
    ended = [TrackChange("ended", 1, "person")]
    if how != "with the next frame":
        street.counter.finish(Ending(changes=ended if how == "finish" else []))
        street.counter.restart()
        assert street.till.occupancy == 0
    street.frame += 10 * seconds
    street.step(changes=ended if how == "with the next frame" else [])
    street.walk(1 if how == "fault" else 2, *[300] * 25)
    assert street.till == ZoneTotals(visits, visits - 1, visits, 1)


def test_events_have_the_track_s_box_and_score(street):
    street.step(person(1, 280), changes=[TrackChange("started", 1, "person")])
    street.change("ended", 1)
    assert [event["type"] for event in street.events] == ["started", "entered", "left", "ended"]
    assert {(e["box"], e["score"]) for e in street.events} == {((268, 90, 292, 150), 0.9)}


@pytest.mark.parametrize(
    ("settings", "counted"),
    [
        ({}, 1),
        ({"classes": ("person", "dog")}, 1),
        ({"classes": ("dog",)}, 0),
        ({"min_score": 0.9}, 1),
        ({"min_score": 0.95}, 0),
        ({"min_stay": 0.4}, 1),
        ({"min_stay": 0.5}, 0),
        ({"margin": 0.3}, 1),
        ({"margin": 0.4}, 0),
    ],
)
def test_a_shape_chooses_what_it_counts(settings, counted):
    gate = Line("gate", ((0.75, 1), (0.75, 0)), **settings)
    street = Street(Layout([Zone("till", TILL.points, **settings)], [gate]))
    street.walk(1, 200, *[260] * 5, *[200] * 6)
    assert (street.crossed, street.till.entered) == ((counted, counted), counted)


def test_with_no_margin_an_entry_is_immediate_and_jitter_still_counts_once():
    street = Street(Layout([Zone("till", TILL.points, margin=0)]))
    street.walk(1, 200, 241)
    assert street.till.entered == 1
    street.walk(1, *[238, 242] * 10)
    assert street.till == ZoneTotals(1, 0, 0, 1)


def test_shapes_change_under_living_tracks(street):
    street.walk(1, 100, *[280] * 5)
    moved = Line("gate", ((0.95, 1), (0.95, 0)))
    assert street.counter.set_layout(Layout([replace(TILL, name="desk")], [moved])) == []
    street.step(person(1, 280), tracklets=[tracklet(1, [1], 319), tracklet(1, [2, 3], 280)])
    street.walk(1, *[319] * 20)
    desk = ZoneTotals(1, 0, 1, 1)
    assert street.counter.totals() == Totals({"desk": desk}, {"gate": {"in": 2, "out": 0}})
    assert [event["type"] for event in street.counter.set_layout(Layout())] == ["left"]
    street.counter.set_layout(Layout([], [GATE]))
    assert street.crossed == (2, 0)


def test_a_floor_is_counted_in_metres_even_far_from_its_origin():
    east = 500_000
    zone = FloorZone("till", ((east + 2, -1), (east + 4, -1), (east + 4, 1), (east + 2, 1)))
    counter = Counter(Layout([zone], [FloorLine("gate", ((east, 1), (east, -1)))]), Totals())
    kinds = []
    for step, x in enumerate([-1, 0.3, 0.4, 2.3, 2.4, 4.3, 4.4]):
        people = [Person(1, "person", 0.9, (east + x, 0), (0, 0), {"door": 1})]
        kinds.append([e["type"] for e in counter.update(SiteResult(step, step / 10, people))])
    assert kinds == [[], [], ["crossed"], [], ["entered"], [], ["left"]]


STEPS = st.one_of(
    st.tuples(
        st.just("show"), st.dictionaries(st.integers(0, 3), st.sampled_from([100, 238, 280]))
    ),
    st.tuples(st.sampled_from(["ended", "withdrawn", "settle"]), st.integers(0, 3)),
    st.tuples(st.just("merged"), st.permutations(range(4))),
    st.tuples(st.sampled_from(["wait", "skip", "finish"]), st.sampled_from([3, 15, 70])),
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(STEPS, max_size=30))
def test_whatever_tracks_do_the_counts_stay_consistent(steps):
    street, ids, fresh = Street(), [1, 2, 3, 4], count(5)
    for what, value in steps:
        if what == "show":
            street.step(*(person(ids[slot], x) for slot, x in value.items()))
        elif what in ("ended", "withdrawn"):
            street.change("ended", ids[value], withdrawn=what == "withdrawn")
            ids[value] = next(fresh)
        elif what == "settle":
            street.step(tracklets=[tracklet(ids[value], [street.frame], 200)])
        elif what == "merged":
            street.change("merged", ids[value[0]], into=ids[value[1]])
            ids[value[0]] = next(fresh)
        elif what == "wait":
            street.wait(value / 10)
        else:
            street.counter.finish(Ending()) if what == "finish" else None
            street.frame += value
        assert 0 <= street.till.occupancy <= 4
        assert 0 <= street.till.dwelt <= street.till.entered
        assert min(street.crossed) >= 0
    street.counter.finish(Ending())
    assert street.till.occupancy == 0
    assert all(
        amount > -1e-6
        for row in street.counter.ledger.take_minutes().values()
        for amount in row.values()
    )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Line("a", ((0, 0), (640, 0))), "points are fractions"),
        (lambda: Line("a", ((0, 0), (float("nan"), 0))), "outside the frame"),
        (lambda: Line("a", ((0, 0), (0, 0))), "two different points"),
        (lambda: Line(" ", GATE.points), "cannot name a line"),
        (lambda: Zone("a", GATE.points), "needs 3 to"),
        (lambda: Zone("a", ((0, 0), (0.5, 0.5), (1, 1))), "no area"),
        (lambda: Zone("a", TILL.points, dwell=0), "dwell must be"),
        (lambda: Zone("a", TILL.points, min_score=50), "min_score is 50; it must be 0 to 1"),
        (lambda: Layout([TILL, TILL]), "two zones of one camera"),
    ],
)
def test_a_wrong_shape_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
