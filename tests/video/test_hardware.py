"""Scaling and files on a Jetson, with software elements in its place; and NVDEC where there is none."""

import subprocess
from itertools import islice

import numpy as np
import pytest

from edge_mot import EdgeMotError, track
from edge_mot.cli.main import main
from edge_mot.video import jetson, nvdec, open_source, stream
from edge_mot.video.gstreamer import PipelineSource
from edge_mot.video.options import Decoding
from tests.footage import find_square, square_at, write_video
from tests.rtsp import RtspServer, camera_clip
from tests.video.fake_jetson import give_up, pretend_jetson

LARGE = (1280, 720)
SCALED = Decoding(enough=(640, 360))


@pytest.fixture
def on_jetson(monkeypatch):
    pretend_jetson(monkeypatch)


def stored_size(frame):
    return frame.planes.channels[0].shape[::-1]


def outline(frames):
    return [(frame.index, round(frame.time, 4), frame.size) for frame in frames]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("fps", [None, 10])
def test_a_file_is_scaled_and_keeps_its_frames(on_jetson, tmp_path, name, fps):
    video = write_video(tmp_path / name, size=LARGE, times=[k / 25 + (k > 7) for k in range(20)])
    with open_source(video, fps=fps, decoding=SCALED) as hardware, open_source(video, fps=fps) as software:
        frames = list(hardware)
        assert outline(frames) == outline(software)
        assert (hardware.decoder, hardware.fallback) == ("GStreamer avdec_h264", None)
        assert (hardware.fps, hardware.length, hardware.name) == (software.fps, software.length, "a")
    assert {stored_size(frame) for frame in frames} == {(640, 360)}
    np.testing.assert_allclose([find_square(f.bgr()) for f in frames], [*map(square_at, range(20))], atol=2)


def test_a_turned_file_is_upright_and_keeps_its_colours(on_jetson, tmp_path):
    plain, turned = write_video(tmp_path / "a.mp4", 3, size=LARGE), tmp_path / "b.mp4"
    tags = ["-metadata:s:v", "rotate=90", "-bsf:v", "h264_metadata=matrix_coefficients=1"]
    subprocess.run(["ffmpeg", "-v", "error", "-i", plain, "-c", "copy", *tags, turned], check=True)
    with (
        open_source(turned, decoding=Decoding(enough=(360, 640))) as hardware,
        open_source(turned) as software,
    ):
        ours, theirs = next(iter(hardware)), next(iter(software))
    assert ours.size == theirs.size and stored_size(ours) == (theirs.size[0] // 2, theirs.size[1] // 2)
    np.testing.assert_allclose(find_square(ours.bgr()), find_square(theirs.bgr()), atol=2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "hvc1.mp4"])
@pytest.mark.parametrize(("codec", "decoder"), [("libx264", "avdec_h264"), ("libx265", "avdec_h265")])
def test_a_file_with_sound_reaches_a_decoder_that_takes_only_byte_streams(
    monkeypatch, tmp_path, name, codec, decoder
):
    pretend_jetson(monkeypatch, decoder)
    silent, video = write_video(tmp_path / "silent.mp4", 12, codec=codec), tmp_path / name
    sound = ["-f", "lavfi", "-t", "0.4", "-i", "sine", "-i", silent, "-map", "0", "-map", "1", "-c:v", "copy"]
    tag = ["-tag:v", "hvc1" if codec == "libx265" else "avc3"] * name.startswith("hvc1")
    subprocess.run(["ffmpeg", "-v", "error", *sound, *tag, video], check=True)
    with open_source(video, decoding=SCALED) as source:
        squares = [find_square(frame.bgr()) for frame in source]
        assert (source.decoder, source.fallback) == (f"GStreamer {decoder}", None)
    np.testing.assert_allclose(squares, [*map(square_at, range(12))], atol=2)


@pytest.mark.parametrize("enough", [None, (640, 360)])
@pytest.mark.parametrize("matrix", ["bt709", "smpte170m"])
def test_colours_are_read_as_the_bt601_that_the_converter_makes(on_jetson, tmp_path, matrix, enough):
    video, green = tmp_path / "a.mp4", "color=0x20c040:s=1280x720:d=0.1,format=rgb24"
    coding = f"-vf scale=out_color_matrix={matrix},format=yuv420p -colorspace {matrix}"
    tags = f"-color_range tv -color_primaries {matrix} -color_trc bt709"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", green, *f"{coding} {tags}".split(), video], check=True
    )
    with open_source(video, decoding=Decoding(enough=enough)) as source:
        frame = next(iter(source))
        assert source.decoder == "GStreamer avdec_h264"
    luma = frame.planes.channels[0]
    assert luma.mean() == pytest.approx(16 + (0.299 * 32 + 0.587 * 192 + 0.114 * 64) * 219 / 255, abs=3)
    np.testing.assert_allclose(frame.bgr().mean(axis=(0, 1)), (64, 192, 32), atol=6)


def test_a_small_picture_is_not_enlarged(on_jetson, tmp_path):
    with open_source(write_video(tmp_path / "a.mp4", 2), decoding=SCALED) as source:
        assert {stored_size(frame) for frame in source} == {source.size}


