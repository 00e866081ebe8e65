"""Local correlation on the CPU, for chosen cells alone. Importing this compiles it, or loads it compiled."""

import logging
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from edge_mot.cues.features import RADIUS
from edge_mot.inference.folders import kernels_folder

log = logging.getLogger(__name__)

_SIDE = 2 * RADIUS + 1
_MAP = numba.types.Array(numba.float32, 3, "C", readonly=True)
_CELLS = numba.types.Array(numba.int64, 1, "C", readonly=True)


def _correlate(
    query: NDArray[np.float32], reference: NDArray[np.float32], ys: NDArray[np.int64], xs: NDArray[np.int64]
) -> NDArray[np.float32]:
    rows, columns, channels = reference.shape
    if query.shape != reference.shape or len(ys) != len(xs):
        raise ValueError("the maps, and the cells' rows and columns, must be of one shape")
    volume = np.zeros((len(ys), _SIDE * _SIDE), np.float32)
    for cell in range(len(ys)):
        y, x = ys[cell], xs[cell]
        if not (0 <= y < rows and 0 <= x < columns):
            raise ValueError("a cell is outside the map")
        if cell and y == ys[cell - 1] and x == xs[cell - 1]:  # A small box's samples share cells.
            for offset in range(_SIDE * _SIDE):  # Assigning the row would take seconds to compile.
                volume[cell, offset] = volume[cell - 1, offset]
            continue
        ours = query[y, x]
        for v in range(max(0, y - RADIUS), min(rows, y + RADIUS + 1)):
            for u in range(max(0, x - RADIUS), min(columns, x + RADIUS + 1)):
                theirs = reference[v, u]
                total = np.float32(0)
                for channel in range(channels):
                    total += ours[channel] * theirs[channel]
                volume[cell, (v - y + RADIUS) * _SIDE + u - x + RADIUS] = total
    return volume


def _compiled(function: Callable[..., NDArray[np.float32]]) -> Callable[..., NDArray[np.float32]]:
    """Cached with the engines, since a service can write neither beside its code nor in a home folder."""
    options: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}}
    signature = (_MAP, _MAP, _CELLS, _CELLS)
    config: Any = numba.config
    chosen = config.CACHE_DIR
    config.CACHE_DIR = chosen or str(kernels_folder())
    try:
        return numba.njit(signature, cache=True, **options)(function)
    except Exception as error:  # No folder is writable, the disk is full, or a power cut tore a file.
        log.warning("compiling the correlation kernel, as %s is of no use: %s", config.CACHE_DIR, error)
        return numba.njit(signature, **options)(function)
    finally:
        config.CACHE_DIR = chosen


correlate = _compiled(_correlate)
"""(query, reference, ys, xs): M×(2R+1)² dot products of M query cells with the reference cells around them.

The maps are H×W×C. These are the engine's correlation layers' values at those cells.
"""
