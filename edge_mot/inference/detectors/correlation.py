"""Local correlation on the CPU, for chosen cells alone. Importing this compiles it, or loads it compiled."""

import numba
import numpy as np
from numpy.typing import NDArray

from edge_mot.core.jit import kernel

_MAP = numba.types.Array(numba.float32, 3, "C", readonly=True)
_CELLS = numba.types.Array(numba.int64, 1, "C", readonly=True)


@kernel((_MAP, _MAP, _CELLS, _CELLS, numba.int64))
def correlate(
    query: NDArray[np.float32],
    reference: NDArray[np.float32],
    ys: NDArray[np.int64],
    xs: NDArray[np.int64],
    radius: int,
) -> NDArray[np.float32]:
    """M×(2R+1)² dot products of M cells of an H×W×C map with the reference's cells around them.

    These are the values that the engine's correlation layers give at those cells.
    """
    side = 2 * radius + 1
    rows, columns, channels = reference.shape
    if query.shape != reference.shape or len(ys) != len(xs):
        raise ValueError("the maps, and the cells' rows and columns, must be of one shape")
    volume = np.zeros((len(ys), side * side), np.float32)
    for cell in range(len(ys)):
        y, x = ys[cell], xs[cell]
        if not (0 <= y < rows and 0 <= x < columns):
            raise ValueError("a cell is outside the map")
        if cell and y == ys[cell - 1] and x == xs[cell - 1]:  # A small box's samples share cells.
            for offset in range(side * side):  # Assigning the row would take seconds to compile.
                volume[cell, offset] = volume[cell - 1, offset]
            continue
        ours = query[y, x]
        for v in range(max(0, y - radius), min(rows, y + radius + 1)):
            for u in range(max(0, x - radius), min(columns, x + radius + 1)):
                theirs = reference[v, u]
                total = np.float32(0)
                for channel in range(channels):
                    total += ours[channel] * theirs[channel]
                volume[cell, (v - y + radius) * side + u - x + radius] = total
    return volume
