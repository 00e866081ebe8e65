"""A YOLOX's ONNX graph as a torch module, and back again."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_mot.core.types import Size
from edge_mot.inference.graph.editing import Graph, attribute, attributes
from edge_mot.inference.models import anatomy
from edge_mot.inference.models.joint import store_recipe
from edge_mot.inference.models.loading import Model
from edge_mot.inference.surgery.rewrites import fuse_focus
from edge_mot.training.labels.clips import class_numbers

_FINEST_TRAINED = 8
"""Layers of a finer stride find edges on any site, and would take half of a step to train."""
_LEAST_SCALE = 0.1
"""Of a layer's median scale: a filter that has died may still learn."""


class Predictions(NamedTuple):
    """What a YOLOX says of each of its N cells, for B pictures."""

    boxes: Tensor
    """B×N×4 corners."""
    objectness: Tensor
    """B×N logits."""
    classes: Tensor
    """B×N×C logits."""
    cells: Tensor
    """N×3: each cell's middle, and its stride."""
    features: list[Tensor]
    """What the head's last layers read."""


class Convolution(nn.Module):
    """A layer that learns a change to its first weights, so that weight decay draws it back to them.

    An export has its batch normalisation folded in, which leaves filters that differ in size a thousandfold.
    So each filter's change is in units of its own size, and one learning rate suits them all.
    """

    first_weight: Tensor
    first_bias: Tensor
    scale: Tensor

    def __init__(self, graph: Graph, node: onnx.NodeProto, rows: Sequence[int] | None = None) -> None:
        super().__init__()
        weight = torch.tensor(graph.constant(node.input[1]))
        bias = torch.tensor(graph.constant(node.input[2])) if node.input[2:] else torch.zeros(len(weight))
        if rows is not None:  # Row -1 is for a class that is new to it, which starts as the mean of all.
            weight, bias = (torch.cat([part, part.mean(0, keepdim=True)])[rows] for part in (weight, bias))
        scale = weight.square().mean((1, 2, 3), keepdim=True).sqrt()
        scale = scale.clamp(min=_LEAST_SCALE * float(scale.median()))
        for name, value in (("first_weight", weight), ("first_bias", bias), ("scale", scale)):
            self.register_buffer(name, value, persistent=False)
        self.weight_change = nn.Parameter(torch.zeros_like(weight))
        self.bias_change = nn.Parameter(torch.zeros_like(bias))
        self._settings = {
            "stride": attribute(node, "strides", 1),
            "padding": attribute(node, "pads", [0] * 4)[:2],
            "dilation": attribute(node, "dilations", 1),
            "groups": attribute(node, "group", 1),
        }

    def weights(self) -> tuple[Tensor, Tensor]:
        return self.first_weight + self.scale * self.weight_change, self.first_bias + self.bias_change

    def forward(self, features: Tensor) -> Tensor:
        return functional.conv2d(features, *self.weights(), **self._settings)


