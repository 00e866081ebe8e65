"""Reading a quantised (QDQ) graph, and putting it in the form that TensorRT takes."""

import onnx
from onnx import TensorProto, numpy_helper, version_converter

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.graph.editing import Graph, attribute, attributes, floats

QUANTISE, DEQUANTISE = QDQ = "QuantizeLinear", "DequantizeLinear"

_HALF_OPSET, _HALF_IR_VERSION = 19, 9
"""The first in which those two nodes take FP16."""
_TYPE_NAMES: dict[int, str] = {TensorProto.UINT8: "INT8", TensorProto.FLOAT8E4M3FN: "FP8"}


def is_quantised(model: onnx.ModelProto) -> bool:
    return any(node.op_type in QDQ for node in model.graph.node)


def describe_precision(model: onnx.ModelProto, precision: str) -> str:
    """The types of a model's layers, such as "INT8 and FP16", if those not quantised are in `precision`."""
    graph = Graph(model)
    # A zero point has the type of the quantised values. INT32 is only for biases.
    operands = (name for node in model.graph.node if node.op_type == DEQUANTISE for name in node.input[::2])
    types = set(map(graph.element_type, operands)) - {TensorProto.UNDEFINED, TensorProto.INT32}
    names = {_TYPE_NAMES.get(kind) or TensorProto.DataType.Name(kind) for kind in types}
    return " and ".join([*sorted(names), precision.upper()])


def with_float_biases(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with its INT32 biases dequantised. TensorRT takes floats, and their scales underflow."""
    if not is_quantised(model):
        return model
    graph = Graph(model)
    biases: dict[str, str] = {}
    for node in graph.nodes():
        operands = [name for name in node.input if name]
        is_stored = node.op_type == DEQUANTISE and all(map(graph.is_constant, operands))
        if is_stored and graph.element_type(operands[0]) == TensorProto.INT32:
            values, scale, *zero = map(graph.constant, operands)
            if values.ndim == 1:
                biases[node.output[0]] = graph.add_constant(floats((values - sum(zero)) * scale))
    return _with_operands(graph, biases)


def at_half_opset(model: onnx.ModelProto) -> onnx.ModelProto:
    """A quantised model at an opset that lets its Q/DQ nodes be FP16. Any other is returned as it is."""
    opset = Graph(model).opset
    if opset >= _HALF_OPSET or not is_quantised(model):
        return model
    try:
        converted = version_converter.convert_version(model, _HALF_OPSET)
    except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
        raise EdgeMotError(
            f"a quantised model needs opset {_HALF_OPSET} for FP16, and this one cannot be converted from "
            f"{opset} ({' '.join(str(error).split())}); export it at {_HALF_OPSET}, or use --precision fp32"
        ) from error
    converted.ir_version = max(converted.ir_version, _HALF_IR_VERSION)
    # Attributes that have become operands come as Constant nodes, and batching reads only stored tensors.
    graph = Graph(converted)
    stored = {
        node.output[0]: graph.add_constant(numpy_helper.to_array(value))
        for node in graph.nodes()
        if node.op_type == "Constant" and (value := attribute(node, "value")) is not None
    }
    return _with_operands(graph, stored)


def _with_operands(graph: Graph, replacements: dict[str, str]) -> onnx.ModelProto:
    """The graph's model, in which the nodes read other tensors. The model that it came from is unchanged."""
    for node in graph.nodes():
        if replacements.keys() & set(node.input):
            inputs = [replacements.get(name, name) for name in node.input]
            graph.add_node(node.op_type, inputs, node.output, domain=node.domain or None, **attributes(node))
    return graph.finish()
