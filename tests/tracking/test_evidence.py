"""Birth and death: what becomes a track, and what stays one."""

import numpy as np
import pytest

from edge_mot import Tracker
from edge_mot.kernels import iou_matrix
from scripts.bench.accuracy_sets import load_set
from tests.boxes import all_ids, id_of_row, person
from tests.plain_scenes import detect, plain_scene

SIZE = (1280, 720)
CAR, TRUCK, BICYCLE = 2, 7, 1


def jittered(random, row, pixels=1.0):
    return [*(row[:4] + random.normal(0, pixels, 4)), *row[4:]]


def passer_by(seconds, score):
    """One walker after another, with ten seconds for each."""
    return person(100 + 100 * (seconds % 10), 500, score)


@pytest.mark.parametrize(("fps", "strays"), [(5, 3), (30, 1), (30, 3)])
def test_an_empty_street_stays_empty(fps, strays):
    tracker, random = Tracker(fps, SIZE), np.random.default_rng(fps)
    for _ in range(600 * fps):
        corners = random.uniform(0, (1200, 600), (random.poisson(strays), 2))
        sizes = random.uniform((30, 60), (80, 120), corners.shape)
        rows = np.c_[corners, corners + sizes, random.uniform(0.1, 0.4, len(corners))].tolist()
        if random.random() < 0.7:
            rows.append(jittered(random, [600, 400, 640, 490, random.uniform(0.1, 0.3)]))
        assert not len(tracker.update(rows))


@pytest.mark.parametrize("score", [0.6, 0.4])
@pytest.mark.parametrize("sure_step", [0, 1])
def test_one_sure_object_does_not_hold_back_the_others(score, sure_step):
    def found(company):
        tracker, random, seen = Tracker(10, SIZE), np.random.default_rng(0), set()
        for k in range(50 * 20):
            rows = [[200 + 40 * (k % 20), 300, 320 + 40 * (k % 20), 400, score]] * (k % 20 >= 12)
            rows += [[50 + sure_step * k, 550, 170 + sure_step * k, 650, 0.93]] * company
            tracks = tracker.update([jittered(random, row) for row in rows])
            seen |= set(tracks.ids[tracks.boxes[:, 1] < 500].tolist())
        return len(seen)

    assert found(company=True) == found(company=False) == 50


def test_a_weak_thing_that_never_moves_fades_once_real_objects_pass():
    tracker, random = Tracker(10, SIZE), np.random.default_rng(0)
    shown = []
    for k in range(1800):
        rows = [jittered(random, person(600, score=random.normal(0.5, 0.04)))]
        rows += [passer_by(k / 10, 0.85)] * (200 <= k < 900)
        shown.append(0 in tracker.update(rows).detection_index)
    assert any(shown[:200]) and not any(shown[400:])


@pytest.mark.parametrize(("own", "others"), [(0.93, 0.6), (0.62, 0.95), (0.4, 0.4)])
def test_a_parked_car_keeps_its_id(own, others):
    tracker, random = Tracker(10, SIZE), np.random.default_rng(0)
    for k in range(3000):
        parked = jittered(random, person(600, score=random.normal(own, 0.03), width=150))
        tracks = tracker.update([parked, passer_by(k / 10, others)])
        if k == 20:
            key = id_of_row(tracks, 0)
        assert k < 20 or id_of_row(tracks, 0) == key


def test_a_parked_car_keeps_its_id_behind_a_bus():
    tracker, parked = Tracker(10, SIZE), person(600, width=150)
    for rows in [[parked]] * 200 + [[]] * 80 + [[parked]]:
        tracks = tracker.update(rows)
    assert tracks.ids.tolist() == [1]


def test_a_short_lost_seconds_holds_for_a_parked_car_too():
    tracker, parked = Tracker(10, SIZE, lost_seconds=0), person(600, width=150)
    for rows in [[parked]] * 200 + [[]] * 3 + [[parked]]:
        tracks = tracker.update(rows)
    assert tracks.ids.tolist() == [2]


def test_somebody_who_stops_keeps_the_id_even_with_a_weak_score():
    tracker = Tracker(10, SIZE)
    for k in range(3000):
        tracks = tracker.update([person(100 + 10 * min(k, 30), score=0.85 if k < 30 else 0.45)])
        assert tracks.ids.tolist() == [1]


def test_each_class_has_its_own_usual_score():
    tracker = Tracker(10, SIZE)
    for k in range(300):
        cars = [person(100 + 100 * (k / 10 % 10), y, 0.95, CAR) for y in (20, 140, 260)]
        tracks = tracker.update([person(60, 380, 0.4), passer_by(k / 10, 0.4), *cars])
    assert 0 in tracks.detection_index


@pytest.mark.parametrize(("high_score", "rows"), [(0.2, [0, 1, 2]), (0.55, [0, 1]), (0.8, [0])])
def test_a_high_score_that_is_set_decides_what_starts_a_track(high_score, rows):
    tracker = Tracker(10, SIZE, high_score=high_score)
    tracker.update([])
    for k in range(200):
        tracks = tracker.update(
            [person(4 * k + 20, 20, 0.9), person(4 * k + 20, 200, 0.6), person(50, 400, 0.25)]
        )
    assert sorted(tracks.detection_index) == rows


@pytest.mark.parametrize("seed", range(40))
def test_a_van_with_a_box_for_each_of_two_classes_is_one_track(seed):
    scene, random = plain_scene(seed, traffic="alone", missed=0), np.random.default_rng(seed)
    noise = {"size": scene.size, "jitter": 0.02, "missed": 0.15, "least_seen": 0.05}
    cars, trucks = (detect(random, scene.paths, (0.5, 0.9), **noise)[0] for _ in range(2))
    tracker = Tracker(scene.fps, scene.size)
    frames = [
        tracker.update([[*row, CAR] for row in car] + [[*row, TRUCK] for row in truck])
        for car, truck in zip(cars, trucks, strict=True)
    ]
    assert len(all_ids(frames)) == scene.paths.shape[1]


@pytest.mark.parametrize("bicycle", [(-20, 50, 60, 120), (-5, 25, 45, 110)])
def test_a_rider_and_the_bicycle_stay_two(bicycle):
    tracker, random = Tracker(30, SIZE), np.random.default_rng(0)
    frames = [tracker.update([])]
    for x in range(100, 900, 8):
        rows = [person(x, score=0.8), [*np.add(bicycle, (x, 100, x, 100)), 0.7, BICYCLE]]
        frames.append(tracker.update([jittered(random, row) for row in rows]))
    assert all_ids(frames) == {1, 2}
    assert all(sorted(tracks.classes) == [0, BICYCLE] for tracks in frames[10:])


@pytest.mark.usefixtures("shared")
def test_the_bin_in_pets_is_not_a_person_for_long():
    sequence = load_set("nano-small")[2]
    rows = np.concatenate(sequence.detections)
    bin_box = np.median(rows[(rows[:, 2] < 60) & (rows[:, 3] < 150), :4], axis=0, keepdims=True)
    assert (iou_matrix(bin_box, rows[:, :4]) > 0.6).sum() > len(sequence.detections) / 2
    tracker = Tracker(sequence.fps, sequence.size)
    shown = [(iou_matrix(bin_box, tracker.update(rows).boxes) > 0.6).any() for rows in sequence.detections]
    assert sum(shown) / sequence.fps < 20
