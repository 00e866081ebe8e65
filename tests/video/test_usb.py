"""USB cameras: the real OpenCV and the real V4L2 requests, answered by a driver that is preloaded."""

import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from edge_mot import EdgeMotError
from edge_mot.video import CameraOptions, open_source, v4l2
from edge_mot.video.v4l2 import Mode, choose_mode
from tests.daemon.running import Served, camera
from tests.footage import picture, write_video
from tests.rtsp import program

READER = """
import itertools, json, sys
from edge_mot.pipeline import Job
job = Job(json.loads(sys.argv[1]), "motion", **json.loads(sys.argv[2]))
frames = list(itertools.islice(job.source, 4))
print(json.dumps([job.source.decoder, frames[0].size, job.source.fps, round(frames[3].time, 3)]))
"""


@pytest.fixture(scope="module")
def webcam(tmp_path_factory):
    """The environment of a process that has the camera."""
    folder = tmp_path_factory.mktemp("webcam")
    build = [
        "-shared",
        "-fPIC",
        "-o",
        folder / "webcam.so",
        Path(__file__).with_name("fake_webcam.c"),
        "-ldl",
    ]
    subprocess.run([program("cc"), *build], check=True)
    for size in [(640, 480), (1280, 720), (1920, 1080)]:
        cv2.imwrite(str(folder / f"{size[0]}.jpg"), picture(0, size))
    return {"LD_PRELOAD": str(folder / "webcam.so"), "FAKE_WEBCAM": str(folder)}


def python(environment, *arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        (42, {}, ["V4L2 MJPG", [1280, 720], 30, 0.1]),
        ("42", {"capture_size": [640, 480]}, ["V4L2 YUYV", [640, 480], 30, 0.1]),
        (
            "/dev/video42",
            {"capture_size": [1920, 1080], "capture_fps": 15},
            ["V4L2 MJPG", [1920, 1080], 15, 0.2],
        ),
        (42, {"capture_fps": 10}, ["V4L2 YUYV", [1280, 720], 10, 0.3]),
        (42, {"fps": 12}, ["V4L2 MJPG", [1280, 720], 12, 0.1]),
    ],
)
def test_the_camera_runs_in_the_mode_that_was_chosen(webcam, source, options, expected):
    done = python(webcam, "-c", READER, json.dumps(source), json.dumps(options))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == expected


def test_a_mode_that_it_lacks_gets_the_list(webcam, tmp_path):
    asked = ["--capture-size", "1280x720", "--capture-fps", "60"]
    done = python(webcam, "-m", "edge_mot", "track", "42", *asked, "-o", tmp_path / "a.txt")
    assert done.returncode == 1
    assert "no mode of 1280x720 at 60 fps; it offers 1920x1080 at 30/15/5/2 fps, 1280x720 at" in done.stderr


def test_a_silent_camera_ends_the_read(webcam):
    done = python(webcam | {"FAKE_WEBCAM_FRAMES": "4"}, "-c", READER, "42", "{}")
    assert "camera 42 stopped after" in done.stderr


BROKEN = """
import itertools
from edge_mot.video import open_source, stream
stream.TIMEOUT_SECONDS = 1
source = open_source(42)
print(len(list(itertools.islice(source, 6))), source.damaged_frames)
"""


def test_broken_jpegs_are_skipped_and_counted_until_the_time_out(webcam):
    done = python(webcam | {"FAKE_WEBCAM_BROKEN": "2"}, "-c", BROKEN)
    assert done.stdout.split() in (["6", "6"], ["6", "7"]), done.stderr  # OpenCV may drop the very first.
    done = python(webcam | {"FAKE_WEBCAM_BROKEN": "1"}, "-c", BROKEN)
    assert "camera 42: its frames cannot be decoded" in done.stderr


def test_the_daemon_takes_the_mode_from_its_config(webcam, tmp_path):
    table = camera("desk", "/dev/video42", 'capture_size = "640x480"\ncapture_fps = 15\n')
    with Served(tmp_path, table, environment=webcam) as daemon:
        desk = daemon.until("/healthz", lambda health: health["cameras"]["desk"]["frames"])["cameras"]["desk"]
    assert (desk["size"], desk["fps"], desk["decoder"]) == ([640, 480], 15, "V4L2 YUYV")


def test_an_absent_camera_is_named():
    with pytest.raises(EdgeMotError, match=r"cannot read camera 999: No such file.*plugged in"):
        open_source("999")


def test_a_mode_cannot_be_asked_of_a_file(tmp_path):
    with pytest.raises(EdgeMotError, match="only of a USB camera"):
        open_source(write_video(tmp_path / "a.mp4", 1), options=CameraOptions(capture_fps=10))


@pytest.mark.parametrize(
    "modes",
    [
        [Mode("YUYV", (640, 480), 30), Mode("YUYV", (1280, 720), 9)],
        [Mode("MJPG", (1920, 1080), 30), Mode("MJPG", (3840, 2160), 30), Mode("YUYV", (640, 480), 5)],
        [Mode("MJPG", (1280, 720), 60), Mode("YUYV", (1280, 720), 30), Mode("MJPG", (1280, 720), 120)],
        [Mode("YUYV", (1280, 720), 29.97), Mode("MJPG", (1280, 720), 30), Mode("MJPG", (320, 240), 60)],
        [Mode("GREY", (160, 120), 9), Mode("GREY", (160, 120), 3)],
    ],
)
def test_the_default_is_smooth_first_and_large_second(modes):
    assert choose_mode(modes[::-1], None, None) == modes[0]


def test_a_range_of_sizes_and_rates_holds_what_is_asked(monkeypatch):
    def answer(descriptor, request, asked):
        number, (index, *question) = request & 0xFF, struct.unpack_from("4I", asked)
        if index:
            raise OSError(22, "Invalid argument")
        words = {
            2: [0] * 11 + [int.from_bytes(b"YUYV", "little")],
            74: [0, 0, 3, 32, 2592, 2, 32, 1944, 2],
            75: [0, *question, 2, 1, 90, 1, 1],
        }[number]
        return struct.pack(f"{len(words)}I", *words).ljust(len(asked), b"\0")

    monkeypatch.setattr(v4l2.fcntl, "ioctl", answer)
    for size, fps, expected in [(None, None, ((1280, 720), 30)), ((800, 600), 12, ((800, 600), 12))]:
        assert choose_mode(v4l2.list_modes(os.devnull, size, fps), size, fps) == Mode("YUYV", *expected)
    with pytest.raises(EdgeMotError, match="no mode of 801x600"):
        choose_mode(v4l2.list_modes(os.devnull, (801, 600), None), (801, 600), None)
