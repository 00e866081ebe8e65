import csv
import json
import re
import shutil
import subprocess
import sys
from itertools import islice

import pytest

from edge_mot import EdgeMotError
from edge_mot.cli.main import main
from edge_mot.inference.detectors.motion import MotionDetector
from edge_mot.offline.survey.detecting import DetectionRunner
from edge_mot.video import jetson, nvdec, open_source
from tests.daemon.running import LINE, ZONE, write_parade
from tests.footage import write_pictures
from tests.offline.cluster import Cluster, kill
from tests.rtsp import wait_for
from tests.video.fake_jetson import give_up, pretend_jetson

NAME = '=<b>"gate"'
SITE = f"""device = "pole7"\ntimezone = "Europe/Paris"\ndetector.model = "motion"
[[camera]]\nname = '{NAME}'\n{LINE}{ZONE}"""


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Twelve seconds, in which a block crosses at 1.9, 4.9, 7.9 and 10.9."""
    with open_source(write_parade(tmp_path_factory.mktemp("parade") / "a.mp4", laps=4)) as source:
        return [frame.bgr() for frame in source]


@pytest.fixture
def run(tmp_path, capsys, pictures):
    """Takes each file's name and span in seconds. Returns the exit status, what was said, and the events."""
    (tmp_path / "site.toml").write_text(SITE)
    (tmp_path / "in").mkdir()

    def run(files, *options, **metadata):
        for name, (first, last) in files.items():
            write_pictures(
                tmp_path / "in" / name, pictures[round(15 * first) : round(15 * last)], 15, **metadata
            )
        paths = tmp_path / "site.toml", tmp_path / "in", "-o", tmp_path / "out"
        status = main(["survey", *map(str, (*paths, *options))])
        return status, capsys.readouterr().err, None if status else table(tmp_path / "out/events.csv")

    return run


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def crossings(events):
    return [event["time"][11:19] or event["seconds"][:-4] for event in events if event["kind"] == "line"]


def test_files_that_follow_each_other_are_one_stream(run, tmp_path):
    _, _, whole = run({"all.mp4": (0, 12)}, "--start", "2027-03-01T07:59:55")
    (tmp_path / "in/all.mp4").unlink()
    spans = {"075955": (0, 2.2), "075957": (2.2, 4.8), "080000": (4.8, 8.2), "080003": (8.2, 12)}
    _, said, parts = run({f"ch1_20270301_{name}.mp4": span for name, span in spans.items()})
    assert parts == whole and "note" not in said
    assert crossings(parts) == ["07:59:56", "07:59:59", "08:00:02", "08:00:05"]
    assert (parts[0]["camera"], parts[0]["device"], parts[0]["time"][-6:]) == ("'" + NAME, "pole7", "+01:00")
    counts = [
        (r["start"][11:19], r["name"], r["in"], r["tracked"], r["peak"])
        for r in table(tmp_path / "out/counts.csv")
    ]
    assert counts == [
        ("07:59:55", "door", "2", "1.000", ""),
        ("07:59:55", "queue", "1", "1.000", "1"),
        ("08:00:00", "door", "2", "1.000", ""),
        ("08:00:00", "queue", "3", "1.000", "1"),
    ]
    report = (tmp_path / "out/report.html").read_text()
    assert (
        "=&lt;b&gt;&quot;gate&quot;" in report
        and "<b>" not in report
        and not re.search("https?:|<script", report)
    )


def test_gaps_overlaps_and_unreadable_files_are_untracked_and_stop_nothing(run, tmp_path):
    (tmp_path / "in/2027-03-01_08-00-10.mp4").write_bytes(b"not a video" * 100)
    spans = {"00": (0, 6), "03": (3, 9), "17": (9, 12)}
    _, said, events = run({f"2027-03-01_08-00-{name}.mp4": span for name, span in spans.items()})
    assert crossings(events) == ["08:00:01", "08:00:04", "08:00:07", "08:00:18"]
    assert "11 s of 20 are untracked" in said and table(tmp_path / "out/counts.csv")[0]["tracked"] == "0.450"
    report = (tmp_path / "out/report.html").read_text()
    assert "overlaps the file before it" in report and "is not a video" in report


