"""Which model-labelled boxes show that an object is there, but not exactly where.

A box that the teachers were unsure of shares their errors, such as ending where its object is hidden. Judged
closely, it would favour the teacher over a student that is right.
"""

from pathlib import Path

import numpy as np

from edge_mot.formats.mot import read_rows
from edge_mot.kernels import iou_matrix
from edge_mot.offline.table import CONSIDER, FRAME, SCORE, Table, by_frame, corners

DETECTIONS_FILE = Path("det", "det.txt")
ROUGH = 0.5
"""In a table's `consider` column."""
_SURE = 0.6
_SAME_BOX = 0.7


def mark_rough(table: Table, sequence: Path) -> None:
    """By the fused detections that the labels came from. Half at most, so that sloppy boxes always show."""
    if not len(table) or not (sequence / DETECTIONS_FILE).exists():
        return
    frames, scores = np.unique(table[:, FRAME]).astype(np.int64), np.zeros(len(table))
    labels = by_frame(np.column_stack([table, np.arange(len(table))]), frames)
    for rows, found in zip(labels, by_frame(read_rows(sequence / DETECTIONS_FILE), frames), strict=True):
        same = iou_matrix(corners(rows), corners(found)) >= _SAME_BOX
        scores[rows[:, -1].astype(int)] = (same * found[:, SCORE]).max(axis=1, initial=0)
    table[(scores < min(_SURE, float(np.median(scores)))) & (table[:, CONSIDER] != 0), CONSIDER] = ROUGH
