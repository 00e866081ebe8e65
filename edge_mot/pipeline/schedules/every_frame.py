"""The schedule for files: every frame is answered, and the result never depends on timing."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.pipeline.camera import FrameStep
from edge_mot.pipeline.camera_detector import CameraDetector
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.read_ahead import ReadAhead
from edge_mot.video import Frame

_MOST_AHEAD = 6


def track_every_frame(
    frames: Iterable[Frame], step: FrameStep, detector: CameraDetector, stride: int = 1
) -> Generator[Result, None, None]:
    """Yield each frame's result, keeping the detector busy with every `stride`-th.

    While it works on one frame, a thread decodes and scales the next ones, and the caller's thread tracks
    and writes those before.
    """
    held: deque[tuple[Frame, Detections | None]] = deque()  # Until the detector has more work.
    submitted: deque[Frame] = deque()
    in_flight = detector.in_flight if stride == 1 else 1

    def scaled(frame: Frame) -> tuple[Frame, Any]:
        step.prepare(frame)
        return frame, None if frame.index % stride else detector.prepare(frame)

    def answers() -> Iterator[Result]:
        while held:
            yield step(*held.popleft())

    def collect(leaving: int) -> Iterator[Result]:
        while len(submitted) > leaving:
            yield from answers()
            frame = submitted.popleft()
            step.observe(frame)
            held.append((frame, step.describe(frame, detector.collect(frame))))

    with closing(ReadAhead(map(scaled, frames), min(stride + 1, _MOST_AHEAD))) as upcoming:
        while True:
            # If the source is the slow part, do not wait for it.
            if not upcoming.ready or len(held) > _MOST_AHEAD:
                yield from answers()
            try:
                frame, prepared = next(upcoming)
            except StopIteration:
                yield from collect(leaving=0)
                yield from answers()
                return
            except EdgeMotError:
                yield from collect(leaving=0)
                yield from answers()
                raise
            if frame.index % stride:
                held.append((frame, None))
                continue
            detector.submit(prepared)
            submitted.append(frame)
            yield from collect(leaving=in_flight - 1)
