from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mot import Event, Observation, Result, Tracks
from edge_mot.analytics import Counter
from edge_mot.analytics.geometry import outline_of
from edge_mot.analytics.totals import Totals
from edge_mot.config import Site
from edge_mot.config.shapes import Shape
from edge_mot.core.frame import Frame
from edge_mot.outputs.drawing import Annotator
from tests.analytics.truth import occupants

Line, Zone = partial(Shape, "line"), partial(Shape, "zone")
DOOR = Line("door", ((0.5, 0.0), (0.5, 1.0)))
QUEUE = Zone("queue", ((0.3, 0.2), (0.7, 0.2), (0.7, 0.9), (0.3, 0.9)))


def person(x, y=400, id=1, hidden=False, kind=0, width=40, height=100):
    return id, (x - width / 2, y - height, x + width / 2, y), kind, hidden


class Film:
    """Ten frames a second, at 1000×600."""

    def __init__(self, *shapes, visits=()):
        self.counter, self.totals, self.time, self.size, self.events = (
            Counter(),
            Totals(),
            0.0,
            (1000, 600),
            [],
        )
        self.counter.count(shapes)
        self.counter.restart([Event("gate", 0, "zone", "queue", "in", "person", id) for id in visits])

    def show(self, *rows, frames=1, detected=True, frozen=False, blind=False):
        ids, boxes, classes, hidden = zip(*rows, strict=True) if rows else ((),) * 4
        boxes, unused = np.array(boxes, float).reshape(-1, 4), np.ones(len(rows))
        tracks = Tracks(
            np.array(ids, int), boxes, unused, np.array(classes, int), unused, np.array(hidden, bool)
        )
        for _ in range(frames):
            self.time += 0.1
            names, still = ("person", "car", "bus"), np.zeros((len(rows), 2))
            self.last = Observation(
                "gate", 0, self.time, self.size, tracks, still, (), names, detected, frozen, blind=blind
            )
            for event in self.counter.update(self.last):
                self.events.append(event)
                self.totals.add(event)
            self.totals.occupants = occupants(self.counter)
        return self

    def walk(self, xs, **options):
        for x in xs:
            self.show(person(x, **options))
        return self

    @property
    def ways(self):
        return [event.direction for event in self.events]


def test_in_is_from_the_right_to_the_left_of_one_who_walks_along_the_line():
    # Walking down the picture, your right is the picture's left.
    assert Film(DOOR).walk(range(400, 600, 10)).ways == ["in"]
    assert Film(DOOR).walk(range(600, 400, -10)).ways == ["out"]
    assert Film(Line("door", DOOR.points[::-1])).walk(range(400, 600, 10)).ways == ["out"]
    film = Film(Line("across", ((0.0, 0.5), (1.0, 0.5))))
    for y in range(400, 200, -10):
        film.show(person(500, y))
    assert film.ways == ["in"]


def test_there_and_back_counts_both_ways():
    assert Film(DOOR).walk([*range(400, 600, 10), *range(600, 400, -10)]).ways == ["in", "out"]


def test_one_frame_on_the_far_side_is_no_crossing():
    assert Film(DOOR).walk([450, 450, 450, 550, 450, 450, 450]).ways == []


def test_one_who_is_on_the_line_at_a_restart_is_not_counted_again():
    assert Film(DOOR).walk(range(499, 600, 10)).ways == []


def test_passing_beyond_the_end_is_no_crossing():
    short = Line("door", ((0.5, 0.0), (0.5, 0.5)))
    assert Film(short).walk(range(400, 600, 10), y=320).ways == []
    assert Film(short).walk(range(400, 600, 10), y=280).ways == ["in"]


def test_feet_below_the_frame_still_cross_a_line_that_reaches_its_edge():
    assert Film(DOOR).walk(range(400, 600, 10), y=650).ways == ["in"]


def test_a_line_near_the_edge_can_be_crossed_by_a_large_box():
    film = Film(Line("kerb", ((0.0, 0.98), (1.0, 0.98))))
    for y in range(500, 700, 10):
        film.show(person(500, min(y, 600), width=300, height=min(y, 600) - (y - 300)))
    assert film.ways == ["out"]


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=80))
def test_jitter_on_the_way_across_counts_once(jitter):
    xs = [*range(400, 490, 10), *(500 + x for x in jitter), *range(510, 600, 10)]
    assert Film(DOOR).walk(xs).ways == ["in"]
    assert Film(Zone("right", ((0.5, 0), (1, 0), (1, 1), (0.5, 1)))).walk(xs).ways == ["in"]


def test_a_hidden_box_completes_no_crossing_and_its_return_completes_one():
    film = Film(DOOR).walk(range(400, 480, 10)).walk(range(480, 600, 10), hidden=True)
    assert film.ways == []
    assert film.show(frames=30).walk([600, 610, 620]).ways == ["in"]
    assert Film(DOOR).walk([450, 460]).walk(range(470, 600, 10), hidden=True).walk([460, 450]).ways == []


