import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mot import EdgeMotError, Event, Pipeline, track
from edge_mot._analytics import GroundView, Paths
from edge_mot.analytics.spread import joined, merged, percentile, spread_of
from edge_mot.analytics.totals import SPEED_KEYS, Sum, Totals
from edge_mot.cli.main import main
from edge_mot.config.ground import Ground
from edge_mot.config.lens import projection_of
from edge_mot.config.shapes import Measure
from edge_mot.core.event import speed_text
from tests.analytics import junction
from tests.analytics.test_movements import analysis_of
from tests.analytics.test_vehicles import line, sequence
from tests.analytics.truth import observed

SQUARE = [[0, 0], [10, 0], [10, 10], [0, 10]]
FLAT = (
    "[camera.ground]\npoints = [[0, 0], [1, 0], [1, 1], [0, 1]]\n"
    "metres = [[0, 0], [64, 0], [64, 36], [0, 36]]\n"
)
DOOR = line("door", [[0.5, 0], [0.5, 1]])


def speeds_at_the_line(tmp_path, tables, boxes, fps=10):
    analysis, events = analysis_of(tmp_path, tables), []
    for index, box in enumerate(boxes):
        events += analysis.analyse(observed(index / fps, (1280, 720), [1], [box])).events
    return [event.speed_kmh for event in events + analysis.finish()]


def driving(xs, bottom=400):
    return [[x - 40, bottom - 50, x + 40, min(bottom, 720)] for x in xs]


@pytest.mark.parametrize(
    ("points", "metres", "words"),
    [
        (junction.POINTS[:3], SQUARE[:3], "give 4 to 200 points"),
        (junction.POINTS, [*SQUARE, [5, 5]], "there are 4 and 5"),
        ([[0.1, 0.1], [0.2, 0.2], [0.3, 0.3], [0.4, 0.4]], SQUARE, "points lie in a row"),
        ([[0.1, 0.1], [0.5, 0.1], [0.9, 0.1], [0.4, 0.9]], SQUARE, "points lie in a row, or all but one"),
        (junction.POINTS, [[0, 0], [5, 0], [10, 0], [0, 10]], "metres lie in a row"),
        (junction.POINTS, [[0, 0], [10, 0], [0, 10], [10, 10]], "order is crossed"),
        (junction.POINTS, [[10, 0], [0, 0], [10, 10], [0, 10]], "order is crossed"),
        (junction.POINTS, np.divide(SQUARE, 1e5).tolist(), "not degrees"),
        (np.multiply(junction.POINTS, 500).tolist(), SQUARE, "divide pixels"),
    ],
)
def test_points_that_fix_no_map_are_refused(tmp_path, points, metres, words):
    with pytest.raises(EdgeMotError, match=rf"camera\[gate\].ground.*{words}"):
        analysis_of(tmp_path, f"[camera.ground]\npoints = {points}\nmetres = {metres}\n")


def test_a_long_narrow_road_in_map_coordinates_is_a_ground():
    metres = np.add([[0, 0], [3.5, 0], [3.5, 120], [0, 120]], (616_000, 5_450_000))
    ground = Ground([[0.2, 0.95], [0.8, 0.95], [0.515, 0.2], [0.485, 0.2]], metres)
    assert ground.misfits.max() < 1e-3 and np.isnan(ground.to_metres(np.array([[0.5, 0.05]]))).all()


def test_check_says_how_well_the_points_fit(tmp_path, capsys):
    metres = [*junction.METRES, [0, 0], [5, 5]]
    points, metres[4] = junction.in_picture(metres).round(4).tolist(), [0, 1]
    tables = f'source = "0"\n[camera.ground]\npoints = {points}\nmetres = {metres}\n'
    (tmp_path / "c.toml").write_text(
        f'state_dir = "."\ndetector.model = "motion"\n[[camera]]\nname = "a"\n{tables}'
    )
    assert main(["check", str(tmp_path / "c.toml")]) == 0
    assert "point 5 is the worst, at 0." in capsys.readouterr().out


@pytest.mark.parametrize("fps", [2, 5, 30, 60])
def test_a_speed_is_right_at_any_rate(tmp_path, fps):
    boxes = driving(np.arange(100, 1200, 200 / fps))
    assert speeds_at_the_line(tmp_path, FLAT + DOOR, boxes, fps) == [36.0]


