"""Mending a trip whose track breaks, or begins or ends a step short of a line."""

import math

import numpy as np

from edge_mot._analytics import Identity, Sighting
from edge_mot.analytics.geometry import outline_of
from edge_mot.config.shapes import Shape
from edge_mot.core.types import Array, Size

_OVERLAP_SECONDS, _LONGEST_BREAK = 0.3, 4.0
_REACH_OF_BOX, _MOST_SPEEDING_UP, _LEAST_COSINE = 1.0, 3.0, 0.7
_STEP_OF_BOX = 1.0


def misfit(lost: Identity, found: Identity, size: Size) -> float:
    """How badly a later track continues one that was lost; 1 is too badly."""
    last, first = lost.last, found.first
    if not -_OVERLAP_SECONDS <= (gap := first.time - last.time) <= _LONGEST_BREAK:
        return math.inf
    offset, reach = _centre(first) - _centre(last), _REACH_OF_BOX * max(_side(first), _side(last))
    distance, velocity = math.hypot(*offset), lost.velocity(size)
    if velocity is not None and offset @ velocity > _LEAST_COSINE * distance * math.hypot(*velocity):
        reach += _MOST_SPEEDING_UP * math.hypot(*velocity) * max(gap, 0)
    return distance / reach


def is_a_step_from(line: Shape, seen: Sighting, heading: Array | None, size: Size) -> bool:
    """Whether a box would meet a line, if it went on for its own size."""
    if line.kind != "line" or heading is None or not heading.any():
        return False
    (at,) = line.feet(np.array([seen.box]), size)
    step = heading / math.hypot(*heading) * _STEP_OF_BOX * _side(seen)
    return bool(outline_of(line, size).meetings(tuple(at - step * seen.band / _side(seen)), tuple(at + step)))


def _centre(seen: Sighting) -> Array:
    return np.add(seen.box[:2], seen.box[2:]) / 2


def _side(seen: Sighting) -> float:
    x1, y1, x2, y2 = seen.box
    return math.sqrt(max((x2 - x1) * (y2 - y1), 1))
