"""The part of a camera's picture in which objects are looked for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.frame import Size


@dataclass(frozen=True)
class Region:
    """A crop to detect in, and polygons to ignore, in fractions of the frame. The default is all of it."""

    crop: tuple[float, float, float, float] | None = None
    """Left, top, right and bottom."""
    ignore: Sequence[Sequence[tuple[float, float]]] = ()
    """A detection whose bottom centre is in one of these polygons is thrown away."""

    def __post_init__(self) -> None:
        if self.crop is not None:
            left, top, right, bottom = self.crop
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError(f"crop is {self.crop}; it must be left, top, right, bottom, from 0 to 1")
        if any(len(polygon) < 3 for polygon in self.ignore):
            raise ValueError("a polygon to ignore needs three points or more")

    @property
    def is_everything(self) -> bool:
        return self.crop is None and not self.ignore

    def window(self, size: Size) -> tuple[int, int, int, int]:
        """The crop's corners in a frame's pixels."""
        left, top, right, bottom = np.multiply(self.crop or (0, 0, 1, 1), size * 2)
        return int(left), int(top), math.ceil(right), math.ceil(bottom)

    def holds(self, boxes: NDArray[np.float64], size: Size) -> NDArray[np.bool_]:
        """Which of N×4 boxes have their centre in the crop, and do not stand in an ignored polygon."""
        import cv2

        kept = np.ones(len(boxes), np.bool_)
        centres = (boxes[:, :2] + boxes[:, 2:4]) / 2 / size
        if self.crop is not None:
            inside = centres.clip(0, 1)
            kept &= ((inside >= self.crop[:2]) & (inside <= self.crop[2:])).all(axis=1)
        feet = np.column_stack([centres[:, 0], boxes[:, 3] / size[1]]).clip(0, 1).tolist()
        for polygon in self.ignore:
            outline = np.array(polygon, np.float32)
            kept &= np.array([cv2.pointPolygonTest(outline, foot, False) < 0 for foot in feet], np.bool_)
        return kept


EVERYWHERE = Region()
