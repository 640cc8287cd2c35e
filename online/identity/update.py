"""What one run of the detector does to the tracks: matches, corrections, misses and births."""

import numpy as np

from ..geometry import centres, covered, sizes
from ..probe import Probe, Subject
from ..steering.anchoring import anchor
from ..steering.point_tracker import Clustering
from .catch_up import CatchUp
from .kalman import BoxState
from .logistic import LogisticModels, probability
from .matching import Matches, allow_leaps, link_features, match
from .measurements import Measurements
from .table import TrackTable


class DetectionUpdate:
    def __init__(self, table: TrackTable, models: LogisticModels, probe: Probe) -> None:
        self._table, self._models, self._probe = table, models, probe
        self._params = table.params.update
        self._catch_up = CatchUp(table.history, table.params)
        self._last_whole = -np.inf
        self.interval = 1.0
        """The usual seconds between two runs on the whole frame."""

    def apply(
        self, found: Measurements, allowed: np.ndarray, clustering: Clustering
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the rows that were detected, and their measurements.

        Only `allowed` measurements may start a track.
        """
        table, params, history = self._table, self._params, self._table.history
        time, rows = history.time_of(found.tick), table.rows
        since_whole = min(abs(time - self._last_whole), params.gaps[1])
        if found.whole:
            self._last_whole = time
            self.interval += params.interval_gain * (since_whole - self.interval)

        boxes = table.smoother.boxes_at(rows, found.tick)
        points = clustering.trajectories, history.tick - found.tick, clustering.owners
        held, contained = anchor(*points, found.boxes, found.shapes)
        features = link_features(table, boxes, found, held, contained)
        subject = Subject(history.index_of(found.tick), found.boxes, history)
        logits = self._models.logits("link", features, subject._replace(track_ids=table.ids[rows]))
        logits, leaps = allow_leaps(table, found, logits, features)
        # A candidate only asks for a look, and must not take a lost track's person.
        tracked = (table.seen.hits[rows] > 0) | table.life.public(rows)
        matches = match(
            logits, (found.labels[:, None] == table.labels[rows]) & tracked, table.params.matching
        )
        matched = rows[matches.tracks]
        leapt = matched[leaps[matches.detections, matches.tracks]]
        table.filter.inflate(leapt, table.params.matching.leap[2])

        # Thesis 4.4.2: a detection on the clusters of others is rejected.
        aligned = found.logits - params.misaligned * held[:, matched].sum(1)
        new = matches.new[(aligned[matches.new] > params.min_birth) & allowed[matches.new]]
        guesses = np.concatenate([table.filter.velocities[matched], np.zeros((len(new), 2))])
        now = self._catch_up.follow(
            found, np.concatenate([matches.detections, new]), guesses, len(matched)
        )

        gaps = np.maximum(np.abs(time - table.seen.searched[rows]), params.gaps[0])
        self._correct(matches, found, boxes, now.take(slice(len(matched))), gaps, features)
        self._miss(matches.missed, found, boxes, gaps)

        new = new[: table.room]
        first = now.take(slice(len(matched), len(matched) + len(new)))
        started = table.spawn(
            found.labels[new], found.shapes[new], found.tick, found.boxes[new], first
        )
        weight = min(1.0, max(since_whole, params.gaps[0]) / params.independent)
        table.seen.first(started, aligned[new], weight)
        table.appearance.start(started, found.histograms[new], weight)
        self._note_manoeuvres(started, found, new, np.ones(len(new)))

        rows, taken = np.concatenate([matched, started]), np.concatenate([matches.detections, new])
        table.smoother.confirm(rows, found.tick)
        table.seen.weigh(rows, found.weakness[taken])
        trust = table.depth.visible[rows] ** 2 * probability(found.logits[taken])
        table.identity.learn(table.rows, rows, found.histograms[taken], trust, history.time)
        self._probe.matched(subject._replace(boxes=found.boxes[taken], box_ids=table.ids[rows]))
        return rows, taken

    def _correct(
        self,
        matches: Matches,
        found: Measurements,
        boxes: np.ndarray,
        now: BoxState,
        gaps: np.ndarray,
        features: dict[str, np.ndarray],
    ) -> None:
        table, params = self._table, self._params
        taken, tracks, sure = matches.detections, matches.tracks, matches.sure
        rows, gaps, logits = table.rows[tracks], gaps[tracks], found.logits[taken]
        weights = np.minimum(gaps / params.independent, 1)
        self._note_manoeuvres(rows, found, taken, weights)
        errors = self._errors_now(rows, found.boxes[taken] - boxes[tracks], now)
        overlap = features["overlap"] * table.scores.reported[table.rows]
        alone = overlap[taken].sum(1) - overlap[taken, tracks] < params.alone
        plain = alone & (logits > params.manoeuvre_logit) & (found.cut_off[taken].max(1) < 0.5)
        # A plain detection that is far off, soon after the last one, shows a leap or a fall.
        swerve = np.interp(1 - features["overlap"][taken, tracks], params.swerve, (0, 1))
        table.filter.inflate(rows, swerve * (plain & (gaps < params.swerve_time)))
        noise = self._edge_noise(rows, errors, found, taken)
        noise *= ((1 + params.unsure_noise * (1 - sure)) * (1 + params.correlation / gaps))[:, None]
        table.smoother.correct(rows, table.filter.correct(rows, errors, noise))
        table.filter.mark_corrected(rows)
        distances = features["distance"][taken, tracks]
        table.appearance.learn(rows, found.histograms[taken], logits, weights, sure, distances)
        table.seen.hit(rows, logits, weights, sure, table.history.time_of(found.tick))

    def _miss(
        self, tracks: np.ndarray, found: Measurements, boxes: np.ndarray, gaps: np.ndarray
    ) -> None:
        """Note a miss for those of the unmatched tracks that the detector could have seen."""
        table, time = self._table, self._table.history.time_of(found.tick)
        tracks = tracks[table.start_time[table.rows[tracks]] <= time]
        heights = sizes(boxes[tracks]).max(1, keepdims=True) / found.sides
        findable = np.interp(heights, self._params.findable, (0.1, 1))
        if not found.whole:
            findable *= covered(_clipped(boxes[tracks], table.history.size), found.views) > 0.98
        findable = findable.max(1, initial=0)
        tracks, findable = tracks[findable > 0], findable[findable > 0]
        rows, weights = table.rows[tracks], np.minimum(gaps[tracks] / self._params.independent, 1)
        table.seen.miss(rows, weights * findable * table.depth.visible[rows] ** 2, time)

    def _errors_now(self, rows: np.ndarray, errors: np.ndarray, now: BoxState) -> np.ndarray:
        """A box that was off has drifted on, so its old error and its velocity no longer hold."""
        state = self._table.filter
        off = np.abs(centres(errors)[:, 0]) / sizes(state.boxes[rows])[:, 0]
        trust = (np.interp(off, self._params.astray, (0, 1)) * now.support)[:, None]
        state.blend_velocities(rows, now.velocities, trust)
        return errors + trust * (now.boxes - state.boxes[rows] - errors)

    def _edge_noise(
        self, rows: np.ndarray, errors: np.ndarray, found: Measurements, taken: np.ndarray
    ) -> np.ndarray:
        """An edge that is cut off short of the full body says little; nor does an outlier."""
        state, unseen = self._table.filter, self._table.params.measurement.cut_off_noise
        heights, short = sizes(state.boxes[rows])[:, 1:], errors * [1, 1, -1, -1] > 0
        noise = found.noise[taken] + (unseen * heights * found.cut_off[taken] * short) ** 2
        expected = self._params.outlier * (noise + state.edge_variances(rows))
        return noise * (1 + errors**2 / expected)

    def _note_manoeuvres(
        self, rows: np.ndarray, found: Measurements, taken: np.ndarray, weights: np.ndarray
    ) -> None:
        """A sure, whole box that is too wide or fast for a walker inflates the process noise."""
        state, params = self._table.filter, self._params
        width, height = sizes(found.boxes[taken]).T
        speed = np.hypot(*state.velocities[rows].T) / height
        wide = (width / height - params.wide[0]) / params.wide[1]
        level = np.clip(np.maximum(wide, speed - params.fast), 0, 1)
        level *= (found.logits[taken] > params.manoeuvre_logit) & (found.cut_off[taken, 3] < 0.5)
        # One wide box is more often two people than one who dances.
        state.inflate(rows, level, np.sqrt(weights) * params.manoeuvre_gain)


def _clipped(boxes: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.clip(boxes, 0, np.tile(size, 2))
