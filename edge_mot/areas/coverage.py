"""The ground that a camera covers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_mot.config import CameraConfig
from edge_mot.config.ground import Ground
from edge_mot.core.types import Array

_STEP, _COARSEST_METRES = 0.001, 0.5
"""Where a step of this share of the frame spans more metres than this, the horizon is too near."""
_POINTS_A_SIDE, _HALVINGS = 16, 14
_CELLS = 64


def reach(camera: CameraConfig) -> Array:
    """The polygon of ground, as N×2 metres, on which a camera can place objects. It may be empty.

    It is the camera's `crop`, or else its frame, short of the horizon. Its `ignore` is not cut out.
    """
    if camera.ground is None:
        return np.empty((0, 2))
    ground = camera.ground.ground()
    left, top, right, bottom = camera.crop or (0, 0, 1, 1)
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float64)
    outline = np.linspace(corners, np.roll(corners, -1, axis=0), _POINTS_A_SIDE, endpoint=False, axis=1)
    outline = outline.reshape(-1, 2)
    is_placed = _can_place(ground, outline)
    candidates = np.vstack([outline[is_placed], np.clip(camera.ground.points, corners[0], corners[2])])
    candidates = candidates[_can_place(ground, candidates)]
    if not len(candidates):
        return np.empty((0, 2))
    # Each point of the outline that is too far is drawn in towards the middle, by bisection.
    near, far = np.where(is_placed[:, None], outline, candidates.mean(axis=0)), outline
    for _ in range(_HALVINGS):
        middle = (near + far) / 2
        is_near = _can_place(ground, middle)[:, None]
        near, far = np.where(is_near, middle, near), np.where(is_near, far, middle)
    metres = ground.to_metres(near)
    return metres[np.isfinite(metres).all(axis=1)]


def _can_place(ground: Ground, points: Array) -> NDArray[np.bool_]:
    at, across, down = (ground.to_metres(points + step) for step in _STEP * np.eye(3, 2, -1))
    spans = np.maximum(np.hypot(*(across - at).T), np.hypot(*(down - at).T))
    return np.asarray(spans <= _COARSEST_METRES)


def region_map(camera: CameraConfig) -> NDArray[np.uint8]:
    """A camera's frame in cells: 0 where it does not look, 2 among its ground's points, and else 1."""
    import cv2

    def cells(points: ArrayLike) -> NDArray[np.int32]:
        return np.array(np.clip(points, -1, 2) * _CELLS, np.int32)

    assert camera.ground is not None
    marked, looked_at = np.ones((_CELLS, _CELLS), np.uint8), np.zeros((_CELLS, _CELLS), np.uint8)
    cv2.fillConvexPoly(marked, cv2.convexHull(cells(camera.ground.points)), (2,))
    left, top, right, bottom = cells(camera.crop or (0, 0, 1, 1))
    looked_at[top:bottom, left:right] = 1
    for polygon in camera.ignore:
        cv2.fillPoly(looked_at, [cells(polygon)], (0,))
    return marked * looked_at
