"""The live schedule on a simulated clock, where only the detector takes time."""

import dataclasses
import threading
from collections.abc import Callable, Generator, Iterable

from edge_mot.core.detections import Detections
from edge_mot.pipeline.camera import FrameStep
from edge_mot.pipeline.camera_detector import CameraDetector
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.deadline import Lane
from edge_mot.pipeline.schedules.sharing import Clock, Schedule
from edge_mot.video import Frame

_TIE = 1e-6
"""A frame that arrives this close to the end of a detection is there in time to be taken next."""


class SimulatedClock(Clock):
    """Time passes only when asked to. Meanwhile it runs the detector, which takes `delay(frame)` seconds."""

    def __init__(self, delay: Callable[[Frame], float]) -> None:
        self.schedule = Schedule(self)
        self._delay = delay
        self._now = 0.0
        self._running: tuple[float, Detections] | None = None

    def now(self) -> float:
        return self._now

    def wait(self, change: threading.Condition, until: float) -> None:
        if self._running is None and (job := self.schedule.take()):
            seat, frame = job
            self._running = self._now + self._delay(frame), seat.detect(frame)
        elif self._running is None or self._running[0] > until - _TIE:
            self._now = until
        else:
            (ends, detections), self._running = self._running, None
            self._now = max(self._now, ends)
            self.schedule.finish(detections)

    def advance(self, until: float) -> None:
        while self._now < until:
            self.wait(self.schedule.change, until)


def simulate(
    frames: Iterable[Frame],
    step: FrameStep,
    detector: CameraDetector,
    *,
    delay: Callable[[Frame], float],
    budget: float,
    period: float,
    stride: int = 1,
) -> Generator[Result, None, None]:
    """Answer each frame as the live loop would, if it arrived at its own time. No frame is dropped."""
    clock = SimulatedClock(delay)
    lane = Lane(clock.schedule, step, detector, stride)
    for frame in frames:
        clock.advance(frame.time)
        result = lane.answer(frame, frame.time, budget, period)
        # The step's own timings are real, and would differ from run to run.
        costs = {stage: seconds for stage, seconds in result.costs.items() if stage in ("wait", "detector")}
        yield dataclasses.replace(result, costs=costs)
