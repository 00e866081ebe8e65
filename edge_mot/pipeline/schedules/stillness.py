"""Whether a live camera has anything new to show its detector."""

import math

import numpy as np

from edge_mot.core.frame import Frame
from edge_mot.core.types import Image
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.region import region_mask
from edge_mot.pipeline.result import Result

_LEVEL = 2
"""Of the cues' pyramid: about 160×90, where a sensor's noise has mostly been averaged away."""
_LEAST_CHANGE, _SURE_CHANGE, _NOISES = 6.0, 24.0, 8.0
"""A pixel has changed if it differs by `_NOISES` times what the mean pixel does, within these grey levels."""
_SETTLING_SECONDS = 1.0
"""What has just come, and stopped, needs a few detections to get its track."""
_MOVING = 0.2
"""In a box's widths a second."""
_GLANCE_SECONDS = 0.5


class Stillness:
    """A watch on one camera's picture and tracks.

    A picture is compared with the one at the last change, not with the last frame, so creeping adds up.
    """

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._reference: Image | None = None
        self._changed_at = self._detected_at = self._moving_until = -math.inf

    def is_still(self, frame: Frame) -> bool:
        """Whether nothing has happened for a while, and the detector has seen the picture as it is."""
        picture = self._picture(frame) if frame.has_pixels and self._moving_until == -math.inf else None
        if picture is None or self._reference is None or _differs(picture, self._reference):
            self._reference, self._changed_at = picture, frame.time
        return frame.time >= self._changed_at + _SETTLING_SECONDS and self._detected_at >= self._changed_at

    def note(self, result: Result) -> None:
        """Take a frame's tracks. While some move, they are looked at only now and then."""
        if result.time >= self._moving_until:
            boxes = result.tracks.boxes
            moving = (np.hypot(*result.velocities.T) > _MOVING * (boxes[:, 2] - boxes[:, 0])).any()
            self._moving_until = result.time + _GLANCE_SECONDS if moving else -math.inf
        if result.detection_age is not None:
            self._detected_at = result.time - result.detection_age

    def _picture(self, frame: Frame) -> Image:
        """Its pixels in the camera's region."""
        picture, config = self._camera.view(frame).pyramid[_LEVEL], self._camera.config
        if not config.crop and not config.ignore:
            return picture
        return picture[region_mask(config.crop, tuple(config.ignore), picture.shape[::-1])]


def _differs(picture: Image, reference: Image) -> bool:
    if picture.shape != reference.shape:
        return True
    changes = np.maximum(picture, reference) - np.minimum(picture, reference)
    most = int(changes.max(initial=0))
    return most > _LEAST_CHANGE and most > min(_NOISES * float(changes.mean()), _SURE_CHANGE)
