"""The GStreamer path, with the system's GStreamer. A software decoder stands in for a Jetson's."""

import json
import os
import socket
import subprocess
import sys
from itertools import islice, pairwise
from pathlib import Path

import pytest

from edge_mot import EdgeMotError, track
from edge_mot.cli.main import main
from edge_mot.video import feed, gstreamer, jetson, libgst, open_source, stream
from edge_mot.video.opening import open_as_camera, public_location
from tests.daemon.running import Served, camera
from tests.footage import SIZE, find_square, square_at, write_video
from tests.rtsp import RtspServer, camera_clip, wait_for
from tests.video.fake_jetson import pretend_jetson, require_gstreamer


@pytest.fixture
def installed():
    require_gstreamer()


@pytest.fixture
def server(tmp_path):
    with RtspServer(tmp_path, "p@ss#1") as server:
        yield server


@pytest.fixture
def url(server, tmp_path):
    return server.publish("gate", camera_clip(tmp_path / "a.mp4", size=SIZE))


@pytest.fixture
def no_gstreamer(monkeypatch):
    monkeypatch.setattr(libgst, "_FUNCTIONS", {"libgstreamer-absent.so.0": {}})
    monkeypatch.setattr(libgst, "load", libgst.load.__wrapped__)


def read(location, **options):
    with open_source(location, **options) as source:
        return list(source)


@pytest.mark.parametrize("sink", ["", " ! videoconvert ! video/x-raw,format=GRAY8 ! appsink name=mine"])
def test_a_pipeline_with_or_without_its_sink(installed, sink):
    with open_source("videotestsrc is-live=true ! video/x-raw,width=160,height=96" + sink) as source:
        assert (source.name, source.decoder, source.live) == ("videotestsrc pipeline", "GStreamer", True)
        assert next(iter(source)).size == source.size == (160, 96)


@pytest.mark.parametrize(
    "caps",
    [
        *["NV12", "NV21", "I420", "YV12", "Y42B", "Y444", "YUY2", "YVYU", "UYVY", "I420_10LE"],
        *["BGR", "RGB", "BGRx", "RGBx", "BGRA", "RGBA"],
        *["NV12,colorimetry=bt709", "NV12,colorimetry=bt601", "I420,colorimetry=1:4:5:1"],
    ],
)
def test_every_pixel_format_keeps_its_colours_and_rows(installed, caps):
    """Rows of this width are padded in GStreamer, and differently in FFmpeg."""
    green = "videotestsrc pattern=solid-color foreground-color=0xff5ac828 ! video/x-raw,format=BGRx"
    framed = f"{green},width=50,height=40 ! videobox left=-20 top=-10 ! videoconvert"
    with open_source(f"{framed} ! video/x-raw,format={caps}") as source:
        image = next(iter(source)).bgr()
    assert image.shape == (50, 70, 3)
    assert abs(image[14:, 24:].astype(int) - (40, 200, 90)).max() <= 6  # The wrong matrix is 20 out.
    assert image[:, :16].max() <= 4 and image[:6].max() <= 4


def test_a_file_gives_every_frame_once_at_its_own_time(installed, tmp_path):
    times = [0, 0.04, 0.1, 0.4, 0.44, 1.0, 1.04, 1.5]
    video = write_video(tmp_path / "a b.mp4", times=times)
    with open_source(f'filesrc location="{video}" ! decodebin') as source:
        assert (source.live, source.files) == (False, [video])
        frames = list(source)
    assert [frame.time for frame in frames] == pytest.approx(times, abs=1e-3)
    assert find_square(frames[5].bgr()) == pytest.approx(square_at(5), abs=1)
    assert read(f'filesrc location="{video}" ! decodebin', fps=2)[3].time == 1.5


def test_frames_that_queue_up_keep_their_own_times(installed):
    """Nothing paces this camera, so all its frames are made at once, and then wait."""
    with open_source("videotestsrc ! video/x-raw,framerate=1/2 ! appsink sync=false") as source:
        assert [frame.time for frame in islice(source, 8)] == [0, 2, 4, 6, 8, 10, 12, 14]


def test_a_pipelines_pixels_need_not_be_square(installed):
    with open_source("videotestsrc ! video/x-raw,width=80,height=96,pixel-aspect-ratio=2/1") as source:
        assert source.size == (160, 96)
        assert next(iter(source)).bgr().shape == (96, 160, 3)


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("videotestsrc ! nosuchthing", 'no element "nosuchthing"'),
        ("videotestsrc colour=red ! queue", 'no property "colour"'),
        ("filesrc location=/no/such.mp4 ! decodebin", "not found"),
        ("videotestsrc num-buffers=0 ! queue", "ends before its first picture"),
        ("videotestsrc ! jpegenc ! appsink caps=image/jpeg", "put videoconvert before it"),
        ("videotestsrc pattern=plaid ! queue", "could not set property"),
    ],
)
def test_a_wrong_pipeline_gets_gstreamers_reason(installed, pipeline, message):
    with pytest.raises(EdgeMotError, match=message):
        open_source(pipeline)


