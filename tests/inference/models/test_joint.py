"""Running an adapted model, which needs no torch. The file is built here as format 1 has it."""

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from edge_mot import Pipeline, track
from edge_mot.config import CameraConfig, Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.cues import CueChoice
from edge_mot.inference import open_detector
from edge_mot.inference.engines.agreement import compare_detections
from edge_mot.inference.surgery.detector_graph import DETECTIONS
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models
from tests.inference.toys import Builder, detect

FORMAT_1 = (
    '{"format": 1, "recipe": {"layout": "joint", "classes": ["red", "blue"], "colours": "rgb", '
    '"divide_by": 255.0, "mean": [0, 0, 0], "std": [1, 1, 1], "fit": "top-left", "size": [2048, 32], '
    '"stride": 32}}'
)
SIZE = (2048, 32)
BACKENDS = pytest.mark.parametrize("backend", ["onnxruntime", "tensorrt"])


def adapted(path, metadata=FORMAT_1):
    """Finds red and blue cells. An embedding is its cell's colour; the last frame's red widens a box."""
    add = Builder(SIZE, opset=18)
    cells = add("Conv", "images", np.eye(3)[..., None, None] * np.ones((4, 4)) / 16, strides=[4, 4])

    def head(name, source, weights, bias):
        return add(
            "Conv", source, np.array(weights, float)[..., None, None], np.array(bias, float), output=name
        )

    coarse = add("MaxPool", cells, kernel_shape=[2, 2], strides=[2, 2])
    add("Reshape", add("Transpose", coarse, perm=[0, 2, 3, 1]), [4, 256, 3], output="unit_8")
    before = add("Transpose", add("Reshape", "previous_8", [1, 4, 256, 3]), perm=[0, 3, 1, 2])
    before = add("Resize", before, "", [1.0, 1.0, 2.0, 2.0])
    model = add.model(
        head("heatmap", cells, [[10, 0, 0], [0, 0, 10]], [-7, -7]),
        head("offset", cells, np.zeros((2, 3)), [0.125, -0.25]),
        head("size", before, [[np.log(2), 0, 0], [0, 0, 0]], np.log([2, 4])),
        head("embedding", cells, np.eye(3), np.zeros(3)),
        "unit_8",
    )
    model.graph.input.append(helper.make_tensor_value_info("previous_8", TensorProto.FLOAT, [4, 256, 3]))
    helper.set_model_props(model, {"edge_mot": metadata})
    onnx.save(model, path)
    return path


def dots(index=0):
    """Far enough to the right that FP16 could not place the red one. It has a paler neighbour."""
    image = np.zeros((32, 2048, 3), np.uint8)
    image[12:16, 2000:2004], image[12:16, 2004:2008], image[16:20, 40:44] = (
        (0, 0, 255),
        (0, 0, 230),
        (250, 0, 0),
    )
    return Frame.from_image(image, index, index / 30)


@BACKENDS
def test_peaks_become_boxes_with_their_embeddings(machine, tmp_path, backend):
    with open_detector(adapted(tmp_path / "site.onnx"), frame_size=SIZE, backend=backend) as detector:
        assert detector.class_names == ("red", "blue") and "adapted to a site" in detector.description
        found, blue = detect(detector, dots()), detect(detector, dots(), [1])
    expected = [[1998.5, 5, 2006.5, 21, 0.953, 0], [38.5, 9, 46.5, 25, 0.943, 1]]
    np.testing.assert_allclose(found.rows, expected, atol=0.02)
    np.testing.assert_allclose(found.embeddings, [[1, 0, 0], [0, 0, 0.98]], atol=0.01)
    assert blue.rows[:, 5].tolist() == [1]


@BACKENDS
def test_each_camera_has_its_own_last_frame(machine, tmp_path, backend):
    with open_detector(adapted(tmp_path / "a.onnx"), frame_size=SIZE, backend=backend, cameras=2) as detector:
        boxes = [detect(detector, dots(), camera=camera).rows[0] for camera in (0, 0, 1, 1)]
    assert [round(box[2] - box[0]) for box in boxes] == [8, 16, 8, 16]


@pytest.mark.parametrize(("cues", "expected"), [("default", [[0, 0, 0.98]]), ("flow,colour", None)])
def test_embeddings_follow_their_boxes_through_a_region_to_the_tracker(tmp_path, cues, expected):
    frame = dots()
    with open_detector(adapted(tmp_path / "site.onnx"), frame_size=SIZE) as detector:
        config = CameraConfig(name="a", ignore=[[[0.5, 0], [1, 0], [1, 1], [0.5, 1]]])
        found = build_camera(Site(), config, Models(detector, CueChoice.parse(cues)), 30).detect(
            detector, frame
        )
    assert found.rows[:, 5].tolist() == [1]
    if expected is None:
        assert not any(looks is not None and looks.shape == (1, 3) for looks in found.looks)
    else:
        np.testing.assert_allclose(found.looks[-1], expected, atol=0.01)


@pytest.mark.parametrize("way", ["file", "live", "pushed"])
@pytest.mark.parametrize(
    ("settings", "classes"), [({}, {0}), ({"high_score": 0.3}, {0, 1}), ({"low_score": 0.6}, {0})]
)
def test_a_weak_box_that_escorts_an_object_starts_no_track(tmp_path, way, settings, classes):
    images = np.zeros((40, 32, 2048, 3), np.uint8)
    for k, image in enumerate(images):
        image[12:16, 200 + 4 * k : 204 + 4 * k], image[12:16, 160 + 4 * k : 164 + 4 * k] = (
            (0, 0, 255),
            (170, 0, 0),
        )
        cv2.imwrite(str(tmp_path / f"{k:02}.png"), image)
    options = {"model": adapted(tmp_path / "site.onnx"), "fps": 30, **settings}
    if way == "pushed":
        with Pipeline(**options) as pipeline:
            results = [pipeline.push("a", image) for image in images]
    else:
        results = track(tmp_path, live=way == "live", **options)
    assert {number for result in results for number in result.tracks.classes} == classes


def test_an_engine_with_wrong_embeddings_is_caught():
    def outputs(*embedding):
        return {DETECTIONS: np.array([[0, 0, 9, 9, 0.9, 0, *embedding]])}

    assert compare_detections(outputs(2, 0.1), outputs(1, 0)).fault is None
    assert compare_detections(outputs(0, 1), outputs(1, 0)).fault == "its embeddings differ"


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ('{"format": 2}', "format 2.*upgrade"),
        ("[", "damaged"),
        ("[]", "damaged"),
        ('{"format": 1}', "damaged"),
    ],
)
def test_other_metadata_is_refused(tmp_path, metadata, message):
    with pytest.raises(EdgeMotError, match=message):
        open_detector(adapted(tmp_path / "site.onnx", metadata), frame_size=SIZE)
