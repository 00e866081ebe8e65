"""Each output layout, turned into the same K×6 rows: x1, y1, x2, y2, score, class, best first.

A joint network's embedding follows in further columns.
Only scores are computed for every candidate. Boxes are decoded, and classes named, for the best K alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from onnx import TensorProto

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Size
from edge_mot.inference.graph import tables, tails
from edge_mot.inference.graph.editing import Dims, Graph, floats
from edge_mot.inference.graph.probing import BoxForm
from edge_mot.inference.models import anatomy, joint
from edge_mot.inference.models.recipe import Recipe

TOP_K = 2000
"""Before NMS an object has up to 10 boxes, so this holds 200 or more. TensorRT's limit is 3840."""

_ROWS = ("rows", "yolov10")
_SHAPES = {
    "yolox": "1×N×(5+classes), not decoded, with a row for each cell",
    "yolov5": "1×N×(5+classes), decoded, with an objectness after each box",
    "yolov8": "1×(4+classes)×N or 1×N×(4+classes), decoded, with a box for each cell and no objectness",
    **dict.fromkeys(_ROWS, "1×N×6, of corners, score and class"),
    "detr": "pred_boxes 1×N×4 and logits 1×N×(classes+1)",
    "rtdetr": "pred_boxes 1×N×4 and logits 1×N×classes, or 1×N×(4+classes)",
    "joint": "the maps of a model from edge-mot adapt",
}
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


def add_head(graph: Graph, recipe: Recipe, size: Size, chosen: str) -> tuple[str, Dims, bool]:
    """Add decoding and top-k. `chosen` is 1 for each class to look for, and 0 for the others.

    Returns the rows' name, their shape, and whether there may be candidates beyond them.
    """
    dense = None if recipe.layout == "joint" or tables.query_outputs(graph) else tails.proposals(graph)
    if dense is not None and (dense.class_count == len(recipe.classes) or not tails.selections(graph)):
        found = _proposed(graph, dense, size)
    elif dense is not None and not (recipe.layout in _ROWS and _keeps_every_box(graph, dense)):
        raise EdgeMotError(
            f'the model chooses among {dense.class_count} classes itself, as the "rows" layout does, '
            f"and the recipe names {len(recipe.classes)}"
        )
    elif recipe.layout in _ROWS:
        return _already_selected(graph, recipe, size, chosen, BoxForm(corners=True))
    elif recipe.layout == "rtdetr" and _gives_best_classes(graph, recipe):
        return _already_selected(graph, recipe, size, chosen, BoxForm(fractions=True))
    else:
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
    grids = anatomy.grids(size, recipe.stride)
    cells = floats([(x, y, stride) for stride, columns, rows in grids for y, x in np.ndindex(rows, columns)])

    def corners(best: str) -> str:
        offsets = _pick(graph, boxes, best, 0)
        cell, stride = (
            graph.add("Gather", part.copy(), best, axis=0) for part in (cells[:, :2], cells[:, 2:])
        )
        centre = graph.add("Mul", graph.add("Add", graph.slice(offsets, 0, 2, 1), cell), stride)
        sides = graph.add("Mul", graph.add("Exp", graph.slice(offsets, 2, 4, 1)), stride)
        return _corners(graph, centre, sides)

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
        boxes, objectness, classes = _columns(graph, graph.outputs[0], count, width - 5)
    return _Candidates(count, width - 5, classes, 0, corners, objectness, logits=bool(levels))


def _yolov5(graph: Graph, recipe: Recipe, size: Size) -> _Candidates:
    """Rows of centre, size, objectness and classes."""
    name = tables.main_output(graph)
    count, width = _output_shape(graph, recipe, name)
    if not anatomy.pyramid_stride(size, count, 3) and count < anatomy.cell_count(size):
        raise _wrong_layout(graph, recipe)
    if width < 6 or anatomy.yolox_levels(graph) or tables.is_transposed_yolov8(graph, name):
        raise _wrong_layout(graph, recipe)
    columns = tables.columns_of(graph, name, 0, objectness=True)
    class_count = _class_count(recipe, columns.scores - 1, width - 5)
    boxes, objectness, classes = _columns(graph, name, count, class_count)
    corners = _decoder(graph, boxes, 0, columns.form or BoxForm(), size)
    if _class_is_untrained(size, count, class_count):
        return _Candidates(count, 1, graph.reshape(objectness, count, 1), 0, corners)
    return _Candidates(count, class_count, classes, 0, corners, objectness)


