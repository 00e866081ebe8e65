"""Lines and zones as the user draws them, with their classes and groups spelled out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from edge_mot.core.classes import plain
from edge_mot.core.types import Array, Image, Point, Size

_GRID = 500

ANCHORS: dict[str, Point] = {"bottom": (0.5, 1.0), "centre": (0.5, 0.5), "top": (0.5, 0.0)}
"""Where in its box an object stands."""


@dataclass(frozen=True)
class Shape:
    """A line or a zone. Walking along a line from its first point, `in` is from your right to your left."""

    kind: Literal["line", "zone"]
    name: str
    points: tuple[Point, ...]
    """Fractions of the frame's width and height."""
    labels: Mapping[str, str] | None = None
    """From a class's `plain` name or its number to the name that it is counted under, such as its group's."""
    others: bool = True
    """Whether classes that `labels` leaves out are counted too, under their own names."""
    anchor: str = "bottom"

    def label(self, class_index: int, class_name: str) -> str | None:
        """The name that this class is counted under here; None if it is not counted."""
        labels = self.labels or {}
        label = labels.get(plain(class_name)) or labels.get(str(class_index))
        return label or (class_name if self.others else None)

    def can_count(self, crop: Sequence[float] | None, ignore: Sequence[Sequence[Point]]) -> bool:
        """Whether a box that is in the crop, and stands in no ignored polygon, can reach any part of it."""
        import cv2

        def cells(points: Sequence[Sequence[float]]) -> Image:
            mask = np.zeros((_GRID + 1, _GRID + 1), np.uint8)
            cv2.fillPoly(mask, [np.multiply(points, _GRID).round().astype(np.int32)], (1,))
            return mask

        left, top, right, bottom = crop or (0, 0, 1, 1)
        seen = ground = cells([(left, top), (right, top), (right, bottom), (left, bottom)])
        for polygon in ignore:
            ground = ground & ~cells(polygon)
        if self.anchor != "bottom":  # Its feet may be anywhere below.
            ground = seen & np.maximum.accumulate(ground[::-1])[::-1]
        return bool((ground & cells(self.points)).any())

    def feet(self, boxes: Array, size: Size) -> Array:
        """Where the boxes stand. One that reaches past the frame stands just inside its edge."""
        at = boxes[:, :2] + (boxes[:, 2:] - boxes[:, :2]) * ANCHORS[self.anchor]
        return np.clip(at, 0.01, np.subtract(size, 0.01))