def test_a_parked_car_whose_wheels_are_covered_now_and_then_crosses_nothing():
    film = Film(Line("kerb", ((0.0, 0.6), (1.0, 0.6))))
    for _ in range(5):
        film.show(person(500, 400, width=200, height=120), frames=20)
        film.show(person(500, 330, width=200, height=50), frames=20)
    assert film.ways == []


def test_a_parked_car_enters_once_under_any_number_of_ids():
    film = Film(QUEUE)
    for id in range(1, 5):
        film.show(person(500, id=id, kind=1), frames=200).show(frames=100)
    assert film.ways == ["in"]
    film.walk(range(500, 800, 10), id=5, kind=1)
    assert [(event.direction, event.track_id) for event in film.events] == [("in", 1), ("out", 1)]
    assert film.events[1].dwell == pytest.approx(122.1, abs=0.2)


def test_a_zone_gives_occupancy_entries_exits_and_dwell():
    film = Film(QUEUE).walk(range(205, 500, 10))
    assert film.totals.figures(QUEUE)["occupancy"] == 1
    film.show(frames=30).walk(range(505, 800, 10))
    figures = {"occupancy": 0, "entries": 1, "exits": 1, "mean_dwell": 7.0}
    assert film.totals.report([QUEUE]) == {
        "lines": {},
        "zones": {"queue": figures | {"longest_wait": 0, "by_class": {"person": figures}}},
    }


def test_a_new_id_after_a_hidden_spell_in_a_zone_is_no_new_entry():
    film = (
        Film(QUEUE).walk(range(200, 450, 10)).show(frames=10).walk(range(550, 800, 10), id=2).show(frames=60)
    )
    assert [(event.direction, event.track_id) for event in film.events] == [("in", 1), ("out", 1)]
    assert Film(QUEUE).walk(range(200, 350, 10)).walk([650, 650], id=2).ways == ["in", "in"]
    assert (
        Film(QUEUE).show(person(500), frames=3).show(person(500), person(530, id=2), frames=3).ways
        == ["in"] * 2
    )


def test_one_who_vanishes_in_a_zone_left_when_last_seen():
    film = Film(QUEUE).walk(range(310, 500, 10)).show(frames=60)
    assert film.ways == ["in", "out"]
    assert film.events[1].dwell == pytest.approx(1.8)


def test_a_zone_that_is_the_whole_frame_holds_boxes_at_its_edge():
    film = Film(Zone("all", ((0, 0), (1, 0), (1, 1), (0, 1))))
    for y in [598, 603] * 20:
        film.show(person(500, y))
    assert film.ways == ["in"]


def test_a_silent_detector_or_camera_makes_nobody_leave_and_enter():
    film = Film(QUEUE).walk([400, 410]).show(frames=100, detected=False).walk([600, 600], id=2)
    film.time += 3600
    assert film.walk([500, 500], id=3).show(person(500, id=3), frames=100).ways == ["in"]


def test_a_zone_empties_when_the_detector_runs_only_every_few_seconds():
    film = Film(QUEUE)
    for rows in [[person(500)]] * 6 + [[]] * 8:
        film.show(*rows).show(*rows, frames=69, detected=False)
    assert film.ways == ["in", "out"]
    assert film.events[1].dwell == pytest.approx(41.8, abs=0.2)


def test_visits_go_on_after_a_restart():
    film = Film(QUEUE, visits=[7, 8]).show(person(500, id=2000), frames=70).walk(range(505, 800, 10), id=2000)
    assert [(e.direction, e.track_id, e.dwell) for e in film.events] == [("out", 8, None), ("out", 7, None)]


def test_an_event_says_where_and_when_it_happened():
    (event,) = Film(DOOR).walk(range(400, 600, 10), y=300).events
    assert event == Event("gate", pytest.approx(1.1), "line", "door", "in", "person", 1, (0.5, 0.5))


def test_new_shapes_disturb_none_that_stay():
    film = Film(DOOR, QUEUE)
    for x in range(205, 800, 10):
        film.counter.count([DOOR, QUEUE, Line("other", ((x / 1000, 0), (x / 1000, 0.1)))])
        film.show(person(x))
    assert film.events == Film(DOOR, QUEUE).walk(range(205, 800, 10)).events
    assert film.ways == ["in", "in", "out"]


def test_a_visit_goes_on_in_a_moved_zone_and_ends_in_a_removed_one():
    film = Film(QUEUE).show(person(500), frames=20)
    film.counter.count([Zone("queue", ((0.2, 0.2), (0.7, 0.2), (0.7, 0.9), (0.2, 0.9)))])
    assert film.show(person(500), frames=100).ways == ["in"]
    film.counter.count([])
    assert film.show(person(500), frames=60).ways == ["in", "out"]


