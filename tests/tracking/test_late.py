import numpy as np
import pytest

from edge_mot import Tracker
from edge_mot.core.detections import Detections
from edge_mot.tracking.timeline import MOST_STEPS
from tests.boxes import person


def walkers(k):
    return [person(10 + 4 * k), person(900 - 3 * k, 300)] + [person(400, 600)] * (k >= 12)


@pytest.mark.parametrize("delay", [0, 1, 4, 9])
def test_late_detections_end_where_prompt_ones_would(delay):
    prompt, late, looks = Tracker(), Tracker(), np.eye(3)
    pan = [[1, 0, 0.5], [0, 1, 0]]
    for k in range(40 + delay):
        if k % 3 == 0 and k < 40:
            rows = walkers(k)
            expected = prompt.update(rows, time=k / 30, camera_motion=pan, embeddings=looks[: len(rows)])
        else:
            expected = prompt.predict(time=k / 30, camera_motion=pan)
        tracks = late.predict(time=k / 30, camera_motion=pan)
        if k >= delay and (k - delay) % 3 == 0:
            rows = walkers(k - delay)
            tracks = late.update_late(rows, time=(k - delay) / 30, embeddings=looks[: len(rows)])
    assert len(tracks) == 3
    for name in ("ids", "boxes", "detection_index"):
        assert np.array_equal(getattr(tracks, name), getattr(expected, name))


def test_the_detected_frame_may_have_been_dropped():
    prompt, late = Tracker(), Tracker()
    for one in (prompt, late):
        for k in range(5):
            one.update(walkers(k), time=k / 30)
    prompt.update(walkers(6), time=6 / 30)
    late.predict(time=8 / 30)
    np.testing.assert_allclose(
        late.update_late(walkers(6), time=6 / 30).boxes, prompt.predict(time=8 / 30).boxes
    )


def test_what_cannot_be_reached_is_refused():
    tracker = Tracker()
    assert not tracker.accepts_late(0)
    tracker.update([], time=0)
    for k in range(1, 4):
        tracker.predict(time=k)
    tracker.update_late([], time=2)
    assert [tracker.accepts_late(time) for time in (1, 2, 2.5, 3, 4, np.nan)] == [
        False,
        False,
        True,
        True,
        False,
        False,
    ]
    with pytest.raises(ValueError, match="time is 1"):
        tracker.update_late([], time=1)
    for k in range(4, 4 + MOST_STEPS):
        tracker.predict(time=k)
    assert not tracker.accepts_late(3)
    assert tracker.update_late([person(0)], time=k).ids.tolist() == [1]


class Peaks:
    """Correlation that saw everything move 12 pixels to the right."""

    previous_time = 0.9

    def __init__(self, strength):
        self.strength = strength

    def displacement(self, boxes):
        return np.tile([12.0, 0], (len(boxes), 1)), np.full(len(boxes), self.strength)


@pytest.mark.parametrize(("strength", "shown"), [(1.0, True), (0.3, False)])
def test_a_strong_correlation_peak_moves_an_undetected_box_and_keeps_it_shown(strength, shown):
    tracker = Tracker(fps=10, cues="correlation")
    tracker.load_cues()
    for time, rows in [*((k / 10, [person(100)]) for k in range(10)), (1.1, [])]:
        tracker.predict(time=time)
        tracks = tracker.update_late(Detections(rows, features=Peaks(strength)), time=time)
    assert len(tracks) == shown
    assert (tracks.boxes[:, 0] > 102).all()
