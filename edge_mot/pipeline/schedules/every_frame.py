"""The schedule for files: every frame is answered, and the result never depends on timing."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

from edge_mot.core.detections import Detections
from edge_mot.core.detector import Detector, Request
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.read_ahead import ReadAhead

_MOST_AHEAD = 6


def track_in_step(
    frames: Iterable[Frame], camera: Camera, detector: Detector
) -> Generator[Result, None, None]:
    """Yield each frame's result before the next is asked for, all on the caller's thread."""
    for frame in frames:
        camera.advance(frame)
        found = None if frame.index % camera.config.detect_every else camera.detect(detector, frame)
        yield camera.track(frame, found)


def track_every_frame(
    frames: Iterable[Frame], camera: Camera, detector: Detector
) -> Generator[Result, None, None]:
    """Yield each frame's result, keeping the detector busy.

    While it works on one frame, a thread decodes and scales the next ones, and the caller's thread tracks
    and writes those before.
    """
    held: deque[tuple[Frame, Detections | None]] = deque()  # Until the detector has more work.
    submitted: deque[Frame] = deque()
    stride = camera.config.detect_every
    in_flight = detector.in_flight if stride == 1 else 1

    def scaled(frame: Frame) -> tuple[Frame, Request | None]:
        camera.view(frame)
        return frame, None if frame.index % stride else camera.request(detector, frame)

    def answers() -> Iterator[Result]:
        while held:
            yield camera.track(*held.popleft())

    def collect(leaving: int) -> Iterator[Result]:
        while len(submitted) > leaving:
            yield from answers()
            frame = submitted.popleft()
            camera.advance(frame)
            held.append((frame, camera.describe(frame, detector.collect())))

    with closing(ReadAhead(map(scaled, frames), min(stride + 1, _MOST_AHEAD))) as upcoming:
        while True:
            # If the source is the slow part, do not wait for it.
            if not upcoming.ready or len(held) > _MOST_AHEAD:
                yield from answers()
            try:
                frame, request = next(upcoming)
            except (StopIteration, EdgeMotError) as end:  # The frames before a fault are answered first.
                yield from collect(leaving=0)
                yield from answers()
                if isinstance(end, StopIteration):
                    return
                raise
            if request is None:
                held.append((frame, None))
                continue
            detector.submit(*request)
            submitted.append(frame)
            yield from collect(leaving=in_flight - 1)
