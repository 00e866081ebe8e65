"""One object, one identity: shadows, things in front, doors, and another object on a lost one's course."""

from itertools import chain

import numpy as np
import pytest

from edge_mot import Pipeline, Tracker
from tests.boxes import all_ids, id_of_row, person

SIZE = (1280, 720)
CAR, BUS, TRUCK = 2, 5, 7
SITE = """
[[camera]]
name = "street"

[[camera.line]]
name = "gate"
points = [[0.5, 0.0], [0.5, 1.0]]

[[camera.zone]]
name = "bay"
points = [[0.44, 0.5], [0.5, 0.5], [0.5, 0.6], [0.44, 0.6]]
"""
COMPANIONS = {
    "shadow ahead": (30, 80, 120, 110),
    "shadow behind": (-110, 75, 10, 105),
    "shadow on a wall": (45, -10, 85, 90),
    "reflection in the floor": (0, 100, 40, 195),
    "reflection in a window": (110, -30, 142, 50),
}
"""Corners, from the top left of a walker of 40×100."""
CHILD = (45, 40, 71, 100)


def detected(random, rows, jitter=0.015):
    """Jittered, and cut by the frame."""
    rows = np.array(rows, float).reshape(-1, 6)
    rows[:, :4] += jitter * np.tile(rows[:, 2:4] - rows[:, :2], 2) * random.normal(size=(len(rows), 4))
    rows[:, :4] = rows[:, :4].clip(0, SIZE * 2)
    return rows[(rows[:, 2:4] - rows[:, :2] > 4).all(axis=1)]


def walkers(fps, companion, scores, own=0.85, missed=0.0):
    """Ten, one after another and each way in turn, each with a companion that keeps step."""
    random = np.random.default_rng(fps)
    for number in range(10):
        for x in np.arange(-180, 1420, 120 / fps)[:: -1 if number % 2 else 1]:
            beside = [*np.add(companion, (x, 200, x, 200)), random.uniform(*scores), 0]
            rows = [person(x, 200, random.normal(own, 0.02)), beside]
            yield detected(random, [row for row in rows if random.random() >= missed])


def count(tmp_path, frames, fps, name, direction=None):
    (tmp_path / "site.toml").write_text(SITE)
    with Pipeline(tmp_path / "site.toml") as pipeline:
        results = [
            pipeline.push("street", detections=rows, frame_size=SIZE, time=index / fps)
            for index, rows in enumerate(frames)
        ]
    events = [event for result in results for event in result.events]
    return sum(event.name == name and direction in (None, event.direction) for event in events)


def ids_in_mid_frame(frames, fps):
    tracker, found = Tracker(fps, SIZE), set()
    for rows in frames:
        tracks = tracker.update(rows)
        found |= set(tracks.ids[abs(tracks.boxes[:, 0] - 620) < 300].tolist())
    return len(found)


@pytest.mark.parametrize(
    ("companion", "scores", "crossings"),
    [(COMPANIONS["shadow ahead"], (0.2, 0.45), 10), (CHILD, (0.5, 0.6), 20)],
)
def test_a_shadow_does_not_cross_a_line_but_a_child_does(tmp_path, companion, scores, crossings):
    assert count(tmp_path, walkers(10, companion, scores), 10, "gate") == crossings


@pytest.mark.parametrize("companion", COMPANIONS)
@pytest.mark.parametrize(("fps", "missed"), [(5, 0), (10, 0.1), (30, 0.05)])
@pytest.mark.parametrize(("own", "scores"), [(0.85, (0.2, 0.45)), (0.85, (0.45, 0.45)), (0.5, (0.2, 0.3))])
def test_shadows_and_reflections_are_not_tracked(companion, fps, missed, own, scores):
    assert ids_in_mid_frame(walkers(fps, COMPANIONS[companion], scores, own, missed), fps) == 10


