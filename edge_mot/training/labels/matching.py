"""How well boxes agree with labels. Both are tables like `Clip.table`."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.types import Array, Size
from edge_mot.kernels import iou_matrix, lapjv
from edge_mot.offline.table import CLASS, CONSIDER, Table, by_frame
from edge_mot.training.labels.clips import corners

_SAME_OBJECT = 0.5
_AT_EDGE = 0.005
"""Of the picture's longer side."""


def edge_limits(labels: Array, picture: Array) -> Array:
    """For each label, the corners within which a box is kept before it is compared with that label.

    Where a label ends at the picture's edge, its object may go on, and a box that goes on is no less right.
    """
    cut = abs(labels - picture) < _AT_EDGE * (picture[2:] - picture[:2]).max()
    return np.where(cut, labels, np.array([-np.inf, -np.inf, np.inf, np.inf]))


def compare(found: Table, labels: Table, size: Size) -> tuple[Array, NDArray[np.bool_]]:
    """One frame's IoUs with the labels to consider, and which boxes are on a place not to consider.

    A box of another class has an IoU of 0.
    """
    ours, theirs = corners(found), corners(labels)
    overlaps, limits = iou_matrix(ours, theirs), edge_limits(theirs, np.array([0, 0, *size]))
    for row in np.flatnonzero(np.isfinite(limits).any(axis=1)):
        within = ours.clip(np.tile(limits[row, :2], 2), np.tile(limits[row, 2:], 2))
        overlaps[:, row] = iou_matrix(within, theirs[row, None])[:, 0]
    considered = labels[:, CONSIDER] != 0
    excused = overlaps[:, ~considered].max(axis=1, initial=0) >= _SAME_OBJECT
    return (overlaps * (found[:, CLASS, None] == labels[:, CLASS]))[:, considered], excused


@dataclass(frozen=True)
class Agreement:
    """Counts of boxes, which add up over clips."""

    labelled: int = 0
    found: int = 0
    matched: int = 0

    def __add__(self, other: "Agreement") -> "Agreement":
        return Agreement(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(self.found + self.labelled, 1)


def agreement(found: Table, labels: Table, frames: NDArray[np.int64], size: Size) -> Agreement:
    """On `frames` alone. A box on a place that the labels do not consider counts neither way."""
    total = Agreement()
    for ours, theirs in zip(by_frame(found, frames), by_frame(labels, frames), strict=True):
        overlaps, excused = compare(ours, theirs, size)
        matched, _ = lapjv(1 - overlaps, 1 - _SAME_OBJECT)
        excused[matched] = False
        total += Agreement(overlaps.shape[1], int((~excused).sum()), len(matched))
    return total
