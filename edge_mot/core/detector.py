"""What every detector offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from edge_mot.core.detections import Detections
from edge_mot.inference.models.letterbox import Prepared, Size

if TYPE_CHECKING:
    from edge_mot.video import Frame

MIN_SCORE = 0.1
"""Weaker detections are dropped. The tracker makes use of everything from here up."""


class Detector(ABC):
    """Finds objects in frames. Open, use and close it on one thread; only `prepare` is for any thread."""

    class_names: tuple[str, ...]
    cameras: int
    size: Size
    """The width and height at which it looks at a frame."""
    in_flight = 1
    """How many frames may be submitted before the first is collected."""
    description: str
    """One line: what was recognised, its size, and the back end and precision that run it."""

    @abstractmethod
    def prepare(self, frame: "Frame") -> Prepared:
        """Scale a frame for this detector. It touches no engine, so a reader thread can do it ahead."""

    @abstractmethod
    def submit(self, prepared: Prepared, classes: Sequence[int] | None = None, camera: int = 0) -> None:
        """Start looking for the given classes (all of them by default). The CPU is free until `collect`.

        What is remembered from frame to frame is kept by `camera`. Give each camera's frames in order:
        a time that goes back means another camera, which starts afresh.
        """

    @abstractmethod
    def collect(self) -> Detections:
        """Wait for the oldest submitted frame's detections, best first."""

    @abstractmethod
    def close(self) -> None:
        """Free the detector's memory. Closing twice does no harm."""

    def _check_camera(self, camera: int) -> None:
        if not 0 <= camera < self.cameras:
            raise ValueError(f"camera must be from 0 to {self.cameras - 1}, not {camera}")

    def __enter__(self) -> "Detector":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
