"""What a camera on a pole meets in a year: dusk, wind, and scenery that looks like an object."""

import numpy as np
import pytest

from edge_mot import Tracker
from tests.boxes import all_ids, person
from tests.plain_scenes import TIMID, are_unique, ids_given, plain_scene

SIZE = (1280, 720)


def walker(step, score=0.9):
    """One after another, with a hundred steps for each."""
    return person(50 + 4 * (step % 100), 300, score)


def after_a_day(fps=10, size=SIZE):
    tracker = Tracker(fps, size)
    for step in range(2100):
        tracker.update([walker(step)])
    tracker.update([], time=2100 / fps + 20)
    return tracker


def is_shown(tracker, rows):
    return 0 in tracker.update(rows).detection_index


def test_timid_scores_after_sure_ones_still_give_each_object_one_id():
    right = []
    for seed in range(50_000, 50_060):
        scene = plain_scene(seed, TIMID)
        tracker = after_a_day(scene.fps, scene.size)
        tracker.update([], time=2100 / scene.fps + 7200)
        right += are_unique(ids_given(scene, [tracker.update(rows) for rows in scene.detections]))
    assert np.mean(right) >= 0.95


def test_a_parked_car_is_still_shown_after_dusk():
    tracker = after_a_day()
    frames = [tracker.update([person(900, score=0.9 if k < 200 else 0.45, width=150)]) for k in range(9000)]
    assert len(all_ids(frames)) == 1 and all(len(tracks) for tracks in frames)


def test_one_weak_score_from_a_slow_detector_hides_nothing():
    tracker = Tracker(1 / 6, SIZE)
    assert all(is_shown(tracker, [person(900, score=score)]) for score in (0.7, 0.7, 0.35, 0.6, 0.6))


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_a_bin_stays_faded_however_often_the_detector_runs(stride):
    tracker, random, shown = after_a_day(), np.random.default_rng(0), []
    for step in range(1500):
        shown.append(is_shown(tracker, [person(900, score=random.normal(0.5, 0.04)), walker(step)]))
        for _ in range(stride - 1):
            tracker.predict()
    assert np.mean(shown) < 0.02


def test_a_bin_that_took_a_walkers_id_fades_in_the_end():
    tracker = after_a_day()
    for step in range(100):
        tracker.update([person(500 + 4 * step, score=0.9)])
    shown = [is_shown(tracker, [person(900, score=0.45), walker(step)]) for step in range(7000)]
    assert all(shown[10:5000]) and not any(shown[6500:])


def test_a_weak_walker_keeps_the_id_through_a_stop_beside_sure_ones():
    tracker, own = Tracker(10, SIZE), set()
    for step in range(400):
        tracks = tracker.update(
            [person(500 + 5 * (min(step, 60) + max(step - 260, 0)), 20, 0.35), walker(step)]
        )
        own |= set(tracks.ids[tracks.detection_index == 0].tolist())
        assert step < 40 or 0 in tracks.detection_index
    assert len(own) == 1


@pytest.mark.parametrize("fps", [2, 10, 30])
@pytest.mark.parametrize("least", [0.1, 0.25])
def test_a_bollard_that_is_seen_half_the_time_in_an_empty_street_is_no_object(fps, least):
    tracker, random = Tracker(fps, SIZE), np.random.default_rng(fps)
    for _ in range(120 * fps):
        assert not len(tracker.update([person(900, score=random.uniform(least, 0.4))] * random.integers(2)))


def test_a_branch_in_the_wind_fades():
    tracker = after_a_day()
    shown = [is_shown(tracker, [person(900 + 12 * np.sin(k / 4.8), score=0.3)]) for k in range(3000)]
    assert not any(shown[100:])


def test_a_swaying_pole_does_not_unsettle_the_filter():
    tracker = Tracker(30, SIZE)
    for step in range(1800):
        tracker.update([person(600 + 200 * k + 4 * np.sin(step / 4.8), width=60) for k in range(3)])
    for step in range(30):
        tracker.update([walker(step)])
    assert (tracker.update([]).boxes[:, 1] > 250).sum() == 1


def test_a_parked_van_that_was_two_tracks_for_a_moment_is_soon_one():
    tracker = Tracker(10, SIZE)
    for step in range(200):
        truck = person(600, 100, 0.88, 7, width=300 if step == 50 else 150)
        tracks = tracker.update([person(600, 100, 0.9, 2, width=150), truck])
    assert tracks.ids.tolist() == [1]
