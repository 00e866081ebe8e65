"""A re-identification network: crops of objects in, a vector for each one's looks out."""

import logging
from pathlib import Path

import cv2
import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto

from edge_mot.core.closing import Closing
from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.detectors.readout import visible_parts
from edge_mot.inference.engines.agreement import compare_values
from edge_mot.inference.engines.backends import choose_backend, open_engine
from edge_mot.inference.engines.engine import PLAIN
from edge_mot.inference.graph.editing import Dims, Graph, declared_shape
from edge_mot.inference.graph.freeze import freeze
from edge_mot.inference.models import anatomy
from edge_mot.inference.models.letterbox import IMAGE
from edge_mot.inference.models.loading import read_onnx
from edge_mot.inference.models.pixels import IMAGENET, Pixels, add_image_input

log = logging.getLogger(__name__)

EMBEDDINGS = "edge_mot/embeddings"

_GPU_BATCH = 8
"""A GPU takes about as long over a few crops as over one. A CPU takes them singly, and so pads nothing."""


class Reid(Closing):
    """A loaded re-identification network. Open, use and close it on one thread."""

    def __init__(
        self, path: Path, backend: str | None = None, precision: str = "fp16", threads: int | None = None
    ) -> None:
        model, description = reid_graph(path, backend := choose_backend(backend))
        self.dimensions = declared_shape(model.graph.output[0])[1]
        self._crops = np.zeros(declared_shape(model.graph.input[0]), np.uint8)
        self._engine = open_engine(model, backend, precision, threads, compare_values, PLAIN)
        self.description = f"{description}; {self._engine.description}"
        log.info("%s", self.description)

    def embed(self, image: NDArray[np.uint8], boxes: ArrayLike) -> NDArray[np.float32]:
        """N×D rows of unit length, for N×4 corners in a BGR image. A box with no pixels gets zeros."""
        if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8:
            raise ValueError(f"image must be H×W×3 uint8, not {image.shape} {image.dtype}")
        corners, usable = visible_parts(boxes, (0, 0), image.shape[1::-1])
        corners = np.hstack([np.floor(corners[:, :2]), np.ceil(corners[:, 2:])])
        rows = np.flatnonzero(usable)
        embeddings = np.zeros((len(usable), self.dimensions), np.float32)
        batch, height, width, _ = self._crops.shape
        for start in range(0, len(rows), batch):
            chosen = corners[start : start + batch].astype(int)
            # The rest of a short batch keeps older crops, whose answers are not read.
            for crop, (x1, y1, x2, y2) in zip(self._crops, chosen, strict=False):
                cv2.resize(image[y1:y2, x1:x2], (width, height), crop)
            answers = self._engine.run({IMAGE: self._crops})[EMBEDDINGS]
            embeddings[rows[start : start + batch]] = answers[: len(chosen)]
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True).clip(1e-12)
        return embeddings

    def close(self) -> None:
        self._engine.close()


def reid_graph(path: Path, backend: str) -> tuple[onnx.ModelProto, str]:
    """The graph that a back end runs, from a batch of uint8 crops to their vectors, and its description."""
    model = read_onnx(path)
    try:
        graph, name = _at_batch(model, _GPU_BATCH if backend == "tensorrt" else 1)
    except EdgeMotError as error:
        raise EdgeMotError(f"{path} cannot serve for re-identification: {error}") from error
    batch, _, height, width = graph.shape(name)
    shape = batch, graph.shape(graph.outputs[0])[1]
    pixels, fed = _expected_pixels(graph, name)
    graph.add("Identity", graph.reshape(graph.outputs[0], *shape), output=EMBEDDINGS)
    add_image_input(graph, name, pixels)
    description = f"{path.name} (re-identification; fed {fed}) at {width}x{height}"
    return graph.finish({EMBEDDINGS: shape}), description


def _at_batch(model: onnx.ModelProto, batch: int) -> tuple[Graph, str]:
    """The model for this many crops, or for its own number if that is baked in; and its input's name."""
    graph = Graph(model)
    shape = graph.shape(graph.inputs[0]) if len(graph.inputs) == 1 else ()
    if len(shape) != 4 or shape[1] != 3 or graph.element_type(graph.inputs[0]) != TensorProto.FLOAT:
        raise EdgeMotError(f"it must take B×3×H×W floats, not {anatomy.describe(graph, graph.inputs)}")
    if 0 in shape[2:]:
        raise EdgeMotError("it leaves its crops' size open; export it at the size that it was trained at")
    (name,) = graph.inputs
    try:
        return _frozen(model, name, (batch, *shape[1:])), name
    except EdgeMotError:
        return _frozen(model, name, (shape[0] or 1, *shape[1:])), name


def _frozen(model: onnx.ModelProto, name: str, shape: Dims) -> Graph:
    graph = freeze(model, {name: shape})
    answer = graph.shape(graph.outputs[0])
    are_vectors = len(answer) >= 2 and answer[0] == shape[0] and answer[1] >= 2 and set(answer[2:]) <= {1}
    if len(graph.outputs) != 1 or not are_vectors:
        raise EdgeMotError(
            f"it must give one vector for each crop, not {anatomy.describe(graph, graph.outputs)} "
            "(a detector goes after --model)"
        )
    return graph


def _expected_pixels(graph: Graph, name: str) -> tuple[Pixels, str]:
    """Torchreid's exports take normalised pixels. FastReID's start by taking away the mean themselves."""
    first = next((node for node in graph.nodes() if name in node.input), None)
    if first is None or first.op_type not in ("Sub", "Div", "Mul") or not graph.is_constant(first.input[1]):
        return IMAGENET, "RGB with ImageNet's mean and deviation"
    if first.op_type == "Sub" and graph.constant(first.input[1]).max() <= 1:
        return Pixels("rgb", 255), "RGB from 0 to 1, which it normalises"
    return Pixels("rgb", 1), "RGB from 0 to 255, which it normalises"
