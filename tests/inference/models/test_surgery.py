"""Preprocessing, decoding, top-k and resizing, on models whose answers are known."""

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.inference import open_detector
from edge_mot.inference.models.letterbox import letterbox, size_for
from edge_mot.inference.surgery.heads import TOP_K
from tests.inference import toys
from tests.inference.toys import detect, scene

OPSETS = [11, 13, 18, 20]


def blank(width=64, height=64):
    return Frame.from_image(np.zeros((height, width, 3), np.uint8))


@pytest.mark.parametrize("opset", OPSETS)
def test_one_detector_serves_any_frame_size_and_class_choice(tmp_path, opset):
    path = toys.yolox(tmp_path / "toy.onnx", opset)
    with open_detector(path, frame_size=(128, 64), size=(128, 64)) as detector:
        assert "recognised as YOLOX" in detector.description
        assert "at 128x64; ONNX Runtime" in detector.description

        def found(frame, classes=None):
            return sorted(detect(detector, frame, classes).rows[:, [0, 1, 2, 3, 5]].round(3).tolist())

        both = scene(red=(32, 0), blue=(96, 32))
        assert found(both) == [[32, 0, 64, 32, 0], [96, 32, 128, 64, 1]]
        assert found(both, [1]) == [[96, 32, 128, 64, 1]]
        assert found(both, []) == []
        assert found(scene(size=(64, 64), scale=3)) == [[96, 0, 192, 96, 0]]
        assert detect(detector, scene(red=None)).rows.shape == (0, 6)


def test_calls_out_of_order(toy):
    with open_detector(toy, frame_size=(64, 64)) as detector:
        with pytest.raises(RuntimeError, match="nothing has been submitted"):
            detector.collect()
        with pytest.raises(ValueError, match="from 0 to 1"):
            detector.submit(detector.prepare(blank()), [-1])
        detector.submit(detector.prepare(blank()))
        with pytest.raises(RuntimeError, match="collect"):
            detector.submit(detector.prepare(blank()))


def test_colour_order_and_normalising(tmp_path):
    add = toys.Builder()
    pixel = add("Reshape", add("Slice", "images", [0, 0], [1, 1], [2, 3]), [1, 1, 3])
    onnx.save(add.model(add("Concat", pixel, [[[60, 0.9, 0]]], axis=2)), tmp_path / "echo.onnx")
    keys = {"colours": '"rgb"', "divide_by": 2, "mean": "[1, 2, 3]", "std": "[4, 2, 1]"}
    recipe = toys.recipe(tmp_path / "echo.onnx", layout='"yolov10"', **keys)
    with open_detector(recipe, frame_size=(64, 64)) as detector:
        rows = detect(detector, Frame.from_image(np.full((64, 64, 3), (100, 20, 10), np.uint8))).rows
    assert rows[0, :3].tolist() == [(10 / 2 - 1) / 4, (20 / 2 - 2) / 2, 100 / 2 - 3]


def outputs_of(layout):
    """Two objects in a 64×64 input. The first is red at 0.8 and blue at 0.15; the second is blue at 0.5."""
    centred, scores = np.array([[20, 30, 8, 12], [44, 36, 16, 8]]), np.array([[0.8, 0.15], [0, 0.5]])
    if layout == "detr":
        chances = np.column_stack([scores, 1 - scores.sum(axis=1)])
        return {"logits": np.log(chances + 1e-9)[None], "pred_boxes": centred[None] / 64}
    if layout == "yolov10":
        return {
            "out": [[[36, 32, 52, 40, 0.5, 1], [16, 24, 24, 36, 0.8, 0], [16, 24, 24, 36, 0.15, 1], [0] * 6]]
        }
    table = np.zeros((252 if layout == "yolov5" else 84, 7))
    table[[0, 65]] = np.column_stack([centred, [0.8, 0.625], scores / [[0.8], [0.625]]])
    if layout == "yolox":  # Cell 0 is the first at stride 8; cell 65 is the second at stride 16.
        table[0, :4], table[65, :4] = [2.5, 3.75, 0, np.log(1.5)], [1.75, 2.25, 0, np.log(0.5)]
    if layout == "yolov8":
        table = np.hstack([table[:, :4], table[:, 4:5] * table[:, 5:]]).T
    return {"out": table[None]}


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("opset", [11, 20])
@pytest.mark.parametrize("layout", ["yolox", "yolov5", "yolov8", "yolov10", "detr"])
def test_each_layout_is_decoded_to_the_frame_s_pixels(tmp_path, request, layout, opset, on_gpu):
    if on_gpu:
        request.getfixturevalue("machine")
    path = toys.answering(tmp_path / "fixed.onnx", outputs_of(layout), opset)
    with open_detector(
        toys.recipe(path, layout=f'"{layout}"', fit='"centre"'), frame_size=(64, 64)
    ) as detector:
        frame = blank(640, 320)  # Ten times the input, under 16 rows of padding.
        found = detect(detector, frame)
        np.testing.assert_allclose(
            found.rows, [[160, 80, 240, 200, 0.8, 0], [360, 160, 520, 240, 0.5, 1]], atol=1e-3
        )
        assert not found.saturated
        np.testing.assert_allclose(detect(detector, frame, [1]).rows[:, 4:], [[0.5, 1], [0.15, 1]], atol=1e-5)


