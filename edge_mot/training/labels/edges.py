"""Boxes at the picture's edge, where an object may go on unseen."""

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.types import Array

OUTWARDS = np.array([-1, -1, 1, 1])
"""The way in which each of a box's corners' coordinates moves as it grows."""
_OF_BOX, _OF_PICTURE = 0.04, 0.001
"""A side is at the edge if it is within these shares of the two's sizes, added up."""


def at_edge(boxes: Array, picture: Array) -> NDArray[np.bool_]:
    """N×4: which sides end at the picture's edge. Both are corners."""
    return np.asarray(abs(_overshoot(boxes, picture)) <= 1)


def past_edge(boxes: Array, picture: Array) -> NDArray[np.bool_]:
    """N×4: which go on beyond it."""
    return _overshoot(boxes, picture) > 1


def _overshoot(boxes: Array, picture: Array) -> Array:
    slack = _OF_BOX * (boxes[:, 2:] - boxes[:, :2]) + _OF_PICTURE * (picture[2:] - picture[:2]).max()
    return np.asarray(OUTWARDS * (boxes - picture) / np.tile(slack, 2))
