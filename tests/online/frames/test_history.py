import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online.frames import history as module
from steertrack.online.frames.history import KEPT_SECONDS, MOTION_DEPTH, FrameHistory
from steertrack.online.frames.pyramid import ImagePyramid


def played(indices, fps=10, **options):
    """Each picture's pixels hold its frame's index."""
    history = FrameHistory(**options)
    for index in indices:
        history.advance(index, index / fps, ImagePyramid(np.full((8, 8), index % 256, np.uint8)))
    return history


def kept(history):
    pictures = map(history.picture_at, range(-1, history.tick + 2))
    return [picture.luma[0, 0] for picture in pictures if picture]


@given(st.lists(st.integers(1, 4), min_size=1, max_size=40), st.integers(0, 170))
def test_lookups_agree_with_a_plain_search_after_the_ring_has_turned(gaps, index):
    indices, ring = np.cumsum(gaps).tolist(), 16
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "STAMPS", ring)
        history = played(indices, pictures=4)
        remembered = range(len(indices))[-ring:]
        before = max((tick for tick in remembered if indices[tick] <= index), default=None)
        assert [history.index_of(tick) for tick in remembered] == indices[-ring:]
        assert history.tick_of(index) == (before if index <= indices[-1] else None)
        if before is not None:
            assert history.tick_before(index / 10) == before


def test_pictures_are_bounded_by_count_and_by_age():
    assert kept(played(range(1, 21), pictures=5)) == [16, 17, 18, 19, 20]
    assert kept(played(range(1, 21), fps=1)) == list(range(20 - int(KEPT_SECONDS), 21))
    assert kept(played([1, 2, 200], fps=1)) == [200]


def test_a_new_scene_forgets_earlier_frames_but_not_their_times():
    history = played([1, 2, 5])
    history.start_scene()
    assert (kept(history), history.tick_of(2), history.tick_of(5)) == ([5], None, 2)
    assert history.time_of(1) == 0.2


def test_spans_of_motion_time_are_bounded_and_never_empty():
    history = played(range(1, 2 * MOTION_DEPTH))
    assert history.elapsed(3) == pytest.approx(0.3)
    assert (history.frames_within(0.5), history.frames_within(1e6)) == (5, MOTION_DEPTH - 1)
    assert played([1, 2]).frames_within(9) == 1
    history.advance(999, 99.9, history.picture_at(history.tick), motion_time=history.time)
    assert 0 < history.elapsed() < 0.01
