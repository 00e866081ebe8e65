import dataclasses
import json
import multiprocessing

import cv2
import pytest

from edge_mot.bench.measure import Run, Spread, _Log, _summarise
from edge_mot.bench.report import Report
from edge_mot.cli.main import main
from edge_mot.core.frame import Frame
from tests.analytics.test_speeds import FLAT
from tests.daemon.running import LINE, camera, write_parade
from tests.footage import SIZE, write_video
from tests.pipeline.doubles import result_of


def test_the_command_gives_a_table_json_and_a_plot(tmp_path, capsys):
    video, report, plot = write_video(tmp_path / "a.mp4"), tmp_path / "a.json", tmp_path / "a.png"
    options = ["--model", "motion", "--cameras", "2", "--seconds", "1.5", "-o", str(report), "-o", str(plot)]
    assert main(["bench", str(video), *options]) == 0
    runs = json.loads(report.read_text())["runs"]
    assert [run["cameras"] for run in runs] == [1, 2]
    assert {"decode", "detector", "tracker"} <= set(runs[1]["stages_ms"])
    assert 0 < runs[1]["latency_ms"]["p50"] <= runs[1]["latency_ms"]["p99"] <= runs[1]["latency_ms"]["max"]
    assert 0 < runs[0]["engine_busy"] <= 1
    assert cv2.imread(str(plot)).std() > 10
    out = capsys.readouterr().out
    assert "frame to result" in out and "This machine holds" in out


@pytest.mark.parametrize(
    "bad", ["-o a.txt", "--seconds 0", "--seconds nan", "--cameras 0", "--budget 0", "--classes cat"]
)
def test_a_bad_option_gets_one_line(tmp_path, capsys, bad):
    assert main(["bench", str(write_video(tmp_path / "a.mp4", 3)), "--model", "motion", *bad.split()])
    assert capsys.readouterr().err.count("\n") == 1


COSTS = {"decode": 0.004, "scale": 0.001, "flow": 0.001, "tracker": 0.001, "events": 0.0}


def run(latencies, dropped=0) -> Run:
    log = _Log()
    log.recording = True
    for index, latency in enumerate(latencies):
        frame = Frame(index, index / 10, SIZE)
        log.add(
            result_of(
                frame,
                detection_lag=0.2,
                latency=latency,
                budget=0.1,
                dropped=dropped * (index == 1),
                costs=COSTS,
            )
        )
    return _summarise([log], len(latencies) / 10, 0.1, 1, 1, 1)


def test_a_dropped_frame_is_a_miss():
    measured = run([0.01] * 95 + [0.2], dropped=4)
    assert (measured.frames, measured.late, measured.dropped, measured.within_budget) == (100, 1, 4, 0.95)


@pytest.mark.parametrize(
    ("fault", "limit"),
    [
        ({"within_budget": 0.98}, "decoding"),
        ({"within_budget": 0.98, "budget_ms": 5}, "budget"),
        ({"within_budget": 0.98, "stages_ms": dict.fromkeys(COSTS, Spread(1, 1, 1))}, "tracking"),
        ({"pace": 0.9}, "decoding"),
        ({"detection_age_ms": Spread(1, 700, 700), "engine_busy": 1}, "detector"),
        ({"detection_age_ms": Spread(1, 700, 700), "engine_busy": 0.01}, "stride"),
    ],
)
@pytest.mark.parametrize(("capacity", "most", "tried"), [(0, 64, 1), (5, 64, 6), (37, 64, 12), (99, 20, 6)])
def test_the_number_of_cameras_is_found_by_bisection_and_the_limit_named(fault, limit, capacity, most, tried):
    good, report = run([0.01] * 100), Report("", "", 2, 600)
    while count := report.next_count(most):
        report.add(dataclasses.replace(good, cameras=count, **(fault if count > capacity else {})))
    assert (report.cameras_held, len(report.runs)) == (min(capacity, most), tried)
    assert report.limit == (limit if capacity < most else None)
    assert (f"With {capacity + 1}: " in report.verdict()) == (capacity < most)


def test_a_config_is_counted_as_the_daemon_would_in_its_workers(tmp_path):
    tables = camera("gate", "rtsp://127.0.0.1/${UNSET}", FLAT + LINE) + camera("yard", "0", "")
    (config := tmp_path / "site.toml").write_text(f'workers = 2\ndetector.model = "motion"\n{tables}')
    video, report = write_parade(tmp_path / "p.mp4"), tmp_path / "a.json"
    options = "--config", config, "--cameras", 2, "--seconds", 3.5, "-o", report
    assert main(["bench", *map(str, (video, *options))]) == 0
    runs = json.loads(report.read_text())["runs"]
    assert [run["workers"] for run in runs] == [1, 2]
    assert all(1 <= run["events"] <= 2 for run in runs)  # Only every other camera has the line.
    assert not list(tmp_path.rglob("*.sqlite")) and not multiprocessing.active_children()


def test_the_verdict_says_when_cameras_are_held_only_by_shedding():
    good, report = run([0.01] * 100), Report("", "", 2, 600)
    report.add(good)
    assert "without flow" not in report.verdict()
    report.add(dataclasses.replace(good, cameras=2, shed=40))
    assert "With 2, 40% of the frames go without flow" in report.verdict() and "With 1, " in report.verdict()
