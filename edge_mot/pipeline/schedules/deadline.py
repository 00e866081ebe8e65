"""One camera's frames against their deadline: what is done for each, and what is left out."""

from edge_mot.core.frame import Frame
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.sharing import DetectorQueue, Recent

_SPARE = 0.3
"""The share of the budget that no wait may use: a thread wakes late on a busy machine."""
_RETRY_AFTER = 15
"""Frames without flow, after which it is timed afresh."""


class Deadline:
    """The keeper of one camera's budget, on the queue's clock.

    Work is shed in this order: the frame's own detection, the wait for a late one, flow and camera motion.
    """

    def __init__(self, queue: DetectorQueue, camera: Camera) -> None:
        self.camera = camera
        self._queue = queue
        self._advancing, self._tracking = Recent(), Recent()
        self._shed_in_a_row = 0
        self._last_index = -1

    def answer(self, frame: Frame, period: float) -> Result:
        """The result for a frame. Waiting stops before the next one is due, `period` seconds later."""
        camera, now = self.camera, self._queue.clock.now
        budget = camera.config.budget_ms / 1000 if camera.config.budget_ms else period
        started = now()
        camera.view(frame)  # First, because a picture is scaled by one thread at a time.
        self._queue.offer(camera, frame)
        prepared = now()

        shed = self._sheds(frame.captured + budget - prepared)
        camera.advance(frame, shed=shed)
        advanced = now()
        if not shed:
            self._advancing.add(advanced - prepared)

        until = frame.captured + (1 - _SPARE) * min(budget, period) - self._tracking.share(0.9)
        found = self._queue.collect(camera, until)
        collected = now()
        result = camera.track(frame, found.detections, found.frame) if found else camera.track(frame, None)
        answered = now()
        self._tracking.add(answered - collected)

        costs = {"queue": started - frame.captured, "scale": prepared - started, "wait": collected - advanced}
        result.costs = costs | ({"detector": found.seconds} if found else {}) | result.costs
        result.latency, result.budget, result.shed = answered - frame.captured, budget, shed
        result.dropped, self._last_index = frame.index - self._last_index - 1, frame.index
        return result

    def _sheds(self, seconds_left: float) -> bool:
        if self._advancing.share(0.5) + self._tracking.share(0.5) <= seconds_left:
            self._shed_in_a_row = 0
            return False
        self._shed_in_a_row += 1
        if self._shed_in_a_row % _RETRY_AFTER == 0:
            self._advancing = Recent()
        return True
