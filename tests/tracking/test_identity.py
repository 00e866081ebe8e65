import tracemalloc

import numpy as np
import pytest

from edge_mot import Tracker
from scripts.bench.accuracy_sets import tracker_with
from tests.boxes import all_ids, id_of_row, person


def test_trackers_count_their_own_ids():
    one, other = Tracker(), Tracker(first_id=500)
    assert other.update([person(0)]).ids.tolist() == [500]
    one.update([person(0), person(300)])
    one.reset()
    assert one.update([person(600)]).ids.tolist() == [1]
    assert other.update([person(0), person(900)]).ids.tolist() == [500, 501]


def test_a_box_that_shrinks_then_vanishes_stays_sound():
    tracker = Tracker()
    frames = [
        tracker.update([person(9, 9, width=side, height=side)]) for side in (200, 170, 140, 110, 85, 65, 50)
    ]
    frames += [tracker.predict() for _ in range(30)] + [tracker.update([]) for _ in range(30)]
    boxes = np.concatenate([tracks.boxes for tracks in frames])
    assert len(boxes) > 30
    assert (boxes[:, 2:] > boxes[:, :2]).all()


def test_a_class_that_flips_is_steady():
    tracker = Tracker()
    frames = [tracker.update([person(k, label=(2, 7)[k % 2])]) for k in range(60)]
    assert all_ids(frames) == {1}
    assert [int(tracks.classes[0]) for tracks in frames] == [2] * 60


def test_the_class_is_a_vote_over_the_life():
    tracker = Tracker()
    classes = [
        tracker.update([person(k, label=label)]).classes[0]
        for k, label in enumerate([7] + [2] * 20 + [7] * 5)
    ]
    assert (classes[0], classes[-1]) == (7, 2)


def test_a_person_and_a_car_that_meet_and_turn_back_keep_their_ids():
    tracker = Tracker()
    for k in range(-30, 30):
        tracks = tracker.update([person(300 - 2 * abs(k)), person(300 + 2 * abs(k), label=2)])
        assert (id_of_row(tracks, 0), id_of_row(tracks, 1)) == (1, 2)


@pytest.mark.parametrize("seed", range(5))
def test_uneven_frames_give_one_id(seed):
    tracker = Tracker()
    times = np.random.default_rng(seed).uniform(0.033, 0.3, 60).cumsum()
    frames = [tracker.update([person(200 * time)], time=time) for time in times]
    assert all_ids(frames) == {1}
    assert all(len(tracks) == 1 for tracks in frames)


@pytest.mark.parametrize("step", [(25, 0), (0, 25), (18, 18)])
def test_a_small_fast_box_has_one_id(step):
    tracker = Tracker()
    frames = [tracker.update([person(step[0] * k, step[1] * k, width=10, height=10)]) for k in range(60)]
    assert all_ids(frames) == {1}
    assert frames[-1].detection_index.tolist() == [0]


def test_a_weak_detection_continues_a_track_but_starts_none():
    tracker = Tracker()
    for k in range(30):
        tracks = tracker.update([person(k, score=0.9 if k < 10 else 0.3), person(500, score=0.3)])
        assert tracks.detection_index.tolist() == [0]


def test_the_border_raises_a_score():
    tracker = Tracker(frame_size=(640, 480))
    score = tracker.tuning.sure_score - 0.005
    assert tracker.update([person(300, score=score), person(0, score=score)]).detection_index.tolist() == [1]


def test_a_hidden_object_is_shown_as_such_and_keeps_its_id():
    tracker = Tracker()
    pillar = person(300, 90, width=70, height=130)
    for k in range(90):
        behind = 290 < 150 + 3 * k < 335
        tracks = tracker.update([pillar] if behind else [pillar, person(150 + 3 * k)])
        if k == 50:
            assert tracks.hidden.sum() == 1
            assert tracks.detection_index[tracks.hidden].tolist() == [-1]
            assert tracks.boxes[tracks.hidden, 0] == pytest.approx(300, abs=4)
    assert sorted(tracks.ids) == [1, 2]


@pytest.mark.parametrize(("settings", "most"), [({}, 6), ({"hidden_seconds": 0}, 0)])
def test_an_object_that_vanishes_in_the_open_is_soon_not_shown(settings, most):
    tracker = Tracker(**settings)
    for k in range(30):
        tracker.update([person(k)])
    assert sum(len(tracker.update([])) for _ in range(30)) <= most


def test_predict_is_not_a_miss():
    tracker = Tracker()
    for k in range(20):
        tracker.update([person(3 * k)])
    tracks = [tracker.predict() for _ in range(10)][-1]
    assert (tracks.hidden.tolist(), tracks.detection_index.tolist()) == ([False], [-1])
    assert tracks.boxes[0, 0] == pytest.approx(87, abs=5)


def test_a_slow_scene_keeps_a_lost_track_for_longer():
    def keeps_id(sway):
        tracker = Tracker(lost_seconds=1)
        for k in range(601):
            x = sway * np.sin(k * np.pi / 20) * (k < 580)
            tracker.update([person(200 * n + x) for n in range(6)])
        for _ in range(55):
            tracker.update([])
        return tracker.update([person(0)]).ids[0] <= 6

    assert keeps_id(sway=0)
    assert not keeps_id(sway=40)


def test_camera_motion_carries_the_tracks():
    tracker = Tracker()
    for _ in range(10):
        before = tracker.update([person(100), person(200)])
    after = tracker.update([person(200), person(300)], camera_motion=[[1, 0, 100], [0, 1, 0]])
    assert [id_of_row(after, row) for row in (0, 1)] == [id_of_row(before, row) for row in (0, 1)]


