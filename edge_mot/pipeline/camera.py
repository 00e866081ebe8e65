"""The frame step: all that happens to one frame of one camera, whichever schedule calls it."""

import dataclasses
import threading
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from edge_mot.config import CameraConfig
from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector, Request
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.event import Event
from edge_mot.core.frame import Frame
from edge_mot.core.observation import Observation
from edge_mot.core.tracks import Tracks
from edge_mot.core.types import UNKNOWN_SIZE
from edge_mot.pipeline.region import crop_window, in_region
from edge_mot.pipeline.result import Result
from edge_mot.tracking import Tracker

if TYPE_CHECKING:
    from edge_mot.cues.view import View

_KEPT_VIEWS = 16


class Camera:
    """One camera's tracker, cues and analysers. `build_camera` makes one, and it knows nothing of schedules.

    A detected frame goes through `request`, the detector, `describe`, `track` and `analyse`. Any other goes
    through the last two alone. Frames may be skipped, and may have no pixels.
    """

    def __init__(
        self,
        config: CameraConfig,
        tracker: Tracker,
        analyse: Callable[[Observation], list[Event]],
        class_names: Sequence[str],
        classes: Sequence[int] | None,
        number: int,
    ) -> None:
        self.config, self.tracker = config, tracker
        self._analyse, self._class_names, self._classes, self._number = analyse, class_names, classes, number
        self.needs_classes = False
        """Whether rows with no class, which stand for class 0, could count for nothing."""
        self._views: dict[int, View] = {}
        self._views_lock = threading.Lock()
        self._advanced: Frame | None = None
        self._tracks: Tracks | None = None
        self._living: set[int] = set()
        self._flow_seconds = 0.0
        self._detected_at: float | None = None

    def view(self, frame: Frame) -> "View | None":
        """The small picture that the cues read. Any thread may ask, to have it scaled ahead of time."""
        if not (frame.has_pixels and self.tracker.cues.needs_pixels):
            return None
        from edge_mot.cues.view import View, view_size

        if (view := self._views.get(frame.index)) is None:
            view = View.of_small(frame.bgr(view_size(frame.size)), frame.size)
            with self._views_lock:
                self._views[frame.index] = view
                if len(self._views) > _KEPT_VIEWS:
                    del self._views[min(self._views)]
        return view

    def request(self, detector: Detector, frame: Frame) -> Request:
        """What to ask the detector. Any thread may make it."""
        return Request(
            detector.prepare(frame, crop_window(self.config, frame.size)), self._classes, self._number
        )

    def describe(self, frame: Frame, found: Detections) -> Detections:
        """The wanted detections, with their looks. Call it on the thread that owns the engines."""
        rows = found.rows
        if rows.shape[1] == 5:
            if len(rows) and self.needs_classes:
                raise EdgeMotError(
                    f"{self.config.name} counts chosen classes, so its rows need a sixth column"
                )
            rows = np.column_stack([rows, np.zeros(len(rows))])
        kept = in_region(self.config, rows, frame.size)
        if self._classes is not None:
            kept &= (rows[:, 5:] == self._classes).any(axis=1)
        embeddings = None if found.embeddings is None else found.embeddings[kept]
        found = dataclasses.replace(found, rows=rows[kept], embeddings=embeddings)
        if not frame.has_pixels:
            return found
        return self.tracker.load_cues().describe(found, self.view(frame), frame, self._tracks)

    def detect(self, detector: Detector, frame: Frame) -> Detections:
        """Request, wait for and describe one frame's detections."""
        return self.describe(frame, *detector.detect([self.request(detector, frame)]))

    def advance(self, frame: Frame, *, shed: bool = False) -> None:
        """Do the next frame's flow and camera motion ahead of `track`, while its detector is still at work.

        With `shed`, that work is left out for this frame, and boxes move by prediction.
        """
        if frame is self._advanced:
            return
        started = perf_counter()
        if frame.size != UNKNOWN_SIZE:
            self.tracker.resize(frame.size)
        elif self.tracker.settings.whole_bodies:
            raise EdgeMotError("--whole-bodies needs the frame's size: give the video or sequence as SOURCE")
        self._tracks = self.tracker.predict(time=frame.time, frame=None if shed else self.view(frame))
        self._advanced, self._flow_seconds = frame, perf_counter() - started

    def track(self, frame: Frame, detections: Detections | None, detected_on: Frame | None = None) -> Result:
        """Bring the tracks to `frame`.

        `detections` come from `describe`, or are None when none have arrived. Late ones name their own
        frame in `detected_on`, which need not have been through the step, but is later than the last such.
        Those from before a change of size, or from more than 600 frames ago, are of no use and are left out.
        """
        self.advance(frame)
        started, own = perf_counter(), detected_on or frame
        if own.size != frame.size or not self.tracker.accepts_late(own.time):
            detections = None
        if detections is not None:
            try:
                self._tracks = self.tracker.update_late(detections, time=own.time)
            except ValueError as error:
                raise EdgeMotError(f"{self.config.name}, frame {own.index + 1}: {error}") from error
            self._detected_at = own.time
        assert self._tracks is not None
        before, self._living = self._living, self.tracker.living_ids()
        return Result(
            *(self.config.name, frame.index, frame.time, frame.size),
            *(self._tracks, self.tracker.velocities(), sorted(before - self._living), self._class_names),
            detected=detections is not None,
            frame=frame,
            detections=detections,
            detection_age=None if self._detected_at is None else frame.time - self._detected_at,
            costs={"flow": self._flow_seconds, "tracker": perf_counter() - started},
        )

    def analyse(self, result: Result) -> Result:
        """Give a result its events. The analysers move on, so the result must then be used."""
        result.events = self._analyse(result.observation)
        return result
