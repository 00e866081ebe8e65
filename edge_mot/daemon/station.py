"""One camera's share of the daemon: what happens to each of its results."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from edge_mot.analytics import Counter, Event, Visit
from edge_mot.analytics.shapes import Shape
from edge_mot.pipeline import CameraStatus, Result

_STALE_SECONDS = 5.0


class Station:
    """It outlives reloads, so that whoever is in a zone stays counted once."""

    def __init__(self, visits: Iterable[Visit], pass_on: Callable[[Result, list[Event]], None]) -> None:
        self.latest: Result | None = None
        self.latencies: deque[float] = deque(maxlen=300)
        self._counter = Counter([], visits)
        self._pass_on = pass_on
        self._lock = threading.Lock()

    @property
    def shapes(self) -> Sequence[Shape]:
        return self._counter.shapes

    def count(self, shapes: Sequence[Shape], *, restart: bool) -> None:
        """Count these from now on. `restart` says that the frames will come from a new tracker."""
        with self._lock:
            if restart or tuple(shapes) != self._counter.shapes:
                self._counter = self._counter.successor(shapes, same_stream=not restart)

    def on_result(self, result: Result) -> None:
        with self._lock:
            self._pass_on(result, self._counter.update(result))
        self.latencies.append(result.latency or 0.0)
        self.latest = result


def camera_problem(status: CameraStatus, detect_every: int) -> str | None:
    """Why a camera is not being tracked, or None if it is."""
    if status.finished:
        return status.error or "the file has ended"
    if not status.connected or status.idle_seconds is None:
        return status.error or "connecting"
    period = 1 / (status.fps or 1)
    if status.idle_seconds > max(1.0, 3 * period):
        return "no frames are coming"
    if status.black or status.frozen:
        return f"the picture is {'black' if status.black else 'frozen'}"
    if status.detection_age is None or status.detection_age > max(_STALE_SECONDS, 3 * period * detect_every):
        return "waiting for the detector"
    return None
