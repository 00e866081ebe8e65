"""A trained network as one ONNX file, with its recipe inside."""

import logging
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn

from edge_mot.core.types import Size
from edge_mot.inference.models import joint
from edge_mot.inference.models.pixels import IMAGENET
from edge_mot.inference.models.recipe import Recipe
from edge_mot.training.joint.correlation import UNIT_CHANNELS
from edge_mot.training.joint.network import JointNetwork

_OPSET = 18


class _OneFrame(nn.Module):
    """The network as the file has it: plain tensors in and out, and no batch in the carried features."""

    def __init__(self, network: JointNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, *previous: Tensor) -> tuple[Tensor, ...]:
        maps = self.network(image, [one[None] for one in previous])
        embedding = [] if maps.embedding is None else [maps.embedding]
        return maps.heatmap, maps.offset, maps.size, *embedding, *(one[0] for one in maps.unit)


def export(network: JointNetwork, size: Size, class_names: Sequence[str]) -> onnx.ModelProto:
    """The network at one size, since it knows objects at the scale that it was trained on."""
    width, height = size
    previous = [torch.zeros(height // int(s), width // int(s), UNIT_CHANNELS) for s in network.correlations]
    embedding = [] if network.embedding is None else [joint.EMBEDDING]
    network.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # The exporter's, about its own code.
        program = torch.onnx.export(
            _OneFrame(network).eval(),
            (torch.zeros(1, 3, height, width), *previous),
            input_names=["image", *joint.PREVIOUS[: len(previous)]],
            output_names=[joint.HEATMAP, joint.OFFSET, joint.SIZE, *embedding, *joint.UNIT[: len(previous)]],
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    _forget_source(model)
    keys = {"file": "-", "layout": "joint", "classes": class_names, "fit": "top-left", "size": size}
    joint.store_recipe(model, Recipe.model_validate(keys | vars(IMAGENET)))
    return model


def _forget_source(model: onnx.ModelProto) -> None:
    """The exporter notes each node's stack trace, with this machine's paths, in a file that will travel."""
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")
