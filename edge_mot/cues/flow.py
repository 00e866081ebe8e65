"""How each box moved and grew between two frames, with a variance, as a measurement for its filter."""

import numpy as np

from edge_mot.core.types import Array
from edge_mot.cues.lucas_kanade import move_to_corners, track_points
from edge_mot.cues.occlusion import behind_others, lattice, points_in
from edge_mot.cues.similarity import SCATTER, SHIFT, SPREAD, SUPPORT, ZOOM, fit_similarities
from edge_mot.cues.view import LEVELS, Pyramid

_LATTICE = lattice(3, 5, 0.25, 0.05, 0.75)  # Legs and wheels do not move as their owner does.
_REACH = (_LATTICE[4] - _LATTICE[0]) / 4
_WIDTH = 24.0
"""A box is followed down to the level where it is at least this many pixels wide."""
_TOLERANCE = 0.3
"""Points agree within this many of the level's pixels, plus as many box widths a second."""
_BACKGROUND_WEIGHT = 0.2
_FEWEST = 4.0
_DRIFT = 0.036
"""The error of a centre that is followed for a second, in box widths."""
_SIZE_DRIFT = np.array([0.055, 0.018])
_SPEED_ERROR = 0.2


def box_flow(
    before: Pyramid,
    after: Pyramid,
    boxes: Array,
    steps: Array,
    others: Array,
    camera: Array | None,
    seconds: float,
) -> Array:
    """N×8: the change in each box's centre and size, less the camera's share, then those four's variances.

    A row is NaN where too few points agree. All is in the view's pixels.

    Args:
        steps: N×2, how far each box is expected to move.
        others: The boxes that may stand in front. Points behind them are left out.
    """
    each = len(_LATTICE)
    sizes = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    narrow = sizes.min(axis=1)
    finest = np.clip(np.log2(narrow / _WIDTH), 0, LEVELS - 2).astype(np.int64)
    coarsest = np.minimum(finest + (1 if seconds < 0.1 else 2), LEVELS - 1)
    levels = np.column_stack([coarsest, finest]).repeat(each, axis=0)
    points = points_in(boxes, _LATTICE)
    flat = points.reshape(-1, 2)
    move_to_corners(before, flat, (sizes * _REACH).repeat(each, axis=0), levels)

    outside = ((flat < 0) | (flat > before[0].shape[::-1])).any(axis=1)
    levels[outside | behind_others(points, boxes, others).ravel(), 0] = -1  # So no level is tried.
    background = np.zeros_like(flat) if camera is None else flat @ camera[:, :2].T + camera[:, 2] - flat
    guesses = background + steps.repeat(each, axis=0)
    shifts = (track_points(before, after, flat, guesses, levels) - background).reshape(points.shape)

    weights = np.isfinite(shifts[..., 0]).astype(np.float64)
    shifts[weights == 0] = 0
    # A point that moves with the background is probably on it, unless the whole object stands still.
    weights[(shifts**2).sum(axis=2) < (steps**2).sum(axis=1, keepdims=True) / 16] *= _BACKGROUND_WEIGHT
    offsets = points - (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    fits = fit_similarities(offsets, shifts, weights, _TOLERANCE * (2.0**finest + narrow * seconds), 1.0)
    return _measurements(fits, sizes, narrow, seconds)


def _measurements(fits: Array, sizes: Array, narrow: Array, seconds: float) -> Array:
    each, scatter = len(_LATTICE), fits[:, SCATTER, None] + 1e-3
    centre = (
        (_DRIFT * narrow[:, None]) ** 2 * seconds + (_SPEED_ERROR * fits[:, SHIFT]) ** 2 + 2 * scatter / each
    )
    size = _SIZE_DRIFT**2 * seconds + 3 * scatter / (fits[:, SPREAD, None] + 1e-3)
    doubt = each / np.maximum(fits[:, SUPPORT, None], 1e-3)
    flow = np.hstack([fits[:, SHIFT], fits[:, ZOOM, None] * sizes, doubt * centre, size * sizes**2])
    flow[fits[:, SUPPORT] < _FEWEST] = np.nan
    return flow