def test_a_camera_that_never_speaks_is_given_up(installed, monkeypatch):
    monkeypatch.setattr(stream, "TIMEOUT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        with pytest.raises(EdgeMotError, match=r"no picture for 0\.5 s"):
            open_source(f"tcpclientsrc host=127.0.0.1 port={port} ! decodebin")


def test_an_element_that_hangs_as_it_starts_is_given_up(installed, monkeypatch, tmp_path):
    monkeypatch.setattr(stream, "TIMEOUT_SECONDS", 0.5)
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(EdgeMotError, match=r"no picture for 0\.5 s"):
        open_source(f"filesrc location={pipe} ! decodebin")
    pipe.open("wb").close()


@pytest.mark.parametrize(("codec", "decoder"), [("libx264", "avdec_h264"), ("libx265", "avdec_h265")])
def test_a_url_gets_a_decoder_that_lacks_orins_tuning(monkeypatch, server, tmp_path, capfd, codec, decoder):
    """Like Thor's, these have no enable-max-performance."""
    pretend_jetson(monkeypatch, decoder)
    url = server.publish("gate", camera_clip(tmp_path / "a.mp4", size=SIZE, codec=codec))
    with open_source(url) as source:
        assert (source.name, source.size, source.live) == (url.replace("admin:p@ss#1@", ""), SIZE, True)
        assert (source.decoder, source.fallback) == (f"GStreamer {decoder}", None)
        times = [frame.time for frame in islice(source, 5)]
    assert all(later > earlier for earlier, later in pairwise(times))
    assert "ss#1" not in (errors := capfd.readouterr().err) and "ss%231" not in errors


def test_a_camera_whose_video_has_come_is_given_time_for_a_keyframe(installed, monkeypatch):
    monkeypatch.setattr(stream, "TIMEOUT_SECONDS", 0.5)
    slow = "videotestsrc is-live=true ! identity name=early sleep-time=800000 ! appsink"
    with gstreamer.PipelineSource(slow, "slow", fps=None, live=True, inlet="early") as source:
        assert source.size == (320, 240)
    silent = "appsrc is-live=true ! identity name=early ! appsink"
    with pytest.raises(EdgeMotError, match=r"no picture for 0\.5 s"):
        gstreamer.PipelineSource(silent, "silent", fps=None, live=True, inlet="early")


def test_a_decoder_that_has_a_tuning_gets_it(monkeypatch, tmp_path):
    pretend_jetson(monkeypatch)
    video = write_video(tmp_path / "a.mp4", 20)
    with open_as_camera(video) as source:
        assert (source.decoder, source.fallback) == ("GStreamer avdec_h264", None)
        squares = [find_square(frame.bgr()) for frame in source]
    assert squares == [pytest.approx(square_at(index), abs=1) for index in range(20)]
    monkeypatch.setattr(jetson, "DECODER", "identity")  # It has a property whose effect can be seen.
    monkeypatch.setattr(jetson, "CONVERTER", "decodebin ! videoconvert")
    monkeypatch.setattr(gstreamer, "has_element", lambda name: True)
    monkeypatch.setattr(jetson, "TUNING", jetson.TUNING | {"eos-after": "6"})
    with open_as_camera(video) as source:
        assert list(source) and "the hardware decoder stopped after" in source.fallback


@pytest.mark.parametrize(("fault", "cause"), [("unpublish", ""), ("stall", "no picture for 1 s")])
def test_a_camera_that_hangs_up_or_falls_silent_ends_the_read(monkeypatch, server, url, fault, cause):
    pretend_jetson(monkeypatch)
    with open_source(url) as source, pytest.raises(EdgeMotError, match=rf"stopped after \d+ frames: {cause}"):
        assert source.decoder == "GStreamer avdec_h264"
        monkeypatch.setattr(stream, "TIMEOUT_SECONDS", 1)
        getattr(server, fault)("gate")
        list(source)


def test_a_wrong_password_is_ffmpegs_to_explain(monkeypatch, url):
    pretend_jetson(monkeypatch)
    with pytest.raises(EdgeMotError, match="401"):
        open_source(url.replace("p@ss#1", "wrong"))


@pytest.mark.parametrize(
    ("decoder", "reason"),
    [("nosuchdecoder", "GStreamer has no nosuchdecoder"), ("avdec_h265", "pipeline for avdec_h265 failed (")],
)
def test_a_fall_back_has_its_reason(monkeypatch, tmp_path, decoder, reason):
    pretend_jetson(monkeypatch, decoder)
    with open_as_camera(write_video(tmp_path / "a.mp4", 20)) as source:
        assert source.decoder == "FFmpeg h264" and reason in source.fallback
        assert len(list(source)) == 20


def test_software_is_no_fall_back_on_another_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(jetson, "is_jetson", lambda: False)
    with open_as_camera(write_video(tmp_path / "a.mp4", 2)) as source:
        assert (source.decoder, source.fallback) == ("FFmpeg h264", None)


NOTICE = "decoding in software, with FFmpeg h264, as GStreamer has no nosuchdecoder"


def test_a_fall_back_is_said_once_however_often_the_camera_comes_back(monkeypatch, server, url, tmp_path):
    pretend_jetson(monkeypatch, "nosuchdecoder")
    said = []
    reader = feed.Feed(url, report=said.append)
    reader.start()
    wait_for(lambda: reader.newest)
    server.unpublish("gate")
    server.publish("gate", tmp_path / "a.mp4")
    wait_for(lambda: reader.reconnects)
    reader.stop()
    assert [line for line in said if "software" in line] == [NOTICE]


@pytest.mark.parametrize("live", [True, False])
def test_track_says_so_once(monkeypatch, url, live):
    pretend_jetson(monkeypatch, "nosuchdecoder")
    said = []
    results = track(url, "motion", cues="none", live=live, report=said.append)
    list(islice(results, 3))
    results.close()
    assert sum(line.endswith(NOTICE) for line in said) == 1


def test_bench_says_so_once(monkeypatch, url, capsys):
    pretend_jetson(monkeypatch, "nosuchdecoder")
    assert (
        main(["bench", url, "--model", "motion", "--cues", "none", "--cameras", "2", "--seconds", "1"]) == 0
    )
    assert capsys.readouterr().err.count(NOTICE) == 1


def test_the_daemon_says_so_in_its_log_and_health(installed, url, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from edge_mot.video import jetson\n"
        "jetson.is_jetson, jetson.DECODER = lambda: True, 'nosuchdecoder'\n"
        "jetson.CONVERTER = 'videoconvert'\n"
    )
    with Served(tmp_path, camera("gate", url), environment={"PYTHONPATH": str(tmp_path)}) as daemon:
        health = daemon.until("/healthz", lambda health: health["cameras"]["gate"]["frames"])
        assert health["cameras"]["gate"]["fallback"] == "GStreamer has no nosuchdecoder"
        assert daemon.log.count(f"warning: camera gate: {NOTICE}") == 1


def test_without_gstreamer(no_gstreamer, monkeypatch, tmp_path):
    assert gstreamer.version() is None
    with pytest.raises(EdgeMotError, match="apt install gstreamer"):
        open_source("videotestsrc ! appsink")
    monkeypatch.setattr("edge_mot.core.machine.JETSON_RELEASE", tmp_path)
    with open_as_camera(write_video(tmp_path / "a.mp4", 2)) as source:
        assert source.fallback == "GStreamer is not installed"


def test_a_pipeline_needs_no_opencv(installed):
    script = (
        "import json, sys; sys.modules['cv2'] = None\n"
        "from edge_mot.video import gstreamer, open_source\n"
        "frame = next(iter(open_source('videotestsrc ! queue')))\n"
        "print(json.dumps([gstreamer.version(), frame.bgr().shape]))"
    )
    version, shape = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert version.startswith("1.") and version.count(".") == 2 and shape == [240, 320, 3]


def test_a_pipelines_name_and_errors_hold_no_password(installed):
    assert public_location("rtspsrc user-pw=secret location=rtsp://a/b ! appsink") == "rtspsrc pipeline"
    # GStreamer quotes a value that it cannot use.
    with pytest.raises(EdgeMotError, match='to "…"') as caught:
        open_source('videotestsrc ! x265enc key-int-max="s3cret word"')
    assert "s3cret" not in str(caught.value)


def test_a_file_is_not_taken_for_a_pipeline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("look at this!.mp4").touch()
    with pytest.raises(EdgeMotError, match="is empty"):
        open_source("look at this!.mp4")
    with pytest.raises(EdgeMotError, match="No such file"):
        open_source("look at that!.mp4")
