"""Surveys of several cameras, with their area and its headcount."""

import shutil
from collections import Counter

import numpy as np
import pytest

from edge_mot import Pipeline
from edge_mot.cli.main import main
from edge_mot.offline.survey.detecting import DetectionRunner
from edge_mot.video import open_source
from tests import shop
from tests.footage import write_pictures
from tests.offline.reports import Report, read_csv, write_sequence

TOP = 'timezone = "Europe/Paris"\n'
MOST_INSIDE = max(shop.inside(tenth / 10) for tenth in range(10 * shop.SECONDS))


@pytest.fixture
def survey(tmp_path, capsys, monkeypatch):
    """Returns the report, or None if it stopped or only planned; and what it said."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site.toml").write_text(TOP + shop.tables())

    def survey(*arguments):
        status = main(["survey", "site.toml", *arguments, "-o", "out"])
        said = "".join(capsys.readouterr())
        return None if status or "--plan" in arguments else Report(tmp_path / "out"), said

    return survey


def record(folder, camera, first=0, last=shop.SECONDS):
    """A part of the shop as boxes alone."""
    times = np.arange(first * shop.FPS, last * shop.FPS) / shop.FPS
    write_sequence(folder, (shop.detections(camera, time) for time in times), shop.SIZE, shop.FPS)


def record_parts(root, parts):
    """`parts` gives each camera's spans in seconds, and the clock's time in each one's name."""
    for camera, spans in parts.items():
        for clock, span in spans.items():
            record(folder := root / "in" / camera / f"20270301_{clock}", camera, *span)
            (root / "boxes" / camera).mkdir(parents=True, exist_ok=True)
            shutil.move(folder / "det/det.txt", root / "boxes" / camera / f"{folder.name}.txt")
    return "in", "--detections", "boxes"


def entries(report, name="visitors"):
    return sum((event["name"], event["direction"]) == (name, "in") for event in report.events)


def test_the_shop_gives_the_events_of_a_pipeline_and_is_recounted_with_no_detector(
    survey, tmp_path, monkeypatch
):
    # A survey uses no flow and no camera motion.
    detector = f'detector.model = "{shop.write_model(tmp_path)}"\ndetector.cues = ["colour"]\n'
    alert = '[[headcount.alert]]\nname = "full"\noccupancy_above = 2\n'
    (tmp_path / "site.toml").write_text(config := TOP + detector + shop.tables() + alert)
    videos = {name: shop.write_video(tmp_path / f"{name}.mp4", name) for name in shop.CAMERAS}
    report, said = survey("left=left.mp4", "right=right.mp4", "--start", "2027-03-01T09:00", "--clip", "5/6")

    pushed = []
    with (
        Pipeline("site.toml", on_event=pushed.append) as pipeline,
        open_source(videos["left"]) as left,
        open_source(videos["right"]) as right,
    ):
        for frames in zip(left, right, strict=True):
            for name, frame in zip(videos, frames, strict=True):
                pipeline.push(name, frame.bgr(), time=frame.time)
    expected = sorted((e.camera, e.kind, e.name, e.direction, e.track_id, e.time) for e in pushed)
    found = sorted(
        (e["camera"], e["kind"], e["name"], e["direction"], int(e["track_id"] or 0), float(e["seconds"]))
        for e in report.events
    )
    assert [own[:-1] for own in found] == [own[:-1] for own in expected]
    assert [own[-1] for own in found] == pytest.approx([own[-1] for own in expected], abs=0.02)
    assert {own[0] for own in found} == {"left", "shop", "inside"} and entries(report) == shop.VISITORS

    inside = shop.inside(shop.SECONDS)
    assert f"{inside} at the end" in said and f"Visitors: {shop.VISITORS}," in report.words
    assert report.under("Counts by interval")[0][1:5] == ["6", "3", str(MOST_INSIDE), str(inside)]
    back = next(event for event in report.events if event["name"] == "back")
    assert (back["x"], float(back["x_metres"])) == ("", pytest.approx(10.5, abs=0.05))
    counts = {row["name"]: row for row in read_csv(tmp_path / "out/counts.csv")}
    assert [counts[name][key] for name in ("visitors", "inside") for key in ("in", "tracked")] == [
        "6",
        "1.000",
    ] * 2
    assert report.path.read_text().count('class="reach"') == 4 and len(list(tmp_path.glob("out/clip-*"))) == 2

    monkeypatch.delattr(DetectionRunner, "detect")
    (tmp_path / "site.toml").write_text(config.replace("[[10.5, 0], [10.5, 5]]", "[[10.5, 5], [10.5, 0]]"))
    assert entries(survey("left=left.mp4", "right=right.mp4")[0], "back") == int(counts["back"]["out"])


