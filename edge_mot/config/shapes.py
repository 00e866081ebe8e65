"""Lines and zones as the user draws them, with their classes and groups spelled out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from edge_mot.core.classes import is_counted_by_default, plain
from edge_mot.core.types import Array, Image, Point, Size

_GRID = 500
_HAIR = 0.002

ANCHORS: dict[str, Point] = {"bottom": (0.5, 1.0), "centre": (0.5, 0.5), "top": (0.5, 0.0)}
"""Where in its box an object stands."""


@dataclass(frozen=True)
class Measure:
    """What has totals: a line, a zone, a movement, the unfinished trips from a place, or an alert."""

    kind: str
    name: str
    has_speed: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class Shape(Measure):
    """A line or a zone. Walking along a line from its first point, `in` is from your right to your left."""

    kind: Literal["line", "zone"]
    points: tuple[Point, ...]
    """Fractions of the frame's width and height."""
    labels: Mapping[str, str] | None = None
    """From a class's `plain` name or its number to the name that it is counted under, such as its group's."""
    others: bool = True
    """Whether classes that `labels` leaves out are counted too, under their own names, where they
    are counted by default."""
    anchor: str = "bottom"
    min_dwell: float = 0.0
    """Seconds in a zone, below which a passer-by is no visit."""

    def label(self, class_index: int, class_name: str, class_names: Sequence[str] = ()) -> str | None:
        """The name that this one of a model's classes is counted under here; None if it is not counted."""
        labels = self.labels or {}
        label = labels.get(plain(class_name)) or labels.get(str(class_index))
        return label or (
            class_name if self.others and is_counted_by_default(class_name, class_names) else None
        )

    def can_count(self, crop: Sequence[float] | None, ignore: Sequence[Sequence[Point]]) -> bool:
        """Whether a box that is in the crop, and stands in no ignored polygon, can reach any part of it."""
        import cv2

        def cells(points: Sequence[Sequence[float]], filled: bool = True) -> Image:
            mask = np.zeros((_GRID + 1, _GRID + 1), np.uint8)
            corners = [np.multiply(points, _GRID).round().astype(np.int32)]
            if filled:
                cv2.fillPoly(mask, corners, (1,))
            else:
                cv2.polylines(mask, corners, False, (1,))
            return mask

        left, top, right, bottom = crop or (0, 0, 1, 1)
        seen = ground = cells([(left, top), (right, top), (right, bottom), (left, bottom)])
        for polygon in ignore:
            ground = ground & ~cells(polygon)
        if self.anchor != "bottom":  # Its feet may be anywhere below.
            ground = seen & np.maximum.accumulate(ground[::-1])[::-1]
        return bool((ground & cells(self.points, self.kind == "zone")).any())

    def hugs_the_edge(self, crop: Sequence[float] | None) -> bool:
        """Whether it is a line that runs wholly along the edge of the frame, or of the crop."""
        edges = np.array(crop or (0, 0, 1, 1)).reshape(2, 1, 2)
        is_past = np.stack([self.points <= edges[0] + _HAIR, self.points >= edges[1] - _HAIR])
        return self.kind == "line" and bool((is_past[:, :-1] & is_past[:, 1:]).any(axis=(0, 2)).all())

    def feet(self, boxes: Array, size: Size) -> Array:
        """Where the boxes stand. One that reaches past the frame stands just inside its edge."""
        at = boxes[:, :2] + (boxes[:, 2:] - boxes[:, :2]) * ANCHORS[self.anchor]
        return np.clip(at, 0.01, np.subtract(size, 0.01))
