"""Working out a bare ONNX file's recipe. Where that would be a guess, the user is asked to write one."""

import ast
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from edge_mot.errors import EdgeMotError
from edge_mot.inference import anatomy
from edge_mot.inference.classes import COCO, COCO_91
from edge_mot.inference.graph import Graph
from edge_mot.inference.letterbox import LARGEST_SIDE, SMALLEST_SIDE, Size
from edge_mot.inference.pixels import IMAGENET
from edge_mot.inference.recipe import Layout, Recipe

_YOLOX: dict[str, Any] = {"colours": "bgr", "divide_by": 1, "fit": "top-left"}
_ULTRALYTICS: dict[str, Any] = {"colours": "rgb", "divide_by": 255, "fit": "centre"}
_IMAGENET: dict[str, Any] = _ULTRALYTICS | {"mean": IMAGENET.mean, "std": IMAGENET.std}

# Batch normalisation, folded into the first layer, scales it to give outputs of about 1. So the filters
# of a network trained on pixels of 0 to 255 are some 60 times shorter than those of one trained on
# normalised pixels: a median length of 0.03 in YOLOX-Nano, 1.3 in ByteTrack's, and 8 to 19 in Ultralytics'.
_LONGEST_FILTER_FOR_RAW_PIXELS = 0.25


def recognise(model: onnx.ModelProto, path: Path) -> tuple[Recipe, str]:
    """The recipe for a model, and its family's name."""
    try:
        evidence = _Evidence(model, path)
    except EdgeMotError as error:
        raise EdgeMotError(f"{path}: {error}") from error
    return evidence.verdict()