def test_a_speed_that_cannot_be_trusted_is_empty(tmp_path):
    assert speeds_at_the_line(tmp_path, FLAT + DOOR, driving([580, 700])) == [None]
    assert speeds_at_the_line(tmp_path, FLAT + DOOR, driving([500, 600, 780])) == [None]
    road = f"[camera.ground]\npoints = [[0.45, 0.3], [0.55, 0.3], [1, 1], [0, 1]]\nmetres = {SQUARE}\n"
    far, near, cut = (
        speeds_at_the_line(tmp_path, road + DOOR, driving(range(400, 900, 10), y)) for y in (175, 600, 740)
    )
    assert far == cut == [None] and near[0] > 0


def test_a_box_that_the_crop_cuts_does_not_spoil_a_speed(tmp_path):
    boxes = np.maximum(driving(range(580, 1200, 20)), (0.46 * 1280, 0, 0, 0))
    assert speeds_at_the_line(tmp_path, "crop = [0.46, 0, 1, 1]\n" + FLAT + DOOR, boxes) == [36.0]


def test_tracks_have_positions_and_speeds_and_the_last_event_is_not_lost(tmp_path, capsys):
    rows = [(n + 1, -1, 100 + 8 * n, 350, 80, 50, 0.9) for n in range(68)]
    arguments = sequence(tmp_path, rows, FLAT + DOOR)
    assert main([*arguments, "-o", str(tmp_path / "a.jsonl"), "-o", str(tmp_path / "a.csv")]) == 0
    assert "in 1, out 0, mean speed 36.0 km/h, 85th percentile 36." in capsys.readouterr().out
    first, later = (
        json.loads((tmp_path / "a.jsonl").read_text().splitlines()[n])["tracks"][0] for n in (1, 50)
    )
    assert first["speed_kmh"] is None and later["speed_kmh"] == pytest.approx(36, abs=0.2)
    assert later["position"] == pytest.approx([27, 20], abs=0.05)
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [row[key] for key in ("time", "seconds", "speed_kmh", "x")] == ["", "2.500", "36.0", "0.5000"]
    results = list(track(tmp_path, detections=tmp_path / "det.txt", config=tmp_path / "site.toml"))
    assert [event.speed_kmh for event in results[-1].events] == [36.0]


@given(st.lists(st.floats(20, 5000), min_size=1, max_size=200), st.floats(0, 1))
def test_a_spreads_percentiles_are_near_the_true_ones(values, share):
    spread = ""
    for number, value in enumerate(values):
        spread = (joined if number % 7 else merged)(spread, spread_of(value))
    assert percentile(spread, share, len(values)) == pytest.approx(np.quantile(values, share), rel=0.01)
    assert percentile(spread, share, len(values) + 1) is None


def brno_events(folder, tmp_path, step):
    """The times and speeds of the crossings, from one frame in `step`, which have a pixel more jitter."""
    rows = np.loadtxt(folder / "det/det.txt", delimiter=",")
    rows = rows[(rows[:, 0] - 1) % step == 0]
    rows[:, 0] = (rows[:, 0] - 1) // step + 1
    rows[:, 2:4] += np.random.default_rng(0).normal(0, step > 1, (len(rows), 2))
    np.savetxt(tmp_path / "det.txt", rows, "%g", ",")
    info = (folder / "seqinfo.ini").read_text()
    (tmp_path / "seqinfo.ini").write_text(
        info.replace("=50", f"={50 // step}").replace("=30000", f"={30000 // step}")
    )
    results = track(tmp_path, detections=tmp_path / "det.txt", config=folder / "site.toml")
    return [event for result in results for event in result.events]


