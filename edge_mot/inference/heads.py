"""Each output layout, turned into the same K×6 rows: x1, y1, x2, y2, score, class, best first.

A joint network's embedding follows in further columns.
Only scores are computed for every candidate. Boxes are decoded, and classes named, for the best K alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from onnx import TensorProto

from edge_mot.errors import EdgeMotError
from edge_mot.inference import anatomy, joint
from edge_mot.inference.graph import Graph, Shape, floats
from edge_mot.inference.letterbox import Size
from edge_mot.inference.recipe import Recipe

TOP_K = 2000
"""Before NMS an object has up to 10 boxes, so this holds 200 or more. TensorRT's limit is 3840."""

_RULED_OUT = 1e4  # Taken from an unchosen class's score or logit, it puts that below any real one.
_NEAR_TIE = 0.1  # Logits this close both count as a peak, or FP16's rounding would choose between them.


@dataclass(frozen=True)
class _Candidates:
    """Everything that a model proposes, as tensors' names."""

    count: int
    class_count: int
    class_scores: str
    """C×N if `axis` is 1, else N×C."""
    axis: int
    """The axis along which the candidates lie."""
    corners: Callable[[str], str]
    """Adds the nodes that give K×4 corners, in the input's pixels, for K candidates' positions."""
    objectness: str | None = None
    """N factors of the scores."""
    logits: bool = False
    """The class scores have yet to go through a sigmoid."""
    embeddings: str | None = None
    """`embedding_size`×N."""
    embedding_size: int = 0


def add_head(graph: Graph, recipe: Recipe, size: Size, chosen: str) -> tuple[str, Shape, bool]:
    """Add decoding and top-k. `chosen` is 1 for each class to look for, and 0 for the others.

    Returns the rows' name, their shape, and whether there may be candidates beyond them.
    """
    if recipe.layout == "yolov10" and anatomy.before_selection(graph) is None:
        return _already_selected(graph, recipe, chosen)
    found = _READERS[recipe.layout](graph, recipe, size)
    if found.class_count != len(recipe.classes):
        raise EdgeMotError(
            f"read as {recipe.layout}, the model has {found.class_count} classes, "
            f"and the recipe names {len(recipe.classes)}"
        )
    class_axis = 1 - found.axis
    penalty = graph.add("Mul", graph.add("Sub", chosen, floats(1)), floats(_RULED_OUT))
    penalty = graph.reshape(penalty, *((-1, 1) if class_axis == 0 else (1, -1)))
    class_scores = graph.add("Add", found.class_scores, penalty)
    scores = graph.reduce("ReduceMax", class_scores, class_axis)
    if found.logits:  # A sigmoid keeps order, so only each candidate's best class needs one.
        scores = graph.add("Sigmoid", scores)
    if found.objectness:
        scores = graph.add("Mul", scores, found.objectness)
    count = min(TOP_K, found.count)
    scores, best = graph.top_k(scores, count)
    classes = graph.add("ArgMax", graph.add("Gather", class_scores, best, axis=found.axis), axis=class_axis)
    rows = _rows(graph, found.corners(best), scores, classes)
    if found.embeddings:
        rows = graph.add("Concat", rows, _pick(graph, found.embeddings, best, 1), axis=1)
    return rows, (count, 6 + found.embedding_size), count < found.count


def _rows(graph: Graph, corners: str, scores: str, classes: str) -> str:
    columns = (
        graph.reshape(name, -1, 1) for name in (scores, graph.add("Cast", classes, to=TensorProto.FLOAT))
    )
    return graph.add("Concat", corners, *columns, axis=1)


