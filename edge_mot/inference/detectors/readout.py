"""Reading a detector's features and correlation volumes under boxes, alike for both back ends.

A box is read at a fixed grid of points, so a large one costs no more than a small one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mot.core.types import Array
from edge_mot.inference.models.joint import CORRELATION_STRIDES, LOOKS_STRIDE, RADIUS
from edge_mot.inference.models.letterbox import Placement

_SIDE = 2 * RADIUS + 1
_STRIPES = 3

Cells = NDArray[np.int64]
Volume = Callable[[Cells, Cells], NDArray[Any]]
"""From M cells' rows and columns to their M×(2R+1)² cosines: looked up, or computed on demand."""


def _grid(columns: int, rows: int, width: float, height: float) -> tuple[Array, Array]:
    """Points across and down, as fractions, over this much of a box's middle. Its edges are background."""
    across, down = ((np.arange(count) + 0.5) / count - 0.5 for count in (columns, rows))
    return 0.5 + width * across, 0.5 + height * down


_MOTION_GRID = _grid(4, 8, 0.6, 0.8)
_SURROUNDINGS_GRID = _grid(3, 6, 0.6, 0.9)
_LOOKS_GRID = _grid(6, 6 * _STRIPES, 0.7, 0.9)


@dataclass(frozen=True)
class Readout:
    """One frame's features and correlation volumes, finest level first: see `FeatureReadout`."""

    _placement: Placement
    _looks: NDArray[np.float32]
    _spatial: Sequence[Volume] = ()
    _temporal: Sequence[Volume] = ()
    previous_time: float | None = None

    @property
    def correlates(self) -> bool:
        return bool(self._spatial)

    def displacement(self, boxes: ArrayLike) -> tuple[Array, Array]:
        self._check_correlates()
        corners, usable = self._in_input(boxes)
        shift, strength = np.full((len(usable), 2), np.nan), np.full(len(usable), np.nan)
        if not self._temporal:
            return shift, strength
        moved, best = np.zeros((len(corners), 2)), np.full(len(corners), -np.inf)
        reach = 0.0
        for volume, stride in zip(self._temporal, CORRELATION_STRIDES, strict=True):
            cells, peak = _peaks(self._read(volume, corners, _MOTION_GRID, stride).mean(axis=(1, 2)))
            # A finer level is the more exact, so a coarser one speaks only of what lies beyond its reach.
            better = (peak > best) & (abs(cells * stride).max(axis=1, initial=0) >= reach)
            moved[better], best[better] = cells[better] * stride, peak[better]
            reach = (RADIUS - 0.5) * stride
        shift[usable], strength[usable] = moved / self._scale, best.clip(-1, 1)
        return shift, strength

    def surroundings(self, boxes: ArrayLike) -> NDArray[np.float32]:
        self._check_correlates()
        corners, usable = self._in_input(boxes)
        levels = zip(self._spatial, CORRELATION_STRIDES, strict=True)
        parts = [
            _stripes(self._read(volume, corners, _SURROUNDINGS_GRID, stride)) for volume, stride in levels
        ]
        return _unit_rows(np.concatenate(parts, axis=1), usable)

    def describe(self, boxes: ArrayLike) -> NDArray[np.float32]:
        corners, usable = self._in_input(boxes)
        stripes = _stripes(self._read(lambda ys, xs: self._looks[ys, xs], corners, _LOOKS_GRID, LOOKS_STRIDE))
        mean, deviation = self._looks_statistics
        return _unit_rows((stripes - mean) / deviation, usable)

    @property
    def _scale(self) -> Array:
        """Input pixels for each of the frame's, across and down."""
        return np.asarray(np.divide(self._placement.content_size, self._placement.frame_size), np.float64)

    @cached_property
    def _looks_statistics(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each channel's mean and deviation over the picture, without the padding."""
        start, end = self._picture()
        (left, top), (right, bottom) = start // LOOKS_STRIDE, -(-end // LOOKS_STRIDE)
        sample = self._looks[top:bottom:2, left:right:2].reshape(-1, self._looks.shape[2])
        return sample.mean(axis=0), sample.std(axis=0) + np.float32(1e-3)

    def _check_correlates(self) -> None:
        if not self.correlates:
            raise RuntimeError("this needs a detector that was opened with correlation=True")

    def _in_input(self, boxes: ArrayLike) -> tuple[Array, NDArray[np.bool_]]:
        """The usable boxes' parts within the picture, in the network's input, and which those boxes are."""
        start, end = self._picture()
        scale, offset = self._scale, self._placement.offset
        corners, usable = visible_parts(boxes, (start - offset) / scale, (end - offset) / scale)
        return corners * np.tile(scale, 2) + offset * 2, usable

    def _picture(self) -> tuple[Cells, Cells]:
        """The corners of the input's part that shows the frame. A cropped frame reaches beyond the input."""
        size = np.multiply(self._looks.shape[1::-1], LOOKS_STRIDE)
        offset = np.array(self._placement.offset, np.int64)
        return offset.clip(0, size), (offset + self._placement.content_size).clip(0, size)

    def _read(
        self, values: Volume, corners: Array, grid: tuple[Array, Array], stride: int
    ) -> NDArray[np.float32]:
        """N×rows×columns×D: the values of the cells that each box's points fall in."""
        x1, y1, x2, y2 = corners.T[..., None] / stride
        rows, columns = (side * LOOKS_STRIDE // stride for side in self._looks.shape[:2])
        ys = (y1 + (y2 - y1) * grid[1]).astype(np.int64).clip(0, rows - 1)
        xs = (x1 + (x2 - x1) * grid[0]).astype(np.int64).clip(0, columns - 1)
        ys, xs = np.broadcast_arrays(ys[:, :, None], xs[:, None, :])
        found = values(ys.flatten(), xs.flatten())
        return found.astype(np.float32, copy=False).reshape(*ys.shape, found.shape[1])


def visible_parts(boxes: ArrayLike, start: ArrayLike, end: ArrayLike) -> tuple[Array, NDArray[np.bool_]]:
    """The parts of N×4 boxes that lie between two corners, for those that have one, and which those are."""
    corners = np.asarray(boxes, np.float64)
    if corners.size == 0:
        corners = corners.reshape(0, 4)
    if corners.ndim != 2 or corners.shape[1] != 4:
        raise ValueError(f"boxes must be N×4, not of shape {corners.shape}")
    clipped = corners.clip(np.tile(start, 2), np.tile(end, 2))
    usable = np.isfinite(corners).all(axis=1) & (clipped[:, 2:] > clipped[:, :2]).all(axis=1)
    return clipped[usable], np.asarray(usable)


def _stripes(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """N×stripes×D means of N×rows×columns×D samples."""
    count, rows, columns, depth = samples.shape
    return np.asarray(samples.reshape(count, _STRIPES, rows * columns // _STRIPES, depth).mean(axis=2))


def _unit_rows(parts: NDArray[np.float32], usable: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The usable boxes' N×parts×D values as rows of unit length, among rows of zeros for the others."""
    rows = np.zeros((len(usable), parts.shape[1] * parts.shape[2]), np.float32)
    rows[usable] = parts.reshape(len(parts), rows.shape[1])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6)
    return rows


def _peaks(volumes: NDArray[np.float32]) -> tuple[Array, Array]:
    """Each of N×(2R+1)² volumes' peak: its x and y in cells from the centre, and its height."""
    offsets = np.indices((_SIDE, _SIDE)).reshape(2, -1) - RADIUS
    # Where nothing tells one offset from another, as along a bare wall, the shortest wins.
    at = (volumes - 1e-4 * np.hypot(*offsets)).argmax(axis=1)
    each = np.arange(len(volumes))
    height = volumes[each, at].astype(np.float64)
    cells = offsets[::-1, at].T.astype(np.float64)
    for axis, step in enumerate((1, _SIDE)):
        inner = abs(cells[:, axis]) < RADIUS
        before, after = volumes[each, at - step * inner], volumes[each, at + step * inner]
        # The top of the parabola through the peak and its two neighbours.
        bend = (2 * height - before - after).clip(1e-3)
        cells[:, axis] += (0.5 * (after - before) / bend).clip(-0.5, 0.5)
    return cells, height
