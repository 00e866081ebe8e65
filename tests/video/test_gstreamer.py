"""The GStreamer path, with Debian's OpenCV. A software decoder stands in for a Jetson's."""

import json
import subprocess
from pathlib import Path

import av
import cv2
import pytest

import edge_mot
from edge_mot import EdgeMotError
from edge_mot.video import gstreamer, open_source
from edge_mot.video.opening import public_location
from tests.footage import write_video
from tests.rtsp import RtspServer, camera_clip, missing

PYTHON = "/usr/bin/python3"
READER = """
import json, sys
sys.path += sys.argv[1:3]
from edge_mot import EdgeMotError
from edge_mot.video import gstreamer, open_source, stream
gstreamer.has_jetson_decoder = gstreamer.has_gstreamer
gstreamer.JETSON_DECODER = sys.argv[4] + " ! videoconvert ! video/x-raw,format=BGRx"
stream.TIMEOUT_SECONDS = 8
try:
    with open_source(sys.argv[3]) as source:
        frames = iter(source)
        times = [next(frames).time for _ in range(5)]
        print(json.dumps([source.name, source.decoder, source.size, source.live, times]), flush=True)
        if sys.argv[5] == "on":
            times += [frame.time for frame in frames]
            print(json.dumps([times, list(map(str, source.files))]))
except EdgeMotError as error:
    print(json.dumps(str(error)))
"""


@pytest.fixture(scope="module")
def start():
    paths = [Path(module.__file__).parents[1] for module in (edge_mot, av)]
    check = "import sys; sys.path += sys.argv[1:]; import av, cv2; "
    check += "assert cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER)"
    if (
        not Path(PYTHON).exists()
        or subprocess.run([PYTHON, "-c", check, *paths], capture_output=True).returncode
    ):
        missing("Debian's python3-opencv, for a Python that can load this environment's PyAV")
    started = []

    def start(source, decoder="", then="stop"):
        command = [PYTHON, "-c", READER, *paths, source, decoder, then]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def server(tmp_path):
    with RtspServer(tmp_path, "p@ss#1") as server:
        yield server


@pytest.mark.parametrize("sink", ["", " ! videoconvert ! video/x-raw,format=GRAY8 ! appsink"])
def test_a_pipeline_with_or_without_its_sink(start, sink):
    out, errors = start("videotestsrc is-live=true ! video/x-raw,width=160,height=96" + sink).communicate(
        timeout=60
    )
    assert json.loads(out)[:4] == ["videotestsrc pipeline", "GStreamer", [160, 96], True], errors


def test_a_pipeline_that_reads_a_file_gives_every_frame_once(start, tmp_path):
    video = write_video(tmp_path / "a b.mp4", 20)
    out, errors = start(f'filesrc location="{video}" ! decodebin', then="on").communicate(timeout=60)
    opened, ended = map(json.loads, out.splitlines())
    assert opened[3] is False, errors
    assert ended == [pytest.approx([index / 25 for index in range(20)]), [str(video)]]


@pytest.mark.parametrize(("codec", "decoder"), [("libx264", "avdec_h264"), ("libx265", "avdec_h265")])
def test_a_plain_url_gets_the_jetsons_pipeline(start, server, tmp_path, codec, decoder):
    url = server.publish("gate", camera_clip(tmp_path / "a.mp4", size=(160, 96), codec=codec))
    out, errors = start(url, decoder).communicate(timeout=60)
    *facts, times = json.loads(out)
    assert facts == [url.replace("admin:p@ss#1@", ""), f"GStreamer {decoder}", [160, 96], True]
    assert times == sorted(set(times))
    assert "ss#1" not in errors and "ss%231" not in errors


def test_a_camera_that_hangs_up_ends_the_read(start, server, tmp_path):
    reader = start(
        server.publish("gate", camera_clip(tmp_path / "a.mp4", size=(160, 96))), "avdec_h264", "on"
    )
    assert "GStreamer" in reader.stdout.readline()
    server.unpublish("gate")
    assert "stopped after" in reader.communicate(timeout=60)[0]


def test_opencv_is_told_to_give_up_on_a_stalled_camera(monkeypatch):
    """Debian's OpenCV is too old to have this time-out, so only the request can be checked."""
    calls, capture = [], cv2.VideoCapture
    monkeypatch.setattr(gstreamer, "has_gstreamer", lambda: True)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *arguments: calls.append(arguments) or capture())
    with pytest.raises(EdgeMotError, match="cannot read"):
        open_source("videotestsrc ! appsink")
    assert calls[0][2] == [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 10_000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 10_000]


def test_without_the_hardware_ffmpeg_decodes_and_no_password_is_logged(start, server, tmp_path):
    url = server.publish("gate", camera_clip(tmp_path / "a.mp4", size=(160, 96)))
    out, errors = start(url, "nosuchdecoder").communicate(timeout=60)
    assert json.loads(out)[1] == "FFmpeg h264"
    assert "ss#1" not in errors and "ss%231" not in errors


def test_pips_opencv_is_refused_with_the_fix(monkeypatch):
    monkeypatch.setattr(gstreamer, "has_gstreamer", lambda: False)
    with pytest.raises(EdgeMotError, match=r"without GStreamer.*python3-opencv"):
        open_source("videotestsrc ! appsink")


def test_a_pipelines_name_holds_no_property():
    assert public_location("rtspsrc user-pw=secret location=rtsp://a/b ! appsink") == "rtspsrc pipeline"


def test_a_file_is_not_taken_for_a_pipeline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("look at this!.mp4").touch()
    with pytest.raises(EdgeMotError, match="is empty"):
        open_source("look at this!.mp4")
    with pytest.raises(EdgeMotError, match="No such file"):
        open_source("look at that!.mp4")
