"""Finding every box and class score that a model proposes, behind whatever was exported after them.

Such a tail keeps each box's best class, or the best few hundred boxes, or runs NMS. Reading from before it
lets the user choose classes, keeps the weak boxes that the tracker needs, and leaves out operators that
TensorRT-RTX cannot build.
"""

import math
from dataclasses import dataclass

from onnx import NodeProto, TensorProto

from edge_mot.inference.graph.editing import Dims, Graph
from edge_mot.inference.graph.probing import SMALL, BoxForm, box_form, is_layer, probe

_REARRANGING = ("Reshape", "Flatten", "Transpose", "Squeeze", "Unsqueeze")


@dataclass(frozen=True)
class Proposals:
    """The names of a model's tensors of boxes and scores. Each may have further dimensions of 1."""

    count: int
    class_count: int
    boxes: str
    boxes_axis: int
    """0 if `boxes` is N×4, and 1 if it is 4×N."""
    form: BoxForm
    scores: str
    scores_axis: int
    logits: bool
    objectness: str | None
    """N factors, by which the tail multiplies the best class scores."""


def tail(graph: Graph) -> list[NodeProto]:
    """The nodes that no layer follows, in order."""
    nodes = graph.nodes()
    network = {id(node) for node in graph.nodes([n.output[0] for n in nodes if is_layer(graph, n)])}
    return [node for node in nodes if id(node) not in network]


def selections(graph: Graph) -> list[NodeProto]:
    """The nodes of the tail that choose among boxes or classes."""
    nodes = tail(graph)
    subtracted = {node.input[1] for node in nodes if node.op_type == "Sub"}  # As in a softmax spelt out.
    return [
        node
        for node in nodes
        if is_nms(node)
        or node.op_type in ("ArgMax", "TopK")
        or (node.op_type == "ReduceMax" and node.output[0] not in subtracted)
    ]


def is_nms(node: NodeProto) -> bool:
    """ONNX's own NMS, or one of TensorRT's plugins."""
    return node.op_type == "NonMaxSuppression" or "NMS" in node.op_type


def proposals(graph: Graph) -> Proposals | None:
    """What the tail chooses from, if that can be told; or else its outputs, if they are boxes and scores."""
    if not (choosing := selections(graph)):
        return _given_apart(graph)
    chosen = {name for node in choosing for name in node.output}
    nodes = tail(graph)
    for node in nodes:
        if chosen.intersection(node.input):
            chosen.update(node.output)
    tables = [name for node in nodes for name in node.output if name not in chosen]
    for node in choosing:
        scores = node.input[1 if is_nms(node) else 0]
        if scores not in chosen and (found := _with_boxes(graph, scores, tables, nodes, chosen)):
            return found
    return None


def _given_apart(graph: Graph) -> Proposals | None:
    """Four classes' scores cannot be told from boxes, and logits do not show how they become scores."""
    boxes = [name for name in graph.outputs if len(graph.shape(name)) == 3 and 4 in graph.shape(name)]
    if len(graph.outputs) != 2 or len(boxes) != 1:
        return None
    (scores,) = set(graph.outputs) - set(boxes)
    found = _with_boxes(graph, scores, boxes, tail(graph), set())
    return found if found and not found.logits else None


def _with_boxes(
    graph: Graph, scores: str, tables: list[str], nodes: list[NodeProto], chosen: set[str]
) -> Proposals | None:
    while len(graph.shape(scores)) < 3 and (source := graph.producer(scores, *_REARRANGING)):
        scores = source.input[0]
    sides = _sides(graph, scores)
    if len(sides) not in (1, 2):
        return None
    # With four classes, the scores have the boxes' shape at each step from the last layer.
    lineage = [scores]
    while (source := graph.producer(lineage[-1])) and _size(graph, source.input[0]) == _size(graph, scores):
        lineage.append(source.input[0])
    for scores_axis, count in enumerate(sides):
        boxes = [n for n in tables if _sides(graph, n) in ((count, 4), (4, count)) and n not in lineage]
        earlier = {name for node in graph.nodes(boxes) for name in node.input}
        last = next((name for name in boxes if name not in earlier), None)
        if last is None or (values := probe(graph, last, SMALL)) is None:
            continue
        axis = int(_sides(graph, last) != (count, 4))
        if form := box_form(values.reshape(4, count).T if axis else values.reshape(count, 4)):
            steps = {id(node) for node in graph.nodes([scores])}
            logits = not any(id(n) in steps and n.op_type in ("Sigmoid", "Softmax") for n in nodes)
            objectness = _objectness(graph, nodes, chosen, count)
            class_count = math.prod(sides) // count
            return Proposals(count, class_count, last, axis, form, scores, scores_axis, logits, objectness)
    return None


def _objectness(graph: Graph, nodes: list[NodeProto], chosen: set[str], count: int) -> str | None:
    for node in nodes:
        if node.op_type == "Mul" and len(chosen.intersection(node.input)) == 1:
            factor = next((name for name in node.input if name not in chosen), "")
            if _sides(graph, factor) == (count,) and not graph.is_constant(factor):
                return factor
    return None


def _sides(graph: Graph, name: str) -> Dims:
    """A float tensor's dimensions other than 1, if all are known."""
    shape = graph.shape(name)
    known = all(shape) and graph.element_type(name) == TensorProto.FLOAT
    return tuple(side for side in shape if side != 1) if known else ()


def _size(graph: Graph, name: str) -> int:
    return math.prod(_sides(graph, name))
