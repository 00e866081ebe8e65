"""The frame step: all that happens to one frame of one camera, whichever schedule calls it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import UNKNOWN_SIZE, Image
from edge_mot.cues.choice import CueChoice
from edge_mot.cues.reid import ReidChoice
from edge_mot.pipeline.result import Result
from edge_mot.tracking import Tracker, Tracks
from edge_mot.tracking.inputs import Looks
from edge_mot.video import Frame

if TYPE_CHECKING:
    from edge_mot.cues.view import View

_KEPT_VIEWS = 16


class Reid(Protocol):
    def embed(self, image: Image, boxes: NDArray[np.float64], /) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class Described(Detections):
    """Detections with their looks."""

    looks: Looks = field(default_factory=Looks)


class FrameStep:
    """Turns one camera's frames, in order, into results. It knows nothing of schedules or engines.

    Making one loads and compiles all that its cues need. Frames may be skipped, and may have no pixels.
    """

    def __init__(
        self,
        camera: str,
        tracker: Tracker,
        class_names: Sequence[str],
        cues: CueChoice | None = None,
        reid: Reid | None = None,
    ) -> None:
        self.camera = camera
        self.tracker = tracker
        self._class_names = class_names
        self._cues = tracker.cues = cues or tracker.cues
        self._evidence = tracker.evidence if self._cues.needs_pixels or self._cues.correlation else None
        self._reid, self._reid_choice = reid, ReidChoice(tracker.settings.high_score)
        self._views: dict[int, View] = {}
        self._views_lock = threading.Lock()
        self._observed: Frame | None = None
        self._tracks: Tracks | None = None
        self._costs: dict[str, float] = {}
        self._detected_at: float | None = None

    def prepare(self, frame: Frame) -> None:
        """Scale the frame for the cues ahead of time. It is optional, and for any thread."""
        self._view(frame)

    def describe(self, frame: Frame, detections: Detections) -> Detections:
        """Add the objects' looks to fresh detections. Call it on the thread that owns the engines."""
        rows, features, looks = detections.rows, detections.features, Looks()
        if self._evidence is not None and self._cues.colour and frame.has_pixels:
            looks = self._evidence.with_colours(looks, rows, self._view(frame))
        if features is not None and self._cues.features:
            looks = looks._replace(features=features.describe(rows[:, :4]))
        if features is not None and self._cues.correlation and features.correlates:
            looks = looks._replace(surroundings=features.surroundings(rows[:, :4]))
        if self._reid is None and self._cues.embeddings:
            looks = looks._replace(network=detections.embeddings)
        if self._reid is not None and frame.has_pixels:
            chosen = self._reid_choice(rows, self._tracks, frame.time)
            if len(chosen):
                vectors = self._reid.embed(frame.bgr(), rows[chosen, :4])
                network = np.zeros((len(rows), vectors.shape[1]), np.float32)
                network[chosen] = vectors
                looks = looks._replace(network=network)
        return Described(rows, detections.saturated, features, detections.embeddings, looks)

    def observe(self, frame: Frame, *, shed: bool = False) -> None:
        """Do the next frame's flow and camera motion now, while its detector is still at work.

        It is optional. With `shed`, that work is left out for this frame, and boxes move by prediction.
        """
        if frame is self._observed:
            return
        started = perf_counter()
        if frame.size != UNKNOWN_SIZE:
            self.tracker.resize(frame.size)
        moves = (self._cues.flow or self._cues.camera) and not shed
        self._tracks = self.tracker.predict(time=frame.time, frame=self._view(frame) if moves else None)
        self._observed, self._costs = frame, {"flow": perf_counter() - started}

    def __call__(
        self, frame: Frame, detections: Detections | None, detected_on: Frame | None = None
    ) -> Result:
        """Advance to `frame`.

        `detections` come from `describe`, or are None when none have arrived. Late ones name their own
        frame in `detected_on`, which need not have been through the step, but is later than the last such.
        Those from before a change of size, or from more than 600 frames ago, are of no use and are left out.
        """
        self.observe(frame)
        started, own = perf_counter(), detected_on or frame
        if own.size != frame.size or not self.tracker.accepts_late(own.time):
            detections = None
        if detections is not None:
            features = detections.features
            try:
                self._tracks = self.tracker.update_late(
                    detections.rows,
                    time=own.time,
                    embeddings=detections.looks if isinstance(detections, Described) else None,
                    correlation=features
                    if self._cues.correlation and features and features.correlates
                    else None,
                )
            except ValueError as error:
                raise EdgeMotError(f"{self.camera}, frame {own.index + 1}: {error}") from error
            self._detected_at = own.time
        assert self._tracks is not None
        age = None if self._detected_at is None else frame.time - self._detected_at
        costs = self._costs | {"tracker": perf_counter() - started}
        return Result(self.camera, frame, self._tracks, detections, self._class_names, age, costs)

    def _view(self, frame: Frame) -> "View | None":
        if not (frame.has_pixels and self._cues.needs_pixels):
            return None
        from edge_mot.cues.view import View, view_size

        view = self._views.get(frame.index)
        if view is None:
            view = View.of_small(frame.bgr(view_size(frame.size)), frame.size)
            with self._views_lock:
                self._views[frame.index] = view
                if len(self._views) > _KEPT_VIEWS:
                    del self._views[min(self._views)]
        return view