class _Evidence:
    """What a model's graph and metadata say of it."""

    def __init__(self, model: onnx.ModelProto, path: Path) -> None:
        self.path = path
        self.metadata = {entry.key: entry.value for entry in model.metadata_props}
        if (task := self.metadata.get("task", "detect")) != "detect":
            raise EdgeMotError(f"this is a model for the task {task!r}; export one for 'detect'")
        self.stride = 64 if self.metadata.get("stride") == "64" else 32
        self.trained_size = self._trained_size()
        self.size = anatomy.exported_size(Graph(model)) or self.trained_size or (640, 640)
        self.graph = anatomy.at_size(model, self.size)
        self.operators = {node.op_type for node in self.graph.nodes()}

    def verdict(self) -> tuple[Recipe, str]:
        graph = self.graph
        shape, *others = (graph.shape(name) for name in graph.outputs)
        if {"logits", "pred_boxes"} <= set(graph.outputs):
            count = graph.shape("logits")[-1] - 1
            recipe = self._recipe("detr", count, _IMAGENET | {"fit": "stretch"})
            raise self._refusal("it looks like DETR, whose preprocessing is not in the file", recipe)
        if "NonMaxSuppression" in self.operators:
            raise EdgeMotError(f"{self.path} has NMS in its graph: export it again without")
        # Older YOLOv5 exports also give each level's raw 5-D output. Anything else is masks or keypoints.
        if len(shape) != 3 or min(shape[1:]) < 5 or any(len(other) != 5 for other in others):
            outputs = anatomy.describe(graph, graph.outputs)
            raise EdgeMotError(f"{self.path} is not a detector of a known layout: it gives {outputs}")

        _, rows, columns = shape
        cells = {anatomy.cell_count(self.size, self.stride, finest) for finest in (4, 8)}
        if anatomy.yolox_levels(graph) and rows in cells:
            if self._takes_raw_pixels():
                return self._recipe("yolox", columns - 5, _YOLOX), self._family("YOLOX", columns - 5)
            recipe = self._recipe("yolox", columns - 5, _IMAGENET | {"fit": "top-left"})
            raise self._refusal("it is YOLOX trained on normalised pixels, as ByteTrack's models are", recipe)
        if not self._takes_raw_pixels():
            if columns in cells and self._ends_in_boxes_and_scores():
                return self._recipe("yolov8", rows - 4, _ULTRALYTICS), self._family("YOLOv8/11", rows - 4)
            if rows in {3 * count for count in cells} and columns > 5 and self._names_fit(columns - 5):
                return self._recipe("yolov5", columns - 5, _ULTRALYTICS), self._family("YOLOv5", columns - 5)
            if columns == 6 and (names := self._names()) and self._says_end_to_end():
                return self._recipe("yolov10", len(names), _ULTRALYTICS), self._family(
                    "YOLOv10/26", len(names)
                )
        raise self._refusal(
            f"its output, {anatomy.describe(graph, graph.outputs[:1])}, could be read in more than one way",
            self._best_guess(rows, columns),
        )

    def _best_guess(self, rows: int, columns: int) -> Recipe:
        preprocessing = _YOLOX if self._takes_raw_pixels() else _ULTRALYTICS
        if columns == 6 and rows <= 1000:
            dense = anatomy.before_selection(self.graph)
            count = self.graph.shape(dense[1])[2] if dense else len(self._names() or COCO)
            return self._recipe("yolov10", count, preprocessing)
        if rows < columns:
            return self._recipe("yolov8", rows - 4, preprocessing)
        return self._recipe("yolov5", max(1, columns - 5), preprocessing)

    def _takes_raw_pixels(self) -> bool:
        layer = anatomy.first_convolution(self.graph)
        if layer is None:
            return False
        weights = self.graph.constant(layer.input[1])
        lengths = np.linalg.norm(weights.reshape(len(weights), -1), axis=1)
        return bool(np.median(lengths) < _LONGEST_FILTER_FOR_RAW_PIXELS)

    def _ends_in_boxes_and_scores(self) -> bool:
        """Keypoints, or an angle, would be a third part."""
        joined = self.graph.producer(self.graph.outputs[0], "Concat")
        if joined is None or len(joined.input) != 2:
            return False
        return self.graph.producer(joined.input[1], "Sigmoid") is not None

    def _says_end_to_end(self) -> bool:
        said = " ".join(self.metadata.get(key, "") for key in ("description", "head")).lower()
        # Ultralytics' RT-DETR has the same output shape, but gives normalised centres and sizes.
        if "detr" in said or "GridSample" in self.operators or "TopK" not in self.operators:
            return False
        return self.metadata.get("end2end") == "True" or "v10" in said or "yolo26" in said

    def _literal(self, key: str) -> object:
        """Ultralytics writes its metadata as Python literals."""
        try:
            return ast.literal_eval(self.metadata.get(key, ""))
        except (ValueError, SyntaxError):
            return None

    def _names(self) -> tuple[str, ...]:
        names = self._literal("names")
        if isinstance(names, dict):
            names = [names.get(number, names.get(str(number), number)) for number in range(len(names))]
        return tuple(map(str, names)) if isinstance(names, list) else ()

    def _names_fit(self, count: int) -> bool:
        return len(self._names()) in (0, count)

    def _trained_size(self) -> Size | None:
        match self._literal("imgsz"):
            case [int(height), int(width)] if (
                SMALLEST_SIDE <= min(height, width) <= max(height, width) <= LARGEST_SIDE
            ):
                return width, height
        return None

    def _family(self, name: str, count: int) -> str:
        if len(self._names()) == count:
            return name
        return f"{name}, {'assuming COCO names' if count == len(COCO) else 'with no class names'}"

    def _recipe(self, layout: Layout, count: int, preprocessing: dict[str, Any]) -> Recipe:
        names = next((n for n in (self._names(), COCO, COCO_91) if len(n) == count), None)
        keys = {"file": self.path.name, "layout": layout, "size": self.trained_size, "stride": self.stride}
        return Recipe.model_validate(
            keys | preprocessing | {"classes": names or [str(n) for n in range(count)]}
        )

    def _refusal(self, reason: str, guess: Recipe) -> EdgeMotError:
        return EdgeMotError(
            f"{self.path} needs a recipe: {reason}. Check these lines against how it was trained, save them "
            f"beside it as {self.path.with_suffix('.toml').name}, and give that to --model:\n"
            + guess.to_toml()
        )
