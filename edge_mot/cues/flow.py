"""How each box moved and grew between two frames, with a variance, as a measurement for its filter."""

import numpy as np
from numpy.typing import NDArray

from edge_mot.cues.lucas_kanade import move_to_corners, track_points
from edge_mot.cues.occlusion import behind_others, lattice, points_in
from edge_mot.cues.similarity import SCATTER, SHIFT, SPREAD, SUPPORT, ZOOM, fit_similarities
from edge_mot.cues.view import LEVELS, Pyramid

Array = NDArray[np.float64]

_ACROSS, _DOWN = 3, 4
_MARGIN, _TOP, _BOTTOM = 0.2, 0.05, 0.7  # Legs and wheels do not move as their owner does.
_WIDTH = 16.0
"""A box is followed on the level where it is at least this wide."""
_TOLERANCE = 0.3
_TOLERANCE_RATE = 0.3
_BACKGROUND_WEIGHT = 0.3
_FEWEST = 2.0
_SHIFT_NOISE, _SHIFT_NOISE_Y, _SPEED_NOISE, _SCATTER_NOISE = 0.2, 0.2, 0.2, 2.0
_WIDTH_NOISE, _HEIGHT_NOISE, _ZOOM_NOISE = 0.3, 0.1, 3.0
_STIFFNESS = 1.0


def box_flow(
    before: Pyramid, after: Pyramid, boxes: Array, steps: Array, others: Array, camera: Array | None, seconds: float
) -> Array:
    """N×8: the change in each box's centre and size, less the camera's share, then those four's variances.

    A row is NaN where too few points agree. All is in the view's pixels.

    Args:
        steps: N×2, how far each box is expected to move.
        others: The boxes that may stand in front. Points behind them are left out.
    """
    _LATTICE = lattice(_ACROSS, _DOWN, _MARGIN, _TOP, _BOTTOM)
    count, each = len(boxes), len(_LATTICE)
    sizes = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    narrow = sizes.min(axis=1)
    finest = np.clip(np.log2(narrow / _WIDTH), 0, LEVELS - 2).astype(np.int64)
    depth = 1 if seconds < 0.1 else 2
    levels = np.column_stack([np.minimum(finest + depth, LEVELS - 1), finest]).repeat(each, axis=0)
    points = points_in(boxes, _LATTICE)
    flat = points.reshape(-1, 2)
    reach = sizes * ((1 - 2 * _MARGIN) / (4 * _ACROSS), (_BOTTOM - _TOP) / (4 * _DOWN))
    move_to_corners(before, flat, reach.repeat(each, axis=0), levels)

    background = np.zeros_like(flat) if camera is None else flat @ camera[:, :2].T + camera[:, 2] - flat
    guesses = background + steps.repeat(each, axis=0)
    height, width = before[0].shape
    unusable = behind_others(points, boxes, others).ravel()
    unusable |= (flat[:, 0] < 0) | (flat[:, 0] > width) | (flat[:, 1] < 0) | (flat[:, 1] > height)
    levels[unusable, 0] = -1
    shifts = (track_points(before, after, flat, guesses, levels) - background).reshape(count, each, 2)

    weights = np.isfinite(shifts[..., 0]).astype(np.float64)
    shifts[weights == 0] = 0
    tolerances = _TOLERANCE * 2.0**finest + _TOLERANCE_RATE * narrow * seconds
    # A point that moves with the background is probably on it, unless the whole object stands still.
    weights[np.hypot(shifts[..., 0], shifts[..., 1]) < 0.25 * np.hypot(steps[:, :1], steps[:, 1:])] *= _BACKGROUND_WEIGHT
    fits = fit_similarities(points - (boxes[:, None, :2] + boxes[:, None, 2:]) / 2, shifts, weights, tolerances, _STIFFNESS)

    flow = np.empty((count, 8))
    flow[:, :2], flow[:, 2:4] = fits[:, SHIFT], fits[:, ZOOM, None] * sizes
    doubt = each / np.maximum(fits[:, SUPPORT, None], 1e-3)
    scatter = fits[:, SCATTER, None] + 1e-3
    flow[:, 4:6] = (narrow[:, None] * (_SHIFT_NOISE, _SHIFT_NOISE_Y)) ** 2 * seconds / 30 + (_SPEED_NOISE * fits[:, SHIFT]) ** 2
    flow[:, 4:6] = doubt * (flow[:, 4:6] + _SCATTER_NOISE * scatter / each)
    flow[:, 6:] = sizes**2 * (np.square((_WIDTH_NOISE, _HEIGHT_NOISE)) * seconds / 30 + _ZOOM_NOISE * scatter / (fits[:, SPREAD, None] + 1e-3))
    flow[fits[:, SUPPORT] < _FEWEST] = np.nan
    return flow
