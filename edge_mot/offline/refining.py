"""Improving finished tracks with hindsight."""

import numpy as np

from edge_mot.core.types import Array
from edge_mot.offline.merging import camera_is_still, merge
from edge_mot.offline.paths import TrackPath, filled, runs
from edge_mot.offline.table import BOX, FRAME, ID, SCORE, Table, by_track

MAX_GAP_SECONDS = 2.0
MIN_TRACK_SECONDS = 0.3
_SMOOTHING_SECONDS = 0.04
_JITTER_GAIN = 4.0
_MAX_SMOOTHING_SECONDS = 0.3
_VISIBILITY = 8


def refine(
    table: Table,
    fps: float,
    camera_motion: Array | None = None,
    *,
    still: bool | None = None,
    max_gap: float = MAX_GAP_SECONDS,
    min_length: float = MIN_TRACK_SECONDS,
    smooth: bool = True,
) -> Table:
    """Merge broken tracks, drop short ones, fill gaps and smooth. Rows are as in a results file.

    Args:
        table: Rows of frame, id, x, y, w, h, and optionally the rest. Hypothesis boxes are replaced.
        fps: The frame rate.
        camera_motion: N×2×3, in which entry i maps the frame before index i onto it.
        still: Whether the camera is still; by default that is judged from the tracks. Tracks are merged
            only if it is, or if `camera_motion` is given.
        max_gap: The longest gap to fill, in seconds.
        min_length: Tracks that were detected for fewer seconds than this are dropped.
        smooth: False leaves the detected boxes as they are.
    """
    paths = [track_path(rows) for rows in by_track(table[_is_detected(table)])]
    if camera_motion is not None or (camera_is_still(paths, fps) if still is None else still):
        paths = merge(paths, fps, camera_motion)
    steps = np.diff(np.unique(table[:, FRAME]))
    step = np.median(steps) if len(steps) else 1  # Some trackers write only every Nth frame.
    paths = [path for path in paths if len(path.frames) * step >= min_length * fps]
    sigmas = _smoothing(paths, fps) * smooth
    pieces = [filled(run, camera_motion, sigmas) for path in paths for run in runs(path, int(max_gap * fps))]
    result = np.concatenate([np.empty((0, 10)), *map(_rows, pieces)])
    return result[np.lexsort((result[:, ID], result[:, FRAME]))]


def _is_detected(table: Table) -> np.typing.NDArray[np.bool_]:
    usable = (table[:, 4] > 0) & (table[:, 5] > 0)
    if table.shape[1] > _VISIBILITY:
        usable &= (table[:, _VISIBILITY - 1] != -1) | (table[:, _VISIBILITY] != 0)
    return usable


def _smoothing(paths: list[TrackPath], fps: float) -> Array:
    """The Gaussian's width in frames for each column: wider, the more the boxes jitter.

    Jitter takes back on each frame what it did on the one before, which motion does not. So it shows as
    negative correlation between successive steps.
    """
    lagged, power = np.zeros(4), np.full(4, 1e-9)
    for path in paths:
        steps = np.diff(path.boxes, axis=0) / path.boxes[1:, 3:]
        usable = path.frames[2:] - path.frames[:-2] == 2
        steps = np.clip(steps, -0.1, 0.1)
        lagged += (steps[1:] * steps[:-1])[usable].sum(axis=0)
        power += (steps[1:] ** 2)[usable].sum(axis=0)
    jitter = np.maximum(0.3 - lagged / power, 0)
    sigmas: Array = np.minimum(_SMOOTHING_SECONDS * fps + _JITTER_GAIN * jitter, _MAX_SMOOTHING_SECONDS * fps)
    return sigmas


def track_path(rows: Table) -> TrackPath:
    """One track's rows, with each box as its centre and size."""
    boxes = rows[:, BOX].copy()
    boxes[:, :2] += boxes[:, 2:] / 2
    scores = rows[:, SCORE] if rows.shape[1] > SCORE else np.ones(len(rows))
    return TrackPath(
        int(rows[0, ID]), rows[:, FRAME].astype(np.int64), boxes, scores, np.ones(len(rows), bool)
    )


def _rows(path: TrackPath) -> Table:
    rows = np.full((len(path.frames), 10), -1.0)
    rows[:, FRAME], rows[:, ID], rows[:, BOX], rows[:, SCORE] = path.frames, path.id, path.boxes, path.scores
    rows[:, 2:4] -= rows[:, 4:6] / 2
    rows[~path.seen, _VISIBILITY] = 0
    return rows
