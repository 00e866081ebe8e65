"""How well boxes agree with labels. Both are tables like `Clip.table`."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mot.kernels import iou_matrix, lapjv
from edge_mot.offline.table import CLASS, CONSIDER, Table, by_frame
from edge_mot.training.labels.clips import corners

_SAME_OBJECT = 0.5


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
    """On `frames` alone. A box on a place that the labels do not consider counts neither way."""
    total = Agreement()
    for ours, theirs in zip(by_frame(found, frames), by_frame(labels, frames), strict=True):
        objects, ignored = theirs[theirs[:, CONSIDER] != 0], theirs[theirs[:, CONSIDER] == 0]
        overlaps = iou_matrix(corners(ours), corners(objects)) * (ours[:, CLASS, None] == objects[:, CLASS])
        matched, _ = lapjv(1 - overlaps, 1 - _SAME_OBJECT)
        excused = iou_matrix(corners(ours), corners(ignored)).max(axis=1, initial=0) >= _SAME_OBJECT
        excused[matched] = False
        total += Agreement(len(objects), int((~excused).sum()), len(matched))
    return total
