"""What must not be seen in a picture that leaves the process."""

import copy
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from edge_mot.config import CameraConfig, Site
from edge_mot.core.detections import Detections
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.core.types import Array, Image, Point, Size
from edge_mot.kernels import nms
from edge_mot.pipeline.region import region_mask

HELD_SECONDS = 2.0
"""A box stays blurred for this long, since a detector misses its object now and then."""
_SAME_PLACE = 0.6
"""A held box that overlaps a newer one by so much is left to that one's margin."""
_MARGIN_OF_BOX, _CELLS_OF_BOX, _CELLS_OF_FRAME = 0.15, 4, 14
_SKETCH, _CHANGE = (160, 90), 14
_BY_STRICTNESS = "plain", "blurred", "off"

Polygon = tuple[Point, ...]


def check_pictures_are_on(site: Site) -> None:
    if site.pictures == "off":
        raise EdgeMotError('the config has pictures = "off", so no video is written')


class Privacy(NamedTuple):
    """The settings under which a camera's picture is made."""

    pictures: str
    masks: tuple[Polygon, ...]

    @classmethod
    def of(cls, site: Site, camera: CameraConfig | None) -> "Privacy":
        return cls.from_lists(site.pictures, camera.masks if camera else ())

    @classmethod
    def from_lists(cls, pictures: str, masks: Iterable[Iterable[Point]]) -> "Privacy":
        return cls(pictures, tuple(tuple((x, y) for x, y in polygon) for polygon in masks))

    def joined(self, other: "Privacy") -> "Privacy":
        """The settings that hide all that either does. They equal these if the other hides no more."""
        pictures = max(self.pictures, other.pictures, key=_BY_STRICTNESS.index)
        return Privacy(pictures, self.masks + tuple(mask for mask in other.masks if mask not in self.masks))

    def enforce(self, image: Image, made_under: "Privacy") -> Image:
        """Apply these to an older picture. Its detections are gone, so a new blur covers all of it."""
        if made_under.pictures == "plain" != self.pictures:
            image = _coarse(image, _CELLS_OF_FRAME)
        return _black_out(image, self.masks)


class PrivacyFilter:
    """One camera's masks, and its blur if the site asks for that."""

    def __init__(self, site: Site, camera: CameraConfig) -> None:
        self.configure(site, camera)
        self._held: deque[tuple[float, Size, Array, Array]] = deque()
        self._detected: Frame | None = None

    def configure(self, site: Site, camera: CameraConfig) -> None:
        """What is held stays so."""
        self._crop, self.privacy = camera.crop, Privacy.of(site, camera)
        self._misses_the_still = site.detector.model.lower() == "motion"

    def note(self, frame: Frame | None, found: Detections | None) -> None:
        """Take every detected frame, shown or not. It is quick, and another thread may be in `picture`."""
        if self.privacy.pictures != "plain" and frame is not None and found is not None:
            self._held.append((frame.time, frame.size, found.rows, found.unwanted))
            self._detected = frame if frame.has_pixels else self._detected
            while not 0 <= frame.time - self._held[0][0] <= HELD_SECONDS:
                self._held.popleft()

    def copy(self) -> "PrivacyFilter":
        """As it is now, for a picture that will be made later."""
        privacy_filter = copy.copy(self)
        privacy_filter._held = self._held.copy()
        return privacy_filter

    def picture(self, frame: Frame, size: Size, tracks: Array | None = None) -> Image:
        """A frame as it may be shown. `tracks` are boxes in its pixels."""
        image = self.mask(frame.bgr(size))
        if self.privacy.pictures == "plain":
            return image
        unexamined = self._unexamined(frame)  # First, so that the boxes are at least as new.
        boxes = self._held_boxes() + ([] if tracks is None else [tracks / (frame.size * 2)])
        coarse = _coarse(image, _CELLS_OF_FRAME)
        cv2.copyTo(coarse, cv2.resize(unexamined, size, interpolation=cv2.INTER_NEAREST), image)
        all_boxes = np.nan_to_num(np.vstack([np.empty((0, 4)), *boxes]))
        margins = _MARGIN_OF_BOX * (all_boxes[:, 2:] - all_boxes[:, :2])
        grown = np.hstack([all_boxes[:, :2] - margins, all_boxes[:, 2:] + margins]).clip(0, 1) * (size * 2)
        for x1, y1, x2, y2 in np.unique(grown.round().astype(int), axis=0).tolist():
            if x2 > x1 and y2 > y1:
                image[y1:y2, x1:x2] = _coarse(image[y1:y2, x1:x2], _CELLS_OF_BOX)
        return self.mask(image)

    def mask(self, image: Image) -> Image:
        """Black out the masks, in place."""
        return _black_out(image, self.privacy.masks)

    def _held_boxes(self) -> list[Array]:
        """In fractions of the frame. The newest are all there."""
        boxes = [
            np.nan_to_num(np.vstack([rows[:, :4], unwanted[:, :4]]) / (size * 2)).clip(0, 1)
            for _, size, rows, unwanted in reversed(self._held.copy())
        ]
        if len(boxes) < 2:
            return boxes
        alike = np.zeros(len(newest_first := np.vstack(boxes)))
        return [boxes[0], newest_first[nms(newest_first, alike, alike, _SAME_PLACE)]]

    def _unexamined(self, frame: Frame) -> Image:
        """Where the detector has not looked: outside the crop, and at what has changed since it last did."""
        unexamined = (~region_mask(self._crop, (), _SKETCH)).astype(np.uint8)
        if (detected := self._detected) is None or self._misses_the_still:
            unexamined[:] = 1
        elif detected is not frame:
            changed = (cv2.absdiff(frame.bgr(_SKETCH), detected.bgr(_SKETCH)).max(axis=2) > _CHANGE).view(
                np.uint8
            )
            unexamined |= np.asarray(cv2.dilate(changed, np.ones((9, 9), np.uint8)), np.uint8)
        return unexamined


def _black_out(image: Image, masks: Iterable[Polygon]) -> Image:
    """They reach a little further, since scaling spreads a pixel."""
    for polygon in masks:
        corners = [np.multiply(polygon, image.shape[1::-1]).round().astype(np.int32)]
        cv2.fillPoly(image, corners, (0, 0, 0))
        cv2.polylines(image, corners, True, (0, 0, 0), 3)
    return image


def _coarse(image: Image, cells: int) -> Image:
    """With no more detail than `cells` along its shorter side."""
    height, width = image.shape[:2]
    scale = min(cells / min(width, height), 0.25)
    small = cv2.resize(
        image, (max(1, round(width * scale)), max(1, round(height * scale))), interpolation=cv2.INTER_AREA
    )
    return np.asarray(cv2.resize(small, (width, height)), np.uint8)
