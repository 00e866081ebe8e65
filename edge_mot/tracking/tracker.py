import dataclasses
import numpy as np
from edge_mot._core import Core
from edge_mot.tracking.settings import Settings
from edge_mot.tracking.tracks import Tracks
from edge_mot.tracking.tuning import TUNING
MAX_DETECTIONS = 10_000
class Tracker:
    def __init__(self, fps=30.0, frame_size=None, *, first_id=1, **settings):
        self.settings = Settings(**settings)
        self._core = Core({**TUNING, **dataclasses.asdict(self.settings)}, 1 / fps)
        self._period, self._time, self._size = 1 / fps, None, frame_size
        if frame_size:
            self._core.set_frame_size(*frame_size)
    @property
    def dropped_rows(self):
        return self._core.dropped_rows
    def resize(self, size):
        if self._size:
            self._core.advance(0, np.array([[size[0] / self._size[0], 0, 0], [0, size[1] / self._size[1], 0]]))
        self._size = size
        self._core.set_frame_size(*size)
    def update(self, rows, *, time=None, camera_motion=None):
        rows = np.ascontiguousarray(rows, float)
        if len(rows) > MAX_DETECTIONS:
            raise ValueError(f"{len(rows)} detections in one frame; the limit is {MAX_DETECTIONS:,}")
        time = (self._time or 0) + self._period if time is None else time
        self._core.advance(0 if self._time is None else time - self._time, camera_motion)
        self._time = time
        self._core.detect(rows if rows.size else np.empty((0, 6)))
        return Tracks(*self._core.shown())
    def predict(self, *, time=None, camera_motion=None):
        time = (self._time or 0) + self._period if time is None else time
        self._core.advance(0 if self._time is None else time - self._time, camera_motion)
        self._time = time
        return Tracks(*self._core.shown())
