"""Telling a model's outputs apart, and the columns of one that has a box and class scores for each cell."""

from dataclasses import dataclass

from edge_mot.inference.graph import tails
from edge_mot.inference.graph.editing import Graph
from edge_mot.inference.graph.probing import ABOVE_ONE, BoxForm, box_form, leading_scores, probe


@dataclass(frozen=True)
class Columns:
    """The columns of a table of candidates."""

    form: BoxForm | None
    """None where the graph does not show it."""
    scores: int
    """How many scores follow the box. Keypoints or a mask's coefficients may follow those."""


def main_output(graph: Graph) -> str:
    """The table of candidates. YOLOv9 gives two of one shape, and the first is only an aid to training."""
    tables = [name for name in graph.outputs if len(graph.shape(name)) == 3] or graph.outputs
    twins = [name for name in tables if graph.shape(name) == graph.shape(tables[0])]
    return ([name for name in twins if graph.producer(name, "Concat")] or twins)[-1]


def columns_of(graph: Graph, name: str, axis: int, objectness: bool = False) -> Columns:
    """The columns of a 1×N×W table if `axis` is 0, or else of a 1×W×N one."""
    width = graph.shape(name)[2 - axis]
    values = probe(graph, name, ABOVE_ONE)
    rows = None if values is None else values[0].T if axis else values[0]
    prototypes = [shape[1] for shape in map(graph.shape, graph.outputs) if len(shape) == 4]
    if graph.metadata.get("task") in ("pose", "segment") and (names := graph.class_names()):
        scores = min(len(names) + objectness, width - 4)
    elif len(prototypes) == 1 and prototypes[0] < width - 4 - objectness:
        scores = width - 4 - prototypes[0]
    elif rows is not None and 0 < (leading := leading_scores(rows[:, 4:])) < width - 4:
        scores = max(leading, 1 + objectness)
    else:
        scores = width - 4
    return Columns(None if rows is None else box_form(rows[:, :4]), scores)


def query_outputs(graph: Graph) -> tuple[str, str] | None:
    """A transformer's 1×Q×4 boxes and 1×Q×C logits, under any of the names that their makers give them."""
    for boxes, logits in (("pred_boxes", "logits"), ("pred_boxes", "pred_logits"), ("dets", "labels")):
        if {boxes, logits} <= set(graph.outputs):
            shape = graph.shape(logits)
            if len(shape) == 3 and all(shape) and graph.shape(boxes) == (*shape[:2], 4):
                return boxes, logits
    return None


def joined_classes(graph: Graph, count: int) -> int:
    """C, where a head ends in 1×4×N boxes above 1×C×N scores, as YOLOv8's and its successors' do; else 0."""
    for node in tails.tail(graph):
        joins = node.op_type == "Concat" and len(node.input) > 1
        if joins and graph.shape(node.input[0]) == (1, 4, count) and graph.producer(node.input[1], "Sigmoid"):
            return graph.shape(node.input[1])[1]
    return 0


def is_transposed_yolov8(graph: Graph, name: str) -> bool:
    """Whether a 1×N×W table comes from such a head, and has gained no objectness or class number."""
    _, count, width = graph.shape(name)
    if not (classes := joined_classes(graph, count)) or tails.selections(graph):
        return False
    columns = columns_of(graph, name, 0)
    ends_in_class = width == 6 and columns == Columns(BoxForm(corners=True), 1)
    return columns.scores <= classes and not ends_in_class
