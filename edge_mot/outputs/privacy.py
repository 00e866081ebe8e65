"""What must not be seen in a picture that leaves the process."""

from collections import deque

import cv2
import numpy as np

from edge_mot.config import CameraConfig, Site
from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Array, Image, Size
from edge_mot.pipeline.region import region_mask

_HELD_SECONDS, _HELD_EVERY = 2.0, 0.25
"""The boxes of a few frames a second stay blurred, since a detector misses its object now and then."""
_MARGIN_OF_BOX, _CELLS_OF_BOX, _CELLS_OF_FRAME = 0.15, 4, 14
_SKETCH, _CHANGE = (160, 90), 14


def check_pictures_are_on(site: Site) -> None:
    if site.pictures == "off":
        raise EdgeMotError('the config has pictures = "off", so no video is written')


class Veil:
    """One camera's masks, and its blur if the site asks for that. `note` it the detected frames in order."""

    def __init__(self, site: Site, camera: CameraConfig) -> None:
        self._camera, self._blurs = camera, site.pictures != "plain"
        self._misses_the_still = site.detector.model.lower() == "motion"
        self._boxes: deque[tuple[float, Array]] = deque()
        self._detected: Frame | None = None

    def note(self, frame: Frame | None, found: Detections | None) -> None:
        if self._blurs and frame is not None and found is not None:
            self._detected = frame
            boxes = np.vstack([found.rows[:, :4], found.unwanted[:, :4]]) / (frame.size * 2)
            if len(self._boxes) > 1 and self._boxes[-1][0] - self._boxes[-2][0] < _HELD_EVERY:
                self._boxes.pop()
            self._boxes.append((frame.time, boxes))
            while not 0 <= frame.time - self._boxes[0][0] <= _HELD_SECONDS:
                self._boxes.popleft()

    def picture(self, frame: Frame, size: Size, tracks: Array | None = None) -> Image:
        """A frame as it may be shown. `tracks` are boxes in its pixels."""
        image = self.mask(frame.bgr(size))
        if not self._blurs:
            return image
        boxes = [own for _, own in self._boxes] + ([] if tracks is None else [tracks / (frame.size * 2)])
        coarse = _coarse(image, _CELLS_OF_FRAME)
        cv2.copyTo(coarse, cv2.resize(self._unexamined(frame), size, interpolation=cv2.INTER_NEAREST), image)
        all_boxes = np.nan_to_num(np.vstack([np.empty((0, 4)), *boxes]))
        margins = _MARGIN_OF_BOX * (all_boxes[:, 2:] - all_boxes[:, :2])
        grown = np.hstack([all_boxes[:, :2] - margins, all_boxes[:, 2:] + margins]).clip(0, 1) * (size * 2)
        for x1, y1, x2, y2 in np.unique(grown.round().astype(int), axis=0).tolist():
            if x2 > x1 and y2 > y1:
                image[y1:y2, x1:x2] = _coarse(image[y1:y2, x1:x2], _CELLS_OF_BOX)
        return self.mask(image)

    def mask(self, image: Image) -> Image:
        """Black out the masks, in place. They reach a little further, since scaling spreads a pixel."""
        for polygon in self._camera.masks:
            corners = [np.multiply(polygon, image.shape[1::-1]).round().astype(np.int32)]
            cv2.fillPoly(image, corners, (0, 0, 0))
            cv2.polylines(image, corners, True, (0, 0, 0), 3)
        return image

    def _unexamined(self, frame: Frame) -> Image:
        """Where the detector has not looked: outside the crop, and at what has changed since it last did."""
        unexamined = (~region_mask(self._camera.crop, (), _SKETCH)).astype(np.uint8)
        if self._detected is None or self._misses_the_still:
            unexamined[:] = 1
        elif self._detected is not frame:
            changed = (
                cv2.absdiff(frame.bgr(_SKETCH), self._detected.bgr(_SKETCH)).max(axis=2) > _CHANGE
            ).view(np.uint8)
            unexamined |= np.asarray(cv2.dilate(changed, np.ones((9, 9), np.uint8)), np.uint8)
        return unexamined


def _coarse(image: Image, cells: int) -> Image:
    """With no more detail than `cells` along its shorter side."""
    height, width = image.shape[:2]
    scale = min(cells / min(width, height), 0.25)
    small = cv2.resize(
        image, (max(1, round(width * scale)), max(1, round(height * scale))), interpolation=cv2.INTER_AREA
    )
    return np.asarray(cv2.resize(small, (width, height)), np.uint8)
