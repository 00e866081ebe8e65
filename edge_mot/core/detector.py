"""The one type of detector: an engine, background subtraction, a file of boxes or a function."""

from collections import deque
from collections.abc import Callable, Sequence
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


Answer = Callable[[], Detections]
"""Gives one request's detections. It does the work that needs no engine, on whichever thread calls it."""


class Detector(Closing):
    """A finder of objects. Open, use and close it on one thread; only `prepare` is for any thread.

    A kind that works on the processor overrides `_finish`, and one with an engine `_start` and `_collect`.
    """

    size = UNKNOWN_SIZE
    """The width and height at which it looks at a frame, if it scales them."""
    batch = 1
    """How many requests may be submitted together."""
    in_flight = 1
    """How many times it may be submitted to before the first is collected."""
    backend: str | None = None
    """What runs its network, if it has one."""
    on_gpu = False
    """Its runs take no processor time, and `prepare` is little more than a copy."""
    high_score: float | None = None
    """The score that starts a track, if it is known for this scene. Otherwise the tracker learns it."""

    def __init__(self, class_names: Sequence[str], description: str, cameras: int = 1) -> None:
        self.class_names = tuple(class_names)
        self.description = description
        """One line: what was recognised, its size, and the back end and precision that run it."""
        self.cameras = cameras
        self._submitted: deque[Sequence[Request]] = deque()

    def prepare(self, frame: Frame, window: Window | None = None) -> Any:
        """Scale a frame, or a window of it. It touches no engine, so a reader thread can do it ahead."""
        return frame

    def detect(self, requests: Sequence[Request]) -> list[Detections]:
        """Each request's detections, in the whole frame's pixels."""
        answers: list[Answer] = []
        for start in range(0, len(requests), self.batch):
            if len(self._submitted) >= self.in_flight:
                answers += self.collect_batch()
            self.submit_batch(requests[start : start + self.batch])
        while self._submitted:
            answers += self.collect_batch()
        return [answer() for answer in answers]

    def submit(self, prepared: Any, classes: Sequence[int] | None = None, camera: int = 0) -> None:
        """Start on one request. With an engine, the caller is free to do other work until `collect`."""
        self.submit_batch([Request(prepared, classes, camera)])

    def collect(self) -> Detections:
        """Wait for the detections of the oldest `submit`."""
        (answer,) = self.collect_batch()
        return answer()

    def submit_batch(self, requests: Sequence[Request]) -> None:
        """Start on up to `batch` requests, as one run."""
        for request in requests:
            if not 0 <= request.camera < self.cameras:
                raise ValueError(f"camera must be from 0 to {self.cameras - 1}, not {request.camera}")
        self._start(requests)
        self._submitted.append(requests)

    def collect_batch(self) -> list[Answer]:
        """Wait for the oldest run."""
        if not self._submitted:
            raise RuntimeError("nothing has been submitted")
        return self._collect(self._submitted.popleft())

    def close(self) -> None:
        """Free the detector's memory. Closing twice does no harm."""

    def _start(self, requests: Sequence[Request]) -> None:
        """Begin the work that can go on in the background."""

    def _collect(self, requests: Sequence[Request]) -> list[Answer]:
        return [ready(self._finish(request)) for request in requests]

    def _finish(self, request: Request) -> Detections:
        raise NotImplementedError


def ready(detections: Detections) -> Answer:
    """An answer with nothing left to do."""
    return lambda: detections
