"""Lines and zones as the user draws them, and how far a point is from each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.classes import plain
from edge_mot.core.errors import EdgeMotError

Point = tuple[float, float]
Size = tuple[int, int]
Array = NDArray[np.float64]
Kind = Literal["line", "zone"]

_GRID = 500

ANCHORS: dict[str, Point] = {"bottom": (0.5, 1.0), "centre": (0.5, 0.5), "top": (0.5, 0.0)}
"""Where in its box an object stands."""


@dataclass(frozen=True)
class Shape:
    """What lines and zones share."""

    kind: ClassVar[Kind]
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

    def check_classes(self, class_names: Sequence[str]) -> None:
        """Refuse a class that the detector does not have, whose count would stay at zero."""
        known = {*map(plain, class_names), *map(str, range(len(class_names)))}
        for name in () if self.others else self.labels or ():
            if name not in known:
                raise EdgeMotError(
                    f"{self.kind} {self.name!r} counts the class {name!r}, but the detector has only "
                    + ", ".join(class_names[:80])
                )

    def can_count(self, crop: Sequence[float] | None, ignore: Sequence[Sequence[Point]]) -> bool:
        """Whether a box that is in the crop, and stands in no ignored polygon, can reach any part of it."""
        import cv2

        def cells(points: Sequence[Sequence[float]]) -> NDArray[np.uint8]:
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


class Line(Shape):
    """Walk from the first point to the second in the picture: `in` is from your right to your left."""

    kind = "line"


class Zone(Shape):
    """A polygon."""

    kind = "zone"


class PlacedLine:
    """A line on a frame of a known size."""

    def __init__(self, line: Shape, size: Size) -> None:
        self._start, end = np.multiply(line.points, size)
        length = np.hypot(*(end - self._start))
        x, y = (end - self._start) / length
        self._axes = np.array([[y, x / length], [-x, y / length]])
        corners = self.locate(np.multiply([(0.0, 0.0), (0, 1), (1, 0), (1, 1)], size))[:, 0]
        self.widest_band = max(0.0, float(min(corners.max(), -corners.min())) / 3)
        """A dead band that leaves room on both sides, for a line near the frame's edge."""

    def locate(self, points: Array) -> Array:
        """For each point, pixels to the `in` side, and its place along the line: 0 and 1 at the ends."""
        located: Array = (points - self._start) @ self._axes
        return located


class PlacedZone:
    """A zone on a frame of a known size."""

    def __init__(self, zone: Shape, size: Size) -> None:
        fractions = np.array(zone.points, np.float64)
        following = np.roll(fractions, -1, axis=0)
        self._starts, self._edges = fractions * size, (following - fractions) * size
        self._squares = np.maximum((self._edges**2).sum(axis=1), 1e-9)
        # Nobody can be seen beyond an edge that runs along the frame's own, so it needs no dead band.
        self._is_border = ((fractions == following) & np.isin(fractions, (0, 1))).any(axis=1)
        area = (
            abs((self._starts[:, 0] * self._edges[:, 1] - self._starts[:, 1] * self._edges[:, 0]).sum()) / 2
        )
        self.widest_band = float(area / np.sqrt(self._squares).sum() / 2)
        """A dead band that leaves room inside a narrow zone."""

    def locate(self, points: Array) -> Array:
        """For each point, pixels inside the outline (negative outside), and 0.5: an outline has no ends."""
        offsets = points[:, None] - self._starts
        along = np.clip((offsets * self._edges).sum(axis=2) / self._squares, 0, 1)
        gaps = offsets - along[..., None] * self._edges
        distance = np.where(self._is_border, 1e6, np.hypot(gaps[..., 0], gaps[..., 1])).min(axis=1)
        (dx, dy), x, y = self._edges.T, offsets[..., 0], offsets[..., 1]
        # Inside, a ray to the right meets an odd number of edges.
        met = ((y < 0) != (y < dy)) & ((y * dx - x * dy) * dy > 0)
        return np.column_stack(
            [np.where(met.sum(axis=1) % 2, distance, -distance), np.full(len(points), 0.5)]
        )
