import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mot import EdgeMotError, track
from edge_mot._analytics import GroundView, Paths
from edge_mot.analytics.spread import joined, merged, percentile, spread_of
from edge_mot.cli.main import main
from edge_mot.config.ground import Ground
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
    assert speeds_at_the_line(tmp_path, FLAT + DOOR, driving([500, 620, 740])) == [None]
    assert speeds_at_the_line(tmp_path, FLAT + DOOR, driving(range(100, 1200, 20), bottom=740)) == [None]
    road = f"[camera.ground]\npoints = [[0.45, 0.3], [0.55, 0.3], [1, 1], [0, 1]]\nmetres = {SQUARE}\n"
    far, near = (
        speeds_at_the_line(tmp_path, road + DOOR, driving(range(400, 900, 10), y)) for y in (175, 600)
    )
    assert far == [None] and near[0] > 0


def test_a_box_that_the_crop_cuts_gives_no_speed(tmp_path):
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
    assert percentile(spread, share, len(values)) == pytest.approx(np.quantile(values, share), rel=0.008)
    assert percentile(spread, share, len(values) + 1) is None


@pytest.mark.parametrize(("step", "most"), [(1, 0.5), (5, 0.7)], ids=["50 fps", "10 fps"])
def test_brnos_cars_are_measured_as_its_lidar_did(shared, tmp_path, step, most):
    errors, cars = [], 0
    for folder in sorted((shared / "data/brno").iterdir()):
        rows = np.loadtxt(folder / "det/det.txt", delimiter=",")
        rows = rows[(rows[:, 0] - 1) % step == 0]
        rows[:, 0] = (rows[:, 0] - 1) // step + 1
        rows[:, 2:4] += np.random.default_rng(0).normal(0, step > 1, (len(rows), 2))
        np.savetxt(tmp_path / "det.txt", rows, "%g", ",")
        info = (folder / "seqinfo.ini").read_text()
        (tmp_path / "seqinfo.ini").write_text(
            info.replace("=50", f"={50 // step}").replace("=30000", f"={30000 // step}")
        )
        files = (
            "--detections",
            tmp_path / "det.txt",
            "--config",
            folder / "site.toml",
            "-o",
            tmp_path / "e.csv",
        )
        assert main(["track", *map(str, (tmp_path, *files))]) == 0
        events = np.genfromtxt(tmp_path / "e.csv", delimiter=",", skip_header=1, usecols=(1, 10))
        truth = np.loadtxt(folder / "speeds.csv", delimiter=",", skiprows=1)
        for seconds, kmh in truth[(abs(truth[:, :1] - truth[:, 0]) <= 0.8).sum(axis=1) == 1]:
            at, speed = events[abs(events[:, 0] - seconds).argmin()]
            cars += 1
            errors += [abs(speed - kmh)] if abs(at - seconds) < 0.4 and speed > 0 else []
    print(f"{len(errors)} of {cars} cars, with a mean error of {np.mean(errors):.2f} km/h")
    assert len(errors) >= 0.98 * cars > 500 and np.mean(errors) <= most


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
    ground = GroundView(np.diag([64, 36, 1]), (1280, 720), (0.5, 1), (0, 0, 1, 1))
    times = np.arange(2 * fps) / fps
    feet = times[:, None] * random.uniform(150, 200, 2) + 100 + random.normal(0, 0.5, (2 * fps, 2)).round()
    for time, (x, y) in zip(times, feet, strict=True):
        paths.follow(observed(time, (1280, 720), [1], [[x - 20, y - 50, x + 20, y]]), ground)
    times, feet = times[near := abs(times - 1.001) < 0.6], feet[near]
    earlier, later = np.triu_indices(len(times), 1)
    slopes = (feet[later] - feet[earlier]) / 20 / (times[later] - times[earlier])[:, None]
    assert paths.speed(1, 1.001, ground) == pytest.approx(3.6 * np.hypot(*np.median(slopes, axis=0)))
