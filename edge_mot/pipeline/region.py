"""The part of a camera's picture in which objects are looked for: its `crop`, less its `ignore`."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edge_mot.config import CameraConfig
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import UNKNOWN_SIZE, Array, Point, Size, Window


def crop_window(camera: CameraConfig, size: Size) -> Window | None:
    """The crop's corners in a frame's pixels."""
    if camera.crop is None:
        return None
    left, top, right, bottom = np.multiply(camera.crop, size * 2)
    return int(left), int(top), math.ceil(right), math.ceil(bottom)


def in_region(camera: CameraConfig, boxes: Array, size: Size) -> NDArray[np.bool_]:
    """Which boxes have their centre in the crop, and do not stand in an ignored polygon."""
    kept = np.ones(len(boxes), np.bool_)
    if not camera.crop and not camera.ignore:
        return kept
    if size == UNKNOWN_SIZE:
        raise EdgeMotError("a crop or a polygon needs the frame's size: give the video as SOURCE")
    import cv2

    centres = ((boxes[:, :2] + boxes[:, 2:4]) / 2 / size).clip(0, 1)
    if camera.crop is not None:
        kept &= ((centres >= camera.crop[:2]) & (centres <= camera.crop[2:])).all(axis=1)
    feet = np.column_stack([centres[:, 0], boxes[:, 3] / size[1]]).clip(0, 1).tolist()
    for polygon in camera.ignore:
        outline = np.array(polygon, np.float32)
        kept &= np.array([cv2.pointPolygonTest(outline, foot, False) < 0 for foot in feet], np.bool_)
    return kept


@lru_cache(128)
def region_mask(
    crop: tuple[float, ...] | None, ignore: tuple[tuple[Point, ...], ...], size: Size
) -> NDArray[np.bool_]:
    """The same part, as the pixels of a picture of this size."""
    import cv2

    mask = np.zeros(size[::-1], np.uint8)
    left, top, right, bottom = np.multiply(crop or (0, 0, 1, 1), size * 2)
    mask[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = 1
    for polygon in ignore:
        cv2.fillPoly(mask, [np.multiply(polygon, size).round().astype(np.int32)], (0,))
    return mask.astype(np.bool_)
