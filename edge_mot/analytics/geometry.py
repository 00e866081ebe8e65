"""A line or a zone's outline in pixels: how far points are from it, and where paths meet it."""

import numpy as np

from edge_mot._core import Segments
from edge_mot.config.shapes import Shape
from edge_mot.core.types import Array, Point, Size


class Outline:
    """A shape's edges, in pixels."""

    def __init__(self, shape: Shape, size: Size) -> None:
        self.is_closed = shape.kind == "zone"
        points = np.array(shape.points, np.float64)
        starts, ends = (points, np.roll(points, -1, axis=0)) if self.is_closed else (points[:-1], points[1:])
        # Nobody can be seen beyond an edge that runs along the frame's own, so it needs no dead band.
        is_border = ((starts == ends) & np.isin(starts, (0, 1))).any(axis=1)
        starts, ends = starts * size, ends * size
        self._segments = np.hstack([starts, ends]).tolist()
        self.edges = Segments(np.column_stack([starts, ends, is_border]), self.is_closed)
        if self.is_closed:
            (x, y), (dx, dy) = starts.T, (ends - starts).T
            room = abs((x * dy - y * dx).sum()) / np.hypot(dx, dy).sum() / 4
        else:
            everywhere = self.distances(np.indices((9, 9)).reshape(2, -1).T / 8 * size)
            room = min(everywhere.max(), -everywhere.min()) / 3
        self.widest_band = max(0.0, float(room))
        """A dead band that leaves room inside a narrow zone, and beyond a line near the frame's edge."""

    def distances(self, points: Array) -> Array:
        """Pixels from the nearest edge: positive inside a zone, or on a line's `in` side."""
        return np.array([self.edges.distance(x, y) for x, y in points.tolist()])

    def meetings(self, start: Point, end: Point) -> list[tuple[float, int]]:
        """How far along a straight path it meets each edge, in order; with 1 if inwards, and else -1."""
        (ax, ay), (bx, by), found = start, end, []
        for x1, y1, x2, y2 in self._segments:
            before, after = (
                (ax - x1) * (y2 - y1) - (ay - y1) * (x2 - x1),
                (bx - x1) * (y2 - y1) - (by - y1) * (x2 - x1),
            )
            if (before > 0) != (after > 0):
                first, second = (
                    (x1 - ax) * (by - ay) - (y1 - ay) * (bx - ax),
                    (x2 - ax) * (by - ay) - (y2 - ay) * (bx - ax),
                )
                if (first > 0) != (second > 0):
                    found.append((before / (before - after), 1 if after > 0 else -1))
        return sorted(found)
