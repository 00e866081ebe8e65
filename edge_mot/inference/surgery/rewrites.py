"""Rewrites that compute the same values with less work."""

import numpy as np
import onnx
from onnx import NodeProto
from onnx.reference import ReferenceEvaluator

from edge_mot.inference.graph.editing import Graph, attribute, attributes, ints
from edge_mot.inference.models.anatomy import first_convolution

_REARRANGING = {"Slice", "Concat", "Gather", "SpaceToDepth", "Reshape", "Transpose", "Split"}


def fuse_focus(graph: Graph, image: str) -> None:
    """Replace YOLOX's Focus layer with one strided convolution on the picture.

    Focus deals each 2×2 block of pixels into 12 channels for a 3×3 convolution, which is a 6×6
    convolution of stride 2 with the same weights rearranged. Exporters spell the dealing in many ways,
    so it is found out by running it on a picture whose pixels are numbered.
    """
    layer = first_convolution(graph)
    if layer is None or not _is_plain(layer) or graph.shape(layer.input[1])[1] != 12:
        return
    dealt = layer.input[0]
    _, colours, height, width = shape = graph.shape(image)
    if colours != 3:
        return
    if any(node.op_type not in _REARRANGING for node in graph.nodes([dealt])) or height % 2 or width % 2:
        return
    numbered = np.arange(3 * height * width, dtype=np.int32).reshape(shape)
    probe = graph.finish({dealt: None})
    # As bits, since FP32 cannot count the pixels of a large picture.
    (answer,) = ReferenceEvaluator(probe).run(None, {image: numbered.view(np.float32)})
    (channels,) = np.asarray(answer)
    weights = graph.constant(layer.input[1])
    fused = np.zeros((len(weights), 3, 2 * weights.shape[2], 2 * weights.shape[3]), np.float32)
    for position, channel in enumerate(channels.view(np.int32)):
        colour, y, x = np.unravel_index(channel[0, 0], shape[1:])
        if max(y, x) > 1 or not np.array_equal(channel, numbered[0, colour, y::2, x::2]):
            return
        fused[:, colour, y::2, x::2] += weights[:, position]
    pads = [2 * pad for pad in attribute(layer, "pads", [0] * 4)]
    graph.add("Conv", image, fused, *layer.input[2:], output=layer.output[0], strides=[2, 2], pads=pads)


def spell_out_product(graph: Graph, node: NodeProto) -> None:
    """Replace a MatMul by a small constant, as box decoding has, with products and sums.

    It can then stay in FP32, in which TensorRT-RTX has no matrix products for Turing cards.
    """
    matrix = graph.constant(node.input[1])
    rows = graph.reshape(node.input[0], -1, len(matrix), 1)
    sums = graph.reduce("ReduceSum", graph.add("Mul", rows, matrix.reshape(1, len(matrix), -1)), 1)
    graph.add("Reshape", sums, ints(*graph.shape(node.output[0])), output=node.output[0])


def for_cpu(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with the rewrites that TensorRT finds by itself, or does not need."""
    graph = Graph(onnx.shape_inference.infer_shapes(model))
    for node in graph.nodes():
        if node.op_type == "Conv":
            _convolve_before_joining(graph, node)
    _cascade_pools(graph)
    return graph.finish()


def _convolve_before_joining(graph: Graph, layer: NodeProto) -> None:
    """A 1×1 convolution of a Concat is the sum of its parts' convolutions, which saves the copy.

    A part that was enlarged by repeating pixels is convolved first, at a quarter of the cost.
    """
    joined = graph.producer(layer.input[0], "Concat")
    if joined is None or attribute(joined, "axis") != 1 or not _is_plain(layer):
        return
    if not graph.is_constant(layer.input[1]) or graph.shape(layer.input[1])[2:] != (1, 1):
        return
    shapes = [graph.shape(part) for part in joined.input]
    if any(attribute(layer, "pads", [0])) or any(len(shape) != 4 or not shape[1] for shape in shapes):
        return
    ends = np.cumsum([shape[1] for shape in shapes])
    total = ""
    shares = np.split(graph.constant(layer.input[1]), ends[:-1], 1)
    for part, weights in zip(joined.input, shares, strict=True):
        bias = [] if total else layer.input[2:]
        resize = graph.producer(part, "Resize")
        if resize is not None and _repeats_pixels(graph, resize):
            settings = attributes(resize)
            small = graph.add("Conv", resize.input[0], weights, *bias)
            term = graph.add("Resize", small, *resize.input[1:], **settings)
        else:
            term = graph.add("Conv", part, weights, *bias)
        total = graph.add("Add", term, total) if total else term
    graph.add("Identity", total, output=layer.output[0])


def _repeats_pixels(graph: Graph, resize: NodeProto) -> bool:
    if attribute(resize, "mode", b"nearest") != b"nearest" or len(resize.input) != 3:
        return False
    if attribute(resize, "coordinate_transformation_mode") == b"tf_crop_and_resize":
        return False
    return graph.is_constant(resize.input[2]) and graph.constant(resize.input[2]).tolist() == [1, 1, 2, 2]


def _cascade_pools(graph: Graph) -> None:
    """Spatial pyramid pooling: a 9×9 maximum is a 5×5 maximum of the 5×5 one, and so on."""
    pools: dict[tuple[str, int], str] = {}
    for node in graph.nodes():
        if node.op_type == "MaxPool" and len(node.output) == 1 and _is_plain(node):
            side = attribute(node, "kernel_shape")[0]
            if attribute(node, "kernel_shape") == [side] * 2 and attribute(node, "pads") == [side // 2] * 4:
                pools[node.input[0], side] = node.output[0]
    for (source, side), output in pools.items():
        if side % 2 and (smaller := pools.get((source, side - 4))):
            graph.add("MaxPool", smaller, output=output, kernel_shape=[5, 5], pads=[2] * 4)


def _is_plain(node: NodeProto) -> bool:
    """No stride, dilation, groups or automatic padding."""
    steps = (*attribute(node, "strides", ()), *attribute(node, "dilations", ()), attribute(node, "group", 1))
    return set(steps) == {1} and attribute(node, "auto_pad", b"NOTSET") == b"NOTSET"
