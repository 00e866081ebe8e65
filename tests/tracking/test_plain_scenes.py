"""Scenes whose answer nobody would dispute. The fit does not use these seeds."""

import numpy as np
import pytest

from edge_mot import Tracker
from tests.boxes import all_ids
from tests.plain_scenes import SURE, TIMID, are_unique, plain_scene, with_one_id

SIZE = (1280, 720)


@pytest.mark.parametrize(("scores", "share"), [(SURE, 0.995), (TIMID, 0.98)])
def test_each_object_has_one_id_of_its_own(scores, share):
    scenes = [plain_scene(seed, scores) for seed in range(50_000, 50_300)]
    right = [with_one_id(scene) for scene in scenes]
    wrong = [scene.description for scene, own in zip(scenes, right, strict=True) if not all(own)]
    assert np.concatenate(right).mean() >= share, "\n".join(wrong)


@pytest.mark.parametrize("degrees", [90, 270, 0, 180])
def test_ten_lone_cars_get_ten_ids(degrees):
    cars = {"box": (120, 100), "speed": 0.2, "jitter": 0.01, "perspective": 1, "missed": 0, "least_seen": 0}
    scene = plain_scene(0, objects=10, size=SIZE, fps=30, traffic="alone", degrees=degrees, **cars)
    assert with_one_id(scene) == [True] * 10


@pytest.mark.parametrize("fps", [2, 10, 60])
@pytest.mark.parametrize("gap", [0, 1, 3])
@pytest.mark.parametrize("step", [9, 25, 55])
def test_an_id_does_not_pass_to_one_that_comes_in_where_another_left(fps, gap, step):
    def rows(top):
        return [[500, top, 620, min(top + 100, 720), 0.9]]

    tracker, tops = Tracker(fps, SIZE), range(300, 718, step)
    leaving = [tracker.update(rows(top)) for top in tops]
    for _ in range(gap):
        tracker.update([])
    coming = [tracker.update(rows(top)) for top in range(720 - step, 300, -step)]
    assert (all_ids(leaving), all_ids(coming[1:])) == ({1}, {2})


def test_a_cut_box_gives_the_speed_of_the_side_that_is_seen():
    tracker = Tracker(30, SIZE)
    for right in range(10, 110, 10):
        tracks = tracker.update([[0, 300, right, 400, 0.9]])
    np.testing.assert_allclose(tracks.boxes[0], [0, 300, 100, 400], atol=1)
    assert [tracker.predict() for _ in range(5)][-1].boxes[0, 2] == pytest.approx(150, abs=5)


def test_one_that_is_leaving_is_shown_as_it_is_detected_and_keeps_its_size():
    tracker = Tracker(30, SIZE)
    for left in range(1000, 1260, 10):
        tracks = tracker.update([[left, 300, min(left + 120, 1280), 400, 0.9]])
    np.testing.assert_allclose(tracks.boxes[0], [1250, 300, 1280, 400], atol=1)
    assert [len(tracker.predict()) for _ in range(5)][::4] == [1, 0]


def test_boxes_outside_the_stated_frame_are_still_tracked():
    tracker = Tracker(30, (640, 480))
    assert all_ids([tracker.update([[900 + k, 100, 940 + k, 200, 0.9]]) for k in range(20)]) == {1}


@pytest.mark.parametrize("degrees", [90, 270, 0, 180])
def test_the_frames_edges_are_found_where_its_size_is_not_given(degrees):
    cars = {"box": (120, 100), "speed": 0.2, "jitter": 0.01, "perspective": 1, "missed": 0, "least_seen": 0}
    scene = plain_scene(0, objects=10, size=SIZE, fps=30, traffic="alone", degrees=degrees, **cars)
    assert with_one_id(scene, Tracker(30)) == [True] * 10


@pytest.mark.parametrize("fps", [2, 10, 30])
@pytest.mark.parametrize("missed", range(3, 7))
def test_a_missed_car_does_not_pass_its_id_to_the_next_in_a_close_file(fps, missed):
    tracker, given = Tracker(fps, SIZE), {}
    for frame in range(1, 12):
        fronts = {car: 45 * frame - 120 * car for car in range(3) if (car, frame) != (0, missed)}
        cars = [car for car, front in fronts.items() if front >= 25]
        tracks = tracker.update([[max(fronts[car] - 100, 0), 470, fronts[car], 530, 0.9] for car in cars])
        for key, row in zip(tracks.ids.tolist(), tracks.detection_index.tolist(), strict=True):
            if row >= 0:
                given.setdefault(cars[row], set()).add(key)
    assert are_unique(given) == [True] * 3


@pytest.mark.parametrize(("fps", "kmh"), [(15, 70), (25, 90), (25, 120), (30, 100), (30, 120)])
def test_a_car_that_drives_fast_at_the_camera_keeps_its_id(fps, kmh):
    tracker, nearest = Tracker(fps, (1920, 1080)), np.arange(60, 5.4, -kmh / 3.6 / fps)
    corners = np.add((960, 200, 960, 200), np.outer(1 / nearest, (1100, 3250, 2900, 4750)))
    assert all_ids([tracker.update([[*box, 0.9]]) for box in corners]) == {1}