def test_a_new_frame_size_moves_nobody_across_a_line():
    film = Film(DOOR).walk([400, 410, 420])
    film.size = (2000, 1200)
    assert film.walk([840, 860, 880], y=800).ways == []
    assert film.walk(range(900, 1100, 20), y=800).ways == ["in"]


def test_classes_groups_and_anchors():
    vehicles = Line("road", DOOR.points, {"car": "vehicle", "bus": "vehicle"}, others=False)
    film = Film(vehicles, heads := Line("heads", ((0.5, 0.0), (0.5, 0.55)), anchor="top"))
    for x in range(400, 600, 10):
        film.show(person(x), person(x, 420, id=2, kind=1), person(1000 - x, 500, id=3, kind=2))
    assert [film.totals.describe(shape, by_class=True) for shape in (vehicles, heads)] == [
        "road: in 1, out 1",
        "heads: in 2, out 0 (car: in 1, out 0; person: in 1, out 0)",
    ]
    assert film.totals.figures(vehicles)["by_class"] == {"vehicle": {"in": 1, "out": 1}}


def test_old_tracks_are_forgotten():
    film = Film(DOOR, QUEUE)
    for id in range(1, 1500):
        film.show(person(320 + 150 * id % 360, 200 + 110 * (id % 3), id=id, kind=id % 2), frames=2)
    assert len(film.counter._lines["door"].sides) <= len(film.counter._identities.by_any_id) <= 305


def test_distances_to_a_concave_zone_agree_with_opencv():
    import cv2

    zone = Zone("L", ((0.1, 0.1), (0.9, 0.2), (0.8, 0.4), (0.4, 0.4), (0.4, 0.9), (0.1, 0.9)))
    points = np.random.default_rng(0).integers(0, 100, (500, 2)) * 10.0
    outline = np.float32(zone.points) * 1000
    expected = [cv2.pointPolygonTest(outline, point, True) for point in points.tolist()]
    assert [outline_of(zone, (1000, 1000)).distance(*point) for point in points] == pytest.approx(
        expected, abs=1e-3
    )


def drawn(film, shape):
    result = Result(
        **vars(film.last), frame=Frame.from_image(np.zeros((300, 500, 3), np.uint8)), detections=None
    )
    site = Site(
        camera=[{"name": "gate", "line": [{"name": shape.name, "points": np.array(shape.points).tolist()}]}]
    )
    return Annotator((500, 300), site).draw(result, film.totals)


def test_the_overlay_shows_the_line_its_way_in_and_a_total_that_changes():
    film = Film(DOOR).show()
    before, after = drawn(film, DOOR), drawn(film.walk(range(400, 600, 10)).show(), DOOR)
    assert before[280, 250].any() and before[149, 262].any() and not before[149, 238].any()
    assert (before[:25] != after[:25]).any() and (before[25:] == after[25:]).all()


@pytest.mark.parametrize("change", [None, "shapes", "stream"])
@pytest.mark.parametrize("gap", [6, 3600])
def test_an_outage_is_in_no_dwell_time(gap, change):
    film = Film(QUEUE).show(person(500), frames=20)
    if change:
        film.counter.count([QUEUE, DOOR])
    if change == "stream":
        film.counter.restart()
    film.time += gap
    film.walk(range(605, 800, 10), id=2)
    assert film.ways == ["in", "out"]
    assert (film.events[1].dwell is None) == (gap > 10 or change == "stream")


@pytest.mark.parametrize("before", [300, 0], ids=["entered before", "zone drawn meanwhile"])
def test_a_frozen_picture_is_in_no_dwell_time_and_spoils_no_later_visit(before):
    film = Film(QUEUE).show(person(500), frames=before).show(person(500), frames=600, frozen=True)
    film.show(person(500), person(650, id=2), frames=5, frozen=True).show(person(650, id=2), frames=15)
    film.show(frames=700)
    assert film.ways == ["in", "in", "out", "out"]
    assert {event.track_id: event.dwell for event in film.events[2:]} == {1: None, 2: pytest.approx(1.9)}


def test_stale_visits_are_not_counted_beside_new_entries():
    film = Film(QUEUE, visits=[7, 8])
    for x in range(250, 400, 10):
        film.show(person(600, id=20), person(x, id=21))
    assert film.ways == ["out", "in"]
    assert [event.dwell is None for event in film.show(frames=100).events[2:]] == [True, False]


def test_a_name_that_the_font_lacks_is_drawn_as_a_number():
    first, second = (drawn(Film().show(), Line(name, DOOR.points)) for name in ("入口", "line 1"))
    assert first.any() and (first == second).all()


def test_a_crowd_that_crosses_at_once_is_counted_whole():
    film = Film(DOOR, QUEUE)
    for x in range(200, 801, 150):
        film.show(*(person(x, 200 + id / 2, id=id) for id in range(1, 601)))
    film.show()
    assert film.totals.figures(DOOR)["in"] == film.totals.figures(QUEUE)["exits"] == 600
