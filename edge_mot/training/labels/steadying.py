"""Taking the sway out of labelled boxes, so that a student follows a body and not its legs."""

import numpy as np

from edge_mot.offline.merging import camera_is_still
from edge_mot.offline.paths import smoothed
from edge_mot.offline.refining import track_path
from edge_mot.offline.table import FRAME, Table, by_track

_STRIDE_SECONDS = 0.3
_MOST_SHIFT = 0.05
"""Of a box's size. A greater departure from the smooth path is more likely a real turn than a sway."""


def steady(table: Table, fps: float) -> Table:
    """Move each box a little towards its smoothed path. A moving camera's jolts are real, and are kept."""
    runs = [
        run
        for rows in by_track(table)
        for run in np.split(rows.copy(), np.flatnonzero(np.diff(rows[:, FRAME]) > 1) + 1)
    ]
    paths = list(map(track_path, runs))
    if not runs or not camera_is_still(paths, fps):
        return table
    for run, path in zip(runs, paths, strict=True):
        centres, limits = path.boxes[:, :2], _MOST_SHIFT * path.boxes[:, 2:]
        smooth = np.column_stack([smoothed(column, _STRIDE_SECONDS * fps) for column in centres.T])
        run[:, 2:4] += (smooth - centres).clip(-limits, limits)
    return np.concatenate(runs)
