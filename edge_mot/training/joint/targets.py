"""What the heads should say of a picture's boxes, as maps at their stride."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mot.inference.models.joint import STRIDE

Map = NDArray[np.float32]

_SPREAD = 0.09
"""The deviation of an object's Gaussian, as a share of each side."""
_LEAST_SPREAD = 0.5
_CORE = 0.1
"""An object's box is taught wherever its Gaussian is above this. One cell alone learns far too slowly."""


class Targets(NamedTuple):
    """The maps that the heads are trained to give for one picture."""

    heatmap: Map
    """C×H×W: 1 at each centre, and a Gaussian around it."""
    counted: Map
    """1×H×W: 0 where the heatmap may say anything."""
    boxes: Map
    """4×H×W: the offset and the size."""
    weights: Map
    """H×W: each object's cells share a weight of 1."""
    owners: NDArray[np.int64]
    """H×W: the row of the box that a cell belongs to, or -1."""


def make_targets(
    size: tuple[int, int],
    boxes: NDArray[np.float64],
    classes: NDArray[np.int64],
    class_count: int,
    ignored: NDArray[np.float64],
) -> Targets:
    """Boxes are corners in a picture of `size`. One whose centre is outside it is taught at the edge."""
    columns, rows = size[0] // STRIDE, size[1] // STRIDE
    heatmap = np.zeros((class_count, rows, columns), np.float32)
    counted = np.ones((1, rows, columns), np.float32)
    wanted = np.zeros((4, rows, columns), np.float32)
    claims = np.zeros((rows, columns), np.float32)
    owners = np.full((rows, columns), -1, np.int64)
    for box in ignored / STRIDE:
        margin = (box[2:] - box[:2]) / 4  # Only its middle could hold its centre.
        left, top, right, bottom = np.r_[box[:2] + margin, box[2:] - margin + 1].clip(0).astype(int)
        counted[:, top:bottom, left:right] = 0
    ys, xs = np.indices((rows, columns), np.float32)
    for number, (box, kind) in enumerate(zip(boxes / STRIDE, classes, strict=True)):
        centre, sides = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
        x, y = np.floor(centre).clip(0, (columns - 1, rows - 1))
        across, down = np.maximum(_SPREAD * sides, _LEAST_SPREAD)
        bell = np.outer(_gaussian(ys[:, 0] - y, down), _gaussian(xs[0] - x, across))
        np.maximum(heatmap[kind], bell, out=heatmap[kind])
        own = bell > np.maximum(claims, _CORE)
        claims[own], owners[own] = bell[own], number
        wanted[0, own], wanted[1, own] = centre[0] - xs[own] - 0.5, centre[1] - ys[own] - 0.5
        wanted[2:, own] = np.log(sides)[:, None]
    owned = owners >= 0
    counted[:, owned] = 1
    claims[owned] /= np.bincount(owners[owned], claims[owned])[owners[owned]]
    return Targets(heatmap, counted, wanted, claims, owners)


def _gaussian(distances: NDArray[np.float32], deviation: float) -> Map:
    # Cut off, as the far tail would be denormal numbers, which slow every sum that they enter.
    return np.where(abs(distances) < 4 * deviation, np.exp(-0.5 * (distances / deviation) ** 2), 0)
