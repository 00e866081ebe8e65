"""Working out a bare ONNX file's recipe. Where that would be a guess, the user is asked to choose one."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from edge_mot.core.classes import COCO, COCO_91
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Size
from edge_mot.inference.graph import tables, tails
from edge_mot.inference.graph.editing import Graph, attribute
from edge_mot.inference.graph.probing import BoxForm
from edge_mot.inference.models import anatomy, plausibility
from edge_mot.inference.models.letterbox import LARGEST_SIDE, SMALLEST_SIDE
from edge_mot.inference.models.pixels import IMAGENET
from edge_mot.inference.models.recipe import Layout, Recipe

_Feed = dict[str, Any]
_YOLOX: _Feed = {"colours": "bgr", "divide_by": 1, "fit": "top-left"}
_ULTRALYTICS: _Feed = {"colours": "rgb", "divide_by": 255, "fit": "centre"}
_RT_DETR = _ULTRALYTICS | {"fit": "stretch"}
_DETR = _RT_DETR | {"mean": IMAGENET.mean, "std": IMAGENET.std}
_BYTETRACK = _DETR | {"fit": "top-left"}

# Batch normalisation, folded into the first layer, scales it to give outputs of about 1. So the filters
# of a network trained on pixels of 0 to 255 are some 60 times shorter than those of one trained on
# normalised pixels: a median length of 0.03 in YOLOX-Nano, 1.3 in ByteTrack's, and 8 to 19 in Ultralytics'.
_LONGEST_FILTER_FOR_RAW_PIXELS = 0.25
_MOST_QUERIES = 2000
_ROTATED = "its boxes are rotated; export a model for upright ones"
_UNKNOWN = (
    "it is not a detector of a known layout: it gives {}. Export it with its boxes and scores in one output, "
    "in one of the layouts that docs/models.md lists"
)
_TASKS = {"detect": "", "pose": " pose", "segment": " segmentation"}


@dataclass(frozen=True)
class _Interpretation:
    """One way to feed a model and read its output."""

    family: str
    layout: Layout
    class_count: int
    feed: _Feed


def recognise(model: onnx.ModelProto, path: Path) -> tuple[Recipe, str]:
    """The recipe for a model, and its family's name."""
    try:
        evidence = _Evidence(model, path)
        return evidence.recognise()
    except _AmbiguousModelError as doubt:
        raise EdgeMotError(evidence.refusal(doubt.reason, doubt.interpretations)) from None
    except EdgeMotError as error:
        raise EdgeMotError(f"{path}: {error}") from error


class _AmbiguousModelError(Exception):
    def __init__(self, reason: str, interpretations: list[_Interpretation]) -> None:
        self.reason, self.interpretations = reason, interpretations


