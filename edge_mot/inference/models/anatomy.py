"""Finding the parts of an exported detector by shape and position, since names differ between exports."""

import math
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import NodeProto

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Size
from edge_mot.inference.graph.editing import Graph, Tensor, attribute
from edge_mot.inference.graph.freeze import freeze
from edge_mot.inference.models import joint

MASK_INPUT = "pixel_mask"
"""Hugging Face's second input, which marks the pixels that are not padding."""
SIZE_INPUT = "orig_target_sizes"
"""RT-DETR's and D-FINE's second input: the width and height to which they scale their boxes."""


@dataclass(frozen=True)
class YoloxLevel:
    """The outputs of one pyramid level's last convolutions, each 1×channels×H×W and before any sigmoid."""

    boxes: str
    objectness: str
    classes: str


def image_input(graph: Graph) -> str:
    """The name of the one input that takes a picture."""
    names = [name for name in graph.inputs if name not in (MASK_INPUT, SIZE_INPUT, *joint.PREVIOUS)]
    if len(names) == 1 and graph.element_type(names[0]) == onnx.TensorProto.FLOAT:
        shape = graph.shape(names[0])
        if len(shape) == 4 and shape[0] in (0, 1) and shape[1] in (0, 1, 3):
            return names[0]
    raise EdgeMotError(
        f"a detector must take one 1×3×H×W or 1×1×H×W image of floats, not {describe(graph, graph.inputs)}: "
        "export it again for a batch of one, with no preprocessing"
    )


def exported_size(graph: Graph) -> Size | None:
    """The input's width and height, unless the file leaves them open."""
    _, _, height, width = graph.shape(image_input(graph))
    return (width, height) if width and height else None


def at_size(model: onnx.ModelProto, size: Size) -> Graph:
    """The model, frozen for one image of this size. Any boxes that it scales are in that image's pixels."""
    width, height = size
    graph = Graph(model)
    image = image_input(graph)
    shapes = {name: graph.shape(name) for name in graph.inputs}
    shapes |= {image: (1, graph.shape(image)[1] or 3, height, width), MASK_INPUT: (1, height, width)}
    if SIZE_INPUT in graph.inputs:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(graph.element_type(SIZE_INPUT))
        graph.add("Identity", np.array([size], dtype), output=SIZE_INPUT)
        functions, model = model.functions, graph.finish()
        model.functions.extend(functions)
    frozen = freeze(model, shapes)
    frozen.metadata = graph.metadata
    return frozen


def grids(size: Size, coarsest: int = 32, finest: int = 8) -> list[tuple[int, int, int]]:
    """Each pyramid level's stride, columns and rows."""
    strides = [stride for stride in (4, 8, 16, 32, 64) if finest <= stride <= coarsest]
    return [(stride, math.ceil(size[0] / stride), math.ceil(size[1] / stride)) for stride in strides]


def cell_count(size: Size, coarsest: int = 32, finest: int = 8) -> int:
    """How many cells the pyramid has."""
    return sum(columns * rows for _, columns, rows in grids(size, coarsest, finest))


def pyramid_stride(size: Size, count: int, anchors: int = 1) -> int | None:
    """The coarsest stride of the pyramid that has this many candidates, if any has."""
    levels = ((32, 8), (32, 4), (64, 8), (64, 4), (32, 16))
    return next((c for c, finest in levels if anchors * cell_count(size, c, finest) == count), None)


def first_convolution(graph: Graph, quantised: bool = False) -> NodeProto | None:
    """The layer that sees the picture, if its weights are stored as they are, or may be `quantised`."""
    node = next((node for node in graph.nodes() if node.op_type == "Conv"), None)
    return node if node is not None and (quantised or all(map(graph.is_constant, node.input[1:]))) else None


def first_filters(graph: Graph) -> Tensor | None:
    """That layer's weights, one filter a row, where they are known and include its batch normalisation."""
    if (layer := first_convolution(graph, quantised=True)) is None:
        return None
    if any(
        node.op_type == "BatchNormalization" and node.input[0] == layer.output[0] for node in graph.nodes()
    ):
        return None
    operands = [layer.input[1]]
    if undoing := graph.producer(operands[0], "DequantizeLinear"):
        rounding = graph.producer(undoing.input[0], "QuantizeLinear")
        operands = [rounding.input[0]] if rounding else [name for name in undoing.input if name]
    if not all(map(graph.is_constant, operands)):
        return None
    weights, *steps = (graph.constant(name).astype(np.float32) for name in operands)
    if undoing and steps:
        if steps[0].size > 1 and (steps[0].ndim > 1 or attribute(undoing, "axis", 1) != 0):
            return None
        scale, *zero = (step.reshape(-1, 1) for step in steps)
        return np.asarray((weights.reshape(len(weights), -1) - sum(zero)) * scale)
    return weights.reshape(len(weights), -1)


def backbone_levels(graph: Graph, size: Size) -> dict[int, str]:
    """The backbone's last 1×C×H×W features at each stride: what the first layer to halve that stride reads.

    The neck halves strides too, but only after the backbone has.
    """
    levels: dict[int, str] = {}
    for node in graph.nodes():
        shape = graph.shape(node.input[0]) if node.input else ()
        if node.op_type == "Conv" and attribute(node, "strides") == [2, 2] and len(shape) == 4 and all(shape):
            stride = size[0] // shape[3]
            if shape[0] == 1 and (shape[3] * stride, shape[2] * stride) == size:
                levels.setdefault(stride, node.input[0])
    return levels


def yolox_levels(graph: Graph) -> list[YoloxLevel]:
    """The levels of a raw YOLOX head, finest first; none if the graph does not end in one."""
    transpose = graph.producer(graph.outputs[0], "Transpose")
    if transpose is None or (joined := graph.producer(transpose.input[0], "Concat")) is None:
        return []
    levels = []
    for name in joined.input:
        flatten = graph.producer(name, "Reshape")
        level = None if flatten is None else graph.producer(flatten.input[0], "Concat")
        if level is None or attribute(level, "axis") != 1 or len(level.input) != 3:
            return []
        objectness, classes = (graph.producer(part, "Sigmoid") for part in level.input[1:])
        if objectness is None or classes is None or graph.shape(level.input[0])[:2] != (1, 4):
            return []
        levels.append(YoloxLevel(level.input[0], objectness.input[0], classes.input[0]))
    return levels


def describe(graph: Graph, names: list[str]) -> str:
    """Some tensors and their shapes, for a message."""
    shapes = {name: "×".join(str(side or "?") for side in graph.shape(name)) for name in names}
    return ", ".join(f"{name} {shape}" for name, shape in shapes.items()) or "nothing"
