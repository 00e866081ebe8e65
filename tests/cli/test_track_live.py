"""The options of `edge-mot track` that choose a schedule, the cues and the counting."""

import json
import signal
import subprocess
import sys
import threading

import pytest

from edge_mot import track
from edge_mot.cli.main import main
from edge_mot.outputs.encoder import VideoEncoder
from edge_mot.outputs.group import Outputs
from tests.footage import SIZE, read_video, write_detections, write_sequence_info, write_video
from tests.rtsp import RtspServer, camera_clip, wait_for


@pytest.fixture(autouse=True)
def footage(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.mp4", 50)
    write_detections(tmp_path / "det.txt", 50)


def run(options, tmp_path):
    assert main(["track", "a.mp4", "--detections", "det.txt", "-o", "out.jsonl", *options.split()]) == 0
    return [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]


def test_a_simulated_delay_repeats_exactly_and_keeps_the_box_current(tmp_path):
    lines = run("--simulate-delay 200", tmp_path)
    assert lines == run("--simulate-delay 200", tmp_path)
    assert len(lines) == 50 and not lines[3]["tracks"]
    assert lines[-1]["timing"]["detection_age_ms"] >= 200
    assert lines[-1]["tracks"][0]["box"] == pytest.approx([102, 20, 126, 44], abs=4)


def test_live_lines_have_timings_and_account_for_every_frame(tmp_path, capsys):
    lines = run("--live --budget 500", tmp_path)
    assert len(lines) + sum(line["timing"]["dropped"] for line in lines) == 50
    assert {line["timing"]["budget_ms"] for line in lines} == {500}
    assert "of 50 frames" in capsys.readouterr().err
    assert "timing" not in run("--detect-every 3", tmp_path)[0]


def test_a_camera_is_live_by_default_until_it_is_stopped(tmp_path):
    out = tmp_path / "out.jsonl"
    with RtspServer(tmp_path, "p@ss#1") as server:
        url = server.publish("a", camera_clip(tmp_path / "b.mp4", "a.mp4", SIZE))
        command = [
            sys.executable,
            "-m",
            "edge_mot",
            "track",
            url,
            "--model",
            "motion",
            "-o",
            out,
            "-o",
            "out.mp4",
        ]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            wait_for(lambda: out.exists() and out.read_text().count("\n") > 5, 120)
            server.stall("a")
            process.send_signal(signal.SIGTERM)
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 143 and "stopped after" in said
    assert json.loads(out.read_text().splitlines()[-1])["timing"]["budget_ms"] == 66.67
    assert read_video(tmp_path / "out.mp4")
    assert "ss#1" not in said + out.read_text()


def test_a_live_file_that_is_cut_short_is_an_error(tmp_path, capsys):
    data = write_video(tmp_path / "b.mkv", 30).read_bytes()
    (tmp_path / "b.mkv").write_bytes(data[: len(data) * 2 // 3])
    assert main(["track", "b.mkv", "--model", "motion", "--live", "-o", "out.txt"]) == 1
    assert "cut short" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("video", "cues", "pixels"), [(True, None, True), (True, "none", False), (False, None, False)]
)
def test_detections_use_pixels_where_a_sequence_has_them(tmp_path, video, cues, pixels):
    folder = write_sequence_info(tmp_path / "walk", 50)
    if video:
        (tmp_path / "a.mp4").rename(folder / "video.mp4")
    assert {result.frame.has_pixels for result in track(folder, detections="det.txt", cues=cues)} == {pixels}


@pytest.mark.parametrize(
    "bad",
    [
        "--budget 30",
        "--live --budget 0.033",
        "--live --budget nan",
        "--detect-every 0",
        "--simulate-delay -1",
        "--live --simulate-delay 50",
        "--cues smell",
        "--reid absent.onnx",
        "--camera gate",
    ],
)
def test_a_bad_option_gets_one_line_and_no_file(tmp_path, capsys, bad):
    assert main(["track", "a.mp4", "--model", "motion", "-o", "out.txt", *bad.split()]) == 1
    assert capsys.readouterr().err.count("\n") == 1
    assert not (tmp_path / "out.txt").exists()


@pytest.mark.parametrize("schedule", ["", "--live"])
def test_a_config_counts_and_draws(tmp_path, capsys, schedule):
    line = '[[camera.line]]\nname = "door"\npoints = [[0.4, 0.0], [0.4, 1.0]]\n'
    (tmp_path / "site.toml").write_text(f'[[camera]]\nname = "gate"\n{line}')
    assert run(f"--config site.toml -o out.mp4 {schedule}", tmp_path)[0]["camera"] == "gate"
    assert "line door: in 1, out 0" in capsys.readouterr().out
    assert read_video(tmp_path / "out.mp4")[-1][1][85, 64, 1] > 150


def test_a_stuck_encoder_does_not_hold_up_live_results(tmp_path, monkeypatch):
    free, write = threading.Event(), VideoEncoder.write
    monkeypatch.setattr(VideoEncoder, "write", lambda *arguments: (free.wait(60), write(*arguments)))
    with Outputs([tmp_path / "out.mp4"], inputs=[], size=SIZE, fps=25, live=True) as outputs:
        for result in track("a.mp4", detections="det.txt"):
            outputs.write(result)
        free.set()
    assert len(read_video(tmp_path / "out.mp4")) == 50 - outputs.left_out == 4
