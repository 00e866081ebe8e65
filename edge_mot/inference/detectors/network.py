"""A neural detector: letterbox, engine, NMS."""

from functools import partial

import numpy as np

from edge_mot.core.detections import Detections
from edge_mot.core.detector import MIN_SCORE, Detector, Request
from edge_mot.core.frame import Frame
from edge_mot.core.types import Window
from edge_mot.inference.detectors.features import FeatureReader
from edge_mot.inference.engines.agreement import QUERIES_SPARED, after_nms, compare_detections
from edge_mot.inference.engines.backends import open_engine
from edge_mot.inference.engines.engine import Memory
from edge_mot.inference.models import joint
from edge_mot.inference.models.letterbox import Prepared, letterbox
from edge_mot.inference.models.pixels import IMAGE
from edge_mot.inference.models.plausibility import check_plausible
from edge_mot.inference.surgery.detector_graph import CLASSES, DETECTIONS, DetectorGraph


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
        self.size = graph.size
        self.high_score = joint.HIGH_SCORE if graph.recipe.layout == "joint" else None
        self._recipe = graph.recipe
        self._truncates = graph.truncates
        self._reader = FeatureReader(graph.layers, cameras)
        memory = Memory(graph.layers.carried, cameras)
        picks_queries = any(node.op_type == "GridSample" for node in graph.onnx.graph.node)
        compare = partial(compare_detections, spared=QUERIES_SPARED if picks_queries else 0)
        self._engine = open_engine(graph.onnx, backend, precision, threads, compare, memory, in_flight)
        self.in_flight = self._engine.in_flight
        super().__init__(graph.recipe.classes, f"{graph.description}; {self._engine.description}", cameras)

    def prepare(self, frame: Frame, window: Window | None = None) -> Prepared:
        return letterbox(frame, self.size, self._recipe.fit, window)

    def _start(self, request: Request) -> None:
        prepared, classes, camera = request
        count = len(self.class_names)
        if classes is not None and not all(0 <= number < count for number in classes):
            raise ValueError(f"classes must be from 0 to {count - 1}, not {list(classes)}")
        chosen = np.zeros(count, np.float32)
        chosen[slice(None) if classes is None else list(classes)] = 1
        self._engine.submit({IMAGE: prepared.image[None], CLASSES: chosen}, camera)

    def _finish(self, request: Request) -> Detections:
        prepared, _, camera = request
        outputs = self._engine.collect()
        candidates = outputs[DETECTIONS]
        check_plausible(candidates, self._recipe, self.size)
        rows = after_nms(candidates)
        rows[:, :4] = prepared.placement.to_frame(rows[:, :4])
        # A box may reach past the frame, as its object does, but one wholly in the padding is of nothing.
        in_frame = ((rows[:, :2] < prepared.placement.frame_size) & (rows[:, 2:4] > 0)).all(axis=1)
        saturated = self._truncates and bool(candidates[-1, 4] >= MIN_SCORE)
        embeddings = rows[in_frame, 6:].astype(np.float32) if rows.shape[1] > 6 else None
        features = self._reader.read(outputs, prepared, camera)
        return Detections(rows[in_frame, :6], saturated, features, embeddings)

    def close(self) -> None:
        self._engine.close()
