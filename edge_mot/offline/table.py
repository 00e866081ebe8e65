"""Whole recordings as tables of MOTChallenge rows: frame, id, x, y, w, h, and more."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.mot import check_frame_numbers, read_rows

Table = NDArray[np.float64]

FRAME, ID, SCORE = 0, 1, 6
CONSIDER, CLASS = 6, 7
"""Of ground truth."""
BOX = slice(2, 6)


def read_tracks(path: Path) -> Table:
    """Results or ground truth: rows in which no ID stands twice on a frame."""
    table = read_rows(path)
    if not np.isfinite(table[:, :6]).all():
        frame = table[~np.isfinite(table[:, :6]).all(axis=1), FRAME][0]
        raise EdgeMotError(f"{path}: a row of frame {frame:.0f} holds NaN or infinity")
    check_frame_numbers(table, path)
    if len(table) and (table[:, ID] == -1).all():
        raise EdgeMotError(f"{path} holds detections, not tracks: every ID is -1")
    if (table[:, ID] % 1).any():
        raise EdgeMotError(f"{path}: the second column must hold whole numbers, the IDs")
    pairs, counts = np.unique(table[:, :2], axis=0, return_counts=True)
    if (counts > 1).any():
        frame, track_id = pairs[counts.argmax()]
        raise EdgeMotError(f"{path} has ID {track_id:.0f} twice on frame {frame:.0f}")
    return table


def as_labelled(rows: Table) -> Table:
    """Ground truth as frame, id, x, y, w, h, consider, class. Where a file gives no class, it is 1.

    Ten-column files, as MOT15's and trackers' are, give none.
    """
    table = np.ones((len(rows), 8))
    table[:, :6] = rows[:, :6]
    if rows.shape[1] > CONSIDER:
        table[:, CONSIDER] = rows[:, CONSIDER] != 0
    if rows.shape[1] in (8, 9):
        table[:, CLASS] = np.where(rows[:, CLASS] == -1, 1, rows[:, CLASS])
    return table


def by_frame(table: Table, frames: NDArray[np.int64]) -> list[Table]:
    """The rows of each of `frames`, in the table's order."""
    table = table[np.argsort(table[:, FRAME], kind="stable")]
    starts, ends = (np.searchsorted(table[:, FRAME], frames + step) for step in (0, 1))
    return [table[start:end] for start, end in zip(starts, ends, strict=True)]


def by_track(table: Table) -> list[Table]:
    """Each track's rows in order of time, lowest ID first."""
    table = table[np.lexsort((table[:, FRAME], table[:, ID]))]
    return np.split(table, np.flatnonzero(np.diff(table[:, ID])) + 1) if len(table) else []


def corners(rows: Table) -> NDArray[np.float64]:
    """The rows' boxes as x1, y1, x2, y2."""
    return np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
