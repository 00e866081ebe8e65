import numpy as np
import pytest

from edge_mot.core.frame import Frame
from edge_mot.inference import open_detector
from tests.inference import real
from tests.inference.toys import detect

GROUND = np.random.default_rng(0).integers(90, 130, (240, 320, 3), np.uint8)


def frame(index, *boxes, light=0, scale=1):
    image = GROUND + np.uint8(light)
    for x1, y1, x2, y2 in boxes:
        image[y1:y2, x1:x2] = (20, 30, 220)
    return Frame.from_image(image.repeat(scale, axis=0).repeat(scale, axis=1), index, index / 10)


@pytest.fixture
def detector():
    """One that has seen the empty scene for two seconds."""
    with open_detector("motion", frame_size=(320, 240)) as detector:
        assert not any(len(detect(detector, frame(index)).rows) for index in range(20))
        yield detector


def test_a_solid_object_is_confident_and_specks_are_not(detector):
    rows = detect(detector, frame(20, (40, 50, 60, 100), (200, 20, 205, 26), (100, 200, 102, 202))).rows
    assert rows[:, :4].tolist() == [[40, 50, 60, 100], [200, 20, 205, 26]]
    assert rows[0, 4] > 0.8 and rows[1, 4] < 0.5


def test_a_new_frame_size_keeps_the_background(detector):
    assert detect(detector, frame(20, (40, 50, 60, 100), scale=2)).rows[:, :4].tolist() == [
        [80, 100, 120, 200]
    ]


def test_a_light_switched_on_is_no_object(detector):
    assert not any(len(detect(detector, frame(index, light=90)).rows) for index in range(20, 40))
    assert len(detect(detector, frame(40, (40, 50, 60, 100), light=90)).rows) == 1


def test_a_gap_in_time_is_not_learnt_at_once(detector):
    for index in (6000, 6001):
        rows = detect(detector, frame(index, (40, 50, 60, 100))).rows
        assert rows[:, :4].tolist() == [[40, 50, 60, 100]]


def test_each_camera_has_its_own_background():
    with open_detector("motion", frame_size=(320, 240), cameras=2) as detector:
        for index in range(20):
            assert len(detect(detector, frame(index), camera=0).rows) == 0
            assert len(detect(detector, frame(index, (40, 50, 60, 100)), camera=1).rows) == 0
        found = [len(detect(detector, frame(20, (40, 50, 60, 100)), camera=camera).rows) for camera in (0, 1)]
    assert found == [1, 0]


def test_a_camera_does_not_inherit_the_background_of_the_one_that_it_replaces(detector):
    wall = (0, 0, 100, 240)
    assert not any(len(detect(detector, frame(index, wall)).rows) for index in range(10))
    assert len(detect(detector, frame(10, wall, (200, 50, 220, 100))).rows) == 1


def test_it_finds_most_people_in_pets09(shared):
    truth = np.loadtxt(shared / real.PETS09 / "gt" / "gt.txt", delimiter=",")
    found, true = [], []
    with open_detector("motion", frame_size=(768, 576)) as detector:
        for picture in real.frames(shared, real.PETS09, 250):
            rows = detect(detector, picture).rows
            overlaps = real.iou(real.boxes_on(truth, picture), rows[rows[:, 4] > 0.6]) > 0.5
            found += list(overlaps.any(axis=1))
            true += list(overlaps.any(axis=0))
    assert np.mean(found) > 0.55 and np.mean(true) > 0.65
