"""One ID and one position for each object, in generated scenes."""

from dataclasses import replace

import numpy as np
import pytest

from tests.areas.scenes import CAR, Mover, Rig, around, crossers, facing, film, follow, ids_of, visitors


def assert_exact(rigs, movers, seconds, metres=0.7, **keys):
    _, moments = follow(rigs, film(rigs, movers, seconds, **keys))
    assert visitors(moments) == len(movers)
    usual = [ids_of(mover, moments, metres).most_common(1)[0] for mover in movers]
    assert len({key for key, _ in usual}) == len(movers)
    for key, count in usual:
        assert count > 0.85 * sum(key in moment.ids for moment in moments)
    return moments


@pytest.mark.parametrize("fps", [2, 5, 30])
def test_people_keep_their_ids_from_view_to_view(fps):
    moments = assert_exact([replace(rig, fps=fps) for rig in facing()], crossers(4), 33)
    born = [key for moment in moments for key in moment.births]
    assert born == [1, 2, 3, 4]
    assert sorted(key for moment in moments for key in moment.ended) == born


@pytest.mark.parametrize(
    "second",
    [
        {"fps": 3, "phase": 0.13},
        {"fps": 25, "phase": 0.01, "detect_every": 5},
        {"late": 0.25},
        {"late": 2.0, "keys": {"delay": 2.0}},
        {"keys": {"anchor": "centre"}},
        {"keys": {"anchor": "top"}},
        {"ground_error": lambda metres: np.add(metres, (0.3, -0.3))},
    ],
    ids=str,
)
def test_a_second_camera_of_another_kind(second):
    moments = assert_exact(facing(**second), crossers(4), 30, metres=1.0)
    assert (np.diff([moment.time for moment in moments]) >= 0).all()


@pytest.mark.parametrize("fps", [5, 15])
def test_cars_in_two_lanes(fps):
    rigs = [Rig("west", (-25, -9, 9), (-5, 0), fps=fps), Rig("east", (25, 9, 9), (5, 0), fps=fps)]
    cars = [
        Mover([(n * 2, -30 * (-1) ** n, 2 * (-1) ** n), (n * 2 + 5, 30 * (-1) ** n, 2 * (-1) ** n)], **CAR)
        for n in range(8)
    ]
    assert_exact(rigs, cars, 21, metres=3)


def test_an_id_lasts_across_a_blind_gap():
    rigs = [
        Rig("left", (2, -3, 5), (2, 2), is_blind_at=lambda at: at[0] > 4.5),
        *facing(is_blind_at=lambda at: at[0] < 7.5)[1:],
    ]
    assert_exact(rigs, crossers(4, every=3), 30)


def test_one_who_comes_in_is_not_one_who_has_just_gone_out():
    movers = [Mover([(0, 5, 2), (4, 0, 2)]), Mover([(5.5, 0, 2), (9.5, 5, 2)])]
    assert_exact(facing(), movers, 10)


def test_cameras_behind_a_wall_do_not_vote_a_person_away():
    rigs = around(4, is_blind_at=lambda at: True)
    rigs[0].is_blind_at = None
    moments = assert_exact(rigs, [Mover([(0, -2, 0), (4, 2, 1), (20, 2, 1)])], 20)
    assert all(len(moment.ids) == 1 for moment in moments if moment.time > 4)


def test_a_ghost_that_other_cameras_deny_is_no_visitor():
    rigs, person, ghost = around(4), Mover([(0, -3, -2), (8, 3, -2)]), Mover([(3, 0, 1), (5, 0.3, 1)])
    views = film(rigs[:1], [person, ghost], 8) + film(rigs[1:], [person], 8)
    views.sort(key=lambda view: view.time)
    assert visitors(follow(rigs, views)[1]) == 1
    untrusted = [replace(view, is_trusted=view.camera == "c0") for view in views]
    assert visitors(follow(rigs, untrusted)[1]) == 2
    assert visitors(follow(rigs, [view for view in views if view.camera == "c0"])[1]) == 2
    for keys in {"crop": [0, 0.8, 1, 1]}, {"ignore": [[[0.2, 0.2], [0.8, 0.2], [0.8, 0.8], [0.2, 0.8]]]}:
        looking_away = [rigs[0], *(replace(rig, keys=keys) for rig in rigs[1:])]
        assert visitors(follow(looking_away, views)[1]) == 2


@pytest.mark.parametrize(
    ("size", "labels", "names", "count"),
    [
        (CAR["size"], (2, 7), (), 1),
        (CAR["size"], (1, 2), ("person", "car", "truck"), 1),
        (CAR["size"], (0, 1), ("person", "car", "truck"), 2),
        ((0.4, 0.4, 1.7), (0, 2), (), 2),
    ],
)
def test_only_classes_that_detectors_confuse_are_joined(size, labels, names, count):
    rigs, views = around(2, radius=15), []
    for rig, label in zip(rigs, labels, strict=True):
        views += film([rig], [Mover([(0, -4, 0), (12, 4, 0)], size, label)], 12, names=names)
    assert visitors(follow(rigs, sorted(views, key=lambda view: view.time))[1]) == count


def test_cameras_that_number_a_class_differently():
    rigs, views = around(2), []
    for rig, names in zip(rigs, [("dog", "person"), ("person", "dog")], strict=True):
        views += film([rig], [Mover([(0, -2, 0), (4, 2, 0)], label=names.index("person"))], 4, names=names)
    _, moments = follow(rigs, sorted(views, key=lambda view: view.time))
    assert visitors(moments) == 1
    assert moments[-1].class_names[moments[-1].classes[0]] == "person"


def test_looks_tell_apart_two_who_change_places_unseen():
    rigs = [replace(rig, is_blind_at=lambda at: 8.5 < at[0] < 11) for rig in facing()]
    straight = [Mover([(n, -4, 0.5 + n), (n + 9, 8, 0.5 + n)]) for n in range(4)]
    crossing = [Mover([(12, 0, y), (19, 8.5, y), (21, 11, 5 - y), (24, 13, 5 - y)]) for y in (1.8, 3.2)]
    views = film(rigs, straight + crossing, 24, looks=np.random.default_rng(1).normal(size=(6, 32)))

    def keeps_its_id(views):
        moments = follow(rigs, views)[1]
        before, after = ([m for m in moments if start < m.time < start + 2] for start in (16, 22))
        return [set(ids_of(mover, before)) == set(ids_of(mover, after)) for mover in crossing]

    assert keeps_its_id(views) == [True, True]
    assert keeps_its_id([replace(view, looks=()) for view in views]) == [False, False]


@pytest.mark.parametrize(("score", "count"), [(0.9, 2), (0.6, 1)])
def test_a_weak_still_box_in_one_camera_is_no_visitor(score, count):
    rigs = facing()
    views = film(rigs, [Mover([(0, 0, 1), (10, 12, 1)]), Mover([(3, 1, 3.5), (10, 1, 3.5)])], 10)
    for view in views:
        if view.camera == "left":
            view.rows[view.rows[:, 3] < 330, 4] = score
    assert visitors(follow(rigs, views)[1]) == count


def test_late_detections_start_no_twin_behind_a_track():
    rigs = facing()
    views = film(rigs, crossers(2), 24)
    for view, older in zip(views[:15:-1], views[-17::-1], strict=True):
        view.rows, view.rows_age = older.rows, view.time - older.time
        view.tracks.detection_index[:] = -1
    assert visitors(follow(rigs, views)[1]) == 2
