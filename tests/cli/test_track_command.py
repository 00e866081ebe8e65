import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from edge_mot.cli.main import main
from edge_mot.formats.mot import read_rows
from tests.footage import read_video, write_detections, write_sequence_info, write_video

COMMAND = [sys.executable, "-m", "edge_mot", "track"]
ALL_OUTPUTS = ["-o", "out.txt", "-o", "out.jsonl", "-o", "out.mp4"]
GIVEN = ["in.mp4", "--detections", "det.txt"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "in.mp4", options={"movflags": "faststart"})
    write_detections(tmp_path / "det.txt")


def frames_written():
    """The last frame in each output. Reading fails if one of them is not whole."""
    assert Path("out.txt").read_text().endswith("\n")
    records = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    return int(read_rows("out.txt")[-1, 0]), len(records), len(read_video("out.mp4"))


def write_long_sequence(frames):
    """Images that are all links to one, and a box that stands still."""
    images = write_sequence_info(Path("long"), frames, fps=25) / "img1"
    images.mkdir()
    Path("grey.pgm").write_bytes(b"P5 160 96 255\n" + bytes(range(160)) * 96)
    for number in range(frames):
        (images / f"{number}.pgm").hardlink_to("grey.pgm")
    Path("long.txt").write_text("".join(f"{n + 1},-1,9,9,30,50,0.9\n" for n in range(frames)))
    return ["long", "--detections", "long.txt"]


def test_writes_every_output(capfd):
    assert main(["track", *GIVEN, *ALL_OUTPUTS]) == 0
    assert frames_written() == (30, 30, 30)
    out, err = capfd.readouterr()
    assert out.startswith("30 frames in ")
    assert err == "30 detections from det.txt\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("none.mp4 --model motion -o old.txt", "none.mp4: No such file"),
        ("det.txt --model motion -o old.txt", "named as text"),
        ("in.mp4 --detections in.mp4 -o old.txt", "not MOTChallenge text"),
        ("in.mp4 --model none.onnx -o old.txt -o new.mp4", "none.onnx"),
        ("in.mp4 --model motion --classes unicorn -o old.txt", "unicorn"),
        ("in.mp4 --model motion --classes , -o old.txt", "--classes: the list is empty"),
        ("in.mp4 --model motion --size big -o old.txt", "--size: write WIDTH"),
        ("in.mp4 --model motion --backend cuda -o old.txt", "--backend"),
        ("in.mp4 --model motion --fps nan -o old.txt", "'--fps': it must be"),
        ("in.mp4 --model motion --config none.toml -o old.txt", "none.toml"),
        ("in.mp4 --model motion --colour -o old.txt", "--colour"),
        ("in.mp4 --model motion", "--output"),
        ("in.mp4 --model motion -o old.txt -o new.avi", "must end in .txt, .jsonl, .csv or .mp4"),
        ("in.mp4 --model motion -o old.txt -o nowhere/new.txt", "does not exist"),
        ("in.mp4 --model motion -o old.txt -o in.mp4", "would overwrite the input"),
        ("in.mp4 --detections det.txt -o ./det.txt", "would overwrite the input"),
        ("--model motion -o old.txt", "give a SOURCE"),
        ("--detections det.txt -o new.mp4", "needs a SOURCE"),
        ("in.mp4 rtsp://admin:secret@camera.example/a --model motion -o old.txt", "rtsp://camera.example/a"),
        ("in.mp4 --model motion -o rtmp://admin:secret@camera.example/a", "…@camera.example/a"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(capfd, arguments, message):
    Path("old.txt").write_text("precious")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["track", *arguments.split()]) in (1, 2)
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_sequences_ground_truth_is_an_input(capfd):
    truth = write_sequence_info(Path("walk")) / "gt" / "gt.txt"
    truth.parent.mkdir()
    truth.write_text("precious")
    assert main(["track", "walk", "--detections", "det.txt", "-o", str(truth)]) == 1
    assert truth.read_text() == "precious"


def test_a_cut_short_video_fails_but_keeps_what_was_tracked(capfd):
    video = Path("in.mp4")
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 3 // 5])
    assert main(["track", *GIVEN, *ALL_OUTPUTS]) == 1
    (count,) = set(frames_written())
    assert capfd.readouterr().err.splitlines()[1:] == [
        f"error: in.mp4 is cut short: it breaks off after frame {count} of about 30"
    ]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_every_output_on_the_same_frame(number):
    with subprocess.Popen(
        [*COMMAND, *write_long_sequence(8000), *ALL_OUTPUTS],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    ) as process:
        while process.poll() is None and not (
            Path("out.txt").exists() and Path("out.txt").stat().st_size > 999
        ):
            time.sleep(0.01)
        process.send_signal(number)
        lines = process.communicate()[1].splitlines()
    (count,) = set(frames_written())
    assert process.returncode == 128 + number
    assert len(lines) == 2
    assert lines[1].startswith(f"stopped after {count} frames")


@pytest.mark.parametrize("name", ["out.txt", "out.jsonl", "out.mp4"])
def test_a_full_disk_leaves_the_output_readable(name):
    # A limit on file size fails a write half-way, just as a full disk does.
    process = subprocess.run(
        [*COMMAND, *write_long_sequence(2000), "-o", name],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9001, 9001)),
    )
    assert process.returncode == 1
    assert process.stderr.splitlines()[1:] == [f"error: cannot write {name}: File too large"]
    if name == "out.mp4":
        assert len(read_video(name)) >= 25
    else:
        text = Path(name).read_text()
        assert text.endswith("-1,-1,-1\n" if name == "out.txt" else "]}\n")
        assert len(text) > 8800


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    shown = b""
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *GIVEN, "-o", "out.txt"], stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError):  # How a terminal reports its other end closed.
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert b"30/30" in shown


def test_a_real_model_on_a_real_video(shared):
    sequence = shared / "data/mot15/TUD-Campus"
    Path("few").mkdir()
    for image in sorted((sequence / "img1").iterdir())[:8]:
        (Path("few") / image.name).symlink_to(image)
    model = ["--model", str(shared / "models/yolox_nano.onnx"), "--backend", "onnxruntime"]
    assert main(["track", "few", *model, "--classes", "person", "--fps", "25", "-o", "out.jsonl"]) == 0
    tracks = json.loads(Path("out.jsonl").read_text().splitlines()[-1])["tracks"]
    assert {track["class"] for track in tracks} == {"person"}
    truth = read_rows(sequence / "gt/gt.txt")
    centres = [x + w / 2 for frame, _, x, _, w, *_ in truth if frame == 8]
    near = [min(abs((track["box"][0] + track["box"][2]) / 2 - x) for x in centres) < 20 for track in tracks]
    assert sum(near) >= 3


def test_a_timid_detector_and_a_cue_that_cannot_run_are_explained(tmp_path, capsys):
    (tmp_path / "det.txt").write_text("1,-1,10,10,40,100,0.4\n2,-1,10,10,40,100,0.45\n")
    arguments = [
        "--detections",
        str(tmp_path / "det.txt"),
        "--cues",
        "features",
        "-o",
        str(tmp_path / "a.txt"),
    ]
    assert main(["track", *arguments]) == 0
    notices = capsys.readouterr().err
    assert "best score was 0.45" in notices
    assert "there is no model" in notices
