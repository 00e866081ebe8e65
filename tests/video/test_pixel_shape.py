"""Pixels that are not square: everything sees the picture as a player shows it."""

import base64
import json
import subprocess
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from edge_mot import track
from edge_mot.cli.main import main
from edge_mot.video import open_source
from tests.daemon.running import Served, camera
from tests.footage import SIZE, find_square, read_video, square_at, write_detections, write_video
from tests.rtsp import program

BOTH_WAYS = pytest.mark.parametrize("pixels", [True, False])


def convert(source, target, *options):
    subprocess.run([program("ffmpeg"), "-nostdin", "-v", "error", "-i", source, *options, target], check=True)
    return target


def squeeze(folder, name="squeezed.mp4", how="scale=80:96,setsar=2", frames=30):
    return convert(write_video(folder / "whole.mp4", frames), folder / name, "-vf", how, "-c:v", "libx264")


def read(path, **options):
    with open_source(path, **options) as source:
        frames = list(source)
        assert source.size == frames[0].size
        return frames


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.h264"])
@pytest.mark.parametrize(
    "how", ["scale=80:96,setsar=2", "scale=160:48,setsar=1/2", "scale=120:96,setsar=4/3"]
)
def test_the_short_side_is_stretched(tmp_path, name, how):
    path = squeeze(tmp_path, name, how)
    assert {frame.size for frame in read(path) + read(path, pixels=False)} == {SIZE}
    assert find_square(read(path)[17].bgr()) == pytest.approx(square_at(17), abs=2)


@BOTH_WAYS
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_the_containers_shape_wins_over_the_codecs(tmp_path, name, pixels):
    path = convert(squeeze(tmp_path), tmp_path / name, "-c", "copy", "-aspect", "240:96")
    assert {frame.size for frame in read(path, pixels=pixels)} == {(240, 96)}


def test_it_is_stretched_as_stored_and_then_turned(tmp_path):
    def prepare(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)

    frame = read(write_video(tmp_path / "a.mp4", 1, prepare=prepare))[0]
    assert frame.size == (96, 320)
    assert find_square(frame.bgr())[2:] == pytest.approx((24, 48), abs=2)


def test_a_recorder_may_change_to_its_sub_stream(tmp_path):
    path = tmp_path / "joined.ts"
    path.write_bytes(write_video(tmp_path / "a.ts").read_bytes() + squeeze(tmp_path, "b.ts").read_bytes())
    assert [frame.size for frame in read(path)] == [SIZE] * 60


def test_a_shape_past_belief_is_taken_as_square(tmp_path):
    assert read(squeeze(tmp_path, how="setsar=100"))[0].size == SIZE


def test_the_outputs_are_in_the_shown_pixels(tmp_path):
    out = [tmp_path / "out.jsonl", tmp_path / "out.mp4"]
    command = ["track", squeeze(tmp_path), "--detections", write_detections(tmp_path / "det.txt")]
    assert main([str(word) for word in (*command, "-o", out[0], "-o", out[1])]) == 0
    x, y, w, h = square_at(29)
    box = json.loads(out[0].read_text().splitlines()[-1])["tracks"][0]["box"]
    assert box == pytest.approx([x, y, x + w, y + h], abs=2)
    image = read_video(out[1])[-1][1]
    assert image.shape == (96, 160, 3)
    assert find_square(image) == pytest.approx((x, y, w, h), abs=6)  # The box is drawn over its edge.
    with av.open(str(out[1])) as container:
        assert float(container.streams.video[0].sample_aspect_ratio or 1) == 1


def test_the_page_gets_the_shown_picture(tmp_path):
    with Served(tmp_path, camera("gate", squeeze(tmp_path))) as daemon:
        daemon.until("/healthz", lambda health: health["cameras"]["gate"]["frames"])
        frame = daemon.get("/api/frame", params={"camera": "gate"}).json()
    image = cv2.imdecode(np.frombuffer(base64.b64decode(frame["jpeg"]), np.uint8), cv2.IMREAD_COLOR)
    assert tuple(frame["size"]) == image.shape[1::-1] == SIZE


def test_a_detector_finds_the_same_people_in_squeezed_pets09(shared, tmp_path):
    def people(name, how):
        video = shared / "data/mot15/PETS09-S2L1/video.mp4"
        clip = convert(
            video, tmp_path / name, "-vf", f"select=not(mod(n\\,20)),{how}", "-frames:v", "8", "-r", "7/20"
        )
        results = track(
            clip, shared / "models/yolox_nano.onnx", classes="person", cues="none", size=(768, 576)
        )
        return [result.detections.rows for result in results]

    whole, squeezed = people("a.mp4", "null"), people("b.mp4", "scale=384:576,setsar=2")
    misses = [
        abs(found[:, :4] - row[:4]).max(axis=1).min()
        for rows, found in zip(whole, squeezed, strict=True)
        for row in rows[rows[:, 4] > 0.6]
    ]
    assert len(misses) > 20 and np.percentile(misses, 90) < 5
