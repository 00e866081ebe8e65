"""The one type of detector: an engine, background subtraction, a file of boxes or a function."""

from abc import abstractmethod
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from edge_mot.core.closing import Closing
from edge_mot.core.detections import Detections
from edge_mot.core.frame import Frame
from edge_mot.core.types import UNKNOWN_SIZE, Window

MIN_SCORE = 0.1
"""Weaker detections are dropped. The tracker makes use of everything from here up."""


class Request(NamedTuple):
    """One frame for a detector to look at."""

    prepared: Any
    """What `Detector.prepare` made of it."""
    classes: Sequence[int] | None = None
    """The classes that are wanted; None is all. A network looks for no others."""
    camera: int = 0
    """The number under which the detector remembers this camera's earlier frames. Give those in order: a
    time that goes back means another camera, which starts afresh."""


class Detector(Closing):
    """A finder of objects. Open, use and close it on one thread; only `prepare` is for any thread."""

    size = UNKNOWN_SIZE
    """The width and height at which it looks at a frame, if it scales them."""
    in_flight = 1
    """How many frames may be submitted before the first is collected."""
    high_score: float | None = None
    """The score that starts a track, if it is known for this scene. Otherwise the tracker learns it."""

    def __init__(self, class_names: Sequence[str], description: str, cameras: int = 1) -> None:
        self.class_names = tuple(class_names)
        self.description = description
        """One line: what was recognised, its size, and the back end and precision that run it."""
        self.cameras = cameras
        self._submitted: deque[Request] = deque()

    def prepare(self, frame: Frame, window: Window | None = None) -> Any:
        """Scale a frame, or a window of it. It touches no engine, so a reader thread can do it ahead."""
        return frame

    def detect(self, requests: Sequence[Request]) -> list[Detections]:
        """Each request's detections, in the whole frame's pixels."""
        found = []
        for request in requests:
            if len(self._submitted) >= self.in_flight:
                found.append(self.collect())
            self.submit(*request)
        return found + [self.collect() for _ in range(len(self._submitted))]

    def submit(self, prepared: Any, classes: Sequence[int] | None = None, camera: int = 0) -> None:
        """Start on one request. With an engine, the caller is free to do other work until `collect`."""
        if not 0 <= camera < self.cameras:
            raise ValueError(f"camera must be from 0 to {self.cameras - 1}, not {camera}")
        self._start(request := Request(prepared, classes, camera))
        self._submitted.append(request)

    def collect(self) -> Detections:
        """Wait for the oldest submitted frame's detections."""
        if not self._submitted:
            raise RuntimeError("nothing has been submitted")
        return self._finish(self._submitted.popleft())

    def close(self) -> None:
        """Free the detector's memory. Closing twice does no harm."""

    def _start(self, request: Request) -> None:
        """Begin the work that can go on in the background."""

    @abstractmethod
    def _finish(self, request: Request) -> Detections: ...
