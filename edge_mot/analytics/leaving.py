"""When an object leaves a zone unseen: over the frame's edge, or behind something."""

import math

import numpy as np

from edge_mot.analytics.boundary import Boundary
from edge_mot.analytics.identities import Identity, edge_margin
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
    if not known.last.cut:
        return None
    box, velocity = known.whole(known.last, size), known.velocity(size)
    sides = np.maximum(box[2:] - box[:2], 1)
    at = box[:2] + sides * ANCHORS[anchor]
    past = np.concatenate([-at, at - size])
    if past[edge := int(past.argmax())] < -edge_margin(size):
        return None
    if velocity is None:
        return math.nan, known.last.time
    speed = float(velocity[edge % 2]) * (1 if edge >= 2 else -1)
    return speed / sides[edge % 2], known.last.time - (max(past[edge], 0) / speed if speed > 0 else 0)


def last_moment_inside(known: Identity, boundary: Boundary) -> float:
    """For one that has vanished: when it stepped out, if it was seen to, or else when it was last seen."""
    side = boundary.sides.get(known)
    return side.stepped[0] if side and side.distance <= 0 else known.last.time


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
    if (at > 0).all() and (at < size).all() and boundary.outline.distances(at[None])[0] > -last.band:
        return None
    step = min(last.time - known.path[-2].time, _TRUSTED_SECONDS)
    x, y = side.at + velocity * step
    meetings = boundary.outline.meetings(side.at, (x, y)) if side.distance > 0 else []
    return last.time + step * meetings[0][0] if meetings else last_moment_inside(known, boundary)