def test_a_file_that_is_cut_short_says_so(on_jetson, tmp_path):
    video = write_video(tmp_path / "a.mp4", 60, options={"movflags": "faststart"})
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    with open_source(video, decoding=SCALED) as source, pytest.raises(EdgeMotError, match="cut short"):
        list(source)


@pytest.mark.parametrize("live", ["--live", "--no-live"])
def test_tracking_goes_on_when_the_decoder_gives_up(on_jetson, monkeypatch, tmp_path, capsys, live):
    give_up(monkeypatch)
    video = write_video(tmp_path / "a.mp4", 12, size=(1024, 768))
    assert main(["track", str(video), "--model", "motion", live, "-o", str(tmp_path / "a.txt")]) == 0
    assert "as the hardware decoder stopped after 5 frames" in capsys.readouterr().err


def test_a_decoder_that_gives_up_loses_no_frame(on_jetson, monkeypatch, tmp_path):
    give_up(monkeypatch)
    video = write_video(tmp_path / "a.mp4", 20)
    with open_source(video, decoding=SCALED) as hardware, open_source(video) as software:
        frames = list(hardware)
        assert outline(frames) == outline(software)
    np.testing.assert_allclose([find_square(f.bgr()) for f in frames], [*map(square_at, range(20))], atol=1)


def test_a_decoder_that_skips_a_frame_is_named(on_jetson, monkeypatch, tmp_path):
    real = PipelineSource._frames
    monkeypatch.setattr(PipelineSource, "_frames", lambda self: (f for f in real(self) if f.index != 4))
    with (
        open_source(write_video(tmp_path / "a.mp4", 9), decoding=SCALED) as source,
        pytest.raises(EdgeMotError, match="hardware decoder gave only 8 of the 9 frames"),
    ):
        list(source)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("cut.mp4", "-ss 0.32 -i a.mp4 -c copy"), ("sound.mkv", "-f lavfi -t 3 -i sine -i a.mp4 -c:v copy")],
)
def test_a_header_that_overstates_the_length_is_no_fault(on_jetson, tmp_path, name, arguments):
    write_video(tmp_path / "a.mp4", 30)
    subprocess.run(["ffmpeg", "-v", "error", *arguments.split(), name], check=True, cwd=tmp_path)
    with open_source(tmp_path / name, decoding=SCALED) as hardware, open_source(tmp_path / name) as software:
        assert (frames := outline(hardware)) == outline(software)
        assert hardware.decoder == "GStreamer avdec_h264" and len(frames) < hardware.length


def test_other_kinds_of_file_stay_with_ffmpeg(on_jetson, tmp_path):
    with open_source(write_video(tmp_path / "a.avi", 3, codec="mpeg4"), decoding=SCALED) as source:
        assert (source.decoder, source.fallback) == ("FFmpeg mpeg4", None)


@pytest.mark.parametrize(("output", "scaled"), [("a.txt", True), ("b.mp4", False)])
@pytest.mark.parametrize("live", ["--live", "--no-live"])
def test_pictures_are_scaled_only_if_nobody_looks_at_them(
    on_jetson, monkeypatch, tmp_path, output, scaled, live
):
    video, asked, real = write_video(tmp_path / "a.mp4", 5, size=LARGE), [], jetson._in_hardware
    monkeypatch.setattr(jetson, "_in_hardware", lambda *a, **k: (asked.append(a[3]), real(*a, **k))[1])
    assert main(["track", str(video), "--model", "motion", live, "-o", str(tmp_path / output)]) == 0
    assert asked == [(640, 360) if scaled else None]
    assert {stored_size(result.frame) for result in track(video, "motion")} == {LARGE}


def test_a_camera_is_scaled(on_jetson, tmp_path):
    with RtspServer(tmp_path) as server:
        server.publish("gate", camera_clip(tmp_path / "a.mp4", size=(160, 96)))
        with open_source(server.url("gate"), decoding=Decoding(enough=(80, 48))) as source:
            assert {(frame.size, stored_size(frame)) for frame in islice(source, 3)} == {
                ((160, 96), (80, 48))
            }


@pytest.fixture
def with_a_card(monkeypatch):
    monkeypatch.setattr(nvdec, "is_offered", lambda: True)


def test_a_card_whose_decoder_cannot_start_is_named(with_a_card, monkeypatch, tmp_path):
    monkeypatch.setattr(nvdec, "reserve", lambda: "NVDEC cannot start (no driver)")
    with open_source(write_video(tmp_path / "a.mp4", 3), decoding=Decoding(on_gpu=True)) as source:
        assert (source.fallback, len(list(source))) == ("NVDEC cannot start (no driver)", 3)


def test_a_stream_is_offered_to_the_card_and_read_if_that_fails(with_a_card, monkeypatch, tmp_path):
    offered, real = [], stream.open_file

    def open_file(path, held, hwaccel):
        if hwaccel:
            offered.append(hwaccel.options)
            raise EdgeMotError("no")
        return real(path, held)

    monkeypatch.setattr(nvdec, "reserve", lambda: None)
    monkeypatch.setattr(stream, "open_file", open_file)
    with open_source(write_video(tmp_path / "a.mp4", 3), decoding=Decoding(on_gpu=True)) as source:
        assert (source.fallback, len(list(source))) == ("NVDEC cannot read it", 3)
    assert offered == [{"primary_ctx": "1"}] * 2
