"""Smoothing labelled boxes along their tracks, so that a student follows a body and not its legs."""

import numpy as np

from edge_mot.core.types import Array, Size
from edge_mot.offline.merging import camera_is_still
from edge_mot.offline.paths import TrackPath, smoothed
from edge_mot.offline.refining import track_path
from edge_mot.offline.table import BOX, FRAME, Table, by_track, corners
from edge_mot.training.labels.edges import at_edge

_SECONDS = (0.4, 0.4, 0.8, 0.8)
"""Over which a box's centre and size are smoothed: about one step, and two."""
_SWAY = (0.1, 0.025, 0.1, 0.025)
"""Of its width and height. A greater departure from the smooth path is more likely a real turn or bow."""
_MOST_STOOP = 0.02
"""The share by which a walker's or a vehicle's height usually departs from its smooth path, at most."""


def steady(table: Table, fps: float, size: Size) -> Table:
    """Put each box on its smoothed path, where that is near. A moving camera's jolts are kept."""
    runs = [
        run
        for rows in by_track(table)
        for run in np.split(rows.copy(), np.flatnonzero(np.diff(rows[:, FRAME]) > 1) + 1)
    ]
    paths = list(map(track_path, runs))
    if not runs or not camera_is_still(paths, fps) or not _keep_their_heights(paths, fps):
        return table
    for run, path in zip(runs, paths, strict=True):
        boxes = _steadied(path.boxes, fps)
        moved = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
        moved = np.where(at_edge(corners(run), np.array([0, 0, *size])), corners(run), moved)
        run[:, BOX] = np.hstack([moved[:, :2], moved[:, 2:] - moved[:, :2]])
    return np.concatenate(runs)


def _keep_their_heights(paths: list[TrackPath], fps: float) -> bool:
    """Whether the objects keep their heights. Dancers and players do not, and their quick moves are real."""
    ratios = [smoothed(path.boxes[:, 3], _SECONDS[3] * fps) / path.boxes[:, 3] for path in paths]
    return bool(np.median(abs(np.concatenate(ratios) - 1)) <= _MOST_STOOP)


def _steadied(boxes: Array, fps: float) -> Array:
    """The smoothed centres and sizes."""
    columns = []
    for values, sides, seconds, sway in zip(
        boxes.T, np.tile(boxes[:, 2:], 2).T, _SECONDS, _SWAY, strict=True
    ):
        shifts = smoothed(values, seconds * fps) - values
        unrest = smoothed((shifts / (sway * sides)) ** 2, _SECONDS[0] * fps)
        columns.append(values + shifts / (1 + unrest**2))
    return np.column_stack(columns)