def _class_is_untrained(size: Size, count: int, class_count: int) -> bool:
    """YOLOv5 and YOLOv7, which have three anchors a cell, train no class score when there is one class."""
    return class_count == 1 and anatomy.pyramid_stride(size, count, 3) is not None


def _yolov8(graph: Graph, recipe: Recipe, size: Size) -> _Candidates:
    """Columns of centre, size and classes, or rows of them."""
    name = tables.main_output(graph)
    shape = _output_shape(graph, recipe, name)
    height, count = sorted(shape) if anatomy.pyramid_stride(size, shape[0]) else shape
    axis = int(shape == (height, count))
    too_few = count < anatomy.cell_count(size) and not anatomy.pyramid_stride(size, count)
    if height < 5 or too_few or anatomy.yolox_levels(graph):
        raise _wrong_layout(graph, recipe)
    columns = tables.columns_of(graph, name, axis)
    class_count = _class_count(recipe, columns.scores, height - 4)
    table = graph.reshape(name, *shape)
    boxes, classes = graph.slice(table, 0, 4, 1 - axis), graph.slice(table, 4, 4 + class_count, 1 - axis)
    corners = _decoder(graph, boxes, axis, columns.form or BoxForm(), size)
    return _Candidates(count, class_count, classes, axis, corners)


def _class_count(recipe: Recipe, seen: int, columns: int) -> int:
    """A recipe may name every column as a class, though the graph shows some to be something else."""
    return columns if len(recipe.classes) == columns else seen


def _proposed(graph: Graph, dense: tails.Proposals, size: Size) -> _Candidates:
    """Taken from before the model's own choice, which unchosen classes could fill."""

    def table(name: str, width: int, axis: int) -> str:
        return graph.reshape(name, *((width, dense.count) if axis else (dense.count, width)))

    corners = _decoder(graph, table(dense.boxes, 4, dense.boxes_axis), dense.boxes_axis, dense.form, size)
    if dense.objectness and _class_is_untrained(size, dense.count, dense.class_count):
        return _Candidates(dense.count, 1, table(dense.objectness, 1, 0), 0, corners)
    scores = table(dense.scores, dense.class_count, dense.scores_axis)
    objectness = dense.objectness and graph.reshape(dense.objectness, dense.count)
    return _Candidates(
        dense.count, dense.class_count, scores, dense.scores_axis, corners, objectness, dense.logits
    )


def _keeps_every_box(graph: Graph, dense: tails.Proposals) -> bool:
    """Its own output will then do, for a recipe that names only some of its classes."""
    return dense.form == BoxForm(corners=True) and graph.shape(graph.outputs[0]) == (1, dense.count, 6)


def _gives_best_classes(graph: Graph, recipe: Recipe) -> bool:
    shapes = [graph.shape(name)[2:] for name in graph.outputs]
    return shapes == [(6,)] and len(recipe.classes) != 2


def _already_selected(
    graph: Graph, recipe: Recipe, size: Size, chosen: str, form: BoxForm
) -> tuple[str, Dims, bool]:
    """Rows of box, score and class, from a model whose own choice cannot be cut off."""
    if any(map(tails.is_nms, graph.nodes())):
        raise EdgeMotError("the boxes and scores that go into its NMS cannot be found: export it without NMS")
    if set(graph.outputs) == {"labels", "boxes", "scores"}:
        count, width = _output_shape(graph, recipe, "boxes")
        if width != 4 or not graph.shape("scores") == graph.shape("labels") == (1, count):
            raise _wrong_layout(graph, recipe)
        boxes, scores = graph.reshape("boxes", count, 4), "scores"
        classes = graph.reshape("labels", count, 1)
    else:
        count, width = _output_shape(graph, recipe, graph.outputs[0])
        if width != 6 or anatomy.yolox_levels(graph):
            raise _wrong_layout(graph, recipe)
        table = graph.reshape(graph.outputs[0], count, 6)
        boxes, scores, classes = (graph.slice(table, *span, 1) for span in ((0, 4), (4, 5), (5, 6)))
    # A Gather would read past the end, for a class that the recipe does not name.
    numbers = np.arange(len(recipe.classes), dtype=np.int64)[None]
    is_class = graph.add("Equal", graph.add("Cast", classes, to=TensorProto.INT64), numbers)
    wanted = graph.reduce(
        "ReduceMax", graph.add("Mul", graph.add("Cast", is_class, to=TensorProto.FLOAT), chosen), 1
    )
    count = min(TOP_K, count)
    scores, best = graph.top_k(graph.add("Mul", graph.reshape(scores, -1), wanted), count)
    rows = _rows(graph, _decoder(graph, boxes, 0, form, size)(best), scores, _pick(graph, classes, best, 0))
    return rows, (count, 6), True