def test_an_undetected_object_moves_with_its_neighbours():
    def hidden_x(jolt):
        tracker = tracker_with(neighbour_reach=5)
        for _ in range(10):
            tracker.update([person(60 * k) for k in range(5)])
        tracks = tracker.update([person(60 * k + jolt) for k in (0, 1, 3, 4)])
        return tracks.boxes[tracks.hidden, 0].item()

    assert hidden_x(-12) < 119.5 < hidden_x(0) < 120.5 < hidden_x(12)


def test_a_new_frame_size_rescales_the_tracks():
    tracker = Tracker(frame_size=(640, 480))
    tracker.update([person(400)])
    tracker.resize((320, 240))
    np.testing.assert_allclose(tracker.predict().boxes, [[200, 50, 220, 100]])


@pytest.mark.parametrize("with_looks", [True, False])
def test_embeddings_tell_apart_two_who_meet_and_turn_back(with_looks):
    tracker, random = Tracker(fps=10), np.random.default_rng(0)
    looks = random.normal(size=(2, 32))
    for k in range(-30, 30):
        rows = [person(300 - 2 * abs(k)), person(300 + 2 * abs(k))]
        tracks = tracker.update(
            rows, embeddings=looks + random.normal(0, 0.2, looks.shape) if with_looks else None
        )
    assert (id_of_row(tracks, 0) == 1) == with_looks


@pytest.mark.parametrize(("look", "same"), [(0, True), (1, False)])
def test_an_object_hidden_for_seconds_gets_its_id_back_but_a_stranger_does_not(look, same):
    tracker, looks = Tracker(fps=10), np.eye(3)
    for k in range(140):
        rows = [person(900), person(100 + 2 * k)][: 1 if k >= 100 else 2]
        first = tracker.update(rows, embeddings=looks[[2, 0]][: len(rows)])
        if k == 99:
            key = id_of_row(first, 1)
    tracks = tracker.update([person(900), person(400)], embeddings=looks[[2, look]])
    assert (id_of_row(tracks, 1) == key) == same


def test_a_million_short_tracks_leave_nothing_behind():
    tracker = Tracker(fps=2)
    crowd = np.array([person(3000 * (k % 40), 3000 * (k // 40)) for k in range(1000)], float)

    def run(frames):
        for k in frames:
            tracks = tracker.update(crowd + np.array([1, 0, 1, 0, 0, 0]) * 2e5 * k)
        return tracks, tracemalloc.get_traced_memory()[0], tracker._core.count

    tracemalloc.start()
    try:
        (_, early, early_count), (tracks, late, late_count) = run(range(20)), run(range(20, 1000))
    finally:
        tracemalloc.stop()
    assert tracks.ids.max() == 1_000_000
    assert late < early + 100_000
    assert late_count == early_count  # The step's time follows this.


def test_a_long_spell_of_weak_scores_does_not_bury_an_object():
    tracker = Tracker()
    for score in [0, 0.6] + [0.35] * 3000 + [0.9] * 2:
        tracks = tracker.update([person(100, score=score)])
    assert tracks.detection_index.tolist() == [0]


@pytest.mark.parametrize("seconds", [1.6, 5])
def test_a_very_slow_detector_keeps_ids(seconds):
    tracker = Tracker()
    assert all_ids([tracker.update([person(100 + k)], time=k * seconds) for k in range(8)]) == {1}


def test_an_outage_ends_the_tracks():
    tracker = Tracker()
    assert all_ids([tracker.update([person(100)], time=time) for time in (0, 0.1, 0.2, 10)]) == {1, 2}


def test_a_stuck_clock_keeps_few_tracks():
    tracker = Tracker()
    for k in range(1000):
        tracks = tracker.update([person(1000 * k)], time=5)
    assert len(tracks) < 10
    assert tracker._core.count < 200


@pytest.mark.parametrize(("cosine", "same"), [(1, True), (0.83, False), (0.57, False)])
def test_looks_judge_a_return_when_objects_come_one_at_a_time(cosine, same):
    tracker = Tracker(fps=10)
    for k in range(135):
        tracker.update([person(100 + 2 * k)] * (k < 100), embeddings=[[1, 0]] * (k < 100))
    tracks = tracker.update([person(370)], embeddings=[[cosine, np.sqrt(1 - cosine**2)]])
    assert (id_of_row(tracks, 0) == 1) == same


def test_looks_that_are_given_seldom_are_renewed():
    tracker, (first, clear, none) = Tracker(), np.diag([1.0, 1, 0])
    for k in range(600):
        tracker.update([person(100)], embeddings=[first if k == 0 else none if k % 60 else clear])
    for _ in range(45):
        tracker.update([])
    assert id_of_row(tracker.update([person(80), person(120)], embeddings=[first, clear]), 1) == 1


def test_a_box_that_has_just_jumped_is_rescaled_whole():
    tracker = Tracker(frame_size=(3840, 2160))
    for k, x in enumerate([1000] * 20 + [1060]):
        before = tracker.update([person(x, width=200, height=500)], time=k / 30).boxes
    tracker.resize((640, 360))
    np.testing.assert_allclose(tracker.predict(time=20 / 30).boxes, before / 6, atol=1)


@pytest.mark.parametrize("fps", [5, 15, 30, 60])
@pytest.mark.parametrize("size", [(120, 80), (40, 100)])
@pytest.mark.parametrize("direction", [(1, 0), (0, 1), (-1, 1)])
def test_every_steady_speed_gives_one_id(fps, size, direction):
    random = np.random.default_rng(0)
    for speed in np.arange(0, 1.5, 0.025):
        tracker = Tracker(fps)
        corners = np.arange(40)[:, None] * speed * np.multiply(direction, size) + random.normal(0, 1, (40, 2))
        frames = [tracker.update([[*corner, *corner + size, 0.9]]) for corner in corners]
        assert all_ids(frames) == {1}, speed
