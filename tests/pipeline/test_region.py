import numpy as np
import pytest

from edge_mot import EdgeMotError, track
from edge_mot.config import CameraConfig
from edge_mot.pipeline.region import in_region
from tests.footage import square_at, write_video

LEFT_HALF = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


def test_a_box_is_ignored_by_where_it_stands_even_past_the_frames_edge():
    boxes = np.array([[10, 10, 30, 50], [10, 60, 30, 130], [40, 10, 70, 50]], float)
    assert in_region(CameraConfig(name="a", ignore=[LEFT_HALF]), boxes, (100, 100)).tolist() == [
        False,
        False,
        True,
    ]
    assert in_region(CameraConfig(name="a", ignore=[LEFT_HALF]), boxes[:0], (100, 100)).tolist() == []


@pytest.mark.parametrize(
    "bad", [{"crop": (0.5, 0, 0.5, 1)}, {"crop": (0, 0, 640, 360)}, {"ignore": [LEFT_HALF[:2]]}]
)
def test_a_bad_region_is_refused(bad):
    with pytest.raises(EdgeMotError, match=r"^(crop|ignore)"):
        next(track("street.mp4", **bad))


def test_boxes_found_in_a_crop_are_in_the_frames_pixels(tmp_path):
    video = write_video(tmp_path / "a.mp4", 60)
    results = list(track(video, "motion", crop=(0.5, 0.125, 1, 1), cues="none"))
    assert not any(len(result.detections.rows) for result in results[:24])
    x, y, w, h = square_at(44)
    assert results[44].detections.rows[0, [1, 2, 3]] == pytest.approx([y, x + w, y + h], abs=3)


def test_a_network_finds_the_same_people_in_a_crop(shared):
    def people(crop):
        results = track(
            shared / "data/mot15/PETS09-S2L1",
            shared / "models/yolox_nano.onnx",
            classes="person",
            size=(640, 480),
            crop=crop,
            cues="none",
        )
        rows = next(results).detections.rows
        results.close()
        rows = rows[rows[:, 4] > 0.5]
        return rows[rows[:, 0].argsort(), :4]

    whole = people(None)
    right = whole[whole[:, 0] > 0.5 * 768]
    assert 0 < len(right) < len(whole)
    assert people((0.5, 0.2, 1, 0.9)) == pytest.approx(right, abs=8)
