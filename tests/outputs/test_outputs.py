import json

import av
import numpy as np
import pytest

from edge_mot import EdgeMotError, Tracks
from edge_mot.core.frame import Frame
from edge_mot.outputs.drawing import Annotator, track_colour
from edge_mot.outputs.group import Outputs
from tests.footage import SIZE, find_square, picture, read_video, square_at
from tests.pipeline.doubles import result_of


def result(frame, boxes=(), hidden=False):
    count = len(boxes)
    tracks = Tracks(
        ids=np.arange(1, count + 1),
        boxes=np.array(boxes, float).reshape(-1, 4),
        scores=np.full(count, 0.75),
        classes=np.ones(count, int),
        detection_index=np.full(count, -1),
        hidden=np.full(count, hidden),
    )
    return result_of(frame, tracks, 'gate "A"')


def test_text_outputs(tmp_path):
    paths = [tmp_path / "a.TXT", tmp_path / "a.jsonl"]
    paths[0].write_text("an older, longer result\n" * 9)
    with Outputs(paths, inputs=[], size=SIZE, fps=25) as outputs:
        outputs.write(result(Frame(0, 0.0, SIZE)))
        outputs.write(result(Frame(1, 0.04, SIZE), [(10, 20, 40.5, 60)], hidden=True))
    assert paths[0].read_text() == "2,1,10.00,20.00,30.50,40.00,0.750,-1,0,-1\n"
    track = {"id": 1, "box": [10, 20, 40.5, 60], "score": 0.75, "class": "car", "hidden": True}
    assert [json.loads(line) for line in paths[1].read_text().splitlines()] == [
        {"camera": 'gate "A"', "frame": 1, "time": 0, "tracks": []},
        {"camera": 'gate "A"', "frame": 2, "time": 0.04, "tracks": [track]},
    ]


@pytest.mark.parametrize("size", [SIZE, (161, 97)])
def test_the_video_keeps_time_and_colour_in_a_form_that_browsers_play(tmp_path, size):
    times = [0, 0.04, 0.1, 0.5, 1.7, 1.74]
    with Outputs([tmp_path / "a.mp4"], inputs=[], size=size, fps=25) as outputs:
        for index, time in enumerate(times):
            outputs.write(result(Frame.from_image(picture(index, size), index, time)))
    frames = read_video(tmp_path / "a.mp4")
    assert [time for time, _ in frames] == pytest.approx(times)
    assert find_square(frames[5][1]) == pytest.approx(square_at(5), abs=1)
    assert frames[0][1][32, 16].tolist() == pytest.approx([0, 0, 255], abs=6)
    with av.open(str(tmp_path / "a.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.profile, codec.colorspace) == ("h264", "yuv420p", "High", 1)
    data = (tmp_path / "a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


def test_a_video_that_is_never_closed_lacks_a_second_at_most(tmp_path):
    with Outputs([tmp_path / "a.mp4"], inputs=[], size=SIZE, fps=25) as outputs:
        for index in range(90):
            outputs.write(result(Frame.from_image(picture(index), index, index / 25)))
        assert len(read_video(tmp_path / "a.mp4")) >= 90 - 25


def test_nothing_changes_before_the_first_result(tmp_path):
    old = [tmp_path / "old.txt", tmp_path / "old.mp4"]
    for path in old:
        path.write_text("precious")
    Outputs([*old, tmp_path / "new.mp4"], inputs=[], size=SIZE, fps=25).close()
    with pytest.raises(EdgeMotError, match=r"the folder .*nowhere does not exist"):
        Outputs([*old, tmp_path / "new.txt", tmp_path / "nowhere/a.txt"], inputs=[], size=SIZE, fps=25)
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(old, "precious")


@pytest.mark.parametrize(("hidden", "least", "most"), [(False, 1, 1), (True, 0.3, 0.8)])
def test_a_box_is_scaled_with_its_frame_and_dashed_when_hidden(hidden, least, most):
    frame = Frame.from_image(np.zeros((192, 320, 3), np.uint8))
    image = Annotator(SIZE).draw(result(frame, [(40, 60, 200, 180)], hidden))
    assert least <= (image[35:88, 100] == track_colour(1)).all(axis=1).mean() <= most


def test_a_box_far_outside_the_frame_is_drawn_without_fault():
    frame = Frame.from_image(np.zeros((96, 160, 3), np.uint8))
    assert Annotator(SIZE).draw(result(frame, [(-1e12, 50, 1e12, 1e15)], hidden=True))[50].any()


def test_the_video_keeps_its_pace_after_an_outage_longer_than_mp4_can_hold(tmp_path):
    times = [0, 0.04, 600, 600.04, 50_000, 50_000.04, 50_000.08]
    with Outputs([tmp_path / "a.mp4"], inputs=[], size=SIZE, fps=25) as outputs:
        for index, time in enumerate(times):
            outputs.write(result(Frame.from_image(picture(index), index, time)))
    steps = np.diff([time for time, _ in read_video(tmp_path / "a.mp4")])
    assert steps == pytest.approx([0.04, 599.96, 0.04, 6 * 3600, 0.04, 0.04])
