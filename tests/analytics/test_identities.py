"""When a new ID continues an old one, for lines, zones and movements alike."""

from dataclasses import replace

import numpy as np
import pytest

from edge_mot import track
from edge_mot.analytics import Counter, Findings
from tests.analytics.test_classes import box, counted, play
from tests.analytics.test_counter import DOOR, QUEUE, Film, person
from tests.analytics.test_movements import PLACES, analysis_of, by, moves, walk
from tests.analytics.test_speeds import FLAT, driving
from tests.analytics.truth import observed

LOBBY = """
[[camera]]
name = "gate"
[[camera.zone]]
name = "lobby"
points = [[0.2, 0.2], [0.8, 0.2], [0.8, 0.9], [0.2, 0.9]]
"""


@pytest.mark.parametrize("fps", [5, 25])
@pytest.mark.parametrize(
    ("coming", "going", "pause"),
    [
        ((120, 0), (-120, 0), 3),
        ((120, 0), (-120, 0), 4.5),
        ((0, -25), (0, 25), 3),
        ((90, -50), (90, 50), 3),
        ((120, 0), (0, 90), 3),
        ((100, -20), (100, 20), 3),
        ((60, 0), (90, 0), 3),
    ],
    ids=["side", "later", "far and slow", "slanting", "corner", "along the wall", "the same way"],
)
def test_one_who_comes_out_of_a_door_is_not_the_one_who_went_in(coming, going, pause, fps):
    counter, events = Counter(), []
    counter.count([QUEUE])
    for time in np.arange(0, 60, 1 / fps):
        pair, since = time // 20, time % 20 - 5
        ids = [2 * pair + 1] if since <= 0 else [2 * pair + 2] if pause <= since < pause + 5 else []
        x, y = np.add((640, 400), np.multiply(*((coming, since) if since <= 0 else (going, since - pause))))
        events += counter.update(
            observed(time, (1280, 720), ids, [box("person", x, y, 50, 130)[:4]] * len(ids))
        )
    assert [event.direction for event in events].count("in") == 6


@pytest.mark.parametrize("halt", [0, 1])
def test_ten_who_go_in_at_a_door_and_ten_who_come_out_make_twenty_entries(tmp_path, halt):
    def scene(time):
        away = abs(time % 15 - 6.5) - 1.5
        return [box("person", 640 - 120 * max(away - halt, 0), 400, 50, 130)] if 0 <= away < 5 else []

    assert counted(play(tmp_path, scene, 150, 10, LOBBY), "lobby") == {"person": 20}


def test_one_who_passes_behind_a_pillar_is_one_to_a_line_a_zone_and_a_movement(tmp_path):
    zone = '[[camera.zone]]\nname = "z"\npoints = [[0.3, 0], [0.7, 0], [0.7, 1], [0.3, 1]]\n'
    analysis, events = analysis_of(tmp_path, PLACES + zone + moves("ac")), []
    for index, x in enumerate(range(105, 900, 10)):
        ids = [1] if x < 430 else [2] if x > 600 else []
        found = analysis.analyse(
            observed(index / 10, (1000, 600), ids, [[x - 20, 300, x + 20, 400]] * len(ids))
        )
        events += found.events
    assert [(event.name, event.dwell) for event in events] == [
        *(("a", None), ("z", None), ("b", None)),
        *(("z", 4.0), ("c", None), ("ac", 6.0)),
    ]
    assert events[2].time == pytest.approx(3.95)


@pytest.mark.parametrize(
    ("waited", "then", "entries"),
    [
        (2, range(500, 400, -10), 2),
        (4, range(500, 400, -10), 2),
        (3, [500] * 8 + [*range(500, 400, -10)], 2),
        (4, [500] * 20 + [490, 470, 450], 1),
        (15, range(500, 400, -10), 1),
    ],
    ids=["opens the door", "waits for it", "pauses as it comes out", "is still standing", "had settled"],
)
def test_one_who_waits_at_a_door_is_not_the_one_who_comes_out_at_once(waited, then, entries):
    film = Film(QUEUE).walk(range(400, 500, 10)).show(person(500), frames=10 * waited).show(frames=30)
    assert film.walk(then, id=2).show(frames=10).ways.count("in") == entries


@pytest.mark.parametrize("stop", range(30, 42))
def test_a_newcomer_s_crossing_is_counted_once_wherever_a_file_is_stopped_and_resumed(stop):
    def frame(index):
        x = 200 + 10 * index
        ids = [1] if x < 470 else [2] if x > 510 else []
        return observed(index / 10, (1000, 600), ids, [[x - 20, 300, x + 20, 400]] * len(ids))

    first, second, findings = Counter(), Counter(), Findings()
    first.count([DOOR])
    second.count([DOOR])
    events = [event for index in range(stop) for event in first.update(frame(index))]
    first.finish(findings)
    events += [event for index in range(60) for event in second.update(frame(index), index < stop)]
    assert [event.direction for event in events + findings.events] == ["in"]