def _yolox(graph: Graph, recipe: Recipe, size: Size) -> _Candidates:
    """Rows of raw offsets, objectness and classes, for each level's cells in turn."""
    count, width = _output_shape(graph, recipe, graph.outputs[0])
    if count != anatomy.cell_count(size, recipe.stride) or width < 6:
        raise _wrong_layout(graph, recipe)
    cells = floats(
        [
            (column, row, stride)
            for stride, columns, rows in anatomy.grids(size, recipe.stride)
            for row, column in np.ndindex(rows, columns)
        ]
    )

    def corners(best: str) -> str:
        offsets = _pick(graph, boxes, best, 0)
        cell, stride = (
            graph.add("Gather", part.copy(), best, axis=0) for part in (cells[:, :2], cells[:, 2:])
        )
        centre = graph.add("Mul", graph.add("Add", graph.slice(offsets, 0, 2, 1), cell), stride)
        return _corners(
            graph, centre, graph.add("Mul", graph.add("Exp", graph.slice(offsets, 2, 4, 1)), stride)
        )

    # Reading the last convolutions skips a sigmoid and two copies of every class of every cell.
    def joined(names: list[str], channels: int) -> str:
        cells_first = (graph.add("Transpose", name, perm=[0, 2, 3, 1]) for name in names)
        return graph.add("Concat", *(graph.reshape(name, -1, channels) for name in cells_first), axis=0)

    if levels := anatomy.yolox_levels(graph):
        boxes = joined([level.boxes for level in levels], 4)
        objectness = graph.add(
            "Sigmoid", graph.reshape(joined([level.objectness for level in levels], 1), count)
        )
        classes = joined([level.classes for level in levels], width - 5)
    else:
        boxes, objectness, classes = _columns(graph, count, width)
    return _Candidates(count, width - 5, classes, 0, corners, objectness, logits=bool(levels))


def _yolov5(graph: Graph, recipe: Recipe, size: Size) -> _Candidates:
    """Rows of centre, size, objectness and classes."""
    count, width = _output_shape(graph, recipe, graph.outputs[0])
    if count < anatomy.cell_count(size) or width < 6 or anatomy.yolox_levels(graph):
        raise _wrong_layout(graph, recipe)
    boxes, objectness, classes = _columns(graph, count, width)
    return _Candidates(count, width - 5, classes, 0, lambda best: _centred(graph, boxes, best, 0), objectness)


def _yolov8(graph: Graph, recipe: Recipe, size: Size) -> _Candidates:
    """Columns of centre, size and classes."""
    height, count = _output_shape(graph, recipe, graph.outputs[0])
    if count < anatomy.cell_count(size) or height < 5:
        raise _wrong_layout(graph, recipe)
    table = graph.reshape(graph.outputs[0], height, count)
    boxes, classes = graph.slice(table, 0, 4, 0), graph.slice(table, 4, height, 0)
    return _Candidates(count, height - 4, classes, 1, lambda best: _centred(graph, boxes, best, 1))


def _yolov10(graph: Graph, recipe: Recipe, size: Size) -> _Candidates:
    """Taken before the model's own top 300, which unchosen classes could fill."""
    dense = anatomy.before_selection(graph)
    assert dense is not None
    count, class_count = _output_shape(graph, recipe, dense[1])
    boxes, classes = graph.reshape(dense[0], count, 4), graph.reshape(dense[1], count, class_count)
    return _Candidates(count, class_count, classes, 0, lambda best: _pick(graph, boxes, best, 0))


def _already_selected(graph: Graph, recipe: Recipe, chosen: str) -> tuple[str, Shape, bool]:
    """Rows of corners, score and class, from an end-to-end model whose selection cannot be cut off."""
    count, width = _output_shape(graph, recipe, graph.outputs[0])
    if width != 6 or anatomy.yolox_levels(graph):
        raise _wrong_layout(graph, recipe)
    table = graph.reshape(graph.outputs[0], count, 6)
    corners, scores, classes = (graph.slice(table, *span, 1) for span in ((0, 4), (4, 5), (5, 6)))
    # A Gather would read past the end, for a class that the recipe does not name.
    numbers = np.arange(len(recipe.classes), dtype=np.int64)[None]
    is_class = graph.add("Equal", graph.add("Cast", classes, to=TensorProto.INT64), numbers)
    wanted = graph.reduce(
        "ReduceMax", graph.add("Mul", graph.add("Cast", is_class, to=TensorProto.FLOAT), chosen), 1
    )
    count = min(TOP_K, count)
    scores, best = graph.top_k(graph.add("Mul", graph.reshape(scores, -1), wanted), count)
    rows = _rows(graph, _pick(graph, corners, best, 0), scores, _pick(graph, classes, best, 0))
    return rows, (count, 6), True