def test_brnos_cars_are_measured_as_its_lidar_did_at_any_rate(shared, tmp_path):
    errors, cars = {50: [], 5: []}, 0
    for folder in sorted((shared / "data/brno").iterdir()):
        truth = np.loadtxt(folder / "speeds.csv", delimiter=",", skiprows=1)
        alone = truth[(abs(truth[:, :1] - truth[:, 0]) <= 0.8).sum(axis=1) == 1]
        cars, summaries = cars + len(alone), []
        for fps, own in errors.items():
            events = brno_events(folder, tmp_path, 50 // fps)
            for seconds, kmh in alone:
                event = min(events, key=lambda event: abs(event.time - seconds))
                own += (
                    [abs(event.speed_kmh - kmh)]
                    if abs(event.time - seconds) < 0.4 and event.speed_kmh
                    else []
                )
            total = sum(map(Sum.of, events), Sum())
            summaries.append([total.mean_speed, total.p85_speed])
            print(f"{folder.name} at {fps} fps: {summaries[-1]}, from {total.with_speed} of {total.count}")
        # One car more or less moves the percentile by a rank, and ranks there are up to 1.7 km/h apart.
        assert (np.abs(np.subtract(*summaries)) <= (1, 2)).all()
    for fps, own in errors.items():
        print(f"{fps} fps: {len(own)} of {cars} cars, with a mean error of {np.mean(own):.2f} km/h")
        assert len(own) >= 0.98 * cars > 500 and np.mean(own) <= (0.5 if fps == 50 else 0.8)


def test_a_speed_is_the_same_whenever_it_is_read(tmp_path):
    def findings():
        analysis = analysis_of(tmp_path, FLAT)
        for index, box in enumerate(driving(100 + np.arange(300) ** 1.2)):
            yield analysis.analyse(observed(index / 10, (1280, 720), [1], [box]))

    at_once = [found.read_speeds()[0] for found in findings()]
    assert len(set(at_once[20:])) > 50
    np.testing.assert_array_equal([found.read_speeds()[0] for found in list(findings())], at_once)


@given(st.integers(0, 10**6), st.integers(5, 40))
def test_a_speed_is_the_median_slope(seed, fps):
    random, paths = np.random.default_rng(seed), Paths()
    ground = GroundView(projection_of(np.diag([64, 36, 1])), (1280, 720), (0.5, 1), (0, 0, 1, 1))
    times = np.arange(2 * fps) / fps
    feet = times[:, None] * random.uniform(150, 200, 2) + 100 + random.normal(0, 0.5, (2 * fps, 2)).round()
    for time, (x, y) in zip(times, feet, strict=True):
        paths.follow(observed(time, (1280, 720), [1], [[x - 20, y - 50, x + 20, y]]), ground)
    times, feet = times[near := abs(times - 1.001) < 0.6], feet[near]
    earlier, later = np.triu_indices(len(times), 1)
    slopes = (feet[later] - feet[earlier]) / 20 / (times[later] - times[earlier])[:, None]
    assert paths.speed(1, 1.001, ground) == pytest.approx(3.6 * np.hypot(*np.median(slopes, axis=0)))


ROAD = FLAT.replace("64", "22").replace("36", "12.375")
SPEEDING = '[[camera.alert]]\nname = "fast"\nline = "door"\nspeed_above = 50\n'


def pushed(tmp_path, tables, frames, fps, **keys):
    """All the events, and the line's figures."""
    (tmp_path / "site.toml").write_text(f'[[camera]]\nname = "gate"\n{tables}')
    events, totals = [], Totals()
    with Pipeline(tmp_path / "site.toml", on_event=events.append, **keys) as pipeline:
        for index, boxes in enumerate(frames):
            boxes = np.clip(np.reshape(boxes, (-1, 4)), 0, (1280, 720) * 2)
            rows = [[*box, 0.9] for box in boxes if (box[2:] - box[:2]).min() > 10]
            pipeline.push("gate", detections=rows, frame_size=(1280, 720), time=fps and index / fps)
    for event in events:
        totals.add(event)
    return events, totals.figures(Measure("line", "door", has_speed=True))


def traffic(speeds, fps, metres=4.5):
    """One after another along the 22 m of road, each at another phase. A negative speed is leftwards."""
    half, random = metres * 640 / 22, np.random.default_rng(0)
    for kmh in speeds:
        step = abs(kmh) / 3.6 * 1280 / 22 / fps
        for x in np.arange(-half - random.uniform(0, step), 1280 + half, step):
            x, bottom = (x, 400) if kmh > 0 else (1280 - x, 600)
            yield np.add([x - half, bottom - 90, x + half, bottom], random.normal(0, 1, 4))
        yield from [[]] * (3 * fps)


def test_the_fastest_cars_have_speeds_at_a_low_frame_rate(tmp_path):
    events, figures = pushed(tmp_path, ROAD + DOOR + SPEEDING, traffic([40, 40, 100] * 10, 5), 5)
    assert (figures["in"], figures["speeds_measured"]) == (30, 30)
    assert [figures["mean_speed_kmh"], figures["p85_speed_kmh"]] == pytest.approx([60, 100], abs=1.5)
    assert sum(event.direction == "raised" for event in events) == 10


@pytest.mark.parametrize("metres", [12, 18, 25])
def test_a_lorry_that_is_hardly_or_never_seen_whole_has_a_speed(tmp_path, metres):
    events, _ = pushed(tmp_path, ROAD + DOOR, traffic([70, -70] * 3, 5, metres), 5)
    assert [event.speed_kmh for event in events] == pytest.approx([70] * 6, rel=0.03)


def test_a_car_that_the_bottom_edge_cuts_as_it_comes_nearer_has_its_speed(tmp_path):
    boxes = []
    for y in np.arange(-14.0, -30, -4):
        foot, beside = junction.in_picture([(0, y), (1, y)]) * (1280, 720)
        boxes.append(np.tile(foot, 2) + np.multiply([-1, -8, 1, 0], beside[0] - foot[0]))
    assert sum(box[3] < 710 for box in boxes) == 3
    tables = junction.GROUND + line("door", [[0, 0.85], [1, 0.85]])
    clipped = np.minimum(boxes[1:], 720)
    assert speeds_at_the_line(tmp_path, tables, clipped, fps=5) == pytest.approx([72], rel=0.01)


def test_each_direction_has_its_own_summary(tmp_path):
    _, figures = pushed(tmp_path, ROAD + DOOR, traffic([36, 36, -72], 10), 10)
    assert [figures[key] for key in SPEED_KEYS] == pytest.approx([48, 61, 3, 36, 36, 2, 72, 72, 1], rel=0.01)


def test_a_summary_is_empty_where_too_many_were_left_out():
    totals, door = Totals(), Measure("line", "door", has_speed=True)
    for way, speed in [("in", 40.0)] * 20 + [("out", 40.0), ("out", None)] * 5:
        totals.add(Event("gate", 0, "line", "door", way, "car", 1, speed_kmh=speed))
    figures = totals.figures(door)
    assert [figures[key] for key in SPEED_KEYS] == pytest.approx(
        [None, None, 25, 40, 40, 20, None, None, 5], abs=0.3
    )
    assert "no mean speed going out (only 5 of 10 measured)" in totals.describe(door, by_class=True)


def test_a_slow_belt_has_three_significant_figures(tmp_path):
    belt = FLAT.replace("64", "0.64").replace("36", "0.36")
    speeds = [
        speeds_at_the_line(tmp_path, belt + DOOR, driving(np.arange(550, 750, 2 * centimetres)))[0]
        for centimetres in (1, 2, 3)
    ]
    assert list(map(speed_text, [*speeds, 9.996, 108.44])) == ["0.0360", "0.0720", "0.108", "10.0", "108.4"]


def test_no_speed_rests_on_an_assumed_frame_rate(tmp_path):
    boxes, said = driving(range(400, 900, 20)), []
    events, _ = pushed(tmp_path, FLAT + DOOR + SPEEDING, boxes, None, report=said.append)
    assert [event.speed_kmh for event in events] == [None] and "no speeds" in said[0]
    events, _ = pushed(tmp_path, "fps = 10\n" + FLAT + DOOR, boxes, None)
    assert [event.speed_kmh for event in events] == pytest.approx([36], abs=0.2)


@pytest.mark.parametrize(("rate", "speed"), [([], ""), (["--fps", "10"], "36.0")])
def test_a_folder_of_images_has_speeds_only_at_a_rate_that_is_given(tmp_path, rate, speed):
    rows = [(n + 1, -1, 400 + 20 * n, 350, 80, 50, 0.9) for n in range(25)]
    _, _, *files = sequence(tmp_path, rows, FLAT + DOOR)
    (folder := tmp_path / "images").mkdir()
    for n in range(25):
        (folder / f"{n}.pgm").write_bytes(b"P5 1280 720 255\n" + bytes(1280 * 720))
    assert main(["track", str(folder), *files, *rate, "--cues", "none", "-o", str(tmp_path / "a.csv")]) == 0
    assert [row["speed_kmh"] for row in csv.DictReader((tmp_path / "a.csv").read_text().splitlines())] == [
        speed
    ]


def test_a_crossing_that_waits_for_its_speed_is_not_lost_when_the_pipeline_closes(tmp_path):
    boxes, said = driving(range(400, 700, 20)), []
    events, _ = pushed(tmp_path, FLAT + DOOR, boxes, 10)
    with Pipeline(tmp_path / "site.toml", report=said.append, fps=10) as pipeline:
        for box in boxes:
            assert not pipeline.push("gate", detections=[[*box, 0.9]], frame_size=(1280, 720)).events
    assert [event.name for event in events] == [event.name for event in pipeline.finish("gate")] == ["door"]
    assert "line door, 0 in at 1.2 s, 36." in said[0] and not pipeline.finish("gate")


def test_a_live_track_gives_the_crossing_that_was_waiting_when_its_source_ended(tmp_path):
    rows = [(n + 1, -1, 400 + 8 * n, 350, 80, 50, 0.9) for n in range(40)]
    sequence(tmp_path, rows, FLAT + DOOR, fps=50)
    results = track(tmp_path, detections=tmp_path / "det.txt", config=tmp_path / "site.toml", live=True)
    assert [event.name for result in results for event in result.events] == ["door"]
