"""How well boxes agree with labels. Both are tables like `Clip.table`."""

from collections import Counter
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mot.kernels import iou_matrix, lapjv
from edge_mot.offline.table import CLASS, CONSIDER, ID, Table, by_frame
from edge_mot.training.labels.clips import corners

_SAME_OBJECT = 0.5


@dataclass(frozen=True)
class Agreement:
    """Counts of boxes, which add up over clips."""

    labelled: int = 0
    found: int = 0
    matched: int = 0
    identified: int = 0
    """Those matched, when each identity may have one track alone."""

    def __add__(self, other: "Agreement") -> "Agreement":
        return Agreement(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def precision(self) -> float:
        return self.matched / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.matched / max(self.labelled, 1)

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(self.found + self.labelled, 1)

    @property
    def identity_f1(self) -> float:
        return 2 * self.identified / max(self.found + self.labelled, 1)


def agreement(found: Table, labels: Table, frames: NDArray[np.int64]) -> Agreement:
    """On `frames` alone. A box on a place that the labels do not consider counts neither way."""
    pairs: Counter[tuple[float, float]] = Counter()
    labelled = counted = 0
    for ours, theirs in zip(by_frame(found, frames), by_frame(labels, frames), strict=True):
        objects, ignored = theirs[theirs[:, CONSIDER] != 0], theirs[theirs[:, CONSIDER] == 0]
        overlaps = iou_matrix(corners(ours), corners(objects)) * (ours[:, CLASS, None] == objects[:, CLASS])
        matched, partners = lapjv(1 - overlaps, 1 - _SAME_OBJECT)
        pairs.update(zip(ours[matched, ID], objects[partners, ID], strict=True))
        excused = iou_matrix(corners(ours), corners(ignored)).max(axis=1, initial=0) >= _SAME_OBJECT
        excused[matched] = False
        labelled, counted = labelled + len(objects), counted + int((~excused).sum())
    return Agreement(labelled, counted, pairs.total(), _best_pairing(pairs))


def _best_pairing(pairs: Counter[tuple[float, float]]) -> int:
    if not pairs:
        return 0
    tracks, identities = (np.unique(side, return_inverse=True)[1] for side in zip(*pairs, strict=True))
    counts = np.zeros((tracks.max() + 1, identities.max() + 1))
    counts[tracks, identities] = list(pairs.values())
    return int(counts[lapjv(counts.max() - counts)].sum())
