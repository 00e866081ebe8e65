"""Fast objects, low frame rates, and the shapes that they need."""

import re

import numpy as np
import pytest

from edge_mot import EdgeMotError, track
from edge_mot.analytics import Counter
from edge_mot.cli.main import main
from edge_mot.config.shapes import Shape
from tests.analytics.test_counter import DOOR, QUEUE, Film, Line, Zone, person
from tests.analytics.truth import observed, occupants, rectangle

SIZE = (1280, 720)


def drive(shape, xs, fps, cars, rest=3.0):
    """Cars 160 px long, one after another. Returns the events, and the zone's mean occupancy."""
    counter, events, there = Counter(), [], []
    counter.count([shape])
    places = [(car, x) for car in range(cars) for x in [*xs, *[None] * round(rest * fps)]]
    for frame, (car, x) in enumerate(places + [(0, None)] * 200):
        boxes = [] if x is None else np.clip([[x - 80, 330, x + 80, 400]], 0, SIZE * 2)
        events += counter.update(observed(frame / fps, SIZE, [car + 1] * len(boxes), boxes))
        there.append(sum(occupants(counter).get(shape.name, {}).values()))
    return sorted(events, key=lambda event: event.time), np.mean(there[:-200])


def sequence(folder, rows, tables, fps=25):
    """A MOTChallenge folder with no pictures. Returns the arguments that track it."""
    length = max(row[0] for row in rows) + 10
    info = f"[Sequence]\nname=road\nframeRate={fps}\nseqLength={length}\nimWidth=1280\nimHeight=720\n"
    (folder / "seqinfo.ini").write_text(info)
    (folder / "det.txt").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    (folder / "site.toml").write_text(f'[[camera]]\nname = "road"\n{tables}')
    files = "--detections", folder / "det.txt", "--config", folder / "site.toml", "-o", folder / "out.txt"
    return ["track", *map(str, (folder, *files))]


def line(name, points):
    return f'[[camera.line]]\nname = "{name}"\npoints = {points}\n'


def test_cars_that_are_seen_three_times_all_cross():
    for start in (440, 570):  # Once beyond the line, or once before it.
        events, _ = drive(DOOR, [start, start + 130, start + 260], 5, 100)
        assert [event.direction for event in events] == ["in"] * 100


def test_cars_that_leap_into_or_over_a_zone_enter_and_leave():
    for width, start in ((256, 90), (100, 100)):
        zone = rectangle("zone", 0.5, 0.2, 0.5 + width / 1280, 0.9)
        events, _ = drive(zone, range(start, 1200, 175), 5, 20)
        assert [event.direction for event in events] == ["in", "out"] * 20
        assert [event.dwell for event in events[1::2]] == pytest.approx([width / 875] * 20, abs=0.002)


@pytest.mark.parametrize(("left", "last"), [(0.5, 1280), (0.8, 1350), (0.5, 900)], ids=["on", "edge", "wall"])
def test_a_visit_ends_when_a_car_leaves(left, last):
    xs = np.arange(100, last, 256 / 0.56 / 25)
    events, occupancy = drive(rectangle("zone", left, 0.2, left + 0.2, 0.9), xs, 25, 10, rest=1)
    assert [event.dwell for event in events[1::2]] == pytest.approx([0.56] * 10, rel=0.05)
    assert occupancy == pytest.approx(0.56 / (len(xs) / 25 + 1), rel=1.1 / 14)  # One frame of its 14.


def test_cars_that_come_down_from_the_top_cross_a_line_near_it(tmp_path, capsys):
    rows = []
    for car in range(10):
        for step, bottom in enumerate(range(10, 800, 20)):
            top = max(bottom - 100, 0)
            rows.append((1 + 30 * car + step, -1, 600, top, 70, min(bottom, 720) - top, 0.9))
    assert main(sequence(tmp_path, sorted(rows), line("top", [[0, 60 / 720], [1, 60 / 720]]))) == 0
    assert "line top: in 0, out 10" in capsys.readouterr().out


def test_in_a_recording_an_object_has_its_final_class_at_every_line(tmp_path, capsys):
    rows = [(n + 1, -1, 100 + 12 * n, 300, 160, 90, 0.9, 7 if n < 21 else 2, -1, -1) for n in range(80)]
    lines = line("first", [[0.25, 0], [0.25, 1]]) + line("second", [[0.8, 0], [0.8, 1]])
    arguments = sequence(
        tmp_path,
        rows,
        lines + 'classes = ["2"]\n' + line("cars", [[0.25, 0], [0.25, 1]]) + 'classes = ["2"]\n',
    )
    results = track(tmp_path, detections=tmp_path / "det.txt", config=tmp_path / "site.toml")
    assert [(e.name, e.class_name) for result in results for e in result.events] == [
        ("first", "7"),
        ("second", "2"),
    ]
    assert main(arguments) == 0
    assert re.findall(r"line (\w+): in (\d)", capsys.readouterr().out) == [
        ("first", "1"),
        ("second", "1"),
        ("cars", "1"),
    ]