def test_a_file_that_is_cut_short_counts_as_far_as_it_goes(run, tmp_path, pictures):
    cut = write_pictures(tmp_path / "in/1.mkv", pictures[:90], 15)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    _, said, events = run({"2.mp4": (6, 12)})
    assert "is cut short" in said and "time is unknown" in said and crossings(events) == ["1", "7", "10"]
    assert table(tmp_path / "out/counts.csv")[0]["end"] == "0:00:12"


def test_metadata_gives_the_time_unless_it_is_that_of_an_export(run):
    _, said, events = run({"a.mp4": (0, 5.6)}, creation_time="2027-03-01T07:00:00Z")
    assert crossings(events) == ["08:00:01", "08:00:04"] and "from the files' metadata" in said
    _, said, events = run({"b.mp4": (5.6, 12)}, creation_time="2027-03-01T07:00:00Z")
    assert crossings(events) == ["1", "4", "7", "10"] and "all but the same" in said


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["01-03-2027 08.00.00.mp4"], "its day and its month"),
        (["20271031_023000.mp4"], "summer time"),
        (["DS_20230115123456_20270301080000.mp4"], "two times"),
        (["20270301_080000.mp4", "extra.mp4"], "extra.mp4 has no time where"),
    ],
)
def test_an_ambiguous_time_is_said_to_be(run, names, words):
    status, said, _ = run({name: (3 * n, 3 * n + 3) for n, name in enumerate(names)})
    assert status == 1 and words in said and "--start" in said
    assert crossings(run({}, "--start", "2027-03-01 09:00")[2])[0] == "09:00:01"


def test_a_start_settles_the_order_of_day_and_month_and_keeps_the_gaps(run):
    files = {"03-01-2027 23.59.50.mp4": (0, 3), "03-02-2027 00.00.30.mp4": (3, 6)}
    events = run(files, "--start", "2027-03-01 23:59:50")[2]
    assert [e["time"][5:19] for e in events if e["kind"] == "line"] == ["03-01T23:59:51", "03-02T00:00:31"]
    assert "days apart" in run({"01-13-2000 00.00.00.mp4": (0, 1)})[1]


def test_a_copy_is_left_out_and_a_missing_minute_is_a_gap(run, tmp_path):
    _, said, events = run({"a.mp4": (0, 6), "a (1).mp4": (0, 6)})
    assert crossings(events) == ["1", "4"] and "is a copy of" in said
    for file in (tmp_path / "in").iterdir():
        file.unlink()
    events = run({"20270301_0800.mp4": (0, 6), "20270301_0801.mp4": (6, 9)})[2]
    assert crossings(events) == ["08:00:01", "08:00:04", "08:01:01"]


def test_a_file_that_could_not_be_read_once_is_read_the_next_time(run, monkeypatch):
    def away(path, **keys):
        if path.name == "2.mp4":
            raise EdgeMotError("the share has gone")
        return open_source(path, **keys)

    with monkeypatch.context() as patch:
        patch.setattr("edge_mot.offline.survey.detecting.open_source", away)
        assert crossings(run({"1.mp4": (0, 5.6), "2.mp4": (5.6, 12)})[2]) == ["1", "4"]
    assert crossings(run({})[2]) == ["1", "4", "7", "10"]


def test_it_resumes_and_recounts_with_no_detector(run, tmp_path, monkeypatch):
    detect, detected = DetectionRunner.detect, []

    def until_killed(self, path, *rest, **keys):
        detected.append(path.name)
        summary = detect(self, path, *rest, **keys)
        if detected == ["1.mp4", "2.mp4"]:
            raise KeyboardInterrupt
        return summary

    monkeypatch.setattr(DetectionRunner, "detect", until_killed)
    assert run({"1.mp4": (0, 5), "2.mp4": (5, 12)})[0] == 130
    before = run({})[2]
    (tmp_path / "site.toml").write_text(SITE.replace("0.5, ", "0.9, "))
    assert (crossings(before), crossings(run({})[2])) == (["1", "4", "7", "10"], ["2", "5", "8", "11"])
    assert detected == ["1.mp4", "2.mp4", "2.mp4"]


