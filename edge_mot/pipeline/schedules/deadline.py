"""One camera's frames against their deadline: what is done for each, and what is left out."""

import math
from collections.abc import Callable

from edge_mot.core.detector import Request
from edge_mot.core.frame import Frame
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.sharing import DetectorQueue, Offer
from edge_mot.pipeline.schedules.stillness import Stillness
from edge_mot.pipeline.schedules.timing import Recent

_SPARE = 0.3
"""The share of the budget that no wait may use: a thread wakes late on a busy machine."""
_RETRY_AFTER = 15
"""Frames without flow, after which it is timed afresh."""
_LONGEST_REST = 1.0
"""The most seconds between a still camera's detections."""


class Deadline:
    """The keeper of one camera's budget, on the queue's clock.

    Work is shed in this order: the frame's own detection, the wait for a late one, flow and camera motion.
    With `prepare`, each frame that is offered comes with its request.
    """

    def __init__(
        self, queue: DetectorQueue, camera: Camera, prepare: Callable[[Frame], Request] | None = None
    ) -> None:
        self.camera = camera
        self._queue, self._prepare = queue, prepare
        self._stillness = Stillness(camera)
        # No track may be given up for want of a look.
        self._rest = min(_LONGEST_REST, camera.tracker.settings.lost_seconds)
        self._tracking = Recent()
        self._shed_in_a_row = 0
        self._last_index = -1
        self._was_still, self._rested_at = False, -math.inf

    def answer(self, frame: Frame, period: float) -> Result:
        """The result for a frame. Waiting stops before the next one is due, `period` seconds later."""
        camera, queue, now = self.camera, self._queue, self._queue.clock.now
        budget = camera.config.budget_ms / 1000 if camera.config.budget_ms else period
        until = frame.captured + (1 - _SPARE) * min(budget, period) - self._tracking.share(0.9)
        with queue.gate:
            started = now()
            camera.view_for_cues(frame)  # First, because a picture is scaled by one thread at a time.
            still = self._stillness.is_still(frame)
            if queue.wants(camera, frame, period, self._rest if still else 0):
                request = self._prepare(frame) if self._prepare else None
                queue.offer(Offer(camera, frame, request, until), urgent=self._was_still and not still)
            prepared = now()

        found = queue.collect(camera, until)

        with queue.gate:
            collected = now()
            shed = self._sheds(frame.captured + budget - collected)
            detections, read = found.answer() if found else None, now()
            result = camera.track(frame, detections, found.frame if found else None, shed)
            answered = now()
        if not shed:
            self._tracking.add(answered - collected)

        costs = {"queue": started - frame.captured, "scale": prepared - started, "wait": collected - prepared}
        costs |= {"detector": found.seconds + read - collected} if found else {}
        result.costs = costs | result.costs
        result.latency, result.budget, result.shed = answered - frame.captured, budget, shed
        result.dropped, self._last_index = frame.index - self._last_index - 1, frame.index
        self._note_rest(result, still)
        return result

    def _note_rest(self, result: Result, still: bool) -> None:
        self._stillness.note(result)
        result.still = self._was_still = still
        if result.detection_age is not None:
            if still and result.detection_age <= self._rest:
                self._rested_at = result.time
            result.detection_lag = min(result.detection_age, result.time - self._rested_at)

    def _sheds(self, seconds_left: float) -> bool:
        if self._tracking.share(0.5) <= seconds_left:
            self._shed_in_a_row = 0
            return False
        self._shed_in_a_row += 1
        if self._shed_in_a_row % _RETRY_AFTER == 0:
            self._tracking = Recent()
        return True