def test_a_passer_by_is_no_visit_below_the_least_dwell():
    queue = Zone("queue", QUEUE.points, min_dwell=5.0)
    film = Film(queue).walk(range(205, 500, 10))
    assert film.totals.figures(queue)["occupancy"] == 0
    assert film.walk(range(505, 800, 10)).ways == []
    film.walk(range(205, 500, 10), id=2).show(person(500, id=2), frames=40)
    assert film.totals.figures(queue)["occupancy"] == 1
    came, went = film.walk(range(505, 800, 10), id=2).events
    assert went.dwell == pytest.approx(went.time - came.time) == pytest.approx(8.0)


def test_a_bent_line_counts_each_way_through_any_of_its_parts():
    gate = Line("gate", ((0.3, 0.1), (0.3, 0.8), (0.7, 0.8), (0.7, 0.1)))
    assert Film(gate).walk(range(200, 800, 10)).ways == ["in", "out"]
    assert Film(gate).walk([200, 800]).ways == ["in", "out"]
    assert Film(gate).walk(range(200, 800, 10), y=550).ways == []


@pytest.mark.parametrize("points", [[[0, 0], [1, 0]], [[1, 0.2], [1, 0.9]], [[0, 0], [0, 1], [1, 1]]])
def test_a_line_along_the_frames_edge_is_refused(tmp_path, points):
    (tmp_path / "site.toml").write_text('[[camera]]\nname = "road"\n' + line("edge", points))
    with pytest.raises(EdgeMotError, match="runs along the edge of the frame"):
        next(track([np.zeros((8, 8, 3), np.uint8)], config=tmp_path / "site.toml"))
    assert not Shape("line", "corner to corner", ((0, 0), (1, 1))).hugs_the_edge(None)


def test_a_detector_that_does_not_keep_up_is_said_to(shared, tmp_path, capsys):
    pets = shared / "data/mot15/PETS09-S2L1"
    (tmp_path / "site.toml").write_text('[[camera]]\nname = "pets"\n' + line("door", [[0.5, 0], [0.5, 1]]))
    options = {"detections": pets / "det/nano.txt", "config": tmp_path / "site.toml", "cues": "none"}
    for delay, is_slow in ((2000, True), (200, False)):
        assert len(list(track(pets, simulate_delay_ms=delay, **options))) == 795
        assert ("not keeping up" in capsys.readouterr().err) == is_slow


@pytest.mark.parametrize("seed", range(20))
def test_jitter_along_a_line_and_past_its_ends_is_no_crossing(seed):
    random, film = np.random.default_rng(seed), Film(Line("kerb", ((0.4, 0.5), (0.6, 0.5))))
    for x in range(200, 800, 10):
        film.show(person(x, 300 + random.uniform(-3, 3)))
    assert film.ways == []


def test_a_car_that_brakes_out_of_sight_makes_one_visit():
    film = Film(QUEUE).walk(range(100, 560, 50), width=80, height=50).show(frames=10)
    assert film.totals.figures(QUEUE)["occupancy"] == 0
    film.show(person(600, width=80, height=50), frames=50)
    assert (film.ways, film.totals.figures(QUEUE)["occupancy"]) == (["in"], 1)
    assert film.walk(range(605, 800, 10), width=80, height=50).events[1].dwell == pytest.approx(7.5, abs=0.2)


def test_one_who_sways_at_the_frames_edge_makes_one_visit():
    film = Film(Zone("all", ((0, 0), (1, 0), (1, 1), (0, 1))))
    for y in [*range(500, 600, 10), *[596, 612, 628, 628, 612, 596, 590, 590, 590] * 10]:
        film.show(person(500, min(y, 600), height=100 - max(y - 600, 0)))
    assert film.ways == ["in"]


def test_an_outage_makes_no_visit_of_a_passer_by():
    film = Film(Zone("queue", QUEUE.points, min_dwell=5.0)).walk(range(205, 500, 10))
    film.counter.restart()
    assert film.walk(range(505, 800, 10), id=2).show(frames=100).ways == []


def test_one_who_is_hidden_by_a_cover_has_no_dwell():
    film = Film(QUEUE).walk(range(205, 500, 10)).show(frames=20).show(frames=100, blind=True)
    assert [(event.direction, event.dwell) for event in film.events] == [("in", None), ("out", None)]
