"""Fixing a model's input shapes, so that every tensor's shape is known to the surgery and to TensorRT."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import onnx
import onnx.inliner
from onnx import NodeProto, helper

from edge_mot.inference.graph.editing import Dims, Graph, Tensor, attribute, attributes, floats
from edge_mot.inference.graph.folding import fold


def freeze(model: onnx.ModelProto, shapes: Mapping[str, Dims]) -> Graph:
    """The model at these input shapes, with everything that depends only on them worked out."""
    fixed = Graph(onnx.inliner.inline_local_functions(model) if model.functions else model).finish()
    # Exporters stamp a file with their own ONNX's version, which an older back end refuses unread.
    needed = helper.find_min_ir_version_for(list(fixed.opset_import), ignore_unknown=True)
    fixed.ir_version = min(fixed.ir_version, max(needed, 8))
    for value in fixed.graph.input:
        value.CopyFrom(
            helper.make_tensor_value_info(value.name, value.type.tensor_type.elem_type, shapes[value.name])
        )
    graph = Graph(fold(fixed))
    _fold_into_convolutions(graph)
    return graph


def _fold_into_convolutions(graph: Graph) -> None:
    """Put each batch normalisation, or its spelling as Mul and Add, into the weights of the layer before.

    Otherwise an FP16 engine would hold the layer's output before it has been scaled.
    """
    nodes = graph.nodes()
    readers = Counter([*graph.outputs, *(name for node in nodes for name in node.input)])
    for node in nodes:
        layer = graph.producer(node.input[0], "Conv") if node.input else None
        if layer is None or readers[node.input[0]] > 1:
            continue
        if not all(map(graph.is_constant, (*layer.input[1:], *node.input[1:]))):
            continue
        if (change := _scale_and_shift(graph, node, graph.shape(layer.input[1]))) is None:
            continue
        scale, shift = change
        weights = graph.constant(layer.input[1]) * scale.reshape(-1, 1, 1, 1)
        bias = graph.constant(layer.input[2]) if len(layer.input) > 2 else np.zeros(len(weights))
        settings = attributes(layer)
        operands = layer.input[0], floats(weights), floats(bias * scale + shift)
        graph.add("Conv", *operands, output=node.output[0], **settings)


def _scale_and_shift(graph: Graph, node: NodeProto, filters: Dims) -> tuple[Tensor, Tensor] | None:
    """What a node multiplies each channel of a picture by, and then adds, if that is all that it does."""
    if len(filters) != 4:
        return None
    if node.op_type == "BatchNormalization" and len(node.output) == 1:
        gain, shift, mean, variance = map(graph.constant, node.input[1:])
        scale = gain / np.sqrt(variance + attribute(node, "epsilon", 1e-5))
        return scale, shift - mean * scale
    per_channel = ((filters[0], 1, 1), (1, filters[0], 1, 1))
    if node.op_type in ("Mul", "Add") and graph.shape(node.input[1]) in per_channel:
        values = graph.constant(node.input[1]).ravel()
        return (values, np.zeros(1)) if node.op_type == "Mul" else (np.ones(1), values)
    return None
