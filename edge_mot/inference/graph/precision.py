"""Moving a graph between FP32 and FP16."""

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, numpy_helper

from edge_mot.inference.graph.editing import Graph
from edge_mot.inference.graph.quantised import QDQ, at_half_opset, with_float_biases

HALF_SAFE = "edge_mot/half/"
"""Starts the names of tensors within ±1. An FP16 engine keeps them in FP16, and all that follows
up to a layer with weights."""

_FULL, _HALF = TensorProto.FLOAT, TensorProto.FLOAT16
_HALF_MAX = float(np.finfo(np.float16).max)
_HALF_LEAST = 2.0**-24
_PRODUCTS = ("Conv", "ConvTranspose", "Gemm", "MatMul")

# Squares and their sums overflow FP16, which ends at 65504. These spell out a normalisation.
_OVERFLOWING = {"Pow", "ReduceMean", "ReduceSum", "ReduceL2", "Sqrt", "Div", "Exp", "LayerNormalization"}


def widen(model: onnx.ModelProto) -> None:
    """Turn a model that was exported in FP16 into FP32, in place."""
    graph = model.graph
    attributes = [a for node in graph.node for a in node.attribute]
    for tensor in (*graph.initializer, *(a.t for a in attributes if a.HasField("t"))):
        if tensor.data_type == _HALF:
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name)
            )
    for cast_to in attributes:
        if cast_to.name == "to" and cast_to.i == _HALF:
            cast_to.i = _FULL
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.type.tensor_type.elem_type == _HALF:
            value.type.tensor_type.elem_type = _FULL


def to_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with its layers in FP16, and every type explicit, as a strongly typed build needs.

    What comes before the first layer with weights, or after the last, stays in FP32. That covers box
    decoding, ours and any that was exported with the model: above 1024, FP16 steps by a whole pixel.
    Quantised layers are typed FP16 as well, with their Q/DQ nodes, which TensorRT fuses into INT8 layers.
    """
    graph = Graph(onnx.shape_inference.infer_shapes(at_half_opset(with_float_biases(model))))
    nodes = graph.nodes()
    half_inputs = {name for name in graph.inputs if name.startswith(HALF_SAFE)}
    half_nodes = _network_nodes(graph, nodes) + _half_safe_nodes(graph, nodes, half_inputs)
    half_nodes = _with_quantisers(graph, nodes, half_nodes)
    half_tensors = {name for node in half_nodes for name in node.output} | half_inputs
    half_ids = {id(node) for node in half_nodes}
    converted: dict[str, str] = {}

    def in_type(name: str, half: bool) -> str:
        if graph.element_type(name) != _FULL or (name in half_tensors) == half:
            return name
        if name not in converted and graph.is_constant(name):
            converted[name] = graph.add_constant(
                graph.constant(name).clip(-_HALF_MAX, _HALF_MAX).astype(np.float16)
            )
        elif name not in converted:
            converted[name] = graph.add("Cast", name, to=_HALF if half else _FULL)
        return converted[name]

    for node in nodes:
        if node.op_type in QDQ and id(node) in half_ids and graph.is_constant(node.input[1]):
            # A dead channel's scale would round to 0, which TensorRT refuses.
            scale = graph.constant(node.input[1]).clip(_HALF_LEAST, _HALF_MAX)
            node.input[1] = graph.add_constant(np.asarray(scale, np.float16))
        for position, name in enumerate(node.input):
            is_setting = node.op_type == "Resize" and position > 0  # Its scales are FP32 by definition.
            node.input[position] = in_type(name, id(node) in half_ids and not is_setting)
    # A model that ends on a layer still answers in FP32, so its outputs get a Cast too.
    answers = {name: in_type(name, half=name.startswith(HALF_SAFE)) for name in graph.outputs}
    result = graph.finish({answer: graph.shape(name) for name, answer in answers.items()})
    swap = answers | {answer: name for name, answer in answers.items()}
    for node in result.graph.node:
        node.input[:] = [swap.get(name, name) for name in node.input]
        node.output[:] = [swap.get(name, name) for name in node.output]
    for value in result.graph.output:
        value.name = swap[value.name]
    for value in (*result.graph.input, *result.graph.output):
        if value.name.startswith(HALF_SAFE):
            value.type.tensor_type.elem_type = _HALF
    return result


def _with_quantisers(graph: Graph, nodes: list[NodeProto], chosen: list[NodeProto]) -> list[NodeProto]:
    """The chosen nodes, with just those Q/DQ nodes that touch one of them.

    A Cast between a layer and its Q/DQ nodes would keep TensorRT from fusing them. The two of a pair get
    one type, and so one scale. A pair between two FP32 nodes may hold values that FP16 cannot.
    """
    found = {id(node): node for node in chosen if node.op_type not in QDQ}
    read = {name for node in found.values() for name in node.input}
    for node in reversed(nodes):
        if node.output[0] in read and (node.op_type in QDQ or _is_stored(graph, node.output[0])):
            found[id(node)] = node
            read.add(node.input[0])
    written = {name for node in found.values() for name in node.output}
    for node in nodes:
        if node.op_type in QDQ and node.input[0] in written:
            found[id(node)] = node
            written.add(node.output[0])
    return list(found.values())


def _half_safe_nodes(graph: Graph, nodes: list[NodeProto], inputs: set[str]) -> list[NodeProto]:
    reached = set(inputs)
    found = []
    for node in nodes:
        follows = reached.intersection(node.input) and not _has_weights(graph, node)
        if node.output[0].startswith(HALF_SAFE) or follows:
            reached.update(node.output)
            found.append(node)
    return found


def _network_nodes(graph: Graph, nodes: list[NodeProto]) -> list[NodeProto]:
    """The nodes on a path from one layer with weights to another, and those layers."""
    layers = [node for node in nodes if _has_weights(graph, node)]
    reached = {node.output[0] for node in layers}
    places = _sampling_places(graph, nodes)
    found = []
    for node in graph.nodes(sorted(reached)):
        if reached.intersection((*node.input, *node.output)):
            reached.update(node.output)
            computes = node.op_type != "Cast" and _FULL in map(graph.element_type, node.input)
            if computes and node.op_type not in _OVERFLOWING and node.output[0] not in places:
                found.append(node)
    return found


def _sampling_places(graph: Graph, nodes: list[NodeProto]) -> set[str]:
    """The tensors from which a deformable attention works out where to look, back to the layers.

    They are the boxes that each decoder layer refines, as fractions. FP16 steps those by a pixel in 2048.
    """
    places = {node.input[1] for node in nodes if node.op_type == "GridSample"}
    for node in reversed(nodes):
        if node.op_type in ("GridSample", *_PRODUCTS):
            places.difference_update(node.output)
        elif places.intersection(node.output):
            places.update(node.input, node.output)
    return places


def _has_weights(graph: Graph, node: NodeProto) -> bool:
    if node.op_type not in _PRODUCTS:
        return False
    # YOLOv8 takes the mean of each box side's distribution with a fixed Conv, which is part of decoding.
    return _is_stored(graph, node.input[1]) and not graph.producer(_origin(graph, node.input[0]), "Softmax")


def _is_stored(graph: Graph, name: str) -> bool:
    return graph.is_constant(_origin(graph, name))


def _origin(graph: Graph, name: str) -> str:
    """A tensor as it was before it was quantised or transposed."""
    while node := graph.producer(name, "Transpose", *QDQ):
        name = node.input[0]
    return name
