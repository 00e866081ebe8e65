"""A camera in the live loop: from the newest frame of its feed to a result with its events."""

import dataclasses
import math
import threading
from collections import deque
from collections.abc import Callable
from functools import partial

from edge_mot.core.frame import Frame
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.deadline import Deadline
from edge_mot.pipeline.schedules.frame_thread import FrameThread
from edge_mot.pipeline.schedules.freshness import Freshness
from edge_mot.pipeline.schedules.sharing import DetectorQueue
from edge_mot.pipeline.schedules.status import CameraStatus
from edge_mot.video.feed import Feed
from edge_mot.video.health import PictureHealth

_CLOSE_CALL = 0.85
"""Of a frame's budget."""


class LiveCamera:
    """Its feed decodes on a thread of its own. The loop's `thread` answers its frames, and calls `on_result`.

    `build` is called once, with the rate of the first connection.
    """

    def __init__(
        self,
        name: str,
        feed: Feed,
        health: PictureHealth,
        queue: DetectorQueue,
        thread: FrameThread,
        build: Callable[[float], Camera],
        on_result: Callable[[Result], None],
        on_end: Callable[[BaseException | None], None],
    ) -> None:
        self.dropped_rows = 0
        self.feed, self._queue, self._thread, self._build = feed, queue, thread, build
        self._on_result, self._on_end = on_result, on_end
        self._wake = partial(thread.wake, self)
        self._deadline: Deadline | None = None
        self._unanswered: Frame | None = None
        """The frame that has been begun."""
        self._begun_index = -1
        self._health, self._freshness = health, Freshness()
        self._changes: deque[Callable[[Camera], None]] = deque(maxlen=1)
        self._answered_at: float | None = None
        self._status = CameraStatus(name, feed.name)
        self._ended = threading.Event()
        feed.start(self._get_ready, self._wake)

    @property
    def has_finished(self) -> bool:
        """Whether it is a file that has played to its end."""
        return self._status.finished

    def status(self) -> CameraStatus:
        feed, answered_at = self.feed, self._answered_at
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
            hazy=ailment == "hazy",
            moved=ailment == "moved",
            ailing_seconds=newest.time - self._health.since if ailment and (newest := feed.newest) else 0.0,
        )

    def oldest_unanswered(self) -> float:
        """When that frame was captured; infinity if there is none."""
        newest = self._new_frame()
        frame = self._unanswered or newest
        return frame.captured if frame else math.inf

    def change(self, configure: Callable[[Camera], None]) -> None:
        """Have the loop's thread call this before the camera's next frame."""
        self._changes.append(configure)

    def stop(self) -> None:
        self.feed.stop()
        self._wake()

    def join(self, until: float) -> None:
        """Wait for the last callback."""
        if self._thread is not threading.current_thread():
            self._ended.wait(until - self._queue.clock.now())

    def waits_until(self) -> float | None:
        return self._deadline.until if self._unanswered and self._deadline else None

    def advance(self) -> None:
        if self._ended.is_set():
            return
        try:
            has_ended = self.feed.has_ended  # First, so that the last frame is not missed.
            if self._deadline and not self.feed.stopped:
                self._answer(self._deadline)
            if self.feed.stopped or (has_ended and not self._unanswered):
                self._end(self.feed.failure)
        except BaseException as error:
            self._end(error)

    def _get_ready(self, fps: float) -> None:
        self._deadline = self._deadline or Deadline(self._queue, self._build(fps), self._wake)

    def _new_frame(self) -> Frame | None:
        newest = self.feed.newest
        return newest if newest and newest.index > self._begun_index else None

    def _answer(self, deadline: Deadline) -> None:
        frame = self._new_frame()
        if self._unanswered and (frame or not deadline.should_wait()):
            self._finish(deadline)
        if frame:
            self._unanswered, self._begun_index = frame, frame.index
            if self._changes:
                self._changes.pop()(deadline.camera)
            deadline.begin(frame, 1 / self.feed.fps, self._thread.load)
            if not deadline.should_wait():
                self._finish(deadline)

    def _finish(self, deadline: Deadline) -> None:
        result, camera, now = deadline.finish(), deadline.camera, self._queue.clock.now
        frame, status, tracked = result.frame, self._status, now()
        self._freshness.note(result, 1 / self.feed.fps, camera.config.max_age_ms / 1000)
        is_stale = self._freshness.is_stale
        result.problem = "slow" if is_stale or result.detection_age is None else None
        camera.analyse(result)
        self._answered_at = now()
        result.latency = self._answered_at - frame.captured
        result.costs["events"], result.costs["decode"] = self._answered_at - tracked, frame.decode_seconds
        if result.latency > _CLOSE_CALL * (result.budget or math.inf):
            self._thread.note_close_call()
        self._on_result(result)
        status.size, status.fps, status.budget = frame.size, self.feed.fps, result.budget
        status.frames, status.dropped = status.frames + 1, status.dropped + result.dropped
        status.missed, status.shed = status.missed + result.missed, status.shed + result.shed
        status.detected, status.detection_age = status.detected + result.detected, result.detection_age
        status.still, status.stale = result.still, is_stale
        self._unanswered = None

    def _end(self, failure: BaseException | None) -> None:
        is_at_its_end = failure is None and not self.feed.stopped
        self.feed.stop()
        if self._deadline is not None:
            self._queue.withdraw(self._deadline.camera)
            self.dropped_rows = self._deadline.camera.tracker.dropped_rows
        self._status.finished = is_at_its_end
        # Its pictures are freed now, not when cycles are next collected.
        self._deadline = self._unanswered = self.feed.newest = None
        self._ended.set()
        self._on_end(failure)
