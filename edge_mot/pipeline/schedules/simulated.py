"""The live schedule on a simulated clock, where only the detector takes time."""

from collections.abc import Callable, Generator, Iterable

from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector, ready
from edge_mot.core.frame import Frame
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.deadline import Deadline
from edge_mot.pipeline.schedules.sharing import DetectorQueue
from edge_mot.pipeline.schedules.timing import SteadyClock

_TIE = 1e-6
"""A frame that arrives this close to the end of a detection is there in time to be taken next."""


class SimulatedClock(SteadyClock):
    """A clock that moves only when asked to, and runs the detector, which takes `delay(frame)` seconds."""

    def __init__(self, detector: Detector, delay: Callable[[Frame], float]) -> None:
        self.queue = DetectorQueue(self)
        self._detector, self._delay = detector, delay
        self._now = 0.0
        self._running: tuple[float, Detections] | None = None

    def now(self) -> float:
        return self._now

    def step(self, until: float) -> None:
        """Start or end a detection, or else move on to `until`."""
        if self._running is None and (offers := self.queue.take()):
            camera, frame, *_ = offers[0]
            self._running = self._now + self._delay(frame), camera.detect(self._detector, frame)
        elif self._running is None or self._running[0] > until - _TIE:
            self._now = until
        else:
            (ends, detections), self._running = self._running, None
            self._now = max(self._now, ends)
            self.queue.finish([ready(detections)])

    def advance(self, until: float) -> None:
        while self._now < until:
            self.step(until)

    def answer(self, deadline: Deadline, frame: Frame, period: float) -> Result:
        """The result for a frame that arrives at its own time."""
        self.advance(frame.time)
        frame.captured = frame.time
        deadline.begin(frame, period)
        while deadline.should_wait():
            self.step(deadline.until)
        return deadline.finish()


def simulate(
    frames: Iterable[Frame],
    camera: Camera,
    detector: Detector,
    delay: Callable[[Frame], float],
    period: float,
) -> Generator[Result, None, None]:
    """Answer each frame as the live loop would, if it arrived at its own time. No frame is dropped."""
    clock = SimulatedClock(detector, delay)
    deadline = Deadline(clock.queue, camera)
    for frame in frames:
        result = clock.answer(deadline, frame, period)
        # The step's own timings are real, and would differ from run to run.
        result.costs = {stage: time for stage, time in result.costs.items() if stage in ("wait", "detector")}
        yield result
