"""Who gets the detector next, and whether a frame should wait for it."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from edge_mot.core.detections import Detections
from edge_mot.pipeline.camera_detector import CameraDetector
from edge_mot.video import Frame


class Clock:
    """Real time. A schedule has no other way to learn the time or to let it pass."""

    def now(self) -> float:
        return time.monotonic()

    def wait(self, change: threading.Condition, until: float) -> None:
        """Return when `change`, which the caller holds, is notified, or at `until`."""
        change.wait(until - self.now())


class Recent:
    """How long something has taken lately."""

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


@dataclass(eq=False)
class Seat:
    """A camera's place at the detector. It holds one frame and one result: newer ones replace them."""

    detector: CameraDetector
    describe: Callable[[Frame, Detections], Detections]
    stride: int = 1
    offered: Frame | None = None
    found: Found | None = None
    next_index: int = 0
    turn: int = 0
    """When it was last served, in detections since the start."""

    def detect(self, frame: Frame) -> Detections:
        self.detector.submit(self.detector.prepare(frame))
        return self.describe(frame, self.detector.collect(frame))


class Schedule:
    """Shares one detector. Whenever it is free, it takes the newest frame of the camera served longest ago.

    Cameras call `offer` and `collect`, and the detector's owner calls `take` and `finish`, on any threads.
    """

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.change = threading.Condition()
        self.detector_times = Recent()
        self._waiting: list[Seat] = []
        self._running: tuple[Seat, Frame, float] | None = None
        self._turn = 0

    @property
    def busy_seconds(self) -> float:
        running = self._running
        return 0.0 if running is None else self.clock.now() - running[2]

    def offer(self, seat: Seat, frame: Frame) -> None:
        with self.change:
            if frame.index < seat.next_index:
                return
            if seat.offered is None:
                self._waiting.append(seat)
                self._waiting.sort(key=lambda other: other.turn)
            seat.offered = frame
            self.change.notify_all()

    def withdraw(self, seat: Seat) -> None:
        with self.change:
            if seat.offered is not None:
                self._waiting.remove(seat)
            seat.offered = None

    def collect(self, seat: Seat, until: float) -> Found | None:
        """The seat's newest detections, after waiting for any that should be done by `until`."""
        with self.change:
            while self.clock.now() < until and self._expected(seat) <= until:
                self.clock.wait(self.change, until)
            found, seat.found = seat.found, None
            return found

    def take(self) -> tuple[Seat, Frame] | None:
        """Start the next detection, if a frame is waiting."""
        with self.change:
            if not self._waiting:
                return None
            seat = self._waiting.pop(0)
            frame, seat.offered = seat.offered, None
            assert frame is not None
            self._turn += 1
            seat.turn, seat.next_index = self._turn, frame.index + seat.stride
            self._running = seat, frame, self.clock.now()
            return seat, frame

    def finish(self, detections: Detections) -> None:
        with self.change:
            assert self._running is not None
            (seat, frame, started), self._running = self._running, None
            seat.found = Found(frame, detections, self.clock.now() - started)
            self.detector_times.add(seat.found.seconds)
            self.change.notify_all()

    def _expected(self, seat: Seat) -> float:
        """When the seat's next detections should be done: never, if the detector is overdue or untried."""
        usual, free_at = self.detector_times.share(0.9, unknown=math.inf), self.clock.now()
        if self._running is not None:
            owner, _, started = self._running
            if self.clock.now() > started + 1.5 * usual:
                return math.inf
            free_at = max(free_at, started + usual)
            if owner is seat:
                return free_at
        return math.inf if seat.offered is None else free_at + usual * (1 + self._waiting.index(seat))
