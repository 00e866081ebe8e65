"""A neural detector: scaling, engine, NMS."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from edge_mot._core import best_candidates
from edge_mot.core.detections import Detections, FeatureReadout
from edge_mot.core.detector import MIN_SCORE, Answer, Detector, Request
from edge_mot.core.frame import Frame
from edge_mot.core.types import Window
from edge_mot.inference.detectors.features import FeatureReader
from edge_mot.inference.engines.agreement import QUERIES_SPARED, compare_detections
from edge_mot.inference.engines.backends import open_engine
from edge_mot.inference.engines.engine import Usage
from edge_mot.inference.graph.editing import Tensor
from edge_mot.inference.graph.quantised import is_quantised
from edge_mot.inference.models import joint
from edge_mot.inference.models.letterbox import Placement, Prepared, letterbox
from edge_mot.inference.models.planes import most_bytes, pack_planes
from edge_mot.inference.models.plausibility import Plausibility
from edge_mot.inference.surgery.detector_graph import CLASSES, DETECTIONS, DetectorGraph

_MOST_BATCH, _BATCH_PIXELS = 8, 4_000_000
"""An engine sets memory aside for its largest batch, so a large network gets a smaller one."""


def usage_of(graph: DetectorGraph) -> Usage:
    """Features are read singly: they are megabytes a picture, and correlation needs the last frame's."""
    batch = 1 if graph.layers.outputs else min(max(_BATCH_PIXELS // math.prod(graph.size), 1), _MOST_BATCH)
    return Usage(graph.layers.carried, batch, most_bytes(graph.size))


class NetworkDetector(Detector):
    """A neural network as a detector. Cameras of any shapes and class choices can share one."""

    def __init__(
        self,
        graph: DetectorGraph,
        backend: str,
        precision: str,
        threads: int | None,
        cameras: int,
        in_flight: int,
    ) -> None:
        self.size, self.backend = graph.size, backend
        self.high_score = joint.HIGH_SCORE if graph.recipe.layout == "joint" else None
        self._recipe = graph.recipe
        self._plausibility = Plausibility(graph.recipe, graph.size)
        self._truncates = graph.truncates
        self._reader = FeatureReader(graph.layers, cameras)
        picks_queries = any(node.op_type == "GridSample" for node in graph.onnx.graph.node)
        spared = QUERIES_SPARED if picks_queries else 0
        compare = partial(compare_detections, spared=spared, quantised=is_quantised(graph.onnx))
        self._engine = open_engine(
            graph.onnx, backend, precision, threads, compare, usage_of(graph), in_flight
        )
        self.batch, self.in_flight, self.on_gpu = (
            self._engine.batch,
            self._engine.in_flight,
            backend == "tensorrt",
        )
        super().__init__(graph.recipe.classes, f"{graph.description}; {self._engine.description}", cameras)

    def prepare(self, frame: Frame, window: Window | None = None) -> Prepared:
        return (pack_planes if self.on_gpu else letterbox)(frame, self.size, self._recipe.fit, window)

    def close(self) -> None:
        self._engine.close()

    def _start(self, requests: Sequence[Request]) -> None:
        count = len(self.class_names)
        items = [
            {**prepared.inputs, CLASSES: _chosen(None if classes is None else tuple(classes), count)}
            for prepared, classes, _ in requests
        ]
        self._engine.submit(items, requests[0].camera)

    def _collect(self, requests: Sequence[Request]) -> list[Answer]:
        return [
            partial(
                self._read,
                outputs[DETECTIONS],
                prepared.placement,
                self._reader.read(outputs, prepared, camera),
            )
            for (prepared, _, camera), outputs in zip(requests, self._engine.collect(), strict=True)
        ]

    def _read(self, candidates: Tensor, placement: Placement, features: FeatureReadout | None) -> Detections:
        self._plausibility.check(candidates)
        # A box may reach past the frame, as its object does, but one wholly in the padding is of nothing.
        rows = best_candidates(candidates, MIN_SCORE, placement.offset, placement.scale, placement.frame_size)
        saturated = self._truncates and bool(candidates[-1, 4] >= MIN_SCORE)
        embeddings = rows[:, 6:].astype(np.float32) if rows.shape[1] > 6 else None
        return Detections(np.ascontiguousarray(rows[:, :6]), saturated, features, embeddings)


@lru_cache(128)
def _chosen(classes: tuple[int, ...] | None, count: int) -> Tensor:
    if classes is not None and not all(0 <= number < count for number in classes):
        raise ValueError(f"classes must be from 0 to {count - 1}, not {list(classes)}")
    chosen = np.zeros(count, np.float32)
    chosen[slice(None) if classes is None else list(classes)] = 1
    return chosen