@pytest.mark.parametrize("companion", COMPANIONS)
def test_only_a_shadow_that_is_the_first_to_come_in_ever_has_an_id(companion):
    tracker = Tracker(10, SIZE)
    assert (
        len(all_ids([tracker.update(rows) for rows in walkers(10, COMPANIONS[companion], (0.3, 0.45))])) <= 11
    )


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize(
    ("companion", "own", "scores"),
    [
        (CHILD, 0.85, (0.3, 0.55)),
        (CHILD, 0.95, (0.35, 0.4)),
        ((45, -10, 85, 90), 0.95, (0.5, 0.5)),
        ((-100, 0, -60, 100), 0.85, (0.35, 0.4)),
        (CHILD, 0.45, (0.3, 0.4)),
        ((50, 0, 90, 100), 0.45, (0.3, 0.5)),
        ((50, 0, 90, 100), 0.9, (0.55, 0.65)),
    ],
)
def test_two_who_walk_together_are_two(fps, companion, own, scores):
    assert ids_in_mid_frame(walkers(fps, companion, scores, own), fps) == 20


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("beside", [(45, -10, 85, 90), (-30, 5, 12, 108), (20, -8, 56, 88)])
def test_a_weak_adult_abreast_of_a_sure_one_counts_where_others_had_no_shadow(fps, beside):
    tracker, random, found = Tracker(fps, SIZE), np.random.default_rng(fps), set()
    for number in range(24):
        for x in np.arange(-180, 1420, 120 / fps)[:: -1 if number % 2 else 1]:
            partner = [[*np.add(beside, (x, 200, x, 200)), random.uniform(0.3, 0.45), 0]] * (number % 8 == 7)
            tracks = tracker.update(detected(random, [person(x, 200, 0.85), *partner]))
            found |= set(tracks.ids[abs(tracks.boxes[:, 0] - 620) < 300].tolist())
    assert len(found) == 27


@pytest.mark.parametrize("companion", COMPANIONS)
def test_when_the_sun_comes_out_only_the_first_shadow_on_a_wall_is_taken_for_a_person(companion):
    frames = chain(walkers(10, (0, 0, 0, 0), (0, 0)), walkers(10, COMPANIONS[companion], (0.3, 0.45)))
    assert ids_in_mid_frame(frames, 10) == 20 + (companion == "shadow on a wall")


