"""Who gets the detector next, and whether a frame should wait for it."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from edge_mot.core.detections import Detections
from edge_mot.core.frame import Frame
from edge_mot.pipeline.camera import Camera


class Clock:
    """Real time. A schedule has no other way to learn the time or to let it pass."""

    def now(self) -> float:
        return time.monotonic()

    def wait(self, change: threading.Condition, until: float) -> None:
        """Return when `change`, which the caller holds, is notified, or at `until`."""
        change.wait(until - self.now())


class Recent:
    """The times that something has taken lately."""

    def __init__(self) -> None:
        self._seconds: deque[float] = deque(maxlen=20)

    def add(self, seconds: float) -> None:
        self._seconds.append(seconds)

    def share(self, fraction: float, unknown: float = 0.0) -> float:
        """A time that this fraction of the recent ones did not exceed."""
        ordered = sorted(self._seconds)
        return ordered[math.ceil(fraction * len(ordered)) - 1] if ordered else unknown


@dataclass(frozen=True)
class Found:
    """A finished detection."""

    frame: Frame
    detections: Detections
    seconds: float


class DetectorQueue:
    """The cameras that wait for one detector. It takes the newest frame of the one served longest ago.

    A camera has at most one frame and one result here: newer ones replace them. Cameras call `offer` and
    `collect`, and the detector's owner calls `take` and `finish`, on any threads.
    """

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.change = threading.Condition()
        self.detector_times = Recent()
        self._offered: dict[Camera, Frame] = {}
        self._found: WeakKeyDictionary[Camera, Found] = WeakKeyDictionary()
        self._served: WeakKeyDictionary[Camera, tuple[int, int]] = WeakKeyDictionary()
        """Each camera's last turn, and the index of the first frame that may have the next."""
        self._running: tuple[Camera, Frame, float] | None = None
        self._turn = 0

    @property
    def busy_seconds(self) -> float:
        running = self._running
        return 0.0 if running is None else self.clock.now() - running[2]

    def offer(self, camera: Camera, frame: Frame) -> None:
        with self.change:
            if frame.index >= self._served.setdefault(camera, (0, 0))[1]:
                self._offered[camera] = frame
                self.change.notify_all()

    def withdraw(self, camera: Camera) -> None:
        with self.change:
            self._offered.pop(camera, None)

    def collect(self, camera: Camera, until: float) -> Found | None:
        """The camera's newest detections, after waiting for any that should be done by `until`."""
        with self.change:
            while self.clock.now() < until and self._expected(camera) <= until:
                self.clock.wait(self.change, until)
            return self._found.pop(camera, None)

    def take(self) -> tuple[Camera, Frame] | None:
        """Start the next detection, if a frame is waiting."""
        with self.change:
            if not self._offered:
                return None
            frame = self._offered.pop(camera := self._in_order()[0])
            self._turn += 1
            self._served[camera] = self._turn, frame.index + camera.config.detect_every
            self._running = camera, frame, self.clock.now()
            return camera, frame

    def finish(self, detections: Detections) -> None:
        with self.change:
            assert self._running is not None
            (camera, frame, started), self._running = self._running, None
            self._found[camera] = found = Found(frame, detections, self.clock.now() - started)
            self.detector_times.add(found.seconds)
            self.change.notify_all()

    def _in_order(self) -> list[Camera]:
        return sorted(self._offered, key=lambda camera: self._served[camera][0])

    def _expected(self, camera: Camera) -> float:
        """When the camera's next detections should be done: never, if the detector is overdue or untried."""
        usual, free_at = self.detector_times.share(0.9, unknown=math.inf), self.clock.now()
        if self._running is not None:
            owner, _, started = self._running
            if self.clock.now() > started + 1.5 * usual:
                return math.inf
            free_at = max(free_at, started + usual)
            if owner is camera:
                return free_at
        return free_at + usual * (1 + self._in_order().index(camera)) if camera in self._offered else math.inf