def test_each_cameras_files_keep_their_times_and_the_area_is_untracked_only_where_none_saw(survey, tmp_path):
    parts = {
        "left": {"090000": (0, 20), "090030": (30, 36)},
        "right": {"090004": (4, 25), "090030": (30, 36)},
    }
    given = record_parts(tmp_path, parts)
    plan = survey(*given, "--plan")[1]
    assert "a gap of 10 s" in plan.partition("right:")[0] and "09:00:04 CET" in plan.partition("right:")[2]
    report, _ = survey(*given)
    tracked = {
        row["name"]: round(36 * float(row["tracked"])) for row in read_csv(tmp_path / "out/counts.csv")
    }
    assert (tracked["front"], tracked["back"]) == (26, 27)
    assert ["2027-03-01 09:00:25", "2027-03-01 09:00:30", "no camera was tracked"] in report.under(
        "Untracked time"
    )
    moved, _ = survey(*given, "--start", "2027-03-01T10:00")
    assert [event["seconds"] for event in moved.events] == [event["seconds"] for event in report.events]
    assert moved.events[0]["time"].startswith("2027-03-01T10:00:0")


def test_a_recorder_whose_clock_is_wrong_is_put_right_by_its_delay(survey, tmp_path):
    given = record_parts(tmp_path, {"left": {"090000": (0, 36)}, "right": {"085800": (0, 36)}})
    config = TOP + shop.tables().replace('name = "right"\n', 'name = "right"\ndelay = -120\n')
    (tmp_path / "site.toml").write_text(config)
    report, said = survey(*given)
    assert entries(report) == shop.VISITORS and "3 at the end" in said and "untracked" not in said
    assert {event["time"][11:16] for event in report.events} == {"09:00"}


def test_a_headcount_is_reset_at_night_and_unknown_after_an_outage(survey, tmp_path):
    spans = {"025930": (0, 36), "031600": (0, 8)}
    report, said = survey(*record_parts(tmp_path, dict.fromkeys(shop.CAMERAS, spans)))
    [reset] = (event for event in report.events if event["kind"] == "headcount")
    assert (reset["time"][11:19], int(reset["figure"])) == ("03:00:00", shop.inside(30))
    assert "unknown at the end" in said
    assert [row[3:5] for row in report.under("Counts by interval")[:3]] == [
        [str(MOST_INSIDE), "3"],
        ["0", ""],
        ["", ""],
    ]


def test_one_camera_by_itself_and_a_list_of_starts_for_two(survey, tmp_path):
    for camera in shop.CAMERAS:
        record(tmp_path / "in" / camera.upper(), camera, 0, 12)
    report, _ = survey("in/LEFT", "--camera", "left", "--detections", "in/LEFT")
    assert Counter(event["camera"] for event in report.events) == {"left": 2}
    for camera in shop.CAMERAS:
        (folder := tmp_path / "videos" / camera).mkdir(parents=True)
        write_pictures(folder / "1.mp4", [shop.render(camera, 0)] * 10, 10)
    (tmp_path / "starts.csv").write_text("left/1.mp4,2027-03-01 08:00:00\nright/1.mp4,2027-03-01 08:00:07\n")
    left, _, right = survey("videos", "--plan", "--starts", "starts.csv")[1].partition("right:")
    assert "08:00:00" in left and "08:00:07" in right
    assert "taken to begin together" in survey("in", "--detections", "in")[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("lift=in/left", "the cameras are: left, right"),
        ("left=in/left in/right", "give every recording as CAMERA=PATH"),
        ("left=in/left --camera right", "leave out or change --camera right"),
        ("left=nowhere", "there is no file or folder nowhere"),
        ("other", "say which camera the recordings show"),
        ("in --detections left=in/left", "--detections has none for right"),
        ("left=in/left right=other --plan", "those of left do not"),
    ],
)
def test_a_mistake_in_naming_the_cameras_is_explained(survey, tmp_path, arguments, words):
    for folder in ("in/left", "in/right", "other/20270301_080000"):
        record(tmp_path / folder, "left", 4, 5)
    assert words in survey(*arguments.split())[1] and not (tmp_path / "out").exists()
