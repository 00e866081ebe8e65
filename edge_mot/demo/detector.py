"""A detector that is just clever enough for the demo's scene: it looks for coats, by their colours."""

import cv2
import numpy as np

from edge_mot.core.types import Image
from edge_mot.demo.scene import COAT_AREA, COAT_CENTRE, COATS, stature_at
from edge_mot.inference.detectors.function import FunctionDetector

_SHRINK = 2
_TOLERANCE = 28
_LEAST_SHOWN = 0.5


class CoatDetector(FunctionDetector):
    """The demo's detector, under a description that a newcomer can read."""

    def __init__(self) -> None:
        super().__init__(find_coats, ["person"])
        self.description = "detecting people by the colours of their coats, which works only in this scene"


def find_coats(image: Image) -> list[tuple[float, ...]]:
    """Like a network, it doubts a person who is partly covered, and misses one who is mostly covered.

    The tracker gets boxes and scores alone: it never learns which colour was found.
    """
    small = cv2.resize(image, None, fx=1 / _SHRINK, fy=1 / _SHRINK, interpolation=cv2.INTER_AREA)
    rows: list[tuple[float, ...]] = []
    for colour in np.array(COATS):
        mask = cv2.inRange(small, colour - _TOLERANCE, colour + _TOLERANCE)
        # Where two other colours meet, a thin line may pass for this one.
        solid = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        x, y, width, height = (_SHRINK * side for side in cv2.boundingRect(solid))
        middle = y + height / 2
        stature = stature_at(middle + (1 - COAT_CENTRE) * stature_at(middle))
        shown = cv2.countNonZero(solid) * _SHRINK**2 / (COAT_AREA * stature**2)
        if shown >= _LEAST_SHOWN:
            top = middle - COAT_CENTRE * stature
            rows.append((x, top, x + width, top + stature, 0.9 * min(shown, 1) ** 2, 0))
    return sorted(rows)