def test_bad_boxes_and_boxes_in_the_padding_are_dropped(tmp_path):
    boxes = [[-5, 2, 9, 9], [0, 40, 9, 60], [9, 9, 2, 2], [np.nan, 0, 9, 9], [20, 0, np.inf, 9]]
    path = toys.answering(tmp_path / "fixed.onnx", {"out": [[[*box, 0.9, 0] for box in boxes]]})
    with open_detector(toys.recipe(path, layout='"yolov10"'), frame_size=(64, 32)) as detector:
        assert detect(detector, blank(64, 32)).rows[:, :4].tolist() == [[-5, 2, 9, 9]]


def test_a_full_top_k_is_reported_and_unchosen_classes_do_not_fill_it(tmp_path):
    table = np.tile([[10.0], [10], [4], [4], [0.9], [0]], TOP_K + 5)
    table[:, -1] = [40, 40, 4, 4, 0, 0.3]
    path = toys.answering(tmp_path / "crowd.onnx", {"out": table[None]})
    with open_detector(toys.recipe(path, layout='"yolov8"'), frame_size=(64, 64)) as detector:
        every_class, blue = detect(detector, blank()), detect(detector, blank(), [1])
    assert TOP_K >= 1000
    assert every_class.saturated
    assert not blue.saturated and blue.rows[:, :4].tolist() == [[38, 38, 42, 42]]


def test_sizes(toy, tmp_path, caplog):
    def size(model, asked=None):
        caplog.clear()
        with open_detector(model, frame_size=(1280, 320), size=asked) as detector:
            return detector.size

    assert (size(toy), caplog.text) == ((128, 32), "")
    assert size(toy, (100, 50)) == (128, 64) and "multiples of 32" in caplog.text
    fixed = toys.yolox(tmp_path / "fixed.onnx", fixed_grid=True)
    assert (size(fixed), caplog.text) == ((64, 64), "")
    assert size(fixed, (128, 64)) == (64, 64) and "cannot be resized" in caplog.text
    for asked in ((16, 64), (64, 100_000)):
        with pytest.raises(EdgeMotError, match="32 to 4096"):
            size(toy, asked)


def test_a_model_with_open_dimensions(tmp_path):
    model = onnx.load(toys.yolox(tmp_path / "toy.onnx"))
    for axis in (0, 2, 3):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = f"axis{axis}"
    onnx.save(model, tmp_path / "toy.onnx")
    with open_detector(tmp_path / "toy.onnx", frame_size=(1920, 1080)) as detector:
        assert detector.size == (864, 480)


@pytest.mark.parametrize(
    ("frame", "size"),
    [((1920, 1080), (864, 480)), ((1080, 1920), (480, 864)), ((99, 99), (640, 640)), ((9000, 2), (4096, 32))],
)
def test_the_default_size_follows_the_frame(frame, size):
    assert size_for(frame, 640 * 640, 32) == size


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from(["top-left", "centre", "stretch"]))
def test_the_letterboxed_picture_maps_back_onto_the_whole_frame(width, height, fit):
    prepared = letterbox(blank(width, height), (96, 64), fit)
    assert prepared.image.shape == (64, 96, 3) and set(np.unique(prepared.image)) <= {0, 114}
    rows, columns = np.nonzero(prepared.image[..., 0] == 0)
    picture = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], float)
    np.testing.assert_allclose(prepared.placement.to_frame(picture), [[0, 0, width, height]])
    assert np.ptp(columns) == 95 or np.ptp(rows) == 63
