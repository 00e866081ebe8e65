import numpy as np
import pytest

from edge_mot import Tracker
from tests.boxes import person

SIZE = (640, 480)


def first_box(row, **settings):
    return Tracker(frame_size=SIZE, **settings).update([row]).boxes[0]


@pytest.mark.parametrize(
    ("cut", "whole"),
    [
        ([300, 430, 340, 480], [300, 430, 340, 534]),
        ([300, 0, 340, 50], [300, -54, 340, 50]),
        ([0, 100, 20, 230], [-30, 100, 20, 230]),
        ([620, 100, 640, 230], [620, 100, 670, 230]),
        ([300, 430, 340, 510], [300, 430, 340, 510]),
        ([300, 200, 340, 250], [300, 200, 340, 250]),
    ],
)
def test_with_nothing_learnt_the_aspect_is_fixed(cut, whole):
    np.testing.assert_allclose(first_box([*cut, 0.9, 0], whole_bodies=True), whole)


def test_it_is_off_by_default_and_for_other_classes():
    assert (
        first_box([300, 430, 340, 480, 0.9, 0])[3]
        == first_box([300, 430, 340, 480, 0.9, 2], whole_bodies=True)[3]
        == 480
    )


def test_height_is_learnt_from_those_in_full_view():
    tracker = Tracker(frame_size=SIZE, whole_bodies=True)
    for _ in range(10):
        tracker.update([person(20 + k // 4, k, height=60 + k / 4) for k in range(20, 330, 60)])
    tracks = tracker.update([[500, 440, 540, 480, 0.99, 0]])
    assert tracks.boxes[tracks.detection_index == 0, 3] == pytest.approx(440 + 60 + 440 / 4)


def test_it_needs_the_frames_size():
    with pytest.raises(ValueError, match="frame_size"):
        Tracker(whole_bodies=True).update([])
