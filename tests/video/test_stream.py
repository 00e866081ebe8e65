import wave
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.video import open_source
from edge_mot.video.timing import StreamClock, mended
from tests.footage import SIZE, find_square, picture, square_at, write_resizing_video, write_video

BOTH_WAYS = pytest.mark.parametrize("pixels", [True, False])


def read(path, **options):
    with open_source(path, **options) as source:
        return list(source)


def remux(source, target, keep=lambda number, packet: True, shift=0.0):
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for number, packet in enumerate(old.demux(video=0)):
            if packet.size and keep(number, packet):
                ticks = round(shift / packet.time_base)
                packet.pts += ticks
                packet.dts = None if packet.dts is None else packet.dts + ticks
                packet.stream = stream
                new.mux(packet)
    return target


@BOTH_WAYS
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.flv", "a.h264", "12:30 é%d.MOV"])
def test_reads_every_frame_in_order(tmp_path, monkeypatch, name, pixels):
    monkeypatch.chdir(tmp_path)
    write_video(name)
    with open_source(name, pixels=pixels) as source:
        assert (source.size, source.fps) == (SIZE, 25)
        frames = list(source)
    assert [frame.index for frame in frames] == list(range(30))
    assert [frame.time for frame in frames] == pytest.approx([i / 25 for i in range(30)])
    assert all(frame.has_pixels == pixels for frame in frames)
    if pixels:
        assert find_square(frames[17].bgr()) == pytest.approx(square_at(17), abs=1)


@BOTH_WAYS
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_uses_the_streams_own_timestamps(tmp_path, name, pixels):
    times = [5.0, 5.033, 5.1, 5.4, 5.433, 6.0, 6.04]
    frames = read(write_video(tmp_path / name, times=times), pixels=pixels)
    assert [frame.time for frame in frames] == pytest.approx([time - 5 for time in times], abs=1e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_tags_need_not_be_utf8(tmp_path, name):
    def tag(container, stream):
        container.metadata["title"] = stream.metadata["title"] = stream.metadata["handler_name"] = "cafXX"

    path = write_video(tmp_path / name, 5, prepare=tag)
    assert b"cafXX" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafXX", b"caf\xe9\xff"))
    assert len(read(path)) == 5


def test_fps_replaces_the_timestamps(tmp_path):
    assert [frame.time for frame in read(write_video(tmp_path / "a.mp4", 3), fps=2)] == [0, 0.5, 1]


def test_bare_jpegs_state_no_rate(tmp_path):
    (tmp_path / "a.mjpeg").write_bytes(cv2.imencode(".jpg", picture(0))[1].tobytes() * 3)
    with open_source(tmp_path / "a.mjpeg") as source:
        assert not source.states_fps and source.assumes_times
        assert [frame.time for frame in source] == pytest.approx([0, 1 / 30, 2 / 30])


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([None, None, None], [0, 0.1, 0.2]),
        ([7.0, 7.3, 2.0, 2.2], [0, 0.3, 0.4, 0.6]),
        ([50.0, 50.1, 0.0, 0.1, 50.4, 50.5], [0, 0.1, 0.2, 0.3, 0.4, 0.5]),
        ([1.0, 1.0, 1.2, None, 1.4], [0, 0.1, 0.2, 0.3, 0.4]),
    ],
)
def test_time_never_goes_back(stamps, times):
    timeline = StreamClock(fps=10)
    assert [timeline.place(stamp) for stamp in stamps] == pytest.approx(times)


@pytest.mark.parametrize(
    ("runs", "stamped_by"),
    [
        ([5] * 6, 0),
        ([10] * 3, -1),
        ([5, 5, 10, 3, 7], -1),
        ([1, 1, 10, 1, 1], -1),
        ([1, 1, 10, 1, 1], 0),
        ([10, 5, 5, 10], 0),
    ],
)
def test_frames_that_were_stamped_together_are_spread_out(runs, stamped_by):
    ends = np.cumsum([0, *runs])
    stamps = [
        range(*run)[stamped_by] / 25 + n / 1e4 for run in pairwise(ends) for n in range(run[1] - run[0])
    ]
    times = [stamp for stamp, _ in mended(((stamp, None) for stamp in stamps), 1 / 25)]
    assert np.diff(times) == pytest.approx(1 / 25, abs=0.002)


