"""The schedule for files: every frame is answered, and the result never depends on timing."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

from edge_mot.core.detector import Answer, Detector, Request
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.read_ahead import ReadAhead

_MOST_AHEAD = 6
_BATCH_SPAN = 16
"""A batch is taken from at most this many frames, since all of them wait in memory for it."""


def track_in_step(
    frames: Iterable[Frame], camera: Camera, detector: Detector
) -> Generator[Result, None, None]:
    """Yield each frame's result before the next is asked for, all on the caller's thread."""
    for frame in frames:
        found = None if frame.index % camera.config.detect_every else camera.detect(detector, frame)
        yield camera.track(frame, found)


def track_every_frame(
    frames: Iterable[Frame], camera: Camera, detector: Detector, in_batches: bool = True
) -> Generator[Result, None, None]:
    """Yield each frame's result, keeping the detector busy.

    While it works on one batch, a thread decodes and scales the next frames, and the caller's thread tracks
    and writes those before. Batches are always filled, so that they are the same on every run.
    """
    stride = camera.config.detect_every
    size = max(1, min(detector.batch if in_batches else 1, _BATCH_SPAN // stride))
    in_flight = detector.in_flight if stride <= _BATCH_SPAN else 1
    waiting: deque[Frame] = deque()
    batch: list[Request] = []
    answers: deque[Answer] = deque()
    running = 0

    def scaled(frame: Frame) -> tuple[Frame, Request | None]:
        camera.view_for_cues(frame)
        return frame, None if frame.index % stride else camera.request(detector, frame)

    def results() -> Iterator[Result]:
        while waiting and (waiting[0].index % stride or answers):
            frame = waiting.popleft()
            yield camera.track(
                frame, None if frame.index % stride else camera.describe(frame, answers.popleft()())
            )

    def submit(leaving: int) -> Iterator[Result]:
        nonlocal batch, running
        if batch:
            detector.submit_batch(batch)
            batch, running = [], running + 1
        while running > leaving:
            yield from results()
            answers.extend(detector.collect_batch())
            running -= 1

    with closing(ReadAhead(map(scaled, frames), min(stride + 1, _MOST_AHEAD) + size - 1)) as upcoming:
        while True:
            # Results wait until the detector has more work, unless the source is the slow part.
            if not upcoming.ready or len(waiting) > _MOST_AHEAD:
                yield from results()
            try:
                frame, request = next(upcoming)
            except (StopIteration, EdgeMotError) as end:  # The frames before a fault are answered first.
                yield from submit(leaving=0)
                yield from results()
                if isinstance(end, StopIteration):
                    return
                raise
            waiting.append(frame)
            batch += [] if request is None else [request]
            if len(batch) == size:
                yield from submit(leaving=in_flight - 1)
