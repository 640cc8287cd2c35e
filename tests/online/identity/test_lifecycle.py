import numpy as np
import pytest

from steertrack.online import Settings
from steertrack.online.identity.ignored import IgnoredRegions
from steertrack.online.identity.lifecycle import TrackLifecycle
from steertrack.online.identity.logistic import LogisticModels
from steertrack.online.identity.records import Status
from steertrack.online.probe import Probe
from tests.online.identity.tables import ACROSS, BOX, FPS, detect, new_table, spawn, step

SETTINGS = Settings(window=1.0, occlusion_limit=3.0)


class Life:
    """A life cycle whose scores the test decides, and whose model likes every merge."""

    def __init__(self):
        self.table = new_table()
        self.cycle = TrackLifecycle(self.table, self, SETTINGS, IgnoredRegions(()), lambda *_: None)

    def logits(self, model, features, subject):
        return np.full((len(subject.box_ids), len(subject.track_ids)), 9.0)

    def report(self, row, reported=True):
        self.table.scores.decide(np.array([row]), np.ones(1), np.array([reported]))
        self.cycle.advance()
        return Status(self.table.life.status[row])

    def miss(self, row, times=1):
        self.table.seen.miss(np.array([row]), np.full(1, times), self.table.history.time)

    def person(self, box=BOX, detections=8, label="person"):
        row = spawn(self.table, box, label)
        for _ in range(detections):
            step(self.table)
            detect(self.table, row)
        self.report(row)
        return row

    def changes(self):
        return [(change.kind, change.id) for change in self.cycle.take_events().changes]


@pytest.fixture
def life():
    return Life()


def test_the_statuses_in_turn_and_one_start_in_public(life):
    row = spawn(life.table)
    assert life.report(row, False) == Status.CANDIDATE
    detect(life.table, row)
    assert life.report(row, False) == Status.TENTATIVE
    life.miss(row)
    assert (life.report(row, False), life.changes()) == (Status.TENTATIVE, [])
    detect(life.table, row)
    assert (life.report(row), life.changes()) == (Status.CONFIRMED, [("started", 1)])
    life.miss(row)
    assert life.report(row, False) == Status.LOST
    detect(life.table, row)
    assert (life.report(row), life.changes()) == (Status.CONFIRMED, [])


def test_a_track_that_was_never_reported_ends_in_silence_and_its_id_is_not_used_again(life):
    row = spawn(life.table)
    detect(life.table, row)
    life.report(row, False)
    life.cycle.end(np.array([row]), 1.0)
    events = life.cycle.take_events()
    assert (events.changes, events.tracklets) == ([], [])
    assert spawn(life.table) == row
    assert (life.table.ids[row], life.report(row, False)) == (2, Status.CANDIDATE)


@pytest.mark.parametrize(("missed", "expires"), [(True, True), (False, False)])
def test_a_track_is_lost_for_the_occlusion_limit_and_only_if_the_detector_looked(
    life, missed, expires
):
    row = life.person()
    if missed:
        life.miss(row, 0)
    step(life.table, frames=int(FPS * SETTINGS.occlusion_limit) - 1)
    assert not len(life.cycle.expired())
    step(life.table, frames=2)
    assert life.cycle.expired().tolist() == [row] * expires


def test_a_track_that_leaves_the_picture_expires_at_once(life):
    life.person()
    outside = life.person(BOX + 400 * ACROSS)
    assert life.cycle.expired().tolist() == [outside]


@pytest.mark.parametrize(("detections", "withdrawn"), [(1, True), (8, False)])
def test_only_an_unproven_track_is_withdrawn(life, detections, withdrawn):
    row = life.person(detections=detections)
    life.miss(row, 20)
    life.cycle.end(np.array([row]), 1.0)
    events = life.cycle.take_events()
    (tracklet,), ending = events.tracklets, events.changes[-1]
    assert (ending.kind, ending.withdrawn, tracklet.withdrawn) == ("ended", withdrawn, withdrawn)
    assert tracklet.ended and bool(tracklet.samples) != withdrawn


def untied(boxes, rows):
    return np.zeros((len(boxes), len(rows)))


def test_a_newcomer_who_carries_a_lost_tracks_trajectories_continues_it_from_further_away():
    def merges(shift, share):
        life = Life()
        life.logits = LogisticModels(None, Probe()).logits
        life.miss(life.person())
        step(life.table, frames=5)
        life.person(BOX + shift * ACROSS, detections=1)
        return bool(life.cycle.merge(lambda boxes, rows: untied(boxes, rows) + share))

    tied, loose = (sum(merges(shift, share) for shift in range(0, 400, 20)) for share in (1, 0))
    assert tied > loose > 0


def test_a_newcomer_takes_over_a_lost_track_and_its_id(life):
    life.miss(life.person())
    step(life.table, frames=5)
    young = life.person(BOX + 60 * ACROSS, detections=1)
    assert [merge[1:] for merge in life.cycle.merge(untied)] == [(2, 1)]
    assert life.table.ids[life.table.rows].tolist() == [1]
    life.cycle.end(np.array([young]), 1.0)
    events = life.cycle.take_events()
    assert [(each.kind, each.id, each.into) for each in events.changes[2:]] == [
        ("merged", 2, 1),
        ("ended", 1, None),
    ]
    (tracklet,) = events.tracklets
    assert tracklet.merged_ids == (2,)
    assert [sample.frame for sample in tracklet.samples] == list(
        range(1, life.table.history.tick + 2)
    )


@pytest.mark.parametrize("why", ["seen together", "another class", "still seen", "two rivals"])
def test_tracks_are_kept_apart_whatever_the_model_says(life, why):
    old = [life.person() for _ in range(2 if why == "two rivals" else 1)]
    step(life.table, frames=5)
    life.person(detections=1, label="dog" if why == "another class" else "person")
    for row in old:
        if why == "seen together":
            detect(life.table, row)
        if why != "still seen":
            life.miss(row)
    assert life.cycle.merge(untied) == []


def test_samples_settle_as_they_leave_the_window_but_a_gap_waits_for_its_end(life):
    row = life.person(detections=30)

    def newest_settled():
        life.cycle.settle(1.0)
        return [each.samples[-1].time for each in life.cycle.take_events().tracklets]

    (newest,) = newest_settled()
    assert 3 - SETTINGS.window <= newest < 3
    step(life.table, frames=20)
    assert newest_settled() == [3]
    step(life.table, frames=10)
    assert newest_settled() == []
    step(life.table, frames=10)
    detect(life.table, row)
    assert newest_settled()[0] >= 7 - SETTINGS.window
