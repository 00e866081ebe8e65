"""Whether a live camera has anything new to show its detector."""

import math
from collections import deque

import numpy as np

from edge_mot.core.frame import Frame
from edge_mot.core.types import Array, Image
from edge_mot.kernels import iou_matrix
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.region import region_mask
from edge_mot.pipeline.result import Result

_LEAST_CHANGES = {2: 6.0, 3: 2.0}
"""In grey levels, for two levels of the cues' pyramid: 160×90 for small things, and 80×45 for faint ones."""
_SURE_CHANGE, _NOISES = 24.0, 8.0
"""On a noisy picture, a pixel must differ by `_NOISES` times what the mean pixel does, up to this."""
_LEAST_SCORE, _SAME_PLACE, _REMEMBERED = 0.2, 0.6, 8
"""A detection is news unless one of the last so many frames' overlaps it by so much."""
_SETTLING_SECONDS = 1.0
"""What has just come, and stopped, needs a few detections to get its track."""
_MOVING = 0.2
"""In a box's widths a second."""
_GLANCE_SECONDS = 0.5


class Stillness:
    """A watch on one camera's picture, detections and tracks.

    A picture is compared with the one at the last change, not with the last frame, so creeping adds up.
    """

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._reference: list[Image] | None = None
        self._found: deque[Array] = deque(maxlen=_REMEMBERED)
        self._changed_at = self._detected_at = self._moving_until = -math.inf

    def is_still(self, frame: Frame) -> bool:
        """Whether nothing has happened for a while, and the detector has seen the picture as it is."""
        pictures = self._pictures(frame) if frame.has_pixels and self._moving_until == -math.inf else None
        reference = self._reference
        if not pictures or not reference or any(map(_differs, pictures, reference, _LEAST_CHANGES.values())):
            self._reference, self._changed_at = pictures, frame.time
        return frame.time >= self._changed_at + _SETTLING_SECONDS and self._detected_at >= self._changed_at

    def note(self, result: Result) -> None:
        """Take a frame's detections and tracks. Tracks that move are looked at only now and then."""
        if result.detections is not None:
            if result.time >= self._changed_at + _SETTLING_SECONDS and self._is_news(result.detections.rows):
                self._changed_at = result.time  # The detector sees more than a small grey picture shows.
            self._found.append(result.detections.rows)
        if result.time >= self._moving_until:
            boxes = result.tracks.boxes
            moving = (np.hypot(*result.velocities.T) > _MOVING * (boxes[:, 2] - boxes[:, 0])).any()
            self._moving_until = result.time + _GLANCE_SECONDS if moving else -math.inf
        if result.detection_age is not None:
            self._detected_at = result.time - result.detection_age

    def _is_news(self, rows: Array) -> bool:
        least = min(_LEAST_SCORE, self._camera.tracker.settings.high_score or 1)
        boxes, known = rows[rows[:, 4] >= least, :4], np.vstack([rows[:0], *self._found])[:, :4]
        return bool((iou_matrix(boxes, known).max(axis=1, initial=0) < _SAME_PLACE).any())

    def _pictures(self, frame: Frame) -> list[Image]:
        """Its pixels in the camera's region, at each level."""
        pyramid, config = self._camera.view(frame).pyramid, self._camera.config
        pictures = [pyramid[level] for level in _LEAST_CHANGES]
        if not config.crop and not config.ignore:
            return pictures
        return [own[region_mask(config.crop, tuple(config.ignore), own.shape[::-1])] for own in pictures]


def _differs(picture: Image, reference: Image, least: float) -> bool:
    if picture.shape != reference.shape:
        return True
    changes = np.maximum(picture, reference) - np.minimum(picture, reference)
    most = int(changes.max(initial=0))
    return most > least and most > min(_NOISES * float(changes.mean()), _SURE_CHANGE)
