"""The line that an object has passed, although its track begins or ends too near it for a crossing."""

import math
from collections.abc import Iterable

import numpy as np

from edge_mot._analytics import Sighting
from edge_mot.analytics.geometry import outline_of
from edge_mot.config.shapes import Shape
from edge_mot.core.types import Array, Size

_BESIDE = 0.3
"""Within this share of its size, a box is on a line whichever way it is heading."""


def line_at_end(
    places: Iterable[Shape], end: Sighting, outwards: Array | None, size: Size, may_guess: bool
) -> Shape | None:
    """The line that one end of a track is just over; or with `may_guess`, is a step short of.

    `outwards` points away from the rest of the track. A step is the box's own size.
    """
    if outwards is None or not outwards.any():
        return None
    x1, y1, x2, y2 = end.box
    step = outwards / math.hypot(*outwards) * math.sqrt(max((x2 - x1) * (y2 - y1), 1))
    steps_to: dict[float, Shape] = {}
    for line in (place for place in places if place.kind == "line"):
        (at,), outline = line.feet(np.array([end.box]), size), outline_of(line, size)
        if behind := outline.meetings(tuple(at), tuple(at - step)):
            steps_to[behind[0][0] - 1] = line
        elif may_guess and (ahead := outline.meetings(tuple(at), tuple(at + step))):
            steps_to[ahead[0][0]] = line
        elif (
            may_guess
            and (aside := _distance(at, np.multiply(line.points, size)) / math.hypot(*step)) < _BESIDE
        ):
            steps_to[1 + aside] = line
    return steps_to[min(steps_to)] if steps_to else None


def _distance(at: Array, points: Array) -> float:
    starts, edges = points[:-1], np.diff(points, axis=0)
    shares = ((at - starts) * edges).sum(axis=1) / np.maximum((edges**2).sum(axis=1), 1e-9)
    return float(np.hypot(*(starts + shares.clip(0, 1)[:, None] * edges - at).T).min())
