import cv2
import numpy as np
import onnx
import onnxruntime
import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.detectors.reid import Reid, reid_graph
from edge_mot.inference.engines.backends import build_ahead
from edge_mot.inference.engines.engine import PLAIN
from tests.inference import real, toys
from tests.inference.fixtures import needs


@pytest.fixture
def osnet(shared):
    return shared / "models" / "osnet_x0_25_msmt17.onnx"


def people(shared, count, step=1):
    truth = np.loadtxt(shared / real.PETS09 / "gt" / "gt.txt", delimiter=",")
    return [(f.bgr(), real.boxes_on(truth, f)[:, :4]) for f in real.frames(shared, real.PETS09, count, step)]


def mean_colour(path, first=None, baked=False):
    """A network for 16×32 crops that answers with the mean of what its first layer is fed."""
    add = toys.Builder((16, 32))
    fed = add("Sub", "images", np.full((1, 3, 1, 1), first)) if first else "images"
    pooled = add("GlobalAveragePool", add("Conv", fed, np.eye(3).reshape(3, 3, 1, 1)))
    onnx.save(add.model(add("Reshape", pooled, [1, -1]) if baked else pooled), path)
    return path


def test_embeddings_are_the_network_s_own(shared, osnet):
    ((image, boxes),) = people(shared, 1)
    boxes = boxes.round().astype(int)
    crops = np.array([cv2.resize(image[y1:y2, x1:x2], (128, 256)) for x1, y1, x2, y2 in boxes])
    pixels = (crops[..., ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    session = onnxruntime.InferenceSession(osnet)
    (expected,) = session.run(None, {"input": pixels.transpose(0, 3, 1, 2).astype(np.float32)})
    with Reid(osnet, threads=1) as reid:
        assert "128x256" in reid.description and "ONNX Runtime" in reid.description
        found = reid.embed(image, boxes)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-4)


def test_fp16_batches_know_people_again_as_the_cpu_does(machine, shared, osnet, cache):
    (image, boxes), (later, moved) = people(shared, 2, step=10)
    with Reid(osnet) as gpu, Reid(osnet, backend="onnxruntime") as cpu:
        assert "TensorRT 10.3.0, FP16" in gpu.description
        runs = machine.runs
        many = gpu.embed(image, np.tile(boxes, (3, 1)))
        assert machine.runs - runs == 2
        assert ((many * np.tile(cpu.embed(image, boxes), (3, 1))).sum(axis=1) > 0.995).all()
        assert (many[:3] @ cpu.embed(later, moved).T).argmax(axis=1).tolist() == [0, 1, 2]
    assert len(list(cache.glob("engines/*.checked"))) == 1


def test_a_real_fp16_engine_is_built(osnet):
    needs("tensorrt_rtx", "tensorrt-rtx")
    built = build_ahead(reid_graph(osnet, "tensorrt")[0], "tensorrt", "fp16", PLAIN)
    assert "TensorRT-RTX" in built.description and len(built.data) > 300_000


@pytest.mark.parametrize("backend", ["onnxruntime", "tensorrt"])
@pytest.mark.parametrize(
    ("options", "fed"),
    [
        ({}, (np.array([200, 100, 10]) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)),
        ({"first": 120.0, "baked": True}, np.array([200, 100, 10]) - 120),
        ({"first": 0.5}, np.array([200, 100, 10]) / 255 - 0.5),
    ],
)
def test_pixels_suit_the_export_and_odd_boxes_get_zeros(machine, tmp_path, backend, options, fed):
    image = np.full((50, 60, 3), (10, 100, 200), np.uint8)
    boxes = [[70, 0, 90, 9], [-5, -5, 20, 20], [np.nan, 0, 9, 9], [59.7, 3, 59.9, 3.1], [9, 9, 2, 2]]
    with Reid(mean_colour(tmp_path / "reid.onnx", **options), backend=backend) as reid:
        expected = np.outer([0, 1, 0, 1, 0], fed / np.linalg.norm(fed))
        np.testing.assert_allclose(reid.embed(image, boxes), expected, atol=2e-3)
        assert reid.embed(image, []).shape == (0, 3)


def test_a_faulty_engine_is_stopped(machine, tmp_path):
    machine.corrupt = lambda values: values * np.nan
    with Reid(mean_colour(tmp_path / "reid.onnx")) as reid, pytest.raises(EdgeMotError, match="fp32"):
        reid.embed(np.zeros((9, 9, 3), np.uint8), [[0, 0, 5, 5]])


def test_a_wrong_kind_of_file_gets_one_line(tmp_path):
    (tmp_path / "weights.pth").write_bytes(b"PK\3\4" * 99)
    model = onnx.load(mean_colour(tmp_path / "open.onnx"))
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"
    onnx.save(model, tmp_path / "open.onnx")
    toys.yolox(tmp_path / "detector.onnx")
    messages = {
        "absent.onnx": "No such file",
        "weights.pth": "not an ONNX model",
        "open.onnx": "size open",
        "detector.onnx": "one vector for each crop",
    }
    for name, message in messages.items():
        with pytest.raises(EdgeMotError, match=rf"^.*{name}.*{message}.*$"):
            Reid(tmp_path / name)
