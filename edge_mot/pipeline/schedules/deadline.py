"""One camera's frames against their deadline: what is done for each, and what is left out."""

import dataclasses

from edge_mot.pipeline.camera import FrameStep
from edge_mot.pipeline.camera_detector import CameraDetector
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.sharing import Recent, Schedule, Seat
from edge_mot.video import Frame

_SPARE = 0.3
"""The share of the budget that no wait may use: a thread wakes late on a busy machine."""
_RETRY_AFTER = 15
"""Frames without flow, after which it is timed afresh."""


class Lane:
    """Answers frames within a budget, on the schedule's clock.

    Work is shed in this order: the frame's own detection, the wait for a late one, flow and camera motion.
    """

    def __init__(
        self, schedule: Schedule, step: FrameStep, detector: CameraDetector, stride: int = 1
    ) -> None:
        self._schedule = schedule
        self._step = step
        self._seat = Seat(detector, step.describe, stride)
        self._observing, self._tracking = Recent(), Recent()
        self._shed_in_a_row = 0
        self._last_index = -1

    def answer(self, frame: Frame, decoded_at: float, budget: float, period: float) -> Result:
        """The result for a frame. Waiting stops before the next one is due, `period` seconds later."""
        now = self._schedule.clock.now
        started = now()
        self._step.prepare(frame)  # First, because a picture is scaled by one thread at a time.
        self._schedule.offer(self._seat, frame)
        prepared = now()

        shed = self._sheds(decoded_at + budget - prepared)
        self._step.observe(frame, shed=shed)
        observed = now()
        if not shed:
            self._observing.add(observed - prepared)

        until = decoded_at + (1 - _SPARE) * min(budget, period) - self._tracking.share(0.9)
        found = self._schedule.collect(self._seat, until)
        collected = now()
        if found is None:
            result = self._step(frame, None)
        else:
            result = self._step(frame, found.detections, None if found.frame is frame else found.frame)
        answered = now()
        self._tracking.add(answered - collected)

        costs = {"queue": started - decoded_at, "scale": prepared - started, "wait": collected - observed}
        if found is not None:
            costs["detector"] = found.seconds
        dropped, self._last_index = frame.index - self._last_index - 1, frame.index
        return dataclasses.replace(
            result,
            costs=costs | result.costs,
            latency=answered - decoded_at,
            budget=budget,
            dropped=dropped,
            shed=shed,
        )

    def close(self) -> None:
        self._schedule.withdraw(self._seat)

    def _sheds(self, seconds_left: float) -> bool:
        if self._observing.share(0.5) + self._tracking.share(0.5) <= seconds_left:
            self._shed_in_a_row = 0
            return False
        self._shed_in_a_row += 1
        if self._shed_in_a_row % _RETRY_AFTER == 0:
            self._observing = Recent()
        return True
