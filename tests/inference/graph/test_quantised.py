"""Quantised (QDQ) models: their types in an FP16 engine, and what they find there."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from edge_mot.cli.main import main
from edge_mot.core.errors import EdgeMotError
from edge_mot.inference import open_detector
from edge_mot.inference.engines.agreement import compare_detections
from edge_mot.inference.graph.editing import Graph, floats
from edge_mot.inference.graph.precision import to_half
from edge_mot.inference.surgery.detector_graph import DETECTIONS
from tests.inference import toys
from tests.inference.fixtures import needs

FULL, HALF = TensorProto.FLOAT, TensorProto.FLOAT16
SIZES = {"frame_size": (128, 64), "size": (128, 64)}


def rounded(graph, values, scale):
    steps = floats(scale), np.zeros((), np.int8)
    return graph.add("DequantizeLinear", graph.add("QuantizeLinear", values, *steps), *steps)


def quantised_toy(path, opset=13, weights_stored=True):
    """The toy, in which the second layer and the objectness layers are quantised, with INT32 biases."""
    graph = Graph(onnx.load(toys.yolox(path, opset)))
    layers = [node for node in graph.nodes() if node.op_type == "Conv"]
    for layer in (layers[1], *(node for node in layers if graph.shape(node.input[1])[0] == 1)):
        weights = graph.constant(layer.input[1])
        step = floats(weights.max() / 127)
        layer.input[0] = rounded(graph, layer.input[0], 1 / 127)
        if weights_stored:
            stored = np.round(weights / step).astype(np.int8)
            layer.input[1] = graph.add("DequantizeLinear", stored, step, np.zeros((), np.int8))
        else:
            layer.input[1] = rounded(graph, weights, step)
        if len(layer.input) > 2:
            bias = np.round(graph.constant(layer.input[2]) / 2e-8).astype(np.int32)
            layer.input[2] = graph.add("DequantizeLinear", bias, floats(2e-8))
    onnx.save(graph.finish(), path)
    return toys.recipe(path)


def typed(model):
    return Graph(onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True))


def types_of(graph, op_type):
    return [graph.element_type(node.output[0]) for node in graph.nodes() if node.op_type == op_type]


@pytest.mark.parametrize(("opset", "weights_stored"), [(11, True), (13, False), (20, True)])
def test_all_layers_are_fp16_with_no_cast_between_them(machine, tmp_path, opset, weights_stored):
    with open_detector(quantised_toy(tmp_path / "toy.onnx", opset, weights_stored), **SIZES) as detector:
        assert "INT8 and FP16, on the Stand-in GPU, in batches" in detector.description
        rows = toys.detect(detector, toys.scene()).rows
    np.testing.assert_allclose(rows[:, :5], [[32, 0, 64, 32, 0.935]], atol=0.01)
    graph = typed(machine.built[0])
    assert types_of(graph, "DequantizeLinear") == [HALF] * 8
    assert types_of(graph, "Conv").count(HALF) == 13
    assert set(types_of(graph, "Exp")) == {FULL}
    assert types_of(graph, "Cast").count(HALF) == 1


def test_pairs_take_the_type_of_the_layers_that_they_touch():
    graph = Graph(toys.Builder(opset=13).model())
    weights = floats(np.ones((3, 3, 1, 1)))
    first = graph.add("Conv", rounded(graph, "images", 1), rounded(graph, weights, 1e-12))
    squares = rounded(graph, graph.add("Pow", rounded(graph, first, 1), floats(2)), 1e6)
    last = graph.add("Conv", graph.add("Sqrt", squares), weights)
    shares = rounded(graph, graph.add("Softmax", last, axis=1), 0.01)
    mean = graph.add("Conv", shares, rounded(graph, weights, 1))
    half = typed(to_half(graph.finish({mean: (1, 3, 64, 64)})))
    assert types_of(half, "Conv") == [HALF, HALF, FULL]  # The last decodes boxes, as in YOLOv8.
    assert types_of(half, "DequantizeLinear") == [HALF, HALF, HALF, FULL, FULL, FULL]
    for node in half.nodes():
        if node.op_type == "DequantizeLinear":
            scale = half.constant(node.input[1])
            assert scale == half.constant(half.producer(node.input[0], "QuantizeLinear").input[1]) > 0


def test_the_cpu_names_the_quantised_type(tmp_path):
    with open_detector(quantised_toy(tmp_path / "toy.onnx"), **SIZES) as detector:
        assert "INT8 and FP32, on the CPU" in detector.description


@pytest.mark.parametrize(("loss", "passes"), [(0.15, True), (0.4, False)])
def test_the_first_frame_check_allows_for_quantisation_noise(machine, tmp_path, loss, passes):
    machine.corrupt = lambda rows: rows - [0, 0, 0, 0, loss, 0]
    with open_detector(quantised_toy(tmp_path / "toy.onnx"), **SIZES) as detector:
        if passes:
            assert len(toys.detect(detector, toys.scene()).rows) == 1
        else:
            with pytest.raises(EdgeMotError, match="misses a box"):
                toys.detect(detector, toys.scene())


@pytest.mark.parametrize(("moved", "passes"), [(1, True), (2, False)])
def test_a_few_of_a_quantised_model_s_boxes_may_differ(moved, passes):
    reference = floats([[100 * k, 0, 100 * k + 20, 20, 0.9, 0] for k in range(4)])
    ours = reference.copy()
    ours[:moved, [1, 3]] += 10
    comparison = compare_detections({DETECTIONS: ours}, {DETECTIONS: reference}, quantised=True)
    assert (comparison.fault is None) == passes


@pytest.mark.parametrize("precision", ["fp16", "fp32"])
def test_a_real_engine_is_built(tmp_path, capsys, precision):
    needs("tensorrt_rtx", "tensorrt-rtx")
    assert main(["build", str(quantised_toy(tmp_path / "toy.onnx")), "--precision", precision]) == 0
    assert f"INT8 and {precision.upper()}, for" in capsys.readouterr().out
