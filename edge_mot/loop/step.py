"""The frame step: all that happens to one frame of one camera, whichever schedule calls it."""

from collections.abc import Sequence
from typing import Any

from edge_mot.cues.choice import CueChoice
from edge_mot.detections import Detections
from edge_mot.errors import EdgeMotError
from edge_mot.loop.result import Result
from edge_mot.tracking import Tracker
from edge_mot.video import Frame


class FrameStep:
    """Turns one camera's frames, in order, into results. It knows nothing of threads, clocks or engines.

    Making one loads and compiles all that its cues need. Frames may be skipped, and may have no pixels.
    """

    def __init__(
        self, camera: str, tracker: Tracker, class_names: Sequence[str], cues: CueChoice = CueChoice(), reid: Any = None
    ) -> None:
        self.camera = camera
        self.tracker = tracker
        self._class_names = class_names
        self._size: tuple[int, int] | None = None
        self._detected_at: float | None = None

    def prepare(self, frame: Frame) -> None:
        """Scale the frame for the cues ahead of time. It is optional, and for any thread."""

    def describe(self, frame: Frame, detections: Detections) -> Detections:
        """Add the objects' looks to fresh detections. Call it on the thread that owns the engines."""
        return detections

    def observe(self, frame: Frame, *, shed: bool = False) -> None:
        """Do the next frame's flow and camera motion now, while its detector is still at work.

        It is optional. With `shed`, that work is left out for this frame, and boxes move by prediction.
        """

    def __call__(self, frame: Frame, detections: Detections | None, detected_on: Frame | None = None) -> Result:
        """Advance to `frame`.

        `detections` come from `describe`, or are None when none have arrived. Late ones name their own
        frame in `detected_on`, which need not have been through the step, but is later than the last such.
        """
        if self._size not in (None, frame.size):
            self.tracker.resize(frame.size)
        self._size = frame.size
        try:
            if detections is None:
                tracks = self.tracker.predict(time=frame.time)
            else:
                tracks = self.tracker.update(detections.rows, time=frame.time)
                self._detected_at = (detected_on or frame).time
        except ValueError as error:
            raise EdgeMotError(f"{self.camera}, frame {frame.index + 1}: {error}") from error
        age = None if self._detected_at is None else frame.time - self._detected_at
        return Result(self.camera, frame, tracks, detections, self._class_names, age)
