"""Sound files that FFmpeg describes in misleading ways."""

import random
import re

import av
import numpy as np
import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.video import open_source, program_stream
from tests.footage import find_square, picture, square_at, write_video

SOUNDS = pytest.mark.parametrize(
    ("codec", "rate"), [("aac", 8000), ("aac", 7350), ("libmp3lame", 8000), ("libopus", 8000), ("aac", 48000)]
)


def read(path, **options):
    with open_source(path, **options) as source:
        return list(source)


def with_sound(path, codec, rate, start=0.0):
    """A second of video, and sound that outlasts it."""

    samples = 1024 * round(2 * rate / 1024)  # Whole packets of AAC.

    def add_sound(container, _):
        sound = container.add_stream(codec, rate, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, samples), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = rate, round(start * rate)
        container.mux(sound.encode(silence) + sound.encode(None))

    return write_video(path, 25, prepare=add_sound)


@SOUNDS
@pytest.mark.parametrize("start", [0, 0.5])
@pytest.mark.parametrize("pixels", [True, False])
def test_a_sound_encoders_lead_in_is_no_cut(tmp_path, codec, rate, start, pixels):
    assert len(read(with_sound(tmp_path / "a.mkv", codec, rate, start), pixels=pixels)) == 25


def test_that_file_states_128_ms_more_than_its_packets_reach(tmp_path):
    with av.open(str(with_sound(tmp_path / "a.mkv", "aac", 8000))) as container:
        end = max(packet.pts + packet.duration for packet in container.demux() if packet.size)
        assert container.duration / 1000 - end == 128


@SOUNDS
def test_a_file_that_lacks_its_last_300_ms_is_still_cut_short(tmp_path, codec, rate):
    path = with_sound(tmp_path / "a.mkv", codec, rate)
    with av.open(str(path)) as container:
        cut = [packet.pos for packet in container.demux(audio=0) if packet.size and packet.pts <= 1700][-1]
    path.write_bytes(path.read_bytes()[:cut])
    with pytest.raises(EdgeMotError, match="cut short"):
        read(path)


def program_stream_file(path, kind, codec="libx264", *, lengths=False, headers=True):
    """Sixty frames at 10 fps, a keyframe in twenty. With `lengths`, each unit has one, as in an MP4."""
    grain = np.random.default_rng(0)
    with av.open(str(path), "w", format=kind) as container:
        options = {"g": "20", "bf": "0", "crf": "12", "sc_threshold": "0"}
        if codec == "libx265":
            options = {"crf": "12", "x265-params": "log-level=0:keyint=20:scenecut=0:bframes=0:open-gop=0"}
        stream = container.add_stream(codec, 10, options)
        stream.codec_context.width, stream.codec_context.height = 160, 96
        images = [picture(index) | grain.integers(0, 32, (96, 160, 1), np.uint8) for index in range(60)]
        for frame in [*(av.VideoFrame.from_ndarray(image, "bgr24") for image in images), None]:
            for packet in stream.encode(frame):
                if lengths:
                    units = re.split(b"\0?\0\0\1", bytes(packet))[1:]
                    units = [unit for unit in units if headers or unit[0] & 31 not in (7, 8)]
                    copy = av.Packet(b"".join(len(unit).to_bytes(4, "big") + unit for unit in units))
                    copy.stream, copy.time_base = stream, packet.time_base
                    copy.pts, copy.dts, packet = packet.pts, packet.dts, copy
                container.mux(packet)
    assert b"\0\0\1\xbc" not in path.read_bytes()[:2048]
    return path


def check_frames(frames, first):
    assert [frame.time for frame in frames] == pytest.approx([index / 10 for index in range(60 - first)])
    squares = [find_square(frame.bgr()) for frame in frames]
    assert squares == [pytest.approx(square_at(index), abs=1) for index in range(first, 60)]


@pytest.mark.parametrize("kind", ["vob", "mpeg"])
@pytest.mark.parametrize("codec", ["libx264", "libx265"])
@pytest.mark.parametrize("lengths", [False, True])
def test_a_program_stream_with_no_map_named_mp4(tmp_path, monkeypatch, kind, codec, lengths):
    monkeypatch.setattr(program_stream, "_BLOCK", 1021)  # So that every kind of header is split somewhere.
    check_frames(read(program_stream_file(tmp_path / "a.mp4", kind, codec, lengths=lengths)), 0)


@pytest.mark.parametrize("kind", ["vob", "mpeg"])
@pytest.mark.parametrize("seed", range(3))
def test_one_that_starts_in_the_middle_of_a_picture(tmp_path, kind, seed):
    path = program_stream_file(tmp_path / "a.mp4", kind)
    path.write_bytes(path.read_bytes()[2048 * random.Random(seed).randrange(2, 20) :])
    check_frames(read(path), 20)


def test_one_that_no_decoder_could_read_says_what_it_lacks(tmp_path):
    with pytest.raises(EdgeMotError, match=r"lacks the headers.*h264_mp4toannexb"):
        open_source(program_stream_file(tmp_path / "a.mp4", "vob", lengths=True, headers=False))
