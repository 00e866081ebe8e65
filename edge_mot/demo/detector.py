"""A detector that is just clever enough for the demo's scene: it looks for coats, by their colours."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge_mot.core.detections import Detections
from edge_mot.core.frame import Frame, Image
from edge_mot.demo.scene import COAT_AREA, COAT_CENTRE, COATS, stature_at

_SHRINK = 2
_TOLERANCE = 28
_LEAST_SHOWN = 0.5


class CoatDetector:
    """Like a network, it doubts a person who is partly covered, and misses one who is mostly covered.

    The tracker gets boxes and scores alone: it never learns which colour was found.
    """

    class_names = ("person",)
    description = "the demo's coat detector; OpenCV, on the CPU"

    def __init__(self) -> None:
        self._found = Detections(np.empty((0, 6)))

    def prepare(self, frame: Frame) -> Image:
        return frame.bgr((frame.size[0] // _SHRINK, frame.size[1] // _SHRINK))

    def submit(self, prepared: Image, classes: Sequence[int] | None = None) -> None:
        rows = []
        for colour in np.array(COATS):
            mask = cv2.inRange(prepared, colour - _TOLERANCE, colour + _TOLERANCE)
            # Where two other colours meet, a thin line may pass for this one.
            solid = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
            x, y, width, height = (_SHRINK * side for side in cv2.boundingRect(solid))
            middle = y + height / 2
            stature = stature_at(middle + (1 - COAT_CENTRE) * stature_at(middle))
            shown = cv2.countNonZero(solid) * _SHRINK**2 / (COAT_AREA * stature**2)
            if shown >= _LEAST_SHOWN:
                top = middle - COAT_CENTRE * stature
                rows.append((x, top, x + width, top + stature, 0.9 * min(shown, 1) ** 2, 0))
        self._found = Detections(np.array(sorted(rows), np.float64).reshape(-1, 6))

    def collect(self) -> Detections:
        return self._found
