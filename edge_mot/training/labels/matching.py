"""How well boxes agree with labels. Both are tables like `Clip.table`."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.types import Array
from edge_mot.kernels import iou_matrix, lapjv
from edge_mot.offline.table import CLASS, CONSIDER, Table, by_frame, corners
from edge_mot.training.labels.clips import Clip
from edge_mot.training.labels.edges import at_edge, past_edge

_SAME_OBJECT = 0.5


def compare(found: Table, labels: Table, clip: Clip | None = None) -> tuple[Array, NDArray[np.bool_]]:
    """One frame's IoUs with the labels to consider, and which boxes are on a place not to consider.

    A box of another class has an IoU of 0. Where a label of the clip's `whole_class` ends at the frame's
    edge, all boxes that reach the edge are equally right on that side.
    """
    ours, theirs = corners(found), corners(labels)
    overlaps = iou_matrix(ours, theirs)
    if clip is not None:
        segment = at_edge(theirs, clip.picture) & (labels[:, CLASS, None] == clip.whole_class)
        reaching = at_edge(ours, clip.picture) | past_edge(ours, clip.picture)
        for row in np.flatnonzero(segment.any(axis=1)):
            level = np.where(segment[row] & reaching, theirs[row], ours)
            overlaps[:, row] = iou_matrix(level, theirs[row, None])[:, 0]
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


def agreement(found: Table, labels: Table, frames: NDArray[np.int64]) -> Agreement:
    """The counts on `frames`. A box in a region that the labels ignore counts neither way."""
    total = Agreement()
    for ours, theirs in zip(by_frame(found, frames), by_frame(labels, frames), strict=True):
        overlaps, excused = compare(ours, theirs)
        matched, _ = lapjv(1 - overlaps, 1 - _SAME_OBJECT)
        excused[matched] = False
        total += Agreement(overlaps.shape[1], int((~excused).sum()), len(matched))
    return total