def test_one_who_halts_out_of_sight_and_sets_off_again_is_one():
    film = Film(QUEUE).walk(range(400, 500, 10)).show(frames=25)
    assert film.walk([505 + step**2 / 5 for step in range(20)], id=2).ways == ["in"]


def test_a_long_stay_under_a_second_id_still_ends_a_movement(tmp_path):
    bay = '[[camera.zone]]\nname = "z"\npoints = [[0.6, 0], [1, 0], [1, 1], [0.6, 1]]\nmin_dwell = 90\n'
    steps = [*by(1, 105, 700), *[(1, 700)] * 50, *[None] * 10, *[(2, 700)] * 900]
    assert [made[:2] for made in walk(analysis_of(tmp_path, PLACES + bay + moves("az")), steps)] == [
        ("movement", "az")
    ]


@pytest.mark.parametrize(
    ("xs", "keys"),
    [
        (range(600, 700, 10), {"width": 20, "height": 50}),
        (range(600, 700, 10), {"kind": 1}),
        (range(600, 520, -10), {}),
        ([600] * 20, {}),
    ],
    ids=["half the size", "another class", "coming the other way", "standing"],
)
def test_another_object_on_a_lost_ones_course_is_no_crossing(xs, keys):
    assert Film(DOOR).walk(range(300, 450, 10)).show(frames=15).walk(xs, id=2, **keys).ways == []


def test_one_who_comes_back_under_the_old_id_was_not_the_newcomer():
    film = Film(QUEUE).show(person(500), frames=10).show(person(530, id=2), frames=3)
    assert film.totals.figures(QUEUE)["occupancy"] == 1
    assert film.show(person(500), person(530, id=2)).ways == ["in", "in"]
    assert film.events[1].time == pytest.approx(1.1)


@pytest.mark.parametrize(("likeness", "entries"), [(0.8, 1), (0, 1), (-0.8, 2)])
def test_a_stranger_on_a_parked_objects_spot_is_told_by_its_looks(likeness, entries):
    counter, events = Counter(), []
    counter.count([QUEUE])
    for index in range(100):
        ids = [1] if index < 50 else [2] if index >= 70 else []
        seen = observed(index / 10, (1000, 600), ids, [[450, 300, 550, 400]] * len(ids))
        events += counter.update(replace(seen, likenesses={2: {1: likeness}} if index == 70 else {}))
    assert sum(event.direction == "in" for event in events) == entries


def test_a_newcomer_is_settled_when_the_recording_ends():
    film, findings = Film(DOOR).walk(range(300, 490, 10)).show(frames=3), Findings()
    film.walk([520, 530, 540], id=2).counter.finish(findings)
    assert film.ways == [] and [event.direction for event in findings.events] == ["in"]


def test_a_crossing_that_waits_when_a_file_ends_is_on_its_last_frame(tmp_path):
    (tmp_path / "site.toml").write_text(f'[[camera]]\nname = "gate"\n{PLACES}')
    (tmp_path / "seqinfo.ini").write_text(
        "[Sequence]\nframeRate=10\nseqLength=42\nimWidth=1000\nimHeight=600\n"
    )
    frames = [*range(1, 19), *range(39, 43)]
    (tmp_path / "det.txt").write_text("".join(f"{n},-1,{260 + 8 * n},300,40,100,0.9\n" for n in frames))
    keywords = {"detections": tmp_path / "det.txt", "config": tmp_path / "site.toml", "lost_seconds": 0.3}
    *earlier, last = track(tmp_path, **keywords)
    assert not any(result.events for result in earlier)
    assert [(event.name, event.track_id) for event in last.events] == [("b", 2)]


def test_an_exit_under_a_second_id_has_its_speed(tmp_path):
    zone = '[[camera.zone]]\nname = "z"\npoints = [[0.2, 0], [0.8, 0], [0.8, 1], [0.2, 1]]\n'
    analysis, events = analysis_of(tmp_path, FLAT + zone), []
    for index, x in enumerate(range(105, 1200, 10)):
        ids = [1] if x < 560 else [2] if x > 740 else []
        events += analysis.analyse(observed(index / 10, (1280, 720), ids, driving([x]) * len(ids))).events
    assert [(event.direction, event.speed_kmh) for event in events] == [("in", 18), ("out", 18)]


@pytest.mark.parametrize(("empty", "made"), [(20, [("movement", "ac", None)]), (0, [])])
def test_a_track_that_begins_just_past_a_line_passed_it_unless_nobody_was_looking(tmp_path, empty, made):
    assert walk(analysis_of(tmp_path, PLACES + moves("ac")), [*[None] * empty, *by(1, 235, 900)]) == made
