"""Stand-ins for the live loop's tests."""

import threading

import numpy as np

from edge_mot.core.detections import Detections
from tests.footage import find_square


class SquareDetector:
    """Finds the footage's square. It hangs while `awake` is clear, and raises `failure` once that is set."""

    class_names = ("square",)
    description = "the square detector"

    def __init__(self):
        self.awake = threading.Event()
        self.awake.set()
        self.failure = None
        self.threads = set()

    def prepare(self, frame):
        return frame.bgr()

    def submit(self, prepared, classes=None):
        self.threads.add(threading.current_thread())
        self._image = prepared

    def collect(self):
        self.awake.wait()
        if self.failure:
            raise self.failure
        x, y, w, h = find_square(self._image)
        return Detections(np.array([[x, y, x + w, y + h, 0.9, 0]], float))
