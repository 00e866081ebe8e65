import subprocess
import sys

import numpy as np
import pytest

import edge_mot.inference
from edge_mot import EdgeMotError, Tracker, track
from edge_mot.core.detections import Detections
from edge_mot.core.frame import Frame
from tests.footage import (
    SIZE,
    square_at,
    write_detections,
    write_resizing_video,
    write_sequence_info,
    write_video,
)
from tests.pipeline.doubles import SquareDetector, plain_camera


@pytest.fixture
def red(monkeypatch):
    detector = SquareDetector(("car", "person"), 1)
    monkeypatch.setattr(edge_mot.inference, "open_detector", lambda *_, **__: detector)
    return detector


def ids(results):
    return {int(number) for result in results for number in result.tracks.ids}


def xywh(result):
    ((x1, y1, x2, y2),) = result.tracks.boxes
    return x1, y1, x2 - x1, y2 - y1


def test_a_rotated_video_gives_upright_boxes(tmp_path, red):
    path = write_video(tmp_path / "a.mp4", prepare=lambda _, stream: stream.set_display_rotation(-90))
    results = list(track(path, "red"))
    x, y, w, h = square_at(29)
    assert xywh(results[-1]) == pytest.approx((SIZE[1] - y - h, x, h, w), abs=2)
    assert (results[-1].index, results[-1].time, ids(results)) == (29, pytest.approx(29 / 25), {1})


def test_an_id_outlives_a_change_of_frame_size(tmp_path, red):
    results = list(track(write_resizing_video(tmp_path / "a.ts"), "red"))
    assert ids(results) == {1}
    assert xywh(results[20]) == pytest.approx(2 * np.array(square_at(20)), abs=3)


def test_the_back_end_and_a_full_top_k_are_each_reported_once(tmp_path, red):
    red.saturated, lines = True, []
    list(track(write_video(tmp_path / "a.mp4"), "red", report=lines.append))
    assert len(lines) == 2
    assert lines[0] == "the square detector"
    assert "frame 1 has more candidates" in lines[1]


def test_a_callers_own_detector_is_used_and_left_open(tmp_path):
    detector = SquareDetector(("car", "person"), 1)
    assert ids(track(write_video(tmp_path / "a.mp4"), detector)) == {1}
    assert not detector.closed


def test_leaving_early_closes_the_detector(tmp_path, red):
    for _ in track(write_video(tmp_path / "a.mp4"), "red"):
        break
    assert red.closed


def test_whole_bodies_gets_the_models_own_person_class(tmp_path, red, monkeypatch):
    given = {}
    monkeypatch.setattr(
        "edge_mot.pipeline.assembly.Tracker", lambda fps, **keys: given.update(keys) or Tracker(fps, **keys)
    )
    (tmp_path / "site.toml").write_text("[tracker]\nhigh_score = 0.4\nlost_seconds = 2\n")
    video = write_video(tmp_path / "a.mp4", 2)
    list(track(video, "red", whole_bodies=True, config=tmp_path / "site.toml", lost_seconds=3))
    expected = {"whole_bodies": True, "person_class": 1, "high_score": 0.4, "lost_seconds": 3}
    assert given.items() >= expected.items()


def test_detections_give_the_same_tracks_with_or_without_pixels(tmp_path):
    detections = write_detections(tmp_path / "det.txt")
    video = write_video(tmp_path / "a.mp4")
    runs = [
        list(track(video, detections=detections, cues="none", pixels=True)),
        list(track(video, detections=detections, cues="none")),
        list(track(write_sequence_info(tmp_path / "walk", fps=25), detections=detections)),
        list(track(detections=detections, fps=25)),
    ]
    assert [run[0].frame.has_pixels for run in runs] == [True, False, False, False]
    for run in runs:
        assert (len(run), ids(run)) == (30, {1})
        assert xywh(run[-1]) == pytest.approx(xywh(runs[0][-1]))
        assert xywh(run[-1]) == pytest.approx(square_at(29), abs=1)


def test_shuffled_gappy_and_bad_rows(tmp_path):
    rows = write_detections(tmp_path / "det.txt").read_text().splitlines()
    del rows[10:13]
    rows += [f"5,-1,{box},0.9,-1,-1,-1" for box in ("9,9,0,0", "9,9,-5,8", "nan,9,5,5", "inf,9,-inf,5")]
    (tmp_path / "det.txt").write_text("\n".join(reversed(rows)))
    lines = []
    results = list(track(detections=tmp_path / "det.txt", report=lines.append))
    assert (len(results), ids(results)) == (30, {1})
    assert results[4].tracks.detection_index.tolist() == [4]
    assert "assuming 30" in lines[0]
    assert lines[-1].endswith("not finite: 4")


def test_detections_past_the_sources_end_are_reported(tmp_path):
    lines = []
    detections = write_detections(tmp_path / "det.txt", 40)
    list(track(write_sequence_info(tmp_path, 30), detections=detections, report=lines.append))
    assert "go on to frame 40" in lines[-1]


def test_classes_in_a_file_can_be_chosen(tmp_path):
    (tmp_path / "det.txt").write_text(
        "".join(f"{f},-1,{50 * c},9,20,20,1,{c}\n" for f in range(1, 9) for c in (0, 2))
    )
    assert list(track(detections=tmp_path / "det.txt", classes=[2]))[-1].tracks.classes.tolist() == [2]
    with pytest.raises(EdgeMotError, match="no class 'car'; it has 0, 2"):
        list(track(detections=tmp_path / "det.txt", classes="car"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("0,-1,9,9,20,20,0.9\n", "frames count from 1"),
        ("1700000000,-1,9,9,20,20,0.9\n", "the limit is"),
        ("1,-1,0.1,0.1,0.2,0.3,0.9\n", "must be in pixels"),
        ("1,-1,9,9,20,20,90\n", "from 0 to 1"),
        ("1,-1,9,9,20,20,0.9\n" * 10_001, r"frame 1: .*10,?000"),
    ],
    ids=lambda value: value[:30],
)
def test_detections_that_would_mislead_are_refused(tmp_path, text, message):
    (tmp_path / "det.txt").write_text(text)
    with pytest.raises(EdgeMotError, match=message):
        list(track(detections=tmp_path / "det.txt"))


def test_a_frame_without_detection_carries_the_tracks_on():
    step = plain_camera(25).track
    for index in range(10):
        step(
            Frame(index, index / 25, SIZE),
            Detections(np.array([[2.0 * index, 9, 2 * index + 20, 49, 0.9, 0]])),
        )
    result = step(Frame(12, 12 / 25, SIZE), None)
    assert result.tracks.detection_index.tolist() == [-1]
    assert xywh(result) == pytest.approx((24, 9, 20, 40), abs=2)


def test_the_tracker_and_the_command_line_import_nothing_heavy():
    code = "import sys, edge_mot.cli.main; from edge_mot import Tracker, Tracks; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"cv2", "av", "onnx", "onnxruntime", "trackeval"} & set(loaded.split())