def test_a_clip_shows_its_span_across_files_with_a_clock(run, tmp_path):
    files = {"20270301_080000.mp4": (0, 5), "20270301_080005.mp4": (5, 12)}
    assert run(files, "--clip", "08:00:03/08:00:07", "--clip", "9/10")[0] == 0
    first, second = sorted((tmp_path / "out").glob("*.mp4"))
    with open_source(first) as source:
        corners = [frame.gray()[:14, -40:].astype(int) for frame in source]
    assert (first.name, second.name, len(corners)) == (
        "clip-20270301-080003-4s.mp4",
        "clip-20270301-080009-1s.mp4",
        61,
    )
    assert abs(corners[0] - corners[10]).max() < 60 < abs(corners[0] - corners[20]).max()
    assert "nothing was recorded" in run({}, "--clip", "09:00/09:01")[1]


def test_bad_input_is_refused_before_any_work(run, tmp_path):
    assert "holds no videos" in run({})[1]
    for options, words in (
        (("--every", "7m"), "--every takes"),
        (("--start", "today"), "--start takes"),
        (("--clip", "5"), "FROM/TO"),
    ):
        assert words in run({"a.mp4": (0, 1)}, *options)[1]
    assert not (tmp_path / "out").exists()


def test_pets_gives_the_same_events_as_one_file_as_four_and_on_a_cluster_that_loses_a_node(shared, tmp_path):
    with open_source(shared / "data/mot15/PETS09-S2L1") as source:
        images = [frame.bgr() for frame in islice(source, 200)]
    write_pictures(tmp_path / "one.mp4", images, 7)
    (tmp_path / "four").mkdir()
    for part in range(4):
        write_pictures(tmp_path / f"four/{part}.mp4", images[50 * part :][:50], 7)
    model = f'model = "{shared / "models/yolox_nano.onnx"}"\ndetector.size = "512x384"'
    model += '\ndetector.classes = ["person"]'
    (tmp_path / "site.toml").write_text(SITE.replace('model = "motion"', model))

    def arguments(recordings, out):
        return [
            "survey",
            *(str(tmp_path / name) for name in ("site.toml", recordings)),
            "-o",
            str(tmp_path / out),
        ]

    assert main(arguments("one.mp4", "a")) == main(arguments("four", "b")) == 0
    events = table(tmp_path / "a/events.csv")
    assert len(events) > 15 and events == table(tmp_path / "b/events.csv")
    pytest.importorskip("ray", reason="needs the cluster extra")
    with Cluster() as cluster:
        command = [sys.executable, "-m", "edge_mot", *arguments("four", "c"), "--ray", cluster.address]
        with subprocess.Popen(command, env=cluster.environment) as process:
            wait_for(lambda: process.poll() is not None or cluster.is_second_detecting(), 120)
            assert process.poll() is None
            kill(cluster.second)
            assert process.wait(300) == 0
    assert events == table(tmp_path / "c/events.csv")


@pytest.mark.parametrize("decoder", ["Jetson", "Jetson that gives up", "NVDEC that cannot start"])
def test_a_hardware_decoder_changes_no_count_and_its_fall_back_is_said_once(
    run, tmp_path, monkeypatch, decoder
):
    def surveyed():
        shutil.rmtree(tmp_path / "out")
        _, said, events = run({})
        summaries = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("out/cache/*.json"))]
        read = [(one["frames"], one["seconds"], one["fault"]) for one in summaries if "frames" in one]
        return said.count("decoding in software"), (crossings(events), read)

    run({"a.mkv": (0, 3), "b.mkv": (3, 9)})
    last = tmp_path / "in/b.mkv"
    last.write_bytes(last.read_bytes()[: last.stat().st_size * 3 // 4])
    notices, expected = surveyed()
    assert notices == 0 and expected[0] and any(fault for *_, fault in expected[1])
    asked, real = [], jetson._in_hardware
    if "Jetson" in decoder:
        pretend_jetson(monkeypatch)
        monkeypatch.setattr(jetson, "_in_hardware", lambda *a, **k: (asked.append(a[3]), real(*a, **k))[1])
    else:
        monkeypatch.setattr(MotionDetector, "on_gpu", True)
        monkeypatch.setattr(nvdec, "is_offered", lambda: True)
        monkeypatch.setattr(nvdec, "reserve", lambda: "NVDEC cannot start (no driver)")
    if "gives up" in decoder:
        give_up(monkeypatch)
    assert surveyed() == (int(decoder != "Jetson"), expected)
    assert asked == [(640, 360)] * 2 * ("Jetson" in decoder)
