"""Turning a graph for one picture into one for any number, node by node.

A tensor whose shape starts with 1 gets the batch in that place, so convolutions stay as they are. Any other
gets a new first axis.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto

from edge_mot.inference.graph.editing import (
    Dims,
    Graph,
    Tensor,
    attribute,
    attributes,
    declared_dtype,
    floats,
    ints,
)

BATCH = "batch"
"""The name of the new dimension."""

_ELEMENTWISE = {
    *("Abs", "Add", "And", "Cast", "Ceil", "Clip", "Div", "Elu", "Equal", "Erf", "Exp", "Floor", "Gelu"),
    *("Greater", "HardSigmoid", "HardSwish", "Identity", "LeakyRelu", "Less", "Log", "Max", "Min", "Mish"),
    *("Mod", "Mul", "Neg", "Not", "Or", "Pow", "PRelu", "Relu", "Sigmoid", "Softplus", "Sqrt", "Sub", "Sum"),
    *("Tanh", "Where"),
}
_PER_PICTURE = {
    *("AveragePool", "BatchNormalization", "Conv", "ConvTranspose", "DepthToSpace", "DequantizeLinear"),
    *("GlobalAveragePool", "InstanceNormalization", "MaxPool", "Pad", "QuantizeLinear", "SpaceToDepth"),
}
_RESHAPING = {"Reshape", "Flatten", "Squeeze", "Unsqueeze"}
_DEFAULT_AXIS = {"ArgMax": 0, "Concat": 0, "Gather": 0, "GatherElements": 0, "Split": 0, "TopK": -1}


class _NoRuleError(Exception):
    """A node mixes what would be different pictures, or is of a kind that is not known here."""


def batched(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """The model with a new first axis on every input and output, or None if it cannot have one."""
    try:
        return _Batcher(onnx.shape_inference.infer_shapes(model)).finish()
    except _NoRuleError:
        return None


class _Batcher:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._graph = graph = Graph(model)
        values = (*model.graph.input, *model.graph.value_info, *model.graph.output)
        self._known = {value.name: value for value in values if value.type.tensor_type.HasField("shape")}
        self._names: dict[str, str] = {}
        """Each tensor that differs between pictures, and its batch."""
        for name in graph.inputs:
            self._record(name, name, self._shape(name))
        for node in graph.nodes():
            if any(name in self._names for name in node.input):
                self._convert(node)

    def finish(self) -> onnx.ModelProto:
        for name in self._graph.outputs:
            self._graph.add("Identity", self._batch_of(name, self._shape(name)), output=name)
        model = self._graph.finish()
        for value in (*model.graph.input, *model.graph.output):
            value.type.tensor_type.shape.dim.insert(0, onnx.TensorShapeProto.Dimension(dim_param=BATCH))
        return model

    def _convert(self, node: NodeProto) -> None:
        kind, shape = node.op_type, self._shape(node.output[0])
        varies = [name in self._names for name in node.input]
        if kind in _ELEMENTWISE:
            self._broadcast(node)
        elif kind in _RESHAPING and varies[0]:
            self._record(node.output[0], self._names[node.input[0]], None)
        elif kind == "Gather" and varies[1]:
            self._gather(node)
        elif kind == "MatMul" and len(shape) > 2 and all(len(self._shape(name)) > 1 for name in node.input):
            self._broadcast(node)
        elif not all(varies) if kind in ("Concat", "GatherElements") else any(varies[1:]):
            raise _NoRuleError
        elif kind in _PER_PICTURE and self._batch_is_first(node):
            self._add(node, [self._names[node.input[0]], *node.input[1:]], 0)
        elif kind == "Resize" and self._batch_is_first(node):
            self._resize(node)
        else:
            self._along_axes(node)

    def _broadcast(self, node: NodeProto) -> None:
        shape = self._shape(node.output[0])
        rank, shift = len(shape), int(_item_shape(shape) == shape)

        def aligned(name: str) -> str:
            return self._batch_of(
                name, ((1,) * rank + self._shape(name))[len(self._shape(name)) + 1 - shift :]
            )

        self._add(node, [aligned(name) if name in self._names else name for name in node.input], shift)

    def _resize(self, node: NodeProto) -> None:
        """Its sizes would name the batch, so they become scales."""
        operands: list[str | Tensor] = [self._names[node.input[0]], *node.input[1:]]
        if len(operands) == 4 and node.input[3]:
            scales = np.divide(self._shape(node.output[0]), self._shape(node.input[0]))
            if (scales % 1).any() or attribute(node, "axes"):
                raise _NoRuleError
            operands[2:] = [floats(scales)]
        self._add(node, operands, 0)

    def _gather(self, node: NodeProto) -> None:
        """Each picture chooses its own rows, of a constant table or of its own."""
        table, chosen = node.input
        rank, count = len(self._shape(table)), self._shape(chosen)
        axis = attribute(node, "axis", 0) % rank
        if table not in self._names and axis == 0:
            return self._add(node, [table, self._batch_of(chosen, count)], 1)
        if table not in self._names or len(count) != 1:
            raise _NoRuleError
        others = [1 if k == axis else side for k, side in enumerate(self._shape(table))]
        places = self._batch_of(chosen, tuple(count[0] if k == axis else 1 for k in range(rank)))
        places = self._graph.add("Add", places, np.zeros(others, declared_dtype(self._known[chosen])))
        rows = self._graph.add(
            "GatherElements", self._batch_of(table, self._shape(table)), places, axis=axis + 1
        )
        return self._record(node.output[0], rows, self._shape(node.output[0]))

    def _along_axes(self, node: NodeProto) -> None:
        key, position, given = self._axes(node)
        axes = [axis % len(self._shape(node.input[0])) for axis in given]
        if not axes:  # That means all, and would take in the batch.
            raise _NoRuleError
        keeps_first = axes[0] == 0 if key == "perm" else 0 not in axes
        shift = int(not (keeps_first and self._batch_is_first(node)))
        operands: list[str | Tensor] = [
            self._batch_of(name, self._shape(name)[1 - shift :]) if name in self._names else name
            for name in node.input
        ]
        moved = [0] * (shift if key == "perm" else 0) + [axis + shift for axis in axes]
        if position is None:
            return self._add(node, operands, shift, **{key: moved[0] if key == "axis" else moved})
        operands[position : position + 1] = [ints(*moved)]
        return self._add(node, operands, shift)

    def _axes(self, node: NodeProto) -> tuple[str, int | None, Sequence[int]]:
        """What a node calls its axes, which operand holds them if no attribute does, and their values."""
        kind, graph = node.op_type, self._graph
        if kind in _DEFAULT_AXIS or kind == "Softmax":
            default = _DEFAULT_AXIS.get(kind, -1 if graph.opset >= 13 else 1)
            return "axis", None, [attribute(node, "axis", default)]
        if kind == "Transpose" and attribute(node, "perm"):
            return "perm", None, attribute(node, "perm")
        if kind.startswith("Reduce") and attribute(node, "axes"):
            return "axes", None, attribute(node, "axes")
        position = 3 if kind == "Slice" else 1 if kind.startswith("Reduce") else len(node.input)
        if position < len(node.input) and graph.is_constant(node.input[position]):
            return "axes", position, graph.constant(node.input[position]).tolist()
        raise _NoRuleError

    def _add(self, node: NodeProto, operands: Sequence[str | Tensor], shift: int, **changes: Any) -> None:
        """A node's twin. `shift` is 1 if the batch is a new axis of its results, and otherwise 0."""
        settings = attributes(node)
        results = [f"{name}/{BATCH}" for name in node.output]
        self._graph.add_node(node.op_type, operands, results, **settings | changes)
        for name, result in zip(node.output, results, strict=True):
            self._record(name, result, self._shape(name)[1 - shift :])

    def _record(self, name: str, result: str, item: Dims | None) -> None:
        """Record a tensor's batch, of which each item has that shape."""
        wanted = _item_shape(self._shape(name))
        self._names[name] = result if item == wanted else self._reshape(result, wanted)

    def _batch_of(self, name: str, item: Dims) -> str:
        """A tensor's batch, with each item in this shape."""
        if name not in self._names:
            raise _NoRuleError
        result = self._names[name]
        return result if item == _item_shape(self._shape(name)) else self._reshape(result, item)

    def _reshape(self, name: str, item: Dims) -> str:
        if 0 in item:
            raise _NoRuleError
        return self._graph.reshape(name, -1, *item)

    def _batch_is_first(self, node: NodeProto) -> bool:
        """Whether the batch can be the first axis of all that a node reads and gives."""
        names = [name for name in node.input if name in self._names] + list(node.output)
        return all(_item_shape(self._shape(name)) != self._shape(name) for name in names)

    def _shape(self, name: str) -> Dims:
        if name not in self._known and not self._graph.is_constant(name):
            raise _NoRuleError
        return self._graph.shape(name)


def _item_shape(shape: Dims) -> Dims:
    """The shape of one picture's part in a tensor's batch."""
    return shape[1:] if len(shape) > 1 and shape[0] == 1 else shape