def _detr(graph: Graph, recipe: Recipe, size: Size) -> _Candidates:
    """`pred_boxes` of normalised centre and size, and `logits` whose last class is "none"."""
    if (outputs := tables.query_outputs(graph)) is None:
        raise _wrong_layout(graph, recipe)
    _, count, width = graph.shape(outputs[1])
    chances = graph.add("Softmax", graph.reshape(outputs[1], count, width), axis=1)
    corners = _decoder(graph, graph.reshape(outputs[0], count, 4), 0, BoxForm(fractions=True), size)
    return _Candidates(count, width - 1, graph.slice(chances, 0, width - 1, 1), 0, corners)


def _rtdetr(graph: Graph, recipe: Recipe, size: Size) -> _Candidates:
    """Normalised centres and sizes, and a logit for each class; or one table of those boxes and scores."""
    if outputs := tables.query_outputs(graph):
        _, count, class_count = graph.shape(outputs[1])
        boxes, classes = graph.reshape(outputs[0], count, 4), graph.reshape(outputs[1], count, class_count)
    else:
        count, width = _output_shape(graph, recipe, graph.outputs[0])
        if width < 5 or anatomy.yolox_levels(graph):
            raise _wrong_layout(graph, recipe)
        table, class_count = graph.reshape(graph.outputs[0], count, width), width - 4
        boxes, classes = graph.slice(table, 0, 4, 1), graph.slice(table, 4, width, 1)
    corners = _decoder(graph, boxes, 0, BoxForm(fractions=True), size)
    return _Candidates(count, class_count, classes, 0, corners, logits=bool(outputs))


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
    "detr": _detr,
    "rtdetr": _rtdetr,
    "joint": _joint,
}


def _output_shape(graph: Graph, recipe: Recipe, name: str) -> tuple[int, int]:
    shape = graph.shape(name)
    if len(shape) != 3 or 0 in shape:
        raise _wrong_layout(graph, recipe)
    return shape[1], shape[2]


def _wrong_layout(graph: Graph, recipe: Recipe) -> EdgeMotError:
    return EdgeMotError(
        f"the model gives {anatomy.describe(graph, graph.outputs)}, which is not the {recipe.layout} layout: "
        f"that is {_SHAPES[recipe.layout]}. Give the bare .onnx file to --model, or see docs/models.md"
    )


def _columns(graph: Graph, name: str, count: int, class_count: int) -> tuple[str, str, str]:
    """A table's N×4 boxes, N objectness scores and N×C class scores."""
    table = graph.reshape(name, count, -1)
    spans = (0, 4), (4, 5), (5, 5 + class_count)
    boxes, objectness, classes = (graph.slice(table, *span, 1) for span in spans)
    return boxes, graph.reshape(objectness, count), classes


def _pick(graph: Graph, table: str, best: str, axis: int) -> str:
    """The best candidates' values, a row each."""
    picked = graph.add("Gather", table, best, axis=axis)
    return graph.add("Transpose", picked, perm=[1, 0]) if axis else picked


def _decoder(graph: Graph, boxes: str, axis: int, form: BoxForm, size: Size) -> Callable[[str], str]:
    def corners(best: str) -> str:
        picked = _pick(graph, boxes, best, axis)
        if form.fractions:
            picked = graph.add("Mul", picked, floats([size * 2]))
        if form.corners:
            return picked
        return _corners(graph, graph.slice(picked, 0, 2, 1), graph.slice(picked, 2, 4, 1))

    return corners


def _corners(graph: Graph, centre: str, size: str) -> str:
    half = graph.add("Mul", size, floats(0.5))
    return graph.add("Concat", graph.add("Sub", centre, half), graph.add("Add", centre, half), axis=1)
