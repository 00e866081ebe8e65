"""An object's colours: a histogram for each of three stripes."""

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.jit import kernel, part
from edge_mot.core.types import Array, Image
from edge_mot.cues.cue import Cue, DetectedFrame
from edge_mot.cues.occlusion import behind_others, lattice, points_in
from edge_mot.cues.view import View

_STRIPES = 3
_LUMAS, _CHROMAS = 6, 4
_CHROMA_KNEE = 12.0
"""Most clothes and cars are nearly grey, so the bins are finest there."""
_LATTICE = lattice(6, 18, 0.2, 0.08, 0.92)
_BEHIND_WEIGHT = 0.1


class Colour(Cue):
    """Each object's colours."""

    def describe(self, seen: DetectedFrame) -> NDArray[np.float32] | None:
        boxes = seen.detections.rows[:, :4]
        return describe_colours(seen.view, boxes, boxes[seen.confident]) if seen.view else None


def describe_colours(view: View, boxes: Array, others: Array) -> NDArray[np.float32]:
    """N×D for boxes in the frame's pixels. What lies behind one of `others` counts for little."""
    boxes = boxes * view.scale
    with np.errstate(invalid="ignore", over="ignore"):  # The tracker drops such boxes.
        points = points_in(boxes, _LATTICE)
    return _histograms(view.colour, points, behind_others(points, boxes, others * view.scale))


@part
def _split(value: float, bins: int) -> tuple[int, float]:
    """For a value from 0 up to 1: the bin below, and how far it is towards the next."""
    place = value * (bins - 1)
    return int(place), place - int(place)


@kernel("(u1[:, :, ::1], f8[:, :, :], b1[:, ::1])")
def _histograms(image: Image, points: Array, behind: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Each sample is shared among its eight nearest bins. The roots make a cosine Bhattacharyya's measure."""
    count, each = behind.shape
    bins = np.zeros((count, _STRIPES, _LUMAS, _CHROMAS, _CHROMAS), np.float32)
    for i in range(count):
        for k in range(each):
            x, y = points[i, k, 0], points[i, k, 1]
            if not (0 <= x < image.shape[1] and 0 <= y < image.shape[0]):
                continue
            row, column = int(y), int(x)
            blue, green, red = (
                np.float64(image[row, column, 0]),
                np.float64(image[row, column, 1]),
                np.float64(image[row, column, 2]),
            )
            luma = (blue + 2 * green + red) / 4
            a, a_part = _split(np.sqrt(luma / 256), _LUMAS)
            b, b_part = _split(0.5 + 0.5 * (red - green) / (abs(red - green) + _CHROMA_KNEE), _CHROMAS)
            c, c_part = _split(0.5 + 0.5 * (blue - luma) / (abs(blue - luma) + _CHROMA_KNEE), _CHROMAS)
            stripe = k * _STRIPES // each
            for corner in range(8):
                weight = (a_part if corner & 1 else 1 - a_part) * (b_part if corner & 2 else 1 - b_part)
                weight *= (c_part if corner & 4 else 1 - c_part) * (_BEHIND_WEIGHT if behind[i, k] else 1.0)
                bins[i, stripe, a + (corner & 1), b + (corner >> 1 & 1), c + (corner >> 2)] += weight
    return np.sqrt(bins).reshape(count, _STRIPES * _LUMAS * _CHROMAS * _CHROMAS)
