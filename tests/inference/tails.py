"""The forms in which people have their models, made by adding to the real ones in the shared folder."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from edge_mot.inference.graph.editing import Graph, floats, ints
from edge_mot.inference.models.anatomy import grids
from edge_mot.inference.models.loading import read_onnx

_TO_CORNERS = floats([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])


class Export(Graph):
    """A shared model with no metadata, and its 1×N×4 centres and sizes and 1×N×C scores."""

    def __init__(self, shared, name):
        super().__init__(read_onnx(shared / "models" / f"{name}.onnx"))
        self.table, self.objectness, self.metadata = self.outputs[0], None, {}
        if name == "yolov8n":
            self.rows = self.add("Transpose", self.table, perm=[0, 2, 1])
            self.scores = self.slice(self.rows, 4, 84, 2)
        else:
            self.rows = self.decoded() if name == "yolox_nano" else self.table
            self.objectness, self.scores = self.slice(self.rows, 4, 5, 2), self.slice(self.rows, 5, 85, 2)
        self.boxes = self.slice(self.rows, 0, 4, 2)

    def decoded(self):
        cells = floats(
            [(x, y, s) for s, columns, rows in grids((416, 416)) for y, x in np.ndindex(rows, columns)]
        )
        centre = self.add("Add", self.slice(self.table, 0, 2, 2), cells[:, :2].copy())
        box = self.add("Concat", centre, self.add("Exp", self.slice(self.table, 2, 4, 2)), axis=2)
        return self.add(
            "Concat", self.add("Mul", box, cells[:, 2:].copy()), self.slice(self.table, 4, 85, 2), axis=2
        )

    def corners(self, by_matrix=False):
        if by_matrix:
            return self.add("MatMul", self.boxes, _TO_CORNERS)
        centre, half = (
            self.slice(self.boxes, 0, 2, 2),
            self.add("Div", self.slice(self.boxes, 2, 4, 2), floats(2)),
        )
        return self.add("Concat", self.add("Sub", centre, half), self.add("Add", centre, half), axis=2)

    def best(self):
        """Each box's best score and class, as 1×N×1 floats."""
        score = self.reshape(self.reduce("ReduceMax", self.scores, 2), 1, -1, 1)
        score = self.add("Mul", score, self.objectness) if self.objectness else score
        return score, self.add("Cast", self.add("ArgMax", self.scores, axis=2), to=TensorProto.FLOAT)

    def kept_by_nms(self, corners, score):
        scores = self.add("Transpose", score, perm=[0, 2, 1])
        kept = self.add("NonMaxSuppression", corners, scores, ints(300), floats([0.7]), floats([0.25]))
        return self.reshape(self.slice(kept, 2, 3, 1), -1)

    def extra(self, *shape):
        """Values in the hundreds, as keypoints are, that come from the network."""
        return self.add(
            "Expand", self.reshape(self.slice(self.slice(self.boxes, 99, 100, 1), 0, 1, 2), 1), ints(*shape)
        )

    def save(self, path, outputs):
        if not isinstance(outputs, dict):
            outputs = {f"out{number}": name for number, name in enumerate(outputs)}
        model = self.finish(
            {self.add("Identity", name, output=output): None for output, name in outputs.items()}
        )
        if any(node.domain == "TRT" for node in model.graph.node):
            model.opset_import.append(helper.make_opsetid("TRT", 1))
        helper.set_model_props(model, self.metadata)
        onnx.save(model, path)
        return path


def deepstream(e, by_matrix=False):
    return [e.add("Concat", e.corners(by_matrix), *e.best(), axis=2)]


def deepstream_by_matrix(e):
    return deepstream(e, by_matrix=True)


def deepstream_of_centres(e):
    return [e.add("Concat", e.boxes, *e.best(), axis=2)]


def deepstream_of_three(e):
    return dict(zip(("boxes", "scores", "classes"), (e.boxes, *e.best()), strict=True))


def deepstream_of_four_classes(e):
    e.scores = e.slice(e.scores, 0, 4, 2)
    return deepstream_of_three(e)


def deepstream_of_one_class(e):
    e.scores = e.add("Mul", e.slice(e.scores, 0, 1, 2), floats(0.01 if e.objectness else 1))
    return deepstream(e)


