"""A line or a zone's outline in pixels: how far points are from it, and where paths meet it."""

import numpy as np

from edge_mot.config.shapes import Shape
from edge_mot.core.types import Array, Point, Size

_FAR = 1e6


class Outline:
    """A shape's edges, in pixels."""

    def __init__(self, shape: Shape, size: Size) -> None:
        self.is_closed = shape.kind == "zone"
        points = np.array(shape.points, np.float64)
        starts, ends = (points, np.roll(points, -1, axis=0)) if self.is_closed else (points[:-1], points[1:])
        self._starts, self._edges = starts * size, (ends - starts) * size
        self._squares = np.maximum((self._edges**2).sum(axis=1), 1e-9)
        # Nobody can be seen beyond an edge that runs along the frame's own, so it needs no dead band.
        self._is_border = ((starts == ends) & np.isin(starts, (0, 1))).any(axis=1)
        self._segments = np.hstack([self._starts, ends * size]).tolist()
        if self.is_closed:
            (x, y), (dx, dy) = self._starts.T, self._edges.T
            room = abs((x * dy - y * dx).sum()) / np.sqrt(self._squares).sum() / 4
        else:
            everywhere = self.distances(np.indices((9, 9)).reshape(2, -1).T / 8 * size)
            room = min(everywhere.max(), -everywhere.min()) / 3
        self.widest_band = max(0.0, float(room))
        """A dead band that leaves room inside a narrow zone, and beyond a line near the frame's edge."""

    def distances(self, points: Array) -> Array:
        """Pixels from the nearest edge: positive inside a zone, or on a line's `in` side.

        Past a line's end it is from that edge's course, so that the dead band goes on along it.
        """
        offsets = points[:, None] - self._starts
        along = np.clip((offsets * self._edges).sum(axis=2) / self._squares, 0, 1)
        gaps = offsets - along[..., None] * self._edges
        distances = np.where(self._is_border, _FAR, np.hypot(gaps[..., 0], gaps[..., 1]))
        nearest = distances.min(axis=1)
        (dx, dy), x, y = self._edges.T, offsets[..., 0], offsets[..., 1]
        if self.is_closed:  # Inside, a ray to the right meets an odd number of edges.
            is_in = (((y < 0) != (y < dy)) & ((y * dx - x * dy) * dy > 0)).sum(axis=1) % 2 == 1
        else:  # At a corner, both edges have their say.
            across = (x * dy - y * dx) / np.sqrt(self._squares)
            is_nearest = distances <= nearest[:, None] + 1e-6
            is_in = (across * is_nearest).sum(axis=1) > 0
            for end, reach in ((0, 0), (-1, 1)):
                nearest = np.where(
                    is_nearest[:, end] & (along[:, end] == reach), abs(across[:, end]), nearest
                )
        return np.asarray(np.where(is_in, nearest, -nearest))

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
