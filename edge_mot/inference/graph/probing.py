"""Finding out what a detector's last steps compute, by running them alone on made-up values.

Exporters spell box decoding in many ways, but whatever the spelling, corners come out in order and scores
stay below 1. It computes with NumPy, since ONNX Runtime aborts the process on some Jetsons.
"""

from dataclasses import dataclass

import numpy as np
from onnx import NodeProto
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from edge_mot.inference.graph.editing import Graph, Tensor

SMALL, ABOVE_ONE = (0.1, 0.6), (1.1, 1.6)
"""Ranges for the made-up values. Both are positive, as the distances to a box's sides are."""

_LARGEST_FRACTION = 4  # A box in fractions of the picture can be somewhat larger than the picture.


@dataclass(frozen=True)
class BoxForm:
    """What a box's four numbers are."""

    corners: bool = False
    """Otherwise its centre and size."""
    fractions: bool = False
    """Of the picture's width and height. Otherwise they are pixels."""


def is_layer(graph: Graph, node: NodeProto) -> bool:
    """Whether a node has weights. A 4×4 matrix only turns centres and sizes into corners."""
    if node.op_type in ("Conv", "ConvTranspose", "Gemm"):
        return True
    if node.op_type != "MatMul":
        return False
    source = graph.producer(node.input[1], "DequantizeLinear")
    weights = node.input[1] if source is None else source.input[0]
    return graph.is_constant(weights) and graph.shape(weights) != (4, 4)


def probe(graph: Graph, name: str, values: tuple[float, float]) -> Tensor | None:
    """A tensor's values, if the last layers before it gave random numbers in this range."""
    rest = graph.copy()
    layers = [node.output[0] for node in graph.nodes([name]) if is_layer(graph, node)]
    if not layers or name in layers:
        return None
    for layer in layers:
        rest.cut(layer, graph.shape(layer))
    model = rest.finish({name: None})
    random = np.random.default_rng(0)
    feed = {}
    for value in model.graph.input:
        if not all(shape := graph.shape(value.name)):
            return None
        feed[value.name] = random.uniform(*values, shape).astype(np.float32)
    try:
        with np.errstate(all="ignore"):
            (result,) = ReferenceEvaluator(model, new_ops=[Sigmoid]).run(None, feed)
    except Exception:  # It lacks some operators, and raises whatever NumPy does.
        return None
    return np.asarray(result)


def box_form(boxes: Tensor) -> BoxForm | None:
    """The form of N×4 probed boxes, which lie all over the picture: most are narrower than their x."""
    boxes = boxes[np.isfinite(boxes).all(axis=1) & boxes.any(axis=1)]
    if len(boxes) == 0:
        return None
    in_order = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    return BoxForm(bool(in_order.mean() > 0.98), bool(np.quantile(boxes, 0.9) < _LARGEST_FRACTION))


def leading_scores(columns: Tensor) -> int:
    """How many of a table's first columns are scores, when it was probed with values `ABOVE_ONE`."""
    lowest, highest = columns.min(axis=0), columns.max(axis=0)
    is_score = (lowest >= 0) & (highest <= 1) & (lowest < highest)
    return len(is_score) if is_score.all() else int(is_score.argmin())


class Sigmoid(OpRun):
    """Some releases of ONNX take a sigmoid one number at a time."""

    op_domain = ""

    def _run(self, values: Tensor) -> tuple[Tensor]:
        return ((1 / (1 + np.exp(-values))).astype(values.dtype),)
