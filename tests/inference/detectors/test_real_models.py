"""Real exports on real video."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference import open_detector
from edge_mot.inference.graph import tails
from edge_mot.inference.graph.editing import Graph
from edge_mot.inference.graph.precision import to_half
from edge_mot.inference.models import anatomy
from edge_mot.inference.models.letterbox import letterbox
from edge_mot.inference.models.loading import load_model, read_onnx
from edge_mot.inference.surgery.detector_graph import DETECTIONS, detector_graph
from edge_mot.inference.surgery.rewrites import for_cpu, fuse_focus
from tests.inference import real, toys
from tests.inference.toys import detect

FAMILIES = ["YOLOX", "YOLOv5", "YOLOv8/11", "YOLOv10/26", "yolox layout"]


def with_metadata(shared, name, folder, **changes):
    """A copy of a model with its metadata changed, or with none at all."""
    model = onnx.load(shared / "models" / f"{name}.onnx")
    onnx.helper.set_model_props(model, changes and {p.key: p.value for p in model.metadata_props} | changes)
    onnx.save(model, folder / "copy.onnx")
    return folder / "copy.onnx"


@pytest.mark.parametrize(("name", "family"), list(zip(real.DETECTORS, FAMILIES, strict=True)))
def test_every_detector_finds_the_people_in_pets09(shared, tmp_path, name, family):
    truth = np.loadtxt(shared / real.PETS09 / "gt" / "gt.txt", delimiter=",")
    found, true = [], []
    with open_detector(real.model_path(shared, name, tmp_path), frame_size=(768, 576)) as detector:
        assert family in detector.description and detector.class_names[0] == "person"
        for frame in real.frames(shared, real.PETS09, 6, step=60):
            rows = detect(detector, frame, [0]).rows
            overlaps = real.iou(real.boxes_on(truth, frame), rows[rows[:, 4] > 0.4]) > 0.5
            found += list(overlaps.any(axis=1))
            true += list(overlaps.any(axis=0))
    assert np.mean(found) > 0.8 and np.mean(true) > 0.75


def test_detections_agree_with_the_published_ones_on_mot17_04(shared):
    table = np.loadtxt(shared / real.MOT17_04 / "det" / "nano.txt", delimiter=",")
    overlaps, gaps, counts = [], [], np.zeros(2)
    with open_detector(
        shared / "models/yolox_nano.onnx", frame_size=(1920, 1080), size=(1088, 608)
    ) as detector:
        for frame in real.frames(shared, real.MOT17_04, 5, step=8):
            found, published = detect(detector, frame, [0]), real.boxes_on(table, frame)
            assert not found.saturated
            counts += len(found.rows), len(published)
            for a, b in ((published, found.rows), (found.rows, published)):
                confident = a[a[:, 4] > 0.5]
                matrix = real.iou(confident, b)
                overlaps += list(matrix.max(axis=1))
                gaps += list(abs(b[matrix.argmax(axis=1), 4] - confident[:, 4]))
    assert np.median(overlaps) > 0.97 and np.mean(np.array(overlaps) > 0.8) > 0.97
    assert np.median(gaps) < 0.02 and abs(counts[0] / counts[1] - 1) < 0.1


def test_one_vehicle_gives_one_box_though_car_and_truck_both_fire(shared):
    (frame,) = real.frames(shared, real.PETS09, 1)
    van = np.array([[654.0, 43, 726, 100]])
    with open_detector(shared / "models/yolox_nano.onnx", frame_size=frame.size, size=(768, 576)) as detector:
        counts = [(real.iou(van, detect(detector, frame, c).rows) > 0.7).sum() for c in ([2], [7], [2, 7])]
    assert counts == [1, 1, 1]


@pytest.mark.parametrize("name", real.DETECTORS)
def test_the_rewrites_change_no_value(shared, name):
    original = read_onnx(shared / "models" / f"{name}.onnx")
    size = anatomy.exported_size(Graph(original))
    graph = anatomy.at_size(original, size)
    dense = tails.proposals(graph)
    outputs = [dense.boxes, dense.scores] if dense else graph.outputs  # Selection reorders near ties.
    before = graph.finish(dict.fromkeys(outputs))
    fuse_focus(graph, "images")
    after = for_cpu(graph.finish(dict.fromkeys(outputs)))
    image = letterbox(real.frames(shared, real.PETS09, 1)[0], size, "stretch").image
    pixels = image.transpose(2, 0, 1)[None].astype(np.float32) / (1 if name == "yolox_nano" else 255)
    results = [
        onnxruntime.InferenceSession(m.SerializeToString()).run(None, {"images": pixels})
        for m in (before, after)
    ]
    for expected, got in zip(*results, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-3, atol=5e-3)

    def count(model, op_type):
        return sum(node.op_type == op_type for node in model.graph.node)

    assert count(after, "Concat") < count(before, "Concat")
    assert next(node for node in after.graph.node if "images" in node.input).op_type == "Conv"


@pytest.mark.parametrize("name", real.DETECTORS)
def test_layers_are_fp16_and_box_decoding_is_fp32(shared, tmp_path, name):
    model = to_half(detector_graph(load_model(real.model_path(shared, name, tmp_path)), (640, 480)).onnx)
    graph = Graph(onnx.shape_inference.infer_shapes(model, strict_mode=True))
    layers = [node for node in graph.nodes() if node.op_type == "Conv"]
    halves = [node for node in layers if graph.element_type(node.output[0]) == TensorProto.FLOAT16]
    assert len(layers) - len(halves) == (name == "yolov8n")  # Its last Conv decodes boxes.
    network = {node.output[0] for node in graph.nodes([node.output[0] for node in halves])}
    decoding = [node for node in graph.nodes([DETECTIONS]) if node.output[0] not in network]
    assert len(decoding) > 20
    assert all(graph.element_type(node.output[0]) != TensorProto.FLOAT16 for node in decoding)


@pytest.mark.parametrize(
    ("name", "family"), [("yolov5n", "YOLOv5/7"), ("yolov8n", "YOLOv8/11"), ("yolo26n", "YOLOv10/26")]
)
def test_the_graph_is_enough_without_metadata(shared, tmp_path, name, family):
    assert (
        load_model(with_metadata(shared, name, tmp_path)).family
        == f"recognised as {family}, assuming COCO names"
    )


def test_an_ambiguous_model_is_refused_with_a_recipe_that_works(shared, tmp_path):
    with pytest.raises(EdgeMotError, match=r"needs a recipe.*copy\.toml") as failure:
        load_model(with_metadata(shared, "bytetrack_nano_mot17", tmp_path))
    (tmp_path / "copy.toml").write_text(str(failure.value).split("\n", 1)[1])
    (frame,) = real.frames(shared, real.PETS09, 1)
    with open_detector(tmp_path / "copy.toml", frame_size=frame.size) as detector:
        assert (detect(detector, frame, [0]).rows[:, 4] > 0.6).sum() == 3


def test_other_kinds_of_model_are_refused(shared, tmp_path):
    with pytest.raises(EdgeMotError, match="not a detector"):
        load_model(shared / "models" / "osnet_x0_25_msmt17.onnx")
    with pytest.raises(EdgeMotError, match="'obb'"):
        load_model(with_metadata(shared, "yolov8n", tmp_path, task="obb"))
    detr = {"logits": np.zeros((1, 100, 92)), "pred_boxes": np.zeros((1, 100, 4))}
    with pytest.raises(EdgeMotError, match=r'layout = "detr"\nclasses = "coco91"'):
        load_model(toys.answering(tmp_path / "detr.onnx", detr))


def test_an_end_to_end_model_is_not_held_to_its_300_boxes(shared):
    graph = detector_graph(load_model(shared / "models" / "yolo26n.onnx"), (640, 480))
    assert Graph(graph.onnx).shape(DETECTIONS)[0] >= 1000
