"""One id for each person on a floor, from the tracks of the cameras that see it."""

import math

import numpy as np

from ..types import TrackChange
from .appearance import AppearanceScorer
from .grouping import Grouper, Groups
from .identities import identify
from .params import FusionParams
from .people import SitePerson, predict
from .tracks import CameraTrack, CameraTracks
from .types import Observations, Person, SiteResult

MAX_LOST = 2000


class Fusion:
    """`observe` what each camera has seen up to a time, then `step` to that time."""

    def __init__(self, gap: float = 10.0, params: FusionParams | None = None) -> None:
        self.gap = gap
        """Seconds for which someone whom no camera reports keeps their id."""
        self._params = params = params or FusionParams()
        self._cameras = CameraTracks(params)
        self._grouper = Grouper(params)
        self._appearance = AppearanceScorer(params)
        self._people: dict[int, SitePerson] = {}
        self._changes: list[TrackChange] = []
        self._ids = self._steps = 0
        self._time: float | None = None

    def observe(self, camera: str, view: Observations) -> None:
        tracks = self._cameras.observe(camera, view)
        for number, histograms in view.appearances.items():
            if track := tracks.get(number):
                self._appearance.renew(track, histograms, self._people.get(track.person))

    def forget(self, camera: str) -> None:
        """The camera is gone, or its ids start again. Its people live on through the others."""
        self._cameras.forget(camera)

    def step(self, time: float) -> SiteResult:
        step, self._time = 0.0 if self._time is None else time - self._time, time
        self._steps += 1
        now = self._cameras.snapshot(time, step, self.gap)
        groups = self._grouper.update(now, step)
        self._cameras.align(now, groups.of_row, step)

        people = list(self._people.values())
        predicted = predict(people, time, self._params)
        known = identify(groups, people, predicted, self._appearance, time, self._params)
        for person in people:
            person.tracks = {}
        self._follow(groups, known, people, predicted, time)
        for row, tracks in enumerate(groups.tracks):
            if row not in known:
                self._consider(tracks, groups, row, time, step)
        self._review([person for person in people if not person.tracks], time)
        return self._result(time)

    def finish(self) -> list[TrackChange]:
        """End everybody."""
        for person in list(self._people.values()):
            self._end(person)
        changes, self._changes = self._changes, []
        return changes

    def _follow(
        self,
        groups: Groups,
        known: dict[int, int],
        people: list[SitePerson],
        predicted: np.ndarray,
        time: float,
    ) -> None:
        """Move each person who is seen towards their group."""
        rows, seen = list(known), [people[column] for column in known.values()]
        states = predicted[list(known.values())]
        gains = np.array([1 - math.exp((p.seen - time) / self._params.smoothing) for p in seen])
        states[:, :4] += gains[:, None] * (groups.states[rows] - states[:, :4])
        states[:, 4] = groups.covariances[rows].trace(axis1=1, axis2=2) / 2
        for row, person, state in zip(rows, seen, states, strict=True):
            person.take(groups.tracks[row], state, time)

    def _consider(
        self, tracks: list[CameraTrack], groups: Groups, row: int, time: float, step: float
    ) -> None:
        """Start a person for a group that has been in view for long enough as nobody known."""
        params = self._params
        for track in tracks:
            track.former, track.person = track.person or track.former, 0
            share = params.split_share if track.former else params.entry_share**track.at_edge
            track.unexplained += step * share * (track.visibility * track.score) ** 2
        if sum(track.unexplained for track in tracks) >= params.start_time:
            self._ids += 1
            state = np.append(groups.states[row], groups.covariances[row].trace() / 2)
            person = SitePerson(self._ids, tracks[0].label, time, time, state)
            person.take(tracks, state, time)
            self._people[person.id] = person
            self._changes.append(TrackChange("started", person.id, person.label))

    def _review(self, lost: list[SitePerson], time: float) -> None:
        for number, person in enumerate(lost):
            if person.id not in self._people or person.tracks:
                continue
            heirs = person.heirs()
            heir = self._people.get(heirs.pop()) if len(heirs) == 1 else None
            unseen = time - person.seen
            if heir and heir.tracks and not person.differs_from(heir):
                # The longer both have been apart, the longer they must be together.
                apart = person.seen - max(person.started, heir.started)
                if unseen >= min(apart, self._params.merge_time):
                    self._merge(person, heir)
            elif all(track.withdrawn for track in person.first_tracks):
                self._end(person, withdrawn=True)
            elif unseen > self.gap or number < len(lost) - MAX_LOST:
                self._end(person)

    def _merge(self, lost: SitePerson, heir: SitePerson) -> None:
        old, young = sorted((lost, heir), key=lambda person: person.id)
        old.take(heir.last_tracks, heir.state, heir.seen)
        old.absorb(young)
        del self._people[young.id]
        self._changes.append(TrackChange("merged", young.id, young.label, into=old.id))

    def _end(self, person: SitePerson, withdrawn: bool = False) -> None:
        del self._people[person.id]
        self._changes.append(TrackChange("ended", person.id, person.label, withdrawn=withdrawn))

    def _result(self, time: float) -> SiteResult:
        changes, self._changes = self._changes, []
        merged: dict[int | None, list[int]] = {}
        for change in changes:
            if change.kind == "merged":
                merged.setdefault(change.into, []).extend([*merged.pop(change.id, ()), change.id])
        listed = [p for p in self._people.values() if p.is_listed(time, self._params)]
        states = predict(listed, time, self._params).tolist()
        people = [
            Person(
                person.id,
                person.label,
                max(track.score for track in person.last_tracks),
                (x, y),
                (u, v),
                {camera: track.id for camera, track in person.tracks.items()},
                merged.get(person.id, ()),
            )
            for person, (x, y, u, v, _) in zip(listed, states, strict=True)
        ]
        return SiteResult(self._steps, time, people, changes)