def with_nms(e):
    corners, (score, label) = e.corners(), e.best()
    apart = e.add("Add", corners, e.add("Mul", label, floats(4096)))
    rows = e.add("Concat", corners, score, label, axis=2)
    return [e.add("Gather", rows, e.kept_by_nms(apart, score), axis=1)]


def with_nms_by_class(e):
    corners = e.corners()
    return [e.add("Gather", corners, e.kept_by_nms(corners, e.scores), axis=1)]


def yolov7_end_to_end(e):
    e.scores, e.objectness = e.add("Mul", e.scores, e.objectness), None
    corners, (score, label) = e.corners(by_matrix=True), e.best()
    rows = e.add("Concat", e.add("Mul", label, floats(0)), corners, label, score, axis=2)
    return [e.add("Gather", e.reshape(rows, -1, 7), e.kept_by_nms(corners, score), axis=0)]


def yolov7_for_tensorrt(e):
    names = ["num_dets", "det_boxes", "det_scores", "det_classes"]
    scores = e.add("Mul", e.scores, e.objectness)
    e.add_node("EfficientNMS_TRT", [e.boxes, scores], names, domain="TRT", box_coding=1)
    return names


def yolov7_of_one_class(e):
    untrained = e.add("Mul", e.slice(e.scores, 0, 1, 2), floats(0.01))
    return [e.add("Concat", e.boxes, e.objectness, untrained, axis=2)]


def transposed(e):
    return [e.rows]


def transposed_of_two_classes(e):
    return [e.add("Concat", e.corners(), e.slice(e.scores, 0, 2, 2), axis=2)]


def apart(e):
    return {"boxes": e.corners(), "scores": e.scores}


def yolov9(e):
    """The first output, which only aids training, here finds nothing."""
    joined = e.producer(e.table)
    nothing = e.add("Sigmoid", e.add("Sub", joined.input[1], floats(20)))
    return [e.add("Concat", joined.input[0], nothing, axis=1), e.table]


def pose(e):
    boxes, scores = e.producer(e.table).input
    people = e.add("Sigmoid", e.slice(e.producer(scores).input[0], 0, 1, 1))
    return [e.add("Concat", boxes, people, e.extra(1, 51, 8400), axis=1)]


def pose_with_metadata(e):
    e.metadata = {"task": "pose", "names": "{0: 'person'}", "kpt_shape": "[17, 3]"}
    return [e.add("Concat", e.slice(e.table, 0, 5, 1), floats(np.full((1, 51, 8400), 300)), axis=1)]


def segmentation(e):
    shape, axis = ((1, 25200, 32), 2) if e.objectness else ((1, 32, 8400), 1)
    return [e.add("Concat", e.table, e.extra(*shape), axis=axis), e.extra(1, 32, 160, 160)]


def grey(e):
    e.add("Concat", *[e.add_input("grey", TensorProto.FLOAT, (1, 1, 640, 640))] * 3, axis=1, output="images")
    return [e.table]


def in_fractions(e):
    scale = floats([1 / 640] * 4 + [1] * 80).reshape(1, 84, 1)
    return [e.add("Mul", e.table, scale)]


def as_rt_detr(e):
    """Its makers' inputs and outputs: the best 300 pairs of box and class, at the size that is given."""
    size = e.add("Cast", e.add_input("orig_target_sizes", TensorProto.INT64, (1, 2)), to=TensorProto.FLOAT)
    boxes = e.add("Mul", e.add("Div", e.corners(), floats(640)), e.add("Tile", size, ints(1, 2)))
    e.add_node("TopK", [e.reshape(e.scores, 1, -1), ints(300)], ["top", "pairs"], axis=1)
    boxes = e.add("Gather", boxes, e.reshape(e.add("Div", "pairs", ints(80)), -1), axis=1)
    return {"labels": e.add("Mod", "pairs", ints(80)), "boxes": boxes, "scores": "top"}


def as_queries(e, boxes="pred_boxes", logits="logits"):
    before_sigmoid = e.producer(e.producer(e.table).input[1]).input[0]
    return {
        boxes: e.add("Div", e.boxes, floats(640)),
        logits: e.add("Transpose", before_sigmoid, perm=[0, 2, 1]),
    }


def make(shared, folder, name, form):
    export = Export(shared, name)
    return export.save(folder / "export.onnx", form(export))
