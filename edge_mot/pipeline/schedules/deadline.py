"""One camera's frames against their deadline: what is done for each, and what is left out."""

import math
from collections.abc import Callable
from typing import NamedTuple

from edge_mot.core.frame import Frame
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.sharing import DetectorQueue, Offer
from edge_mot.pipeline.schedules.stillness import Stillness
from edge_mot.pipeline.schedules.timing import Recent

_SPARE = 0.3
"""The share of the budget that no wait may use: a thread wakes late on a busy machine."""
_PRESSED, _FULL = 0.78, 0.88
"""From the first load on, flow is shed, and detections are rationed ever more up to the second."""
_BEHIND = 0.3
"""A frame that has queued for this share of its budget gets the least work that it can."""
_RETRY_AFTER = 15
"""Frames without flow, after which it is timed afresh."""
_LONGEST_REST = 1.0
"""The most seconds between a still camera's detections."""


class _Begun(NamedTuple):
    frame: Frame
    budget: float
    started: float
    prepared: float
    is_still: bool
    is_hurried: bool


class Deadline:
    """The keeper of one camera's budget, on the queue's clock.

    A frame goes through `begin`, and through `finish` once `should_wait` is false. Nothing here blocks, so
    one thread can keep many cameras' deadlines. `on_served` is called when detections have come.

    A slow detector is not waited for. A processor that is short of time sheds flow and camera motion first,
    and then all the detections that the camera can do without.
    """

    def __init__(
        self, queue: DetectorQueue, camera: Camera, on_served: Callable[[], None] = lambda: None
    ) -> None:
        self.camera = camera
        self.until = -math.inf
        """When the frame that was last begun stops waiting."""
        self._queue, self._on_served = queue, on_served
        self._begun: _Begun | None = None
        self._stillness = Stillness(camera)
        # No track may be given up for want of a look.
        self._rest = min(_LONGEST_REST, camera.tracker.settings.lost_seconds)
        self._tracking = Recent()
        self._shed_in_a_row = 0
        self._last_index = -1
        self._was_still, self._rested_at = False, -math.inf

    def begin(self, frame: Frame, period: float, load: float = 0.0) -> None:
        """Offer a frame to the detector. It stops waiting before the next is due, `period` later.

        `load` is the share of its time for which the calling thread has lately had work.
        """
        camera, queue, started = self.camera, self._queue, self._queue.clock.now()
        budget = camera.config.budget_ms / 1000 if camera.config.budget_ms else period
        self.until = frame.captured + (1 - _SPARE) * min(budget, period) - self._tracking.share(0.9)
        load = _FULL if started - frame.captured > _BEHIND * budget else min(load, _FULL)
        if is_hurried := load > _PRESSED:
            # By degrees, since all the cameras would otherwise come back together, and make each other late.
            longest = min(camera.config.max_age_ms / 2000, self._rest)
            share = 1 if self._was_still else (load - _PRESSED) / (_FULL - _PRESSED)
            is_still, rest = False, longest * share
        else:
            camera.view_for_cues(frame)  # First, because a picture is scaled by one thread at a time.
            is_still = self._stillness.is_still(frame)
            rest = self._rest if is_still else 0
            is_urgent, self._was_still = self._was_still and not is_still, is_still
        if queue.wants(camera, frame, period, rest):
            queue.offer(Offer(camera, frame, self.until, self._on_served), not is_hurried and is_urgent)
        self._begun = _Begun(frame, budget, started, queue.clock.now(), is_still, is_hurried)

    def should_wait(self) -> bool:
        """Whether more detections should be done in time for the frame."""
        return self._queue.clock.now() < self.until and self._queue.expected(self.camera) <= self.until

    def finish(self) -> Result:
        """The frame's result, from the newest detections that have come."""
        assert self._begun is not None
        (frame, budget, started, prepared, is_still, is_hurried), self._begun = self._begun, None
        found, now = self._queue.collect(self.camera), self._queue.clock.now
        collected = now()
        shed = is_hurried or self._sheds(frame.captured + (1 - _SPARE / 2) * budget - collected)
        detections, read = found.answer() if found else None, now()
        result = self.camera.track(frame, detections, found.frame if found else None, shed)
        answered = now()
        if not shed:
            self._tracking.add(answered - collected)

        costs = {"queue": started - frame.captured, "scale": prepared - started, "wait": collected - prepared}
        if found:
            costs["detector"] = found.seconds + read - collected
        result.costs = costs | result.costs
        result.latency, result.budget, result.shed = answered - frame.captured, budget, shed
        result.dropped, self._last_index = frame.index - self._last_index - 1, frame.index
        self._note_rest(result, is_still)
        return result

    def _note_rest(self, result: Result, still: bool) -> None:
        self._stillness.note(result)
        result.still = still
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
