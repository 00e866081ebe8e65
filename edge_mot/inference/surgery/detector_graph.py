"""Turning an exported detector into the graph that both back ends run: pixels in, best boxes out."""

import logging
import math
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Size
from edge_mot.inference.graph.editing import Graph, ints
from edge_mot.inference.models import anatomy
from edge_mot.inference.models.letterbox import check_size, size_for
from edge_mot.inference.models.loading import Model
from edge_mot.inference.models.pixels import Pixels, add_image_input
from edge_mot.inference.models.recipe import Recipe
from edge_mot.inference.surgery.heads import add_head
from edge_mot.inference.surgery.layers import FeatureLayers, add_feature_layers, carry_trained_features
from edge_mot.inference.surgery.rewrites import fuse_focus, spell_out_product

log = logging.getLogger(__name__)

CLASSES = "edge_mot/classes"
"""Input: for each class, 1 to look for it or 0 not to."""
DETECTIONS = "edge_mot/detections"
"""Output: K×6 of x1, y1, x2, y2, score, class, in the input's pixels, best first, before NMS.
A joint network's embedding follows in further columns."""


@dataclass(frozen=True)
class Extras:
    """What a graph is to give besides boxes, and where it will run."""

    features: bool = False
    correlation: bool = False
    for_gpu: bool = False
    """Take the decoder's planes, and correlate every cell. A CPU scales more quickly outside the graph, and
    correlates under the boxes alone."""


@dataclass(frozen=True)
class DetectorGraph:
    """A detector after surgery, in FP32, with every shape fixed."""

    onnx: onnx.ModelProto
    recipe: Recipe
    size: Size
    truncates: bool
    """The model proposes more candidates than the output has rows."""
    layers: FeatureLayers
    description: str


def detector_graph(
    model: Model, frame_size: Size, size: Size | None = None, extras: Extras | None = None
) -> DetectorGraph:
    """The graph at `size`, or else at one that suits the frames; at its own if it cannot be resized."""
    if size is not None:
        check_size(size)
    try:
        return _at_best_size(model, frame_size, size, extras or Extras())
    except EdgeMotError as error:
        raise EdgeMotError(f"{model.name}: {error}") from error


def can_resize(model: Model) -> bool:
    """Whether a model may run at other sizes. Fixed exports, but for YOLOX's, bake in their grids."""
    return model.recipe.layout == "yolox" or anatomy.exported_size(Graph(model.onnx)) is None


def _at_best_size(model: Model, frame_size: Size, asked: Size | None, extras: Extras) -> DetectorGraph:
    recipe = model.recipe
    own = anatomy.exported_size(Graph(model.onnx))
    if asked is None and model.adapted and recipe.size:
        size = recipe.size
    elif asked is None and recipe.fit == "stretch" and recipe.layout in ("rtdetr", "rows"):
        size = recipe.size or own or (640, 640)  # These are trained at one shape, whatever the picture's.
    elif asked is None:
        # As many pixels as it was trained on cost what its makers quote, and keep objects at a known scale.
        size = size_for(frame_size, math.prod(recipe.size or own or (640, 640)), recipe.stride)
    else:
        width, height = (math.ceil(side / recipe.stride) * recipe.stride for side in asked)
        size = width, height
    if own is None or not can_resize(model):
        graph = _rewrite(model, own or size, extras)
    else:
        try:
            graph = _rewrite(model, size, extras)
        except EdgeMotError as error:
            log.debug("%s cannot run at %dx%d: %s", model.name, *size, error)
            graph = _rewrite(model, own, extras)
    if asked is not None and graph.size != asked:
        reason = f"needs multiples of {recipe.stride}" if graph.size == size else "cannot be resized"
        log.warning("%s %s, so it runs at %dx%d, not %dx%d", model.name, reason, *graph.size, *asked)
    return graph


def _rewrite(model: Model, size: Size, extras: Extras) -> DetectorGraph:
    recipe = model.recipe
    graph = anatomy.at_size(model.onnx, size)
    network_input = anatomy.image_input(graph)
    levels = anatomy.backbone_levels(graph, size)
    fuse_focus(graph, network_input)
    chosen = graph.add_input(CLASSES, TensorProto.FLOAT, (len(recipe.classes),))
    rows, shape, truncates = add_head(graph, recipe, size, chosen)
    graph.add("Identity", rows, output=DETECTIONS)
    _add_preprocessing(graph, recipe, size, network_input, extras.for_gpu)
    _spell_out_decoding(graph)
    classes = "1 class" if len(recipe.classes) == 1 else f"{len(recipe.classes)} classes"
    description = f"{model.name} ({model.family}; {classes}) at {size[0]}x{size[1]}"
    layers = carry_trained_features(graph)
    if extras.features or extras.correlation:
        wanted = "correlation" if extras.correlation else "features"
        if add_feature_layers(graph, layers, levels, extras.correlation, extras.for_gpu):
            description += f", with {wanted}"
        else:
            log.warning(
                "cannot find the backbone's features in %s, so it runs without %s", model.name, wanted
            )
            description += f", without {wanted}"
    finished = graph.finish({DETECTIONS: shape, **layers.outputs})
    return DetectorGraph(finished, recipe, size, truncates, layers, description)


def _spell_out_decoding(graph: Graph) -> None:
    """Centres become corners by a 4×4 matrix, and a side's distribution becomes its mean by a vector."""
    for node in graph.nodes([DETECTIONS]):
        if node.op_type == "MatMul" and graph.is_constant(node.input[1]) and all(graph.shape(node.output[0])):
            shape = graph.shape(node.input[1])
            if shape == (4, 4) or shape[1:] in ((), (1,)):
                spell_out_product(graph, node)


def _add_preprocessing(graph: Graph, recipe: Recipe, size: Size, network_input: str, planes: bool) -> None:
    width, height = size
    pixels = Pixels(recipe.colours, recipe.divide_by, recipe.mean, recipe.std)
    add_image_input(graph, network_input, pixels, planes)
    if anatomy.MASK_INPUT in graph.inputs:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(graph.element_type(anatomy.MASK_INPUT))
        graph.add("Expand", np.ones((1, 1, 1), dtype), ints(1, height, width), output=anatomy.MASK_INPUT)
