"""Constant folding: working out all of a graph that does not depend on its inputs' values.

It computes with NumPy. ONNX Runtime could do the same, but aborts the process on some Jetsons, and
onnxscript's optimiser folds no node with several outputs, so the shapes after a Split stay unknown.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.graph.editing import Tensor, attribute

_LEFT_TO_THE_ENGINE = {
    # Quantised weights must reach the engine as they are.
    *("QuantizeLinear", "DequantizeLinear"),
    # ONNX's evaluator takes these a pixel at a time, in Python.
    *("Resize", "GridSample", "Conv", "ConvTranspose", "MaxPool", "AveragePool", "Loop", "Scan"),
    *("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial"),
}
_LONGEST_SETTING = 1024
"""A constant with more values than this is weights, on whose values no shape depends."""
_UNKNOWN = onnx.ValueInfoProto()


def fold(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with its constants computed, the nodes that do nothing removed, and each tensor's type given.

    Its nodes must be in order. Weights that are no longer used are left in.
    """
    folder = _Folder(model)
    for node in model.graph.node:
        folder.visit(node)
    return folder.finish([value.name for value in model.graph.output])


class _Folder:
    """One pass over the nodes, in which each shape that becomes known lets the next node be folded."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._nodes: list[NodeProto] = []
        self._values = {value.name: value for value in model.graph.input}
        self._constants: dict[str, TensorProto] = {}
        self._renamed: dict[str, str] = {}
        for tensor in model.graph.initializer:
            self._keep(tensor)

    def visit(self, original: NodeProto) -> None:
        node = NodeProto()
        node.CopyFrom(original)
        for reader in _with_inner_nodes(node):
            reader.input[:] = [self._renamed.get(name, name) for name in reader.input]
        node.output[:] = [self._renamed.get(name, name) for name in node.output]
        if self._does_nothing(node):
            self._renamed[original.output[0]] = node.input[0]
        elif node.op_type == "If" and node.input[0] in self._constants:
            condition = numpy_helper.to_array(self._constants[node.input[0]]).item()
            taken = "then_branch" if condition else "else_branch"
            self._inline(attribute(original, taken), original.output)
        elif (answers := self._compute(node)) is not None:
            for name, answer in zip(node.output, answers, strict=False):
                self._keep(numpy_helper.from_array(np.asarray(answer), name))
        else:
            self._infer(node)
            self._nodes.append(node)

    def finish(self, outputs: list[str]) -> onnx.ModelProto:
        # An output keeps its name, so the tensor that now stands for it is renamed.
        computed = {name for node in self._nodes for name in node.output}
        names: dict[str, str] = {}
        for output in outputs:
            if (source := self._renamed.get(output, output)) in computed - {*outputs, *names}:
                names[source] = output
            elif source != output:
                self._nodes.append(helper.make_node("Identity", [source], [output]))
                self._infer(self._nodes[-1])
        for node in self._nodes:
            node.output[:] = [names.get(name, name) for name in node.output]
            for reader in _with_inner_nodes(node):
                reader.input[:] = [names.get(name, name) for name in reader.input]
        values = {
            names.get(name, name): helper.make_value_info(names.get(name, name), value.type)
            for name, value in self._values.items()
        }
        results = [values.get(name) or helper.make_empty_tensor_value_info(name) for name in outputs]
        model = self._model_of(self._nodes, self._model.graph.input, results, list(self._constants.values()))
        model.graph.value_info.extend(values.values())
        return model

    def _keep(self, tensor: TensorProto) -> None:
        self._constants[tensor.name] = tensor
        self._values[tensor.name] = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)

    def _does_nothing(self, node: NodeProto) -> bool:
        if node.op_type == "Cast" and node.input[0] in self._values:
            return bool(attribute(node, "to") == self._values[node.input[0]].type.tensor_type.elem_type)
        return node.op_type in ("Identity", "Dropout") and len(node.output) == 1

    def _inline(self, branch: GraphProto, outputs: Sequence[str]) -> None:
        # Two branches may use the same names.
        prefix = f"{outputs[0]}/{len(self._renamed)}/"
        for tensor in branch.initializer:
            self._renamed[tensor.name] = prefix + tensor.name
            self._keep(numpy_helper.from_array(numpy_helper.to_array(tensor), prefix + tensor.name))
        for node in branch.node:
            self._renamed |= {name: prefix + name for name in node.output if name}
            self.visit(node)
        for output, value in zip(outputs, branch.output, strict=True):
            self._renamed[output] = self._renamed.get(value.name, value.name)

    def _compute(self, node: NodeProto) -> list[Tensor] | None:
        """A node's outputs, if they are the same on every run."""
        if node.op_type in ("Shape", "Size") and (shape := self._fixed_shape(node.input[0])) is not None:
            sides = shape[attribute(node, "start", 0) : attribute(node, "end")]
            return [sides if node.op_type == "Shape" else np.asarray(sides.prod())]
        if node.op_type == "Constant" and (tensor := attribute(node, "value")) is not None:
            return [numpy_helper.to_array(tensor)]
        operands = [name for name in node.input if name]
        if node.op_type in _LEFT_TO_THE_ENGINE or not all(name in self._constants for name in operands):
            return None
        alone = self._model_of([node], [], [], [self._constants[name] for name in set(operands)])
        try:
            with np.errstate(all="ignore"):
                answers = ReferenceEvaluator(alone).run(list(node.output), {})
        except Exception:  # It lacks some operators, and raises whatever NumPy does. The engine will judge.
            return None
        self._infer(node)
        types = [self._values.get(name, _UNKNOWN).type.tensor_type.elem_type for name in node.output]
        if TensorProto.UNDEFINED in types:  # A sequence, which cannot be stored.
            return None
        return [
            np.asarray(answer, helper.tensor_dtype_to_np_dtype(element_type))
            for answer, element_type in zip(answers, types, strict=True)
        ]

    def _fixed_shape(self, name: str) -> Tensor | None:
        tensor = self._values.get(name, _UNKNOWN).type.tensor_type
        if not tensor.HasField("shape") or not all(dim.HasField("dim_value") for dim in tensor.shape.dim):
            return None
        return np.array([dim.dim_value for dim in tensor.shape.dim], np.int64)

    def _infer(self, node: NodeProto) -> None:
        """Record the types and shapes of a node's outputs. Those of a vendor's own operator stay unknown."""
        if not all(name in self._values for name in node.input if name):
            return
        read = {name for reader in _with_inner_nodes(node) for name in reader.input if name in self._values}
        settings = [
            self._constants[name]
            for name in read & self._constants.keys()
            if np.prod(self._constants[name].dims) <= _LONGEST_SETTING
        ]
        inputs = [self._values[name] for name in read - {tensor.name for tensor in settings}]
        try:
            inferred = onnx.shape_inference.infer_shapes(
                self._model_of([node], inputs, [], settings), strict_mode=True
            )
        except onnx.shape_inference.InferenceError as error:
            reason = " ".join(str(error).split())
            raise EdgeMotError(f"the model's shapes do not fit together: {reason}") from error
        self._values |= {value.name: value for value in inferred.graph.value_info}

    def _model_of(
        self,
        nodes: list[NodeProto],
        inputs: Sequence[onnx.ValueInfoProto],
        outputs: list[onnx.ValueInfoProto],
        constants: list[TensorProto],
    ) -> onnx.ModelProto:
        graph = helper.make_graph(nodes, "folded", inputs, outputs, constants)
        return helper.make_model(
            graph, ir_version=self._model.ir_version, opset_imports=self._model.opset_import
        )


def _with_inner_nodes(node: NodeProto) -> Iterator[NodeProto]:
    """A node, and those of its branches or its loop's body, which may read any outer tensor."""
    yield node
    for setting in node.attribute:
        for inner in setting.g.node:
            yield from _with_inner_nodes(inner)