def _detr(graph: Graph, recipe: Recipe, size: Size) -> _Candidates:
    """`pred_boxes` of normalised centre and size, and `logits` whose last class is "none"."""
    if not {"logits", "pred_boxes"} <= set(graph.outputs):
        raise _wrong_layout(graph, recipe)
    count, width = _output_shape(graph, recipe, "logits")
    classes = graph.slice(
        graph.add("Softmax", graph.reshape("logits", count, width), axis=1), 0, width - 1, 1
    )
    boxes = graph.add("Mul", graph.reshape("pred_boxes", count, 4), floats([size * 2]))
    return _Candidates(count, width - 1, classes, 0, lambda best: _centred(graph, boxes, best, 0))


def _joint(graph: Graph, recipe: Recipe, size: Size) -> _Candidates:
    """Maps of centres, offsets, sizes and embeddings. Only a cell that no neighbour beats is a candidate."""
    if not {joint.HEATMAP, joint.OFFSET, joint.SIZE} <= set(graph.outputs):
        raise _wrong_layout(graph, recipe)
    _, class_count, rows, columns = graph.shape(joint.HEATMAP)
    count = rows * columns
    highest = graph.add("MaxPool", joint.HEATMAP, kernel_shape=[3, 3], pads=[1] * 4)
    highest = graph.add("Sub", highest, floats(_NEAR_TIE))
    peaks = graph.add("Where", graph.add("Less", joint.HEATMAP, highest), floats(-_RULED_OUT), joint.HEATMAP)
    middles = floats(np.indices((rows, columns))[::-1].reshape(2, count) + 0.5)

    def corners(best: str) -> str:
        centres = graph.add("Add", graph.reshape(joint.OFFSET, 2, count), middles)
        sides = graph.add("Exp", _pick(graph, graph.reshape(joint.SIZE, 2, count), best, 1))
        return graph.add("Mul", _corners(graph, _pick(graph, centres, best, 1), sides), floats(joint.STRIDE))

    found = _Candidates(count, class_count, graph.reshape(peaks, class_count, count), 1, corners, logits=True)
    if joint.EMBEDDING not in graph.outputs:
        return found
    length = graph.shape(joint.EMBEDDING)[1]
    return replace(found, embeddings=graph.reshape(joint.EMBEDDING, length, count), embedding_size=length)


_READERS = {
    "yolox": _yolox,
    "yolov5": _yolov5,
    "yolov8": _yolov8,
    "yolov10": _yolov10,
    "detr": _detr,
    "joint": _joint,
}


def _output_shape(graph: Graph, recipe: Recipe, name: str) -> tuple[int, int]:
    shape = graph.shape(name)
    if len(shape) != 3 or 0 in shape:
        raise _wrong_layout(graph, recipe)
    return shape[1], shape[2]


def _wrong_layout(graph: Graph, recipe: Recipe) -> EdgeMotError:
    return EdgeMotError(
        f"the model gives {anatomy.describe(graph, graph.outputs)}, which is not the {recipe.layout} layout"
    )


def _columns(graph: Graph, count: int, width: int) -> tuple[str, str, str]:
    """The first output's N×4 boxes, N objectness scores and N×C class scores."""
    table = graph.reshape(graph.outputs[0], count, width)
    boxes, objectness, classes = (graph.slice(table, *span, 1) for span in ((0, 4), (4, 5), (5, width)))
    return boxes, graph.reshape(objectness, count), classes


def _pick(graph: Graph, table: str, best: str, axis: int) -> str:
    """The best candidates' values, a row each."""
    picked = graph.add("Gather", table, best, axis=axis)
    return graph.add("Transpose", picked, perm=[1, 0]) if axis else picked


def _centred(graph: Graph, boxes: str, best: str, axis: int) -> str:
    picked = _pick(graph, boxes, best, axis)
    return _corners(graph, graph.slice(picked, 0, 2, 1), graph.slice(picked, 2, 4, 1))


def _corners(graph: Graph, centre: str, size: str) -> str:
    half = graph.add("Mul", size, floats(0.5))
    return graph.add("Concat", graph.add("Sub", centre, half), graph.add("Add", centre, half), axis=1)