class TunedNetwork(nn.Module):
    """A YOLOX cut down to some classes. It takes B×3×H×W RGB bytes, with sides in multiples of its stride."""

    def __init__(self, model: Model, class_names: Sequence[str], size: Size) -> None:
        super().__init__()
        self._graph = graph = _frozen(model, size)
        self._input, self._levels = anatomy.image_input(graph), anatomy.yolox_levels(graph)
        keys = {"classes": tuple(class_names), "size": size, "url": None, "sha256": None}
        self._recipe = model.recipe.model_copy(update=keys)
        rows = class_numbers(class_names, model.recipe.classes).tolist()
        self.layers = nn.ModuleList()
        self._convolutions: list[onnx.NodeProto] = []
        self._steps: list[tuple[Callable[..., Tensor], list[str], str]] = []
        for node in _body(graph):
            if step := _operation(graph, node):
                self._steps.append((*step, node.output[0]))
            else:
                names_classes = any(level.classes == node.output[0] for level in self._levels)
                self.layers.append(layer := Convolution(graph, node, rows if names_classes else None))
                layer.requires_grad_(size[0] >= _FINEST_TRAINED * graph.shape(node.output[0])[3])
                self._convolutions.append(node)
                self._steps.append((layer, node.input[:1], node.output[0]))
        last = {name for level in self._levels for name in vars(level).values()}
        self._features = sorted({node.input[0] for node in self._convolutions if node.output[0] in last})
        read = {name for _, operands, _ in self._steps for name in operands}
        self._steps = [step for step in self._steps if step[0] is not torch.sigmoid or step[2] in read]

    def forward(self, images: Tensor) -> Predictions:
        values = {self._input: self._normalised(images)}
        for operation, operands, result in self._steps:
            values[result] = operation(*(values[name] for name in operands))
        tables, cells = [], []
        for level in self._levels:
            maps = torch.cat([values[name].float() for name in vars(level).values()], 1)
            tables.append(maps.flatten(2).mT)
            stride = images.shape[3] // maps.shape[3]
            ys, xs = np.indices(maps.shape[2:]).reshape(2, -1) + 0.5
            cells.append(maps.new_tensor(stride * np.column_stack([xs, ys, np.ones_like(xs)])))
        table, grid = torch.cat(tables, 1), torch.cat(cells)
        centres = grid[:, :2] + (table[..., :2] - 0.5) * grid[:, 2:]
        halves = table[..., 2:4].clamp(max=8).exp() * grid[:, 2:] / 2
        return Predictions(
            torch.cat([centres - halves, centres + halves], 2),
            table[..., 4],
            table[..., 5:],
            grid,
            [values[name] for name in self._features],
        )

    def export(self) -> onnx.ModelProto:
        """The graph that it came from, with its present weights and classes, and its recipe inside."""
        graph, width = self._graph.copy(), 5 + len(self._recipe.classes)
        for node, layer in zip(self._convolutions, self.layers, strict=True):
            assert isinstance(layer, Convolution)
            weights = (part.detach().cpu().contiguous().numpy() for part in layer.weights())
            settings = attributes(node)
            graph.add("Conv", node.input[0], *weights, output=node.output[0], **settings)
        tables = []
        for level in self._levels:
            scores = (graph.add("Sigmoid", name) for name in (level.objectness, level.classes))
            tables.append(graph.reshape(graph.add("Concat", level.boxes, *scores, axis=1), 1, width, -1))
        output = graph.outputs[0]
        graph.add("Transpose", graph.add("Concat", *tables, axis=2), perm=[0, 2, 1], output=output)
        model = graph.finish({output: (*graph.shape(output)[:2], width)})
        store_recipe(model, self._recipe)
        return model

    def _normalised(self, images: Tensor) -> Tensor:
        recipe, pixels = self._recipe, images.float()
        mean, std = (pixels.new_tensor(values).view(3, 1, 1) for values in (recipe.mean, recipe.std))
        pixels = pixels.flip(1) if recipe.colours == "bgr" else pixels
        return ((pixels / recipe.divide_by - mean) / std).contiguous(memory_format=torch.channels_last)


def can_tune(model: Model) -> bool:
    """Whether a model is a YOLOX with its raw head, made of layers that can be trained here."""
    if model.recipe.layout != "yolox" or model.recipe.colours == "grey":
        return False
    graph = _frozen(model, anatomy.exported_size(Graph(model.onnx)) or (256, 256))
    known = (
        all(map(graph.is_constant, node.input[1:])) if node.op_type == "Conv" else _operation(graph, node)
        for node in _body(graph)
    )
    return (
        bool(anatomy.yolox_levels(graph)) and graph.shape(anatomy.image_input(graph))[1] == 3 and all(known)
    )


def _frozen(model: Model, size: Size) -> Graph:
    graph = anatomy.at_size(model.onnx, size)
    fuse_focus(graph, anatomy.image_input(graph))
    return graph


def _body(graph: Graph) -> list[onnx.NodeProto]:
    """The nodes from the picture to the head's last convolutions."""
    return graph.nodes([name for level in anatomy.yolox_levels(graph) for name in vars(level).values()])


def _operation(graph: Graph, node: onnx.NodeProto) -> tuple[Callable[..., Tensor], list[str]] | None:
    """What does the work of a node that has no weights, and the tensors that it takes."""
    operands = list(node.input)
    if node.op_type == "Resize" and attribute(node, "mode", b"nearest") == b"nearest":
        factor = graph.shape(node.output[0])[3] / graph.shape(operands[0])[3]
        return partial(functional.interpolate, scale_factor=factor), operands[:1]
    if any(map(graph.is_constant, operands)):
        return None
    gate = graph.producer(operands[-1], "Sigmoid")
    if node.op_type == "Mul" and gate and gate.input[0] == operands[0]:
        return functional.silu, operands[:1]
    if node.op_type == "Concat":
        return lambda *parts: torch.cat(parts, attribute(node, "axis")), operands
    if node.op_type == "MaxPool":
        sides = (
            attribute(node, "kernel_shape"),
            attribute(node, "strides", 1),
            attribute(node, "pads", [0])[:2],
        )
        return lambda features: functional.max_pool2d(features, *sides), operands
    if node.op_type == "LeakyRelu":
        return partial(functional.leaky_relu, negative_slope=attribute(node, "alpha", 0.01)), operands
    plain: dict[str, Callable[..., Tensor]] = {
        "Add": torch.add,
        "Mul": torch.mul,
        "Sigmoid": torch.sigmoid,
        "Relu": torch.relu,
        "Identity": torch.clone,
    }
    return (plain[node.op_type], operands) if node.op_type in plain else None
