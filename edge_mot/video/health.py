"""Pictures that keep arriving, but show nothing."""

import math

import numpy as np

from edge_mot.core.frame import Frame
from edge_mot.core.types import Image

FROZEN_SECONDS, BLACK_SECONDS = 30.0, 5.0
_THUMBNAIL = (160, 90)
_DARK = 20
_DARK_SHARE = 0.98  # The rest may be the camera's clock and name.


class PictureHealth:
    """A watch on one frame a second. A working sensor's noise changes some pixel even of a still scene."""

    def __init__(self) -> None:
        self.frozen = self.black = False
        self._last: Image | None = None
        self._looked_at = -math.inf
        self._same_for = self._dark_for = 0.0

    def watch(self, frame: Frame) -> None:
        if frame.time < self._looked_at + 1 or not frame.has_pixels:
            return
        elapsed = min(frame.time - self._looked_at, 2.0)  # An outage is no evidence.
        image = frame.gray(_THUMBNAIL)
        same = self._last is not None and np.array_equal(image, self._last)
        self._same_for = self._same_for + elapsed if same else 0.0
        self._dark_for = self._dark_for + elapsed if (image < _DARK).mean() >= _DARK_SHARE else 0.0
        self._last, self._looked_at = image, frame.time
        self.black = self._dark_for >= BLACK_SECONDS
        self.frozen = self._same_for >= FROZEN_SECONDS and not self.black