class _Evidence:
    """What a model's graph and metadata say of it."""

    def __init__(self, model: onnx.ModelProto, path: Path) -> None:
        self.path = path
        exported = Graph(model)
        self.task = exported.metadata.get("task", "detect")
        if self.task not in _TASKS:
            raise EdgeMotError(f"this is a model for the task {self.task!r}; export one for 'detect'")
        self.stride = 64 if exported.metadata.get("stride") == "64" else 32
        self.trained_size = _trained_size(exported)
        self.takes_sizes = anatomy.SIZE_INPUT in exported.inputs
        self.size = anatomy.exported_size(exported) or self.trained_size or (640, 640)
        self.graph = anatomy.at_size(model, self.size)
        self.operators = {node.op_type for node in self.graph.nodes()}
        self.names = self.graph.class_names()
        self.scales_pixels = plausibility.scales_pixels(self.graph)

    def recognise(self) -> tuple[Recipe, str]:
        graph = self.graph
        if {"Cos", "Sin"} <= {node.op_type for node in tails.tail(graph)}:
            raise EdgeMotError(_ROTATED)
        if outputs := tables.query_outputs(graph):
            interpretation = self._of_queries(outputs[1])
        elif dense := tails.proposals(graph):
            interpretation = self._of_rows(dense.count, dense.class_count)
        elif any(map(tails.is_nms, graph.nodes())):
            raise EdgeMotError("the boxes and scores that go into its NMS cannot be found: export it without")
        elif self.takes_sizes and set(graph.outputs) == {"labels", "boxes", "scores"}:
            interpretation = _Interpretation("RT-DETR or D-FINE", "rows", len(self.names or COCO), _RT_DETR)
            raise _AmbiguousModelError("the graph does not show how many classes it has", [interpretation])
        else:
            interpretation = self._of_table()
        name, joint, ending = interpretation.family.partition(" with ")
        family, count = name + _TASKS[self.task] + joint + ending, interpretation.class_count
        if len(self.names) != count:
            family += (
                ", assuming COCO names" if count in (len(COCO), len(COCO_91)) else ", with no class names"
            )
        return self._recipe(interpretation), family

    def refusal(self, reason: str, interpretations: list[_Interpretation]) -> str:
        saving = f"beside it as {self.path.with_suffix('.toml').name}, and give that to --model:\n"
        if len(interpretations) == 1:
            advice = f"Check these lines against how it was trained, save them {saving}"
            return (
                f"{self.path} needs a recipe: {reason}. {advice}{self._recipe(interpretations[0]).to_toml()}"
            )
        listed = "\n\n".join(f"# If it is {r.family}:\n{self._recipe(r).to_toml()}" for r in interpretations)
        count = len(interpretations)
        advice = f"The file does not settle which of these {count} is right, if any. Save one {saving}"
        return f"{self.path} needs a recipe: {reason}. {advice}{listed}"

    def _of_queries(self, logits: str) -> _Interpretation:
        """These share their outputs, but differ in their pixels and in how logits become scores."""
        width = self.graph.shape(logits)[2]
        if known := self._transformer("rtdetr", width):
            return known
        if logits == "labels" and not self.scales_pixels:
            return _Interpretation("RF-DETR", "rtdetr", width, _DETR)
        softmax = _Interpretation("DETR or YOLOS", "detr", width - 1, _DETR)
        if self.scales_pixels:
            interpretations = [_Interpretation("RT-DETR, D-FINE or RF-DETR", "rtdetr", width, _RT_DETR)]
            interpretations += [_Interpretation(softmax.family, "detr", width - 1, _RT_DETR)] * (width > 1)
            raise _AmbiguousModelError(
                "it scales its own pixels, from a range that is not in the file",
                _both_ranges(interpretations),
            )
        if width == len(COCO_91) + 1 and "GridSample" not in self.operators:
            raise _AmbiguousModelError(
                "it looks like DETR, whose preprocessing is not in the file", [softmax]
            )
        interpretations = [
            *[softmax] * (width > 1 and "GridSample" not in self.operators),
            _Interpretation("Deformable DETR, Conditional DETR or RF-DETR", "rtdetr", width, _DETR),
            _Interpretation("RT-DETR or D-FINE", "rtdetr", width, _RT_DETR),
        ]
        raise _AmbiguousModelError("several families of DETR have these outputs", interpretations)

    def _transformer(self, layout: Layout, class_count: int) -> _Interpretation | None:
        """The real-time DETRs sample their features, at places that their encoder picks."""
        said = " ".join(self.graph.metadata.get(key, "") for key in ("description", "head")).lower()
        if "rtdetr" in said.replace("-", ""):
            return _Interpretation("Ultralytics' RT-DETR", layout, class_count, _RT_DETR)
        if self.scales_pixels or not (self.takes_sizes or self._picks_queries()):
            return None
        if self._cuts_patches():
            return _Interpretation("RF-DETR", layout, class_count, _DETR)
        if self.operators & {"InstanceNormalization", "GroupNormalization"}:  # Deformable DETR, and DINO.
            return None
        return _Interpretation("RT-DETR or D-FINE", layout, class_count, _RT_DETR)

    def _of_rows(self, count: int, class_count: int) -> _Interpretation:
        """The output's meaning is known, so only the pixels are in question."""
        has_queries = self.takes_sizes or not self._is_dense(count)
        if has_queries and (known := self._transformer("rows", class_count)):
            return known
        choosing = tails.selections(self.graph)
        ending = " with NMS" if any(map(tails.is_nms, choosing)) else " for DeepStream" * bool(choosing)
        picks_boxes = ending != " with NMS" and any(node.op_type == "TopK" for node in choosing)
        if self._has_pyramid(count) and self._takes_raw_pixels() and self._starts_with_focus():
            return _Interpretation(f"YOLOX{ending}", "rows", class_count, _YOLOX)
        if self._takes_fractions():
            if self._has_pyramid(count) and (self._by_ultralytics() or self._joins_boxes_and_scores(count)):
                family = "YOLOv10/26" if picks_boxes else f"YOLOv8/11{ending}"
                return _Interpretation(family, "rows", class_count, _ULTRALYTICS)
            if self._has_pyramid(count, anchors=3):
                return _Interpretation(f"YOLOv5/7{ending}", "rows", class_count, _ULTRALYTICS)
        raise _AmbiguousModelError(
            "its output is understood, but not what pixels it takes", self._feeds("rows", class_count)
        )

    def _of_table(self) -> _Interpretation:
        graph, name = self.graph, tables.main_output(self.graph)
        shape = graph.shape(name)
        gives = anatomy.describe(graph, graph.outputs)
        if all(len(graph.shape(output)) == 5 for output in graph.outputs):
            raise EdgeMotError(
                f"it gives {gives}: raw levels, whose anchors are not in the file; export YOLOv7 with --grid"
            )
        if len(shape) != 3 or min(shape[1:]) < 5:
            raise EdgeMotError(_UNKNOWN.format(gives))
        _, rows, width = shape
        if anatomy.yolox_levels(graph) and self._has_pyramid(rows):
            if self._takes_raw_pixels():
                return _Interpretation("YOLOX", "yolox", width - 5, _YOLOX)
            if self._takes_raw_pixels() is None:
                feeds = self._feeds("yolox", width - 5, "YOLOX")
                raise _AmbiguousModelError(
                    "it is YOLOX, but its first layer does not show what pixels it takes", feeds
                )
            interpretation = _Interpretation("ByteTrack's", "yolox", width - 5, _BYTETRACK)
            raise _AmbiguousModelError(
                "it is YOLOX trained on normalised pixels, as ByteTrack's models are", [interpretation]
            )
        reason = f"its output, {anatomy.describe(graph, [name])}, could be read in more than one way"
        count, values = max(rows, width), min(rows, width)
        if self._is_dense(count) and (rows < width or tables.is_transposed_yolov8(graph, name)):
            columns = tables.columns_of(graph, name, int(rows < width))
            if values == columns.scores + 5:  # Keypoints and masks take several values. An angle takes one.
                raise EdgeMotError(_ROTATED)
            if self._takes_fractions() and columns.form and self._joins_boxes_and_scores(count):
                twice = [graph.shape(output) for output in graph.outputs].count(shape) > 1
                return _Interpretation(
                    "YOLOv9" if twice else "YOLOv8/11", "yolov8", columns.scores, _ULTRALYTICS
                )
            raise _AmbiguousModelError(reason, self._feeds("yolov8", columns.scores))
        columns = tables.columns_of(graph, name, 0, objectness=True)
        if columns.form in (None, BoxForm(fractions=True)):
            # Six columns are two classes' scores, or any number of classes' best score and class.
            count = len(self.names) if width == 6 else width - 4
            if count and (known := self._transformer("rtdetr", count)):
                return known
        class_count, centred = columns.scores - 1, columns.form == BoxForm()
        if width == 6 and columns.form == BoxForm(corners=True) and not tails.selections(graph):
            return self._of_rows(rows, len(self.names) or 1)
        anchored = (
            width > 5 and centred and self._has_pyramid(rows, anchors=3) and not tails.selections(graph)
        )
        if anchored and self._takes_fractions() and len(self.names) in (0, class_count):
            return _Interpretation("YOLOv5/7", "yolov5", class_count, _ULTRALYTICS)
        raise _AmbiguousModelError(reason, self._candidates(rows, width, columns))

    def _candidates(self, rows: int, width: int, columns: tables.Columns) -> list[_Interpretation]:
        """Every interpretation of a table of rows that its shape and its boxes' form allow."""
        interpretations, form = [], columns.form
        dense, chooses = self._is_dense(rows), bool(tails.selections(self.graph))
        if width > 5 and dense and not chooses and (form is None or not form.fractions):
            interpretations += self._feeds(
                "yolov5", columns.scores - 1, "rows of box, objectness and classes"
            )
        if width > 5 and self._has_pyramid(rows) and not chooses and (form is None or form.fractions):
            interpretations += self._feeds("yolox", width - 5, "raw YOLOX")
        if width == 6 and (form is None or form.corners):
            interpretations += self._feeds(
                "rows", len(self.names or COCO), "rows of corners, score and class"
            )
        if not dense and not chooses and (form is None or form == BoxForm(fractions=True)):
            interpretations.append(_Interpretation("Ultralytics' RT-DETR", "rtdetr", width - 4, _RT_DETR))
        if not interpretations:
            gives = anatomy.describe(self.graph, self.graph.outputs)
            raise EdgeMotError(_UNKNOWN.format(gives))
        return interpretations

    def _feeds(self, layout: Layout, class_count: int, what: str = "a model") -> list[_Interpretation]:
        """An interpretation for each usual kind of pixels that the first layer does not rule out."""
        feeds = {"RGB from 0 to 1": _ULTRALYTICS, "ImageNet's normalised RGB": _BYTETRACK}
        raw = {"BGR from 0 to 255": _YOLOX, "RGB from 0 to 255": _YOLOX | {"colours": "rgb"}}
        if self._takes_raw_pixels() is None:
            feeds |= raw
        elif self._takes_raw_pixels():
            feeds = raw
        return [
            _Interpretation(f"{what}, fed {name}", layout, class_count, feed) for name, feed in feeds.items()
        ]

    def _has_pyramid(self, count: int, anchors: int = 1) -> bool:
        """Whether a pyramid has this many candidates. A fourth level's stride is kept for the recipe."""
        stride = anatomy.pyramid_stride(self.size, count, anchors)
        self.stride = max(self.stride, stride or 0)
        return stride is not None

    def _is_dense(self, count: int) -> bool:
        """Whether there is a candidate for every cell, as a transformer never has."""
        return self._has_pyramid(count) or self._has_pyramid(count, 3) or count > _MOST_QUERIES

    def _takes_raw_pixels(self) -> bool | None:
        """None where the first layer does not tell."""
        if self.scales_pixels or (filters := anatomy.first_filters(self.graph)) is None:
            return None
        return bool(np.median(np.linalg.norm(filters, axis=1)) < _LONGEST_FILTER_FOR_RAW_PIXELS)

    def _takes_fractions(self) -> bool:
        return not self.scales_pixels and (self._by_ultralytics() or self._takes_raw_pixels() is False)

    def _by_ultralytics(self) -> bool:
        return self.graph.metadata.get("author") == "Ultralytics"

    def _starts_with_focus(self) -> bool:
        layer = anatomy.first_convolution(self.graph, quantised=True)
        return layer is not None and self.graph.shape(layer.input[1])[1:2] == (12,)

    def _picks_queries(self) -> bool:
        last = {id(node) for node in tails.tail(self.graph)}
        return {"GridSample", "TopK"} <= {node.op_type for node in self.graph.nodes() if id(node) not in last}

    def _cuts_patches(self) -> bool:
        """A vision transformer does, and is trained on ImageNet's normalised pixels."""
        return any(
            node.op_type == "Conv" and min(attribute(node, "strides", [1])) >= 8
            for node in self.graph.nodes()
        )

    def _joins_boxes_and_scores(self, count: int) -> bool:
        return tables.joined_classes(self.graph, count) > 0

    def _recipe(self, interpretation: _Interpretation) -> Recipe:
        count = interpretation.class_count
        names = next((n for n in (self.names, COCO, COCO_91) if len(n) == count), None)
        keys: dict[str, Any] = {
            "file": self.path.name,
            "layout": interpretation.layout,
            "size": self.trained_size,
        }
        keys |= {"stride": self.stride, "classes": names or [str(n) for n in range(count)]}
        grey = self.graph.shape(anatomy.image_input(self.graph))[1] == 1
        return Recipe.model_validate(keys | interpretation.feed | ({"colours": "grey"} if grey else {}))


def _both_ranges(interpretations: list[_Interpretation]) -> list[_Interpretation]:
    return [
        replace(r, family=f"{r.family}, fed 0 to {255 // scale}", feed=r.feed | {"divide_by": scale})
        for r in interpretations
        for scale in (255, 1)
    ]


def _trained_size(graph: Graph) -> Size | None:
    match graph.literal("imgsz"):
        case [int(height), int(width)] if (
            SMALLEST_SIDE <= min(height, width) <= max(height, width) <= LARGEST_SIDE
        ):
            return width, height
    return None
