"""A camera in the live loop: the threads that read and answer it, and how it is doing."""

import dataclasses
import random
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from edge_mot.core.detections import Detections
from edge_mot.core.frame import Frame
from edge_mot.core.types import Size
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.deadline import Deadline
from edge_mot.pipeline.schedules.freshness import Freshness
from edge_mot.pipeline.schedules.sharing import DetectorQueue
from edge_mot.video.feed import Feed
from edge_mot.video.health import PictureHealth


@dataclass
class CameraStatus:
    """A camera at one moment. No text in it holds a password."""

    name: str
    source: str
    connected: bool = False
    finished: bool = False
    """A file has played to its end."""
    decoder: str | None = None
    size: Size | None = None
    fps: float | None = None
    budget: float | None = None
    error: str | None = None
    reconnects: int = 0
    frames: int = 0
    """Answered, in time or not."""
    missed: int = 0
    """Answered after the deadline."""
    dropped: int = 0
    """Never answered, because a newer frame came first."""
    shed: int = 0
    """Answered without flow and camera motion."""
    detected: int = 0
    damaged: int = 0
    idle_seconds: float | None = None
    """Since the last result."""
    detection_age: float | None = None
    still: bool = False
    """Nothing moves, so it is detected only once a second."""
    stale: bool = False
    """Of late, its detections have too often been older than `max_age_ms`."""
    frozen: bool = False
    black: bool = False
    covered: bool = False
    blurred: bool = False
    fallback: str | None = None
    """Why it is decoded in software, on a machine that has a hardware decoder."""


class LiveCamera:
    """Two threads: a feed that decodes, and one that answers the newest frame and calls `on_result`.

    `build` is called once, with the rate of the first connection.
    """

    def __init__(
        self,
        name: str,
        feed: Feed,
        queue: DetectorQueue,
        build: Callable[[float], Deadline],
        on_result: Callable[[Result], None],
        on_end: Callable[[BaseException | None], None],
    ) -> None:
        self.latest: Result | None = None
        self.latest_detected: tuple[Frame | None, Detections | None] = None, None
        self.latencies: deque[float] = deque(maxlen=300)
        self.dropped_rows = 0
        self._feed, self._queue, self._build = feed, queue, build
        self._on_result, self._on_end = on_result, on_end
        self._deadline: Deadline | None = None
        self._health, self._freshness = PictureHealth(phase=random.random()), Freshness()
        self._changes: deque[Callable[[Camera], None]] = deque(maxlen=1)
        self._answered_at: float | None = None
        self._status = CameraStatus(name, feed.name)
        self._thread = threading.Thread(target=self._run, name=f"edge-mot {name}", daemon=True)
        feed.start(self._get_ready)
        self._thread.start()

    def status(self) -> CameraStatus:
        feed, answered_at = self._feed, self._answered_at
        ailment = self._health.ailment if feed.connected else None
        return dataclasses.replace(
            self._status,
            connected=feed.connected,
            decoder=feed.decoder,
            fallback=feed.fallback,
            error=feed.error,
            reconnects=feed.reconnects,
            damaged=feed.damaged,
            idle_seconds=None if answered_at is None else self._queue.clock.now() - answered_at,
            frozen=ailment == "frozen",
            black=ailment == "black",
            covered=ailment == "covered",
            blurred=ailment == "blurred",
        )

    def change(self, configure: Callable[[Camera], None]) -> None:
        """Have the camera's own thread call this before its next frame."""
        self._changes.append(configure)

    def stop(self) -> None:
        self._feed.stop()

    def join(self, until: float) -> None:
        """Wait for the last callback. A stalled feed is left to end by itself, at its time-out."""
        if self._thread is not threading.current_thread():
            self._thread.join(until - self._queue.clock.now())
        self._feed.join(min(0.2, until - self._queue.clock.now()))

    def _get_ready(self, fps: float) -> None:
        self._deadline = self._deadline or self._build(fps)

    def _run(self) -> None:
        failure = None
        try:
            while frame := self._feed.take():
                self._answer(frame)
        except BaseException as error:
            failure = error
        is_at_its_end = failure is None and not self._feed.stopped
        self._feed.stop()
        if self._deadline is not None:
            self._queue.withdraw(self._deadline.camera)
            self.dropped_rows = self._deadline.camera.tracker.dropped_rows
        self._status.finished = is_at_its_end
        self._deadline = None  # Its pictures are freed now, not when cycles are next collected.
        self._on_end(failure)

    def _answer(self, frame: Frame) -> None:
        assert self._deadline is not None
        camera, period = self._deadline.camera, 1 / self._feed.fps
        if self._changes:
            self._changes.pop()(camera)
        result = self._deadline.answer(frame, period)
        result.costs["decode"], result.frozen = frame.decode_seconds, self._health.ailment == "frozen"
        result.blind = self._health.is_blind
        self._freshness.note(result, period, camera.config.max_age_ms / 1000)
        status, self._answered_at = self._status, self._queue.clock.now()
        status.size, status.fps, status.budget = frame.size, self._feed.fps, result.budget
        status.frames, status.dropped = status.frames + 1, status.dropped + result.dropped
        status.missed, status.shed = status.missed + result.missed, status.shed + result.shed
        status.detected, status.detection_age = status.detected + result.detected, result.detection_age
        status.still, status.stale = result.still, self._freshness.is_stale
        if not self._feed.stopped:
            self._on_result(camera.analyse(result))
            if result.detected:
                self.latest_detected = result.detected_frame, result.detections
            self.latest = result
            self.latencies.append(result.latency or 0.0)
        if self._health.is_due(frame):
            with self._queue.gate:  # It lets go of the GIL many times.
                self._health.watch(frame)