def test_a_wild_timestamp_is_ignored_and_a_fast_cameras_are_not():
    wild = [(stamp, None) for stamp in (1.0, 1.1, 9e4, 1.3, 1.4)]
    assert [stamp for stamp, _ in mended(wild, 0.1)] == [1.0, 1.1, None, 1.3, 1.4]
    fast = [(n / 500, n) for n in range(120)]
    assert list(mended(fast, 1 / 25)) == fast


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_phones_video_is_upright(tmp_path, degrees, mirrored):
    path = write_video(
        tmp_path / "a.mp4", 2, prepare=lambda _, stream: stream.set_display_rotation(degrees, hflip=mirrored)
    )
    upright = np.rot90(picture(1), degrees // 90)
    upright = upright[:, ::-1] if mirrored else upright
    frame = read(path)[1]
    assert frame.size == read(path, pixels=False)[1].size == upright.shape[1::-1]
    assert find_square(frame.bgr()) == pytest.approx(find_square(upright), abs=1)
    half = frame.bgr((frame.size[0] // 2, frame.size[1] // 2))
    assert find_square(half) == pytest.approx(find_square(upright[::2, ::2]), abs=1)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le"])
@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize(
    ("tag", "red", "blue"), [(1, 0.2126, 0.0722), (6, 0.299, 0.114), (9, 0.2627, 0.0593)]
)
def test_colour_follows_the_streams_matrix_and_range(tmp_path, tag, red, blue, full_range, pixel_format):
    b, g, r = 40, 200, 90
    luma = red * r + (1 - red - blue) * g + blue * b
    chroma = np.array([(b - luma) / (2 - 2 * blue), (r - luma) / (2 - 2 * red)])
    planes = [luma, *(128 + chroma)] if full_range else [16 + luma * 219 / 255, *(128 + chroma * 224 / 255)]
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, options={"crf": "1"})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = 64, 64, pixel_format
        frame = av.VideoFrame(64, 64, pixel_format)
        for tagged in (frame, stream.codec_context):
            tagged.colorspace, tagged.color_range = tag, 1 + full_range
        dtype, scale = (np.uint8, 1) if pixel_format == "yuv420p" else (np.uint16, 4)
        for plane, value in zip(frame.planes, planes, strict=True):
            np.frombuffer(plane, dtype)[:] = round(value * scale)
        container.mux(stream.encode(frame) + stream.encode(None))
    frame = read(tmp_path / "a.mp4")[0]
    for size in (None, (32, 32)):
        assert frame.bgr(size)[8, 8].tolist() == pytest.approx([b, g, r], abs=3)


@BOTH_WAYS
def test_size_may_change_in_mid_stream(tmp_path, pixels):
    frames = read(write_resizing_video(tmp_path / "a.ts"), pixels=pixels)
    assert [frame.size for frame in frames] == [SIZE] * 20 + [(320, 192)] * 20
    assert [b.time - a.time for a, b in pairwise(frames)] == pytest.approx([0.04] * 39)


@pytest.mark.parametrize(
    "edit", [{"shift": -0.2}, {"keep": lambda number, _: number >= 4}], ids=["edit list", "no first keyframe"]
)
def test_skipping_pixels_gives_the_same_frames(tmp_path, edit):
    path = remux(write_video(tmp_path / "a.mp4"), tmp_path / "b.mp4", **edit)
    times = [frame.time for frame in read(path)]
    assert 20 <= len(times) < 30
    assert [frame.time for frame in read(path, pixels=False)] == times


@BOTH_WAYS
@pytest.mark.parametrize("share", [0.5, 0.71, 0.9])
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {}), ("a.ts", {}), ("a.flv", {})],
)
def test_a_cut_short_file_gives_its_frames_and_then_an_error(tmp_path, name, options, share, pixels):
    path = write_video(tmp_path / name, 60, options=options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share) | 1])
    frames = []
    with open_source(path, pixels=pixels) as source, pytest.raises(EdgeMotError, match="cut short"):
        frames.extend(source)
    assert 10 < len(frames) < 60


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_outlasts_the_picture_is_no_fault(tmp_path, name):
    def add_sound(container, _):
        sound = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence) + sound.encode(None))

    assert len(read(write_video(tmp_path / name, prepare=add_sound))) == 30


def test_damage_in_the_middle_is_read_past_and_reported(tmp_path):
    path = write_video(tmp_path / "a.mp4")
    with av.open(str(path)) as container:
        place = list(container.demux())[12].pos
    data = bytearray(path.read_bytes())
    data[place : place + 8] = b"\xff" * 8
    path.write_bytes(data)
    frames = []
    with open_source(path) as source, pytest.raises(EdgeMotError, match="damaged"):
        frames.extend(source)
    assert frames[-1].time == pytest.approx(29 / 25)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mp4", None, "No such file"),
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"not a video\n" * 500, "not a video"),
        ("a.nfo", b"FFmpeg would draw this text\n" * 500, "not a video"),
        ("a.txt", b"1,-1,1,1,5,5,1\n", "--detections"),
        ("a.jpg", b"\xff\xd8", "named as a single image"),
        ("a.txt", b"G", "named as text"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(EdgeMotError, match=f"{name}.*{message}"):
        open_source(tmp_path / name)


def test_an_mp4_that_lost_its_index_is_named(tmp_path):
    path = write_video(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(EdgeMotError, match="cut short"):
        open_source(path)


def test_sound_alone_is_not_a_video(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    with pytest.raises(EdgeMotError, match="no video stream"):
        open_source(tmp_path / "a.wav")
