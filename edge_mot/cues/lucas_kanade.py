"""Sparse pyramidal Lucas-Kanade, with the choice of a corner near each point.

OpenCV's differentiates both whole pyramids on every call. This touches only the windows, so that its
cost follows the number of points, and each point can use the levels that suit its object's size.
"""

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.jit import kernel, part
from edge_mot.core.types import Array, Image
from edge_mot.cues.view import LEVELS, Pyramid

Patch = NDArray[np.float32]

_PYRAMID = f"UniTuple(u1[:, ::1], {LEVELS})"
_WINDOW = 8
_STEPS = 6
_MIN_TEXTURE = 0.5
"""The smaller eigenvalue of a window's gradients, in squared grey levels per pixel."""
_MAX_RESIDUAL = 0.5
"""What is left unexplained, as a share of the window's variance."""


@part
def _smaller_eigenvalue(xx: float, xy: float, yy: float) -> float:
    return (xx + yy) / 2 - float(np.sqrt((xx - yy) ** 2 / 4 + xy * xy))


@part
def _sample(image: Image, x: float, y: float, out: Patch) -> None:
    """A square patch around a point, interpolated. The picture's edge repeats."""
    side = out.shape[0]
    height, width = image.shape
    x = min(max(x, -side), width + side) - (side - 1) / 2
    y = min(max(y, -side), height + side) - (side - 1) / 2
    left, top = int(np.floor(x)), int(np.floor(y))
    a, b = np.float32(x - left), np.float32(y - top)
    inside = 0 <= left < width - side and 0 <= top < height - side
    for row in range(side):
        upper, lower = (
            image[min(max(top + row, 0), height - 1)],
            image[min(max(top + row + 1, 0), height - 1)],
        )
        if inside:
            first = np.uint64(left)  # Unsigned, so that Numba leaves out its test for negative indices.
            previous = np.float32(upper[first]) + b * (np.float32(lower[first]) - np.float32(upper[first]))
            for column in range(side):
                u = first + np.uint64(column + 1)
                value = np.float32(upper[u]) + b * (np.float32(lower[u]) - np.float32(upper[u]))
                out[row, column] = previous + a * (value - previous)
                previous = value
        else:
            for column in range(side):
                near, far = min(max(left + column, 0), width - 1), min(max(left + column + 1, 0), width - 1)
                out[row, column] = (1 - b) * ((1 - a) * upper[near] + a * upper[far])
                out[row, column] += b * ((1 - a) * lower[near] + a * lower[far])


@part
def _align(
    image: Image, x: float, y: float, u: float, v: float, template: Patch, window: Patch, terms: Patch
) -> tuple[float, float, bool]:
    """Refine the shift (u, v) on one level. Means are taken out, so a change of exposure is not motion."""
    count = _WINDOW * _WINDOW
    grey, gx, gy, seen = terms[0], terms[1], terms[2], window.reshape(count)
    for row in range(_WINDOW):
        for column in range(_WINDOW):
            grey[row * _WINDOW + column] = template[row + 1, column + 1]
            gx[row * _WINDOW + column] = (
                template[row + 1, column + 2] - template[row + 1, column]
            ) * np.float32(0.5)
            gy[row * _WINDOW + column] = (
                template[row + 2, column + 1] - template[row, column + 1]
            ) * np.float32(0.5)
    mean = mean_x = mean_y = xx = xy = yy = contrast = np.float32(0)
    for k in range(count):
        mean, mean_x, mean_y = mean + grey[k], mean_x + gx[k], mean_y + gy[k]
    for k in range(count):
        grey[k] -= mean / np.float32(count)
        gx[k] -= mean_x / np.float32(count)
        gy[k] -= mean_y / np.float32(count)
        xx, xy, yy = xx + gx[k] * gx[k], xy + gx[k] * gy[k], yy + gy[k] * gy[k]
        contrast += grey[k] * grey[k]
    if _smaller_eigenvalue(float(xx), float(xy), float(yy)) < _MIN_TEXTURE * count:
        return u, v, False
    determinant = np.float64(xx) * yy - np.float64(xy) * xy
    for _ in range(_STEPS):
        _sample(image, x + u, y + v, window)
        along_x = along_y = total = squares = np.float32(0)
        for k in range(count):
            error = seen[k] - grey[k] - mean / np.float32(count)
            along_x, along_y = along_x + error * gx[k], along_y + error * gy[k]
            total, squares = total + error, squares + error * error
        du, dv = (yy * along_x - xy * along_y) / determinant, (xx * along_y - xy * along_x) / determinant
        u, v = u - du, v - dv
        if du * du + dv * dv < 0.002:
            break
    return u, v, bool(squares - total * total / count < _MAX_RESIDUAL * contrast)


@kernel(f"({_PYRAMID}, {_PYRAMID}, f8[:, ::1], f8[:, ::1], i8[:, ::1])")
def track_points(
    before: Pyramid, after: Pyramid, points: Array, guesses: Array, levels: NDArray[np.int64]
) -> Array:
    """Where N points went, as N×2 shifts; NaN for one that has no texture, or was lost.

    `levels` is N×2: the coarsest and the finest level to use. Pixel centres are at whole numbers.
    """
    shifts = np.full((len(points), 2), np.nan)
    template = np.empty((_WINDOW + 2, _WINDOW + 2), np.float32)
    window = np.empty((_WINDOW, _WINDOW), np.float32)
    terms = np.empty((3, _WINDOW * _WINDOW), np.float32)
    for n in range(len(points)):
        dx, dy, found = guesses[n, 0], guesses[n, 1], False
        for level in range(levels[n, 0], levels[n, 1] - 1, -1):
            unit = float(1 << level)
            x, y = points[n, 0] / unit, points[n, 1] / unit
            _sample(before[level], x, y, template)
            u, v, found = _align(after[level], x, y, dx / unit, dy / unit, template, window, terms)
            if found:
                dx, dy = u * unit, v * unit
        height, width = after[0].shape
        if found and 0 <= points[n, 0] + dx < width and 0 <= points[n, 1] + dy < height:
            shifts[n, 0], shifts[n, 1] = dx, dy
    return shifts


@kernel(f"({_PYRAMID}, f8[:, ::1], f8[:, ::1], i8[:, ::1])")
def move_to_corners(pyramid: Pyramid, points: Array, reach: Array, levels: NDArray[np.int64]) -> None:
    """Move each point to the best corner of four, `reach` away, by Shi and Tomasi's measure."""
    for n in range(len(points)):
        image, unit = pyramid[levels[n, 1]], 1 << levels[n, 1]
        x0, y0, best = points[n, 0], points[n, 1], 0.0
        for corner in range(4):
            x = round((x0 + reach[n, 0] * (2 * (corner & 1) - 1)) / unit)
            y = round((y0 + reach[n, 1] * ((corner & 2) - 1)) / unit)
            if not (2 <= x < image.shape[1] - 2 and 2 <= y < image.shape[0] - 2):
                continue
            xx = xy = yy = 0.0
            for v in range(y - 1, y + 2):
                for u in range(x - 1, x + 2):
                    gx = np.int32(image[v, u + 1]) - np.int32(image[v, u - 1])
                    gy = np.int32(image[v + 1, u]) - np.int32(image[v - 1, u])
                    xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
            strength = _smaller_eigenvalue(xx, xy, yy)
            if strength > best:
                best, points[n, 0], points[n, 1] = strength, x * unit, y * unit
