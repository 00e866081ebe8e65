"""The camera's motion, from points of the background."""

import numpy as np

from edge_mot.core.types import Array
from edge_mot.cues.lucas_kanade import move_to_corners, track_points
from edge_mot.cues.occlusion import lattice
from edge_mot.cues.similarity import SHIFT, SUPPORT, TURN, ZOOM, fit_similarities
from edge_mot.cues.view import LEVELS, Pyramid

_ACROSS, _DOWN = 13, 8
_LATTICE = lattice(_ACROSS, _DOWN, 0.02, 0.02, 0.98)
_STILL = 0.1
"""A shift of fewer of the view's pixels than this is noise."""
_TOLERANCE = 0.5
_FEWEST = 6


def camera_motion(before: Pyramid, after: Pyramid, boxes: Array) -> Array | None:
    """The 2×3 warp from one view's pixels to the next's, judged outside `boxes`.

    None for a camera that is still, and where there is no telling: a black frame or a scene cut.
    """
    size = np.array(before[0].shape[::-1], np.float64)
    points = _LATTICE * size
    xs, ys = points[:, :1], points[:, 1:]
    points = points[
        ~((boxes[:, 0] < xs) & (xs < boxes[:, 2]) & (boxes[:, 1] < ys) & (ys < boxes[:, 3])).any(axis=1)
    ]
    # A passing lorry can outvote the background, but nothing else stays exactly put. So a third will do.
    _, shifts = _follow(before, after, points[:: max(len(points) // 16, 1)].copy(), size, 0)
    still = np.count_nonzero(np.abs(shifts).max(axis=1) < _STILL)
    if still >= 4 and 3 * still > len(shifts):
        return None

    points, shifts = _follow(before, after, points, size, LEVELS - 1)
    found = np.isfinite(shifts[:, 0])
    offsets, shifts = points[found] - size / 2, shifts[found]
    if len(shifts) < _FEWEST:
        return None
    lengths = np.abs(shifts).max(axis=1)
    if 2 * np.count_nonzero(lengths < _STILL) > len(lengths):
        return None
    tolerance = np.array([_TOLERANCE + 0.1 * lengths.mean()])  # Parallax grows with the motion.
    fit = fit_similarities(offsets[None], shifts[None], np.ones((1, len(shifts))), tolerance, 3.0)[0]
    # Where fewer agree, the camera is driving through a deep scene, which no one warp describes.
    if fit[SUPPORT] < max(_FEWEST, 0.4 * len(shifts)) or abs(fit[ZOOM]) + abs(fit[TURN]) > 0.3:
        return None
    change = np.array([[fit[ZOOM], -fit[TURN]], [fit[TURN], fit[ZOOM]]])
    return np.column_stack([np.eye(2) + change, fit[SHIFT] - change @ size / 2])


def _follow(before: Pyramid, after: Pyramid, points: Array, size: Array, top: int) -> tuple[Array, Array]:
    levels = np.zeros((len(points), 2), np.int64)
    levels[:, 0] = top
    move_to_corners(before, points, np.full(points.shape, size / (4 * _ACROSS, 4 * _DOWN)), levels)
    return points, track_points(before, after, points, np.zeros(points.shape), levels)
