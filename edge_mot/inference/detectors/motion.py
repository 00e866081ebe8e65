"""A detector with no weights, for fixed cameras: whatever differs from the learnt background."""

import math
from collections import defaultdict

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_mot.core.classes import MOTION_CLASSES
from edge_mot.core.detections import Detections
from edge_mot.core.detector import MIN_SCORE, Detector, Request
from edge_mot.core.frame import Frame
from edge_mot.core.types import Size, Window
from edge_mot.inference.models.letterbox import Prepared, check_size, letterbox, size_for

_PIXELS = 512 * 384
"""The default working size: enough for a person a twentieth of the frame's height."""
_MEMORY_SECONDS = 60.0
"""The background's time constant. An object that stops fades into it in about a tenth of this."""
_SMALLEST_SHARE = 2e-4
"""A blob of less than this share of the picture is noise."""
_CLEAR_SHARE = 1e-3
"""A blob of this share of the picture is too large to be noise."""
_SOLID_FILL = 0.4
"""A real object fills at least this much of its box; leaves, wires and rain do not."""
_SCENE_CHANGE_SHARE = 0.6
"""If this much of the picture changes at once, it is the light or the camera, not an object."""
_FOREGROUND = 255  # MOG2 marks shadows with 127.


class MotionDetector(Detector):
    """A detector that learns each camera's background from its frames.

    A score says how much a blob looks like one whole object: large enough, and solid.
    """

    def __init__(self, frame_size: Size, size: Size | None = None, cameras: int = 1) -> None:
        if size is not None:
            check_size(size)
        self.size = size or size_for(frame_size, min(_PIXELS, math.prod(frame_size)), stride=2)
        description = "motion (background subtraction, for a fixed camera) at {}x{}".format(*self.size)
        super().__init__(MOTION_CLASSES, f"{description}; OpenCV {cv2.__version__}, on the CPU", cameras)
        self._backgrounds = defaultdict(lambda: _Background(self.size), {0: _Background(self.size)})

    def prepare(self, frame: Frame, window: Window | None = None) -> Prepared:
        # Stretched, so that the background still fits when the camera changes its resolution.
        return letterbox(frame, self.size, "stretch", window)

    def _finish(self, request: Request) -> Detections:
        prepared, classes, camera = request
        rows = _blobs(self._backgrounds[camera].foreground(prepared))
        rows[:, :4] = prepared.placement.to_frame(rows[:, :4])
        return Detections(rows if classes is None or 0 in classes else rows[:0])


class _Background:
    """One camera's scene with nothing in it."""

    def __init__(self, size: Size) -> None:
        self._subtractor = cv2.createBackgroundSubtractorMOG2()
        self._subtractor.apply(np.zeros((size[1], size[0], 3), np.uint8))  # It allocates on first use.
        self._frames_seen = 0
        self._last_time = 0.0

    def foreground(self, prepared: Prepared) -> NDArray[np.uint8]:
        """Learn from a frame, and mark with 1 the pixels that differ from the background."""
        if prepared.time < self._last_time:  # Another camera has taken this one's number.
            self._frames_seen = 0
        # After an outage, one frame must not become the background, along with everyone who is in it.
        elapsed, self._last_time = min(1.0, max(0.0, prepared.time - self._last_time)), prepared.time
        self._frames_seen += 1
        # A young background is the mean of what it has seen, so the first frame's objects soon leave it.
        rate = max(1 / (2 * self._frames_seen), -math.expm1(-elapsed / _MEMORY_SECONDS))
        mask = (self._subtractor.apply(prepared.image, learningRate=rate) == _FOREGROUND).view(np.uint8)
        if self._frames_seen == 1 or np.count_nonzero(mask) > _SCENE_CHANGE_SHARE * mask.size:
            self._subtractor.apply(prepared.image, learningRate=1)  # Start again from this picture.
            self._frames_seen = 1
            mask[:] = 0
        return np.asarray(mask, np.uint8)


def _blobs(mask: NDArray[np.uint8]) -> NDArray[np.float64]:
    """A foreground mask's objects as N×6 rows, best first."""
    speckless = cv2.medianBlur(mask, 3)  # An opening would also take thin legs and arms.
    # Taller than wide: it joins a body that a belt has cut in two, sooner than two people side by side.
    joined = cv2.morphologyEx(speckless, cv2.MORPH_CLOSE, np.ones((9, 3), np.uint8))
    x, y, width, height, area = np.asarray(cv2.connectedComponentsWithStats(joined)[2], np.float64)[1:].T
    largeness = np.log(area / (_SMALLEST_SHARE * mask.size)) / math.log(_CLEAR_SHARE / _SMALLEST_SHARE)
    solidity = area / (width * height) / _SOLID_FILL
    scores = 0.9 * largeness.clip(0, 1) * solidity.clip(0, 1)
    rows = np.column_stack([x, y, x + width, y + height, scores, np.zeros_like(x)])
    return rows[np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= MIN_SCORE)]]