def test_ten_abreast_with_their_shadows_on_a_wall_are_ten():
    tracker, random = Tracker(10, SIZE), np.random.default_rng(0)
    for x in range(0, 200, 10):
        places = [(x + 200 * (k % 5) + 20, 100 + 300 * (k // 5)) for k in range(10)]
        rows = [row for a, b in places for row in (person(a, b, 0.85), person(a + 45, b - 10, 0.4))]
        tracks = tracker.update(detected(random, rows))
    assert len(tracks) == 10


@pytest.mark.parametrize("step", [-8, 4, 14])
def test_a_weak_walker_who_passes_a_sure_one_is_tracked(step):
    tracker = Tracker(10, SIZE)
    for k in range(-30, 1):
        tracks = tracker.update([person(600 + 8 * k, 200, 0.85), person(600 + step * k, 260, 0.4)])
    assert len(tracks) == 2


@pytest.mark.parametrize("offset", [(0, 100), (-300, 0), (60, -70)])
def test_a_weak_car_in_traffic_with_a_sure_one_is_tracked(offset):
    tracker = Tracker(10, SIZE)
    for x in range(320, 1000, 30):
        cars = [(x, 300, 0.9), (*np.add((x, 300), offset), 0.35)]
        tracks = tracker.update([person(*car, CAR, width=180, height=80) for car in cars])
    assert len(tracks) == 2


def test_a_weak_bicycle_under_a_sure_rider_is_tracked():
    tracker = Tracker(10, SIZE)
    for x in range(100, 600, 15):
        tracks = tracker.update([person(x), [x - 20, 150, x + 60, 220, 0.45, 1]])
    assert len(tracks) == 2


PARKED = (520, 320, 680, 400)


def lorries(fps, least, from_below=False, is_detected=True, speed=300):
    """Twenty pass a parked car, whose box is of the part that shows, down to `least` of it."""
    random, (left, top, right, bottom) = np.random.default_rng(fps), PARKED
    roof = top + least * (bottom - top) if from_below else top - 60
    yield from (detected(random, [[*PARKED, 0.9, CAR]]) for _ in range(2 * fps))
    for number in range(20):
        for x in np.arange(0, 900, speed / fps)[:: -1 if number % 3 == 2 else 1]:
            part = [left, top, right, bottom]
            if from_below:
                part[3] = roof if x < left and x + 360 > right else bottom
            elif x < right and x + 360 > left:
                part[0], part[2] = (left, x) if x > left else (x + 360, right)
            shows = max(part[2] - part[0], 0) * (part[3] - part[1]) / (right - left) / (bottom - top)
            car = [[*part, 0.5 + 0.4 * shows, CAR]] * bool(shows >= least - 0.01)
            yield detected(random, car + [[x, roof, x + 360, 520, 0.9, TRUCK]] * is_detected)


@pytest.mark.parametrize("from_below", [False, True])
@pytest.mark.parametrize("least", [1 / 2, 1 / 3])
def test_a_parked_car_enters_its_bay_once_however_many_lorries_pass(tmp_path, least, from_below):
    assert count(tmp_path, lorries(10, least, from_below), 10, "bay", "in") == 1


@pytest.mark.parametrize("from_below", [False, True])
@pytest.mark.parametrize("is_detected", [True, False])
@pytest.mark.parametrize(("fps", "speed"), [(3, 300), (10, 60), (30, 600)])
def test_a_parked_car_keeps_its_id_and_its_whole_box_behind_lorries(fps, speed, is_detected, from_below):
    tracker = Tracker(fps, SIZE)
    frames = [tracker.update(rows) for rows in lorries(fps, 0.2, from_below, is_detected, speed)]
    cars = np.concatenate([np.c_[tracks.ids, tracks.boxes][tracks.classes == CAR] for tracks in frames])
    assert set(cars[:, 0]) == {1}
    assert np.abs(cars[:, 1:] - PARKED).max() < 40


def test_a_box_that_was_too_large_is_given_up_in_the_end():
    tracker = Tracker(10, SIZE)
    for step in range(250):
        tracks = tracker.update([person(600, width=80 if step < 30 else 40)])
    np.testing.assert_allclose(tracks.boxes, [person(600)[:4]], atol=2)


@pytest.mark.parametrize("in_front", [True, False])
def test_legs_that_are_behind_a_nearer_walker_still_count_in_a_box(in_front):
    tracker = Tracker(30, SIZE)
    for step in range(40):
        other = person(100 + 3 * step, 155 if in_front else 400, height=120)
        tracks = tracker.update([person(100 + 3 * step, height=100 if step < 35 else 60), other])
    assert (tracks.boxes[0, 3] > 175) == in_front


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("missed", [1, 5])
@pytest.mark.parametrize(
    ("size", "label", "same"),
    [
        ((150, 60), CAR, False),
        ((150, 60), BUS, False),
        ((212, 85), BUS, False),
        ((150, 120), CAR, False),
        ((450, 180), BUS, False),
        ((280, 125), BUS, True),
        ((290, 115), TRUCK, True),
        ((170, 120), BUS, True),
    ],
)
def test_a_lost_bus_gives_its_id_only_to_a_box_that_could_be_it(fps, missed, size, label, same):
    def box(step, size, label):
        centre = np.array([200 + 12 * step, 400])
        return [[*centre - np.divide(size, 2), *centre + np.divide(size, 2), 0.9, label]]

    tracker, random = Tracker(fps, SIZE), np.random.default_rng(0)
    for step in range(30 + missed):
        tracker.update(detected(random, box(step, (300, 120), BUS) * (step < 30), 0.005))
    for step in range(30 + missed, 50):
        tracks = tracker.update(detected(random, box(step, size, label), 0.005))
    assert (id_of_row(tracks, 0) == 1) == same


@pytest.mark.parametrize("fps", [3, 10, 30])
@pytest.mark.parametrize("velocity", [(60, 0), (0, -25), (20, -20), (0, -12), (95, 0)])
@pytest.mark.parametrize(("pause", "gap"), [(0, 3), (1, 3), (0, 1.5)])
@pytest.mark.parametrize("alike", [False, True])
def test_one_who_comes_out_of_a_door_is_not_the_one_who_went_in(fps, velocity, pause, gap, alike):
    tracker, random, frames = Tracker(fps, SIZE), np.random.default_rng(0), []
    going_in = [*np.arange(-6, 0, 1 / fps), *[0] * pause * fps]
    for _ in range(3):
        for seconds in [*going_in, *[None] * int(gap * fps), 0, *going_in[::-1], *[None] * 20 * fps]:
            rows = [] if seconds is None else [person(*np.add((600, 300), np.multiply(velocity, seconds)))]
            looks = np.ones((len(rows), 2)) if alike else None
            frames.append(tracker.update(detected(random, rows), embeddings=looks))
    assert len(all_ids(frames)) == 6


def test_a_new_track_is_compared_with_those_that_are_lost_or_have_ended():
    tracker, looks = Tracker(10, SIZE), np.eye(3)
    for step in range(400):
        present = [0] + [1] * (step < 50) + [2] * (step < 398)
        tracker.update([person(200 * k + 100) for k in present], embeddings=looks[present])
    tracks = tracker.update([person(100), person(1000)], embeddings=looks[[0, 1]])
    assert id_of_row(tracks, 1) == 4
    assert tracker.likenesses({4}) == {4: pytest.approx({2: 1, 3: -1}, abs=0.05)}
    assert Tracker().likenesses({1}) == {}


def test_the_names_that_come_with_supervisions_boxes_are_kept():
    supervision = pytest.importorskip("supervision")
    boxes, names = np.array([person(100)[:4], person(300)[:4]], float), np.array(["forklift", "pallet"])
    tracker = Tracker()
    tracks = tracker.update(supervision.Detections(boxes, data={"class_name": names}))
    for one in tracks, tracker.predict():
        assert list(one.to_supervision().data["class_name"]) == ["forklift", "pallet"]
