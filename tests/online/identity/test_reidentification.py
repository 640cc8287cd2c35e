"""Two people who meet and turn back, which matching takes for two who pass each other."""

import numpy as np
import pytest

from steertrack.online import Detections, Settings, Tracker
from tests.online.playing import texture

FPS, SECONDS = 10, 8
COLOURS = (40, 40, 200), (200, 120, 40)


def lefts(time):
    apart = 25 * abs(time - SECONDS / 2)
    return round(220 - apart), round(220 + apart)


def play(seed, **changes):
    """The ids on the left at the start and at the end, and the settled samples of each id."""
    ground = texture(seed, 270, 480)[..., None] // np.array([1, 2, 3], np.uint8)
    tracker = Tracker(Settings(window=4, params=Settings().params.changed(changes)))
    seen, tracklets = [], []
    for n in range(FPS * SECONDS):
        image, time = ground.copy(), n / FPS
        boxes = np.array([[x, 80.0, x + 40, 180] for x in lefts(time)])
        # While they are close both are in deep shade, and the detector finds neither.
        close = abs(time - SECONDS / 2) < 0.9
        for x, colour in zip(lefts(time), COLOURS, strict=True):
            image[80:180, x : x + 40] = colour
        image[60:200, 195:285] = 0
        found = Detections(boxes[: 0 if close else 2], np.full(0 if close else 2, 0.95))
        result = tracker.update(image, found, time=time)
        seen.append([track.id for track in sorted(result.tracks, key=lambda track: track.box[0])])
        tracklets += result.tracklets
    tracklets += tracker.finish().tracklets
    samples = {i: [s for t in tracklets if t.id == i for s in t.samples] for i in seen[5]}
    return seen[5], seen[-1], samples


@pytest.mark.parametrize("seed", range(3))
def test_an_id_switch_is_undone_and_never_settled(seed):
    before, after, samples = play(seed)
    assert after == before and len(before) == 2
    for person, track in enumerate(before):
        assert [s.frame for s in samples[track]] == list(range(1, FPS * SECONDS + 1))
        clear = [s for s in samples[track] if abs(s.time - SECONDS / 2) > 1.5]
        assert max(abs(s.box[0] - lefts(s.time)[person]) for s in clear) < 15

    before, after, _ = play(seed, **{"reidentification.min_gain": 9})
    assert after == before[::-1]
