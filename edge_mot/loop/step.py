"""The frame step: all that happens to one frame of one camera, whichever schedule calls it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mot.detections import Detections
from edge_mot.errors import EdgeMotError
from edge_mot.tracking import Tracker, Tracks
from edge_mot.video import Frame


@dataclass(frozen=True)
class Result:
    """The tracks on one frame. It keeps the frame's pixels alive: to store many, store `tracks`."""

    camera: str
    frame: Frame
    tracks: Tracks
    detections: Detections | None
    """What `tracks.detection_index` points into; None when the detector did not run on this frame."""
    class_names: Sequence[str]

    @property
    def index(self) -> int:
        """The frame's place in the source, from 0."""
        return self.frame.index

    @property
    def time(self) -> float:
        """Seconds since the source's first frame."""
        return self.frame.time

    def class_name(self, class_index: int) -> str:
        """The name of a value in `tracks.classes`, or its number where the model gives none."""
        known = 0 <= class_index < len(self.class_names)
        return self.class_names[class_index] if known else str(class_index)


class FrameStep:
    """Turns one camera's frames, in order, into results. It knows nothing of threads, clocks or engines."""

    def __init__(self, camera: str, tracker: Tracker, class_names: Sequence[str]) -> None:
        self.camera = camera
        self.tracker = tracker
        self._class_names = class_names
        self._size: tuple[int, int] | None = None

    def __call__(
        self, frame: Frame, detections: Detections | None, camera_motion: NDArray[np.float64] | None = None
    ) -> Result:
        """Advance to `frame`. `detections` is None when the detector did not run on it."""
        if self._size not in (None, frame.size):
            self.tracker.resize(frame.size)
        self._size = frame.size
        try:
            if detections is None:
                tracks = self.tracker.predict(time=frame.time, camera_motion=camera_motion)
            else:
                tracks = self.tracker.update(detections.rows, time=frame.time, camera_motion=camera_motion)
        except ValueError as error:
            raise EdgeMotError(f"{self.camera}, frame {frame.index + 1}: {error}") from error
        return Result(self.camera, frame, tracks, detections, self._class_names)
