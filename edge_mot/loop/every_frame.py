"""The schedule for files: every frame is detected, and the result never depends on timing."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any, Protocol

from edge_mot.detections import Detections
from edge_mot.errors import EdgeMotError
from edge_mot.loop.read_ahead import ReadAhead
from edge_mot.video import Frame


class Detector(Protocol):
    """What a schedule needs of a model, or of whatever stands in for one."""

    @property
    def class_names(self) -> Sequence[str]: ...
    @property
    def description(self) -> str: ...
    def prepare(self, frame: Frame) -> Any: ...
    def submit(self, prepared: Any, classes: Sequence[int] | None = None) -> None: ...
    def collect(self) -> Detections: ...


def detect_every_frame(
    frames: Iterable[Frame], detector: Detector, classes: Sequence[int] | None = None
) -> Generator[tuple[Frame, Detections], None, None]:
    """Yield each frame with its detections, keeping the detector busy.

    While the detector works on one frame, a thread decodes and scales the next ones, and the caller tracks
    and writes the one before.
    """
    with closing(ReadAhead((frame, detector.prepare(frame)) for frame in frames)) as upcoming:
        finished: list[tuple[Frame, Detections]] = []  # At most one, held until the detector has more work.
        while True:
            if finished and not upcoming.ready:  # The source is the slow part, so do not wait for it.
                yield finished.pop()
            try:
                frame, prepared = next(upcoming)
            except StopIteration:
                yield from finished
                return
            except EdgeMotError:
                yield from finished
                raise
            detector.submit(prepared, classes)
            if finished:
                yield finished.pop()
            finished.append((frame, detector.collect()))
