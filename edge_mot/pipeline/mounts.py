"""The vehicles that a camera does not track, followed only so that their riders are not counted as people."""

import numpy as np

from edge_mot.core.types import Array, Size
from edge_mot.tracking import Settings, Tracker


class Mounts:
    """A tracker of its own, by boxes alone, so that the camera's tracks and IDs stay as they are."""

    def __init__(self, settings: Settings) -> None:
        self._tracker = Tracker(cues="none", high_score=settings.high_score, low_score=settings.low_score)
        self._rows, self._velocities, self._time = np.empty((0, 6)), np.empty((0, 2)), 0.0

    def detect(self, rows: Array, time: float, size: Size) -> None:
        """Take the vehicles of a detected frame."""
        tracker = self._tracker
        if not len(rows) and not len(self._rows) and not tracker.living_ids():
            return
        tracker.resize(size)
        tracks = tracker.update(rows, time=time)
        seen = ~tracks.hidden
        self._rows = np.column_stack([tracks.boxes, tracks.ids, tracks.classes])[seen]
        self._velocities, self._time = tracker.velocities()[seen], time

    def at(self, time: float) -> Array | None:
        """For `Observation.mounts`. Between detections they keep their pace."""
        if not len(self._rows):
            return None
        rows = self._rows.copy()
        rows[:, :4] += np.tile(self._velocities, 2) * (time - self._time)
        return rows
