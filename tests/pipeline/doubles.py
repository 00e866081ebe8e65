"""Stand-ins for the pipeline's tests."""

import threading

import numpy as np

from edge_mot import Result
from edge_mot.config import CameraConfig, Site
from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector
from edge_mot.cues import CueChoice
from edge_mot.inference.detectors.function import FunctionDetector
from edge_mot.pipeline.assembly import build_camera
from edge_mot.pipeline.models import Models
from tests.footage import find_square


def plain_camera(fps=30, **keys):
    models = Models(FunctionDetector(lambda _: [], ["object"]), CueChoice.parse(None))
    return build_camera(Site(), CameraConfig(name="test", **keys), models, fps)


def result_of(frame, tracks=None, camera="a", **fields):
    seen = camera, frame.index, frame.time, frame.size, tracks, None, (), ["person", "car"]
    return Result(*seen, frame=frame, detections=None, **fields)


class SquareDetector(Detector):
    """Finds the footage's square. It hangs while `awake` is clear, and raises `failure` once that is set."""

    def __init__(self, class_names=("square",), class_index=0):
        super().__init__(class_names, "the square detector", cameras=64)
        self.awake = threading.Event()
        self.awake.set()
        self.failure = None
        self.threads = set()
        self.saturated = self.closed = False
        self._class_index = class_index

    def prepare(self, frame, window=None):
        return frame.bgr()

    def _finish(self, request):
        self.threads.add(threading.current_thread())
        self.awake.wait()
        if self.failure:
            raise self.failure
        x, y, w, h = find_square(request.prepared)
        return Detections(np.array([[x, y, x + w, y + h, 0.9, self._class_index]], float), self.saturated)

    def close(self):
        self.closed = True
