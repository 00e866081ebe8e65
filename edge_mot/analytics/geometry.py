"""How far a point is from a line or a zone's outline, on a frame of a known size."""

import numpy as np

from edge_mot.config.shapes import Shape
from edge_mot.core.types import Array, Size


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
        (x, y), (dx, dy) = self._starts.T, self._edges.T
        area = abs((x * dy - y * dx).sum()) / 2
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
