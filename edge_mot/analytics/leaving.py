"""When an object leaves a zone unseen: over the frame's edge, or behind something."""

import math

from edge_mot._analytics import Identity, edge_margin
from edge_mot.analytics.boundary import Boundary
from edge_mot.config.shapes import ANCHORS
from edge_mot.core.types import Size

_BRISK = 2.0
"""What moves this many of its own sizes a second cannot stop or turn while it is briefly out of sight."""
_TRUSTED_SECONDS = 0.1
"""Its course is believed until its next sighting was due, but for no longer than this."""


def beyond_the_frame(known: Identity, anchor: str, size: Size) -> tuple[float, float] | None:
    """For one that stands outside the frame: its pace outwards, in its lengths a second, and since when.

    The pace is NaN while it is unknown.
    """
    if not known.is_cut:
        return None
    (x1, y1, x2, y2), (across, down) = known.whole_box(size), ANCHORS[anchor]
    sides = max(x2 - x1, 1), max(y2 - y1, 1)
    x, y = x1 + sides[0] * across, y1 + sides[1] * down
    past_edges = [-x, -y, x - size[0], y - size[1]]
    if (past := max(past_edges)) < -edge_margin(size):
        return None
    edge, velocity, time = past_edges.index(past), known.velocity(size), known.last.time
    if velocity is None:
        return math.nan, time
    speed = float(velocity[edge % 2]) * (1 if edge >= 2 else -1)
    return speed / sides[edge % 2], time - (max(past, 0) / speed if speed > 0 else 0)


def last_moment_inside(known: Identity, boundary: Boundary) -> float:
    """For one that has vanished: when it stepped out, if it was seen to, or else when it was last seen."""
    side = boundary.sides.get(known)
    return side.stepped_time if side and side.distance <= 0 else known.last.time


def left_unseen(known: Identity, boundary: Boundary, time: float, size: Size) -> float | None:
    """When a fast object left, if its course has by now taken it out of the zone or of the frame."""
    velocity, side, last = known.velocity(size), boundary.sides.get(known), known.last
    x1, y1, x2, y2 = last.box
    if (
        velocity is None
        or side is None
        or math.hypot(*velocity) < _BRISK * math.sqrt(abs((x2 - x1) * (y2 - y1)))
    ):
        return None
    at = side.at + velocity * (time - last.time)
    if (at > 0).all() and (at < size).all() and boundary.outline.distance(*at) > -last.band:
        return None
    step = min(last.time - known.path[-2].time, _TRUSTED_SECONDS)
    x, y = side.at + velocity * step
    meetings = boundary.outline.meetings(side.at, (x, y)) if side.distance > 0 else []
    return last.time + step * meetings[0][0] if meetings else last_moment_inside(known, boundary)
