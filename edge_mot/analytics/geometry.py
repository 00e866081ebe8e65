"""A line or a zone's outline in pixels."""

import numpy as np

from edge_mot._analytics import Segments
from edge_mot.config.shapes import Shape
from edge_mot.core.types import Size


def outline_of(shape: Shape, size: Size) -> Segments:
    """A shape's edges, in a frame of this size."""
    is_closed, points = shape.kind == "zone", np.array(shape.points, np.float64)
    starts, ends = (points, np.roll(points, -1, axis=0)) if is_closed else (points[:-1], points[1:])
    # Nobody can be seen beyond an edge that runs along the frame's own, so it needs no dead band.
    is_border = ((starts == ends) & np.isin(starts, (0, 1))).any(axis=1)
    starts, ends = starts * size, ends * size
    outline = Segments(np.column_stack([starts, ends, is_border]), is_closed)
    if is_closed:
        (x, y), (dx, dy) = starts.T, (ends - starts).T
        room = abs((x * dy - y * dx).sum()) / np.hypot(dx, dy).sum() / 4
    else:
        everywhere = [outline.distance(x / 8 * size[0], y / 8 * size[1]) for x, y in np.ndindex(9, 9)]
        room = min(max(everywhere), -min(everywhere)) / 3
    outline.widest_band = max(0.0, float(room))
    return outline
