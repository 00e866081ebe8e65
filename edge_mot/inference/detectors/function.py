"""A user's own function as the detector."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from edge_mot.core.detections import Detections, as_rows, names_of
from edge_mot.core.detector import Detector, Request
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Image, Window

DetectorFunction = Callable[[Image], Any]
"""From a BGR image to N×5 or N×6 rows, or supervision's `Detections`."""


def own_detections(answer: Any) -> Detections:
    """A copy of a program's boxes. A mistake is a ValueError."""
    rows = as_rows(answer).copy()
    if (rows[:, :4] > 0).any() and (abs(rows[:, :4]) <= 1).all():
        raise ValueError("the boxes are fractions of the frame; they must be in pixels")
    return Detections(rows, names=names_of(answer))


class FunctionDetector(Detector):
    """A detector that calls a function on each picture. Whatever the function raises is left as it is."""

    def __init__(self, function: DetectorFunction, class_names: Sequence[str] = (), doubt: str = "") -> None:
        name = getattr(function, "__name__", type(function).__name__)
        super().__init__(class_names, f"the function {name}", cameras=sys.maxsize)  # It remembers nothing.
        self._function = function
        self.doubt = doubt
        """Why `class_names` cannot be right, unless the boxes come with names of their own."""

    def prepare(self, frame: Frame, window: Window | None = None) -> tuple[Image, Window]:
        return frame.bgr(window=window), window or (0, 0, *frame.size)

    def _finish(self, request: Request) -> Detections:
        image, (left, top, _, _) = request.prepared
        answer = self._function(image)
        try:
            found = own_detections(answer)
        except ValueError as error:
            raise EdgeMotError(f"{self.description} gave a wrong answer: {error}") from error
        found.rows[:, :4] += left, top, left, top
        return found
