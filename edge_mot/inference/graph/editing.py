"""Reading and editing an ONNX graph, at whatever opset it was exported with."""

import ast
import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Tensor = NDArray[Any]
Dims = tuple[int, ...]


def ints(*values: int) -> Tensor:
    """An operand for a shape, axes or indices."""
    return np.array(values, np.int64)


def floats(values: object) -> Tensor:
    """An FP32 operand."""
    return np.asarray(values, np.float32)


def attributes(node: NodeProto) -> dict[str, Any]:
    """A node's attributes as Python values."""
    return {one.name: helper.get_attribute_value(one) for one in node.attribute}


def attribute(node: NodeProto, name: str, default: Any = None) -> Any:
    return attributes(node).get(name, default)


def declared_shape(value: onnx.ValueInfoProto) -> Dims:
    """An input's or output's shape, with 0 for each dimension that the file leaves open."""
    return tuple(max(0, dim.dim_value) for dim in value.type.tensor_type.shape.dim)


def declared_dtype(value: onnx.ValueInfoProto) -> np.dtype[Any]:
    """An input's or output's element type."""
    return np.dtype(helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))


class Graph:
    """An editable copy of a model. Add nodes in any order: `finish` sorts them, and drops the unused."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.opset = next(o.version for o in model.opset_import if o.domain in ("", "ai.onnx"))
        self._ir_version = max(model.ir_version, 4)  # Before 4, every weight had to be an input too.
        self._opsets = list(model.opset_import)
        self._constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self._producers = {name: node for node in model.graph.node for name in node.output if name}
        self._values = {v.name: v for v in (*model.graph.value_info, *model.graph.input, *model.graph.output)}
        self.inputs: list[str] = [v.name for v in model.graph.input if v.name not in self._constants]
        self.outputs: list[str] = [v.name for v in model.graph.output]
        self.metadata: dict[str, str] = {entry.key: entry.value for entry in model.metadata_props}

    def literal(self, key: str) -> object:
        """An entry of the metadata, which Ultralytics writes as Python literals."""
        try:
            return ast.literal_eval(self.metadata.get(key, ""))
        except (ValueError, SyntaxError):
            return None

    def class_names(self) -> tuple[str, ...]:
        """The class names in the metadata, if any."""
        names = self.literal("names")
        if isinstance(names, dict):
            names = [names.get(number, names.get(str(number), number)) for number in range(len(names))]
        return tuple(map(str, names)) if isinstance(names, list) else ()

    def shape(self, name: str) -> Dims:
        """A tensor's shape as the model states it, or () where it does not."""
        if name in self._constants:
            return tuple(self._constants[name].dims)
        return declared_shape(self._values[name]) if name in self._values else ()

    def element_type(self, name: str) -> int:
        """A tensor's `TensorProto` type, or `UNDEFINED` where the model does not state it."""
        if name in self._constants:
            return int(self._constants[name].data_type)
        return (
            self._values[name].type.tensor_type.elem_type if name in self._values else TensorProto.UNDEFINED
        )

    def is_constant(self, name: str) -> bool:
        """Whether a tensor is stored in the model, as weights are."""
        return name in self._constants

    def constant(self, name: str) -> Tensor:
        """A stored tensor's values."""
        return numpy_helper.to_array(self._constants[name])

    def producer(self, name: str, *op_types: str) -> NodeProto | None:
        """The node that computes a tensor, if it is of one of these types (or of any, if none is given)."""
        node = self._producers.get(name)
        return node if node is not None and (not op_types or node.op_type in op_types) else None

    def nodes(self, outputs: Sequence[str] | None = None) -> list[NodeProto]:
        """The nodes that some tensors (by default the outputs) depend on, each after those that it needs."""
        ordered: list[NodeProto] = []
        seen: set[int] = set()
        stack = [(name, False) for name in reversed(self.outputs if outputs is None else outputs)]
        while stack:
            name, inputs_done = stack.pop()
            node = self._producers.get(name)
            if node is not None and inputs_done:
                ordered.append(node)
            elif node is not None and id(node) not in seen:
                seen.add(id(node))
                stack += [(name, True), *((operand, False) for operand in reversed(_operands(node)))]
        return ordered

    def add_input(self, name: str, element_type: int, shape: Sequence[int | str]) -> str:
        """Add a run-time input. A dimension that is given a name is left open."""
        self._values[name] = helper.make_tensor_value_info(name, element_type, shape)
        self.inputs.append(name)
        return name

    def cut(self, name: str, shape: Dims) -> None:
        """Make an FP32 tensor an input, in place of what computed it."""
        del self._producers[name]
        self.add_input(name, TensorProto.FLOAT, shape)

    def copy(self) -> "Graph":
        """A graph that can be edited apart from this one. They share their weights."""
        other = copy.copy(self)
        other._constants, other._producers = dict(self._constants), dict(self._producers)
        other._values, other.inputs = dict(self._values), list(self.inputs)
        return other

    def add_constant(self, values: Tensor) -> str:
        """Store a tensor, and return its name."""
        name = self._new_name("constant")
        self._constants[name] = numpy_helper.from_array(values, name)
        return name

    def add(self, op_type: str, *inputs: str | Tensor, output: str | None = None, **attributes: Any) -> str:
        """Add a node, and return its output's name. Naming an existing tensor replaces what computed it."""
        output = output or self._new_name(op_type)
        self.add_node(op_type, inputs, [output], **attributes)
        return output

    def add_node(
        self, op_type: str, inputs: Sequence[str | Tensor], outputs: Sequence[str], **attributes: Any
    ) -> None:
        """Add a node with any number of outputs."""
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        node = helper.make_node(op_type, names, outputs, **attributes)
        self._producers.update(dict.fromkeys(outputs, node))
        self.inputs = [name for name in self.inputs if name not in outputs]

    def reshape(self, name: str, *shape: int) -> str:
        """Add a Reshape, which unlike Squeeze and Unsqueeze is written alike in every opset."""
        return self.add("Reshape", name, ints(*shape))

    def slice(self, name: str, start: int, end: int, axis: int) -> str:
        """Add a Slice along one axis."""
        return self.add("Slice", name, ints(start), ints(end), ints(axis))

    def reduce(self, op_type: str, name: str, axis: int) -> str:
        """Add a ReduceMax, a ReduceL2 or a ReduceSum that drops its axis."""
        if self.opset >= (13 if op_type == "ReduceSum" else 18):
            return self.add(op_type, name, ints(axis), keepdims=0)
        return self.add(op_type, name, axes=[axis], keepdims=0)

    def top_k(self, name: str, count: int) -> tuple[str, str]:
        """Add a TopK over a vector: its largest values in order, and their positions."""
        values = self._new_name("TopK")
        # TensorRT's TopK wants at least two dimensions.
        self.add_node("TopK", [self.reshape(name, 1, -1), ints(count)], [values, f"{values}/at"], axis=1)
        return self.reshape(values, count), self.reshape(f"{values}/at", count)

    def finish(self, outputs: Mapping[str, Dims | None] | None = None) -> onnx.ModelProto:
        """The edited model, with its own outputs or these FP32 ones. The same edits give the same bytes."""
        if outputs is None:
            results = [self._values[name] for name in self.outputs]
        else:
            results = [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in outputs.items()]
        nodes = self.nodes([value.name for value in results])
        used = {name for node in nodes for name in _operands(node)}
        domains = {node.domain for node in nodes} | {"", "ai.onnx"}
        model = onnx.ModelProto(ir_version=self._ir_version)
        model.opset_import.extend(opset for opset in self._opsets if opset.domain in domains)
        model.graph.name = "edge-mot"
        model.graph.node.extend(nodes)
        model.graph.input.extend(self._values[name] for name in self.inputs if name in used)
        model.graph.output.extend(results)
        model.graph.initializer.extend(
            self._constants[name] for name in sorted(used & self._constants.keys())
        )
        for index, node in enumerate(model.graph.node):
            node.name = f"{node.op_type}_{index}"
        return model

    def _new_name(self, kind: str) -> str:
        number = len(self._producers) + len(self._constants)
        while (name := f"edge_mot/{kind}_{number}") in self._producers or name in self._constants:
            number += 1
        return name


def _operands(node: NodeProto) -> list[str]:
    """A node's inputs, with the outer tensors that the branches of an If or the body of a Loop read."""
    inner = (child for a in node.attribute if a.HasField("g") for child in a.g.node)
    return [*node.input, *(name for child in inner for name in _operands(child))]
