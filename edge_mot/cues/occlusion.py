"""Which points of a box lie behind another box."""

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.jit import kernel
from edge_mot.core.types import Array

_MARGIN = 0.1
"""The sides of a box are mostly background, and hide nothing."""


@kernel("(f8[:, :, :], f8[:, :], f8[:, :])")
def behind_others(points: Array, boxes: Array, others: Array) -> NDArray[np.bool_]:
    """For N boxes' N×K×2 points, whether each is in one of `others` whose foot is lower in the picture."""
    covered = np.zeros(points.shape[:2], np.bool_)
    for i in range(len(boxes)):
        for j in range(len(others)):
            inset = _MARGIN * (others[j, 2] - others[j, 0])
            left, top, right, foot = others[j, 0] + inset, others[j, 1], others[j, 2] - inset, others[j, 3]
            if foot > boxes[i, 3] > top and left < boxes[i, 2] and right > boxes[i, 0]:
                for k in range(points.shape[1]):
                    covered[i, k] |= left < points[i, k, 0] < right and top < points[i, k, 1] < foot
    return covered


def lattice(across: int, down: int, margin_x: float, top: float, bottom: float) -> Array:
    """The centres of a grid's cells, row by row, as fractions of a box."""
    xs = margin_x + (1 - 2 * margin_x) * (np.arange(across) + 0.5) / across
    ys = top + (bottom - top) * (np.arange(down) + 0.5) / down
    return np.stack(np.meshgrid(xs, ys), axis=2).reshape(-1, 2)


def points_in(boxes: Array, fractions: Array) -> Array:
    """N×K×2: a lattice laid over each box."""
    return boxes[:, None, :2] + fractions * (boxes[:, None, 2:] - boxes[:, None, :2])
