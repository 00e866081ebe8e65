"""Accuracy on some of the labelled objects alone, and how sure a difference between two detectors' is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from edge_mot.core.types import Array, Size
from edge_mot.kernels import lapjv
from edge_mot.offline.table import CLASS, CONSIDER, FRAME, ID, Table, by_frame
from edge_mot.training.judging.split import ClipPortion, Numbers
from edge_mot.training.labels.certainty import ROUGH
from edge_mot.training.labels.matching import compare

CONFIDENCE = 0.9
"""That the true difference is no more than the margin below the one measured; and likewise above."""
_THRESHOLDS = np.linspace(0.05, 0.95, 19)
_FOUND = 9
"""The place among those of IoU 0.5."""
_NEAR = 0.2
"""A box with less IoU than this is of no labelled object."""
_LONGEST_SECONDS = 10.0
"""An object counts for no more time than this, or a few parked ones would outweigh all that pass."""
_PARTS = 8
"""Across and down. Two detectors that are fooled by one thing then have their false boxes in one part."""


@dataclass(frozen=True)
class Score:
    """How tracks agree with the labels, kept for each object that is judged."""

    labelled: Array
    """How many boxes each has. This and the next three are scaled down for one that stays long."""
    found: Array
    """How many tracked boxes are on it, well placed or not."""
    matched: Array
    """Objects×thresholds: how many of its boxes are matched with that IoU."""
    associated: Array
    """The same, with each counted by the share of its track and its identity that they have in common."""
    classes: Numbers
    false: Array
    """For each part of the picture, the boxes that are on no object, in the frames that are held out."""
    held_out_frames: int
    held_out_boxes: int
    """Of all objects. A box that is judged bears as many false boxes as each of these does."""

    @property
    def recall(self) -> float:
        return float(self.matched[:, _FOUND].sum() / self.labelled.sum())

    def recall_of(self, kind: int) -> float:
        own = self.classes == kind
        return float(self.matched[own, _FOUND].sum() / self.labelled[own].sum())

    @property
    def false_per_frame(self) -> float:
        return float(self.false.sum() / self.held_out_frames)

    def detection(self) -> float:
        """HOTA's detection accuracy (DetA), in per cent: missed, false and misplaced boxes lower it."""
        return 100 * float((self.matched.sum(axis=0) / self._union()).mean())

    def hota(self) -> float:
        """HOTA, in per cent. Broken and swapped identities lower it too."""
        return 100 * float(np.sqrt(self.associated.sum(axis=0) / self._union()).mean())

    def without_object(self, place: int) -> "Score":
        kept = np.arange(len(self.labelled)) != place
        own = self.labelled[kept], self.found[kept], self.matched[kept], self.associated[kept]
        return Score(*own, self.classes[kept], self.false, self.held_out_frames, self.held_out_boxes)

    def without_part(self, part: int) -> "Score":
        return replace(self, false=np.delete(self.false, part))

    def _union(self) -> Array:
        false = self.false.sum() * self.labelled.sum() / max(self.held_out_boxes, 1)
        return np.asarray(self.labelled.sum() + self.found.sum() + false - self.matched.sum(axis=0))


def score(tracks: Sequence[Table], portions: Sequence[ClipPortion], judged: Numbers) -> Score:
    """`tracks` has a table like `Clip.table` for each portion."""
    labelled, found, seconds = np.zeros((3, len(judged)))
    classes = np.zeros(len(judged), np.int64)
    matched, associated = np.zeros((2, len(judged), len(_THRESHOLDS)))
    false = np.zeros(_PARTS**2)
    for table, portion in zip(tracks, portions, strict=True):
        identities = portion.clip.table[:, ID]
        frame, track, row, overlap = _pair(table, portion).T
        row = row.astype(np.int64)
        stray = (row < 0) & np.isin(frame, portion.held_out)
        for one, boxes in zip(*np.unique(track[stray], return_counts=True), strict=True):
            false[_part(table[table[:, ID] == one], portion.clip.size)] += boxes
        for place, number in enumerate(judged):
            own = portion.objects == number
            if not own.any():
                continue
            classes[place] = portion.clip.table[own, CLASS][0]
            labelled[place] += own.sum()
            seconds[place] += own.sum() * portion.clip.interval
            on_it = np.append(own, False)[row]
            found[place] += on_it.sum()
            for one, identity in set(zip(track[on_it], identities[row[on_it]], strict=True)):
                both = on_it & (track == one) & (identities[row] == identity)
                common = (overlap[both, None] >= _THRESHOLDS).sum(axis=0)
                either = (track == one).sum() + (own & (identities == identity)).sum() - common
                matched[place] += common
                associated[place] += common**2 / either
    frames = sum(len(portion.held_out) for portion in portions)
    boxes = sum(int(np.isin(portion.clip.objects[:, FRAME], portion.held_out).sum()) for portion in portions)
    weights = np.minimum(_LONGEST_SECONDS / seconds, 1)
    matched, associated = matched * weights[:, None], associated * weights[:, None]
    return Score(labelled * weights, found * weights, matched, associated, classes, false, frames, boxes)


def _part(track: Table, size: Size) -> int:
    """The part of the picture in which a track mostly is."""
    centre = np.median(track[:, 2:4] + track[:, 4:6] / 2, axis=0)
    column, row = (_PARTS * centre / size).astype(int).clip(0, _PARTS - 1)
    return int(_PARTS * row + column)


def _pair(table: Table, portion: ClipPortion) -> Array:
    """For each tracked box: its frame and track, the label's row that it is on or -1, and its IoU.

    A box on a place that the labels do not consider is left out. One that finds a rough label has IoU 1.
    """
    clip, pairs = portion.clip, [np.empty((0, 4))]
    numbered = np.column_stack([clip.table, np.arange(len(clip.table))])
    for ours, theirs in zip(by_frame(table, clip.frames), by_frame(numbered, clip.frames), strict=True):
        (overlaps, excused), objects = compare(ours, theirs, clip), theirs[theirs[:, CONSIDER] != 0]
        nearest = np.column_stack([overlaps, np.full(len(ours), _NEAR)]).argmax(axis=1)
        best = np.zeros(len(ours))
        matched, partners = lapjv(1 - overlaps, 1 - _NEAR)
        nearest[matched], best[matched] = partners, overlaps[matched, partners]
        best[matched[(objects[partners, CONSIDER] == ROUGH) & (best[matched] >= _THRESHOLDS[_FOUND])]] = 1
        rows = np.column_stack([ours[:, [FRAME, ID]], np.append(objects[:, -1], -1)[nearest], best])
        pairs.append(rows[~excused | (best >= _THRESHOLDS[_FOUND])])
    return np.concatenate(pairs)


def difference(ours: Score, theirs: Score, measure: Callable[[Score], float]) -> tuple[float, float]:
    """How much higher our `measure` is, and the margin of that at `CONFIDENCE`.

    An object's frames are alike, so the samples are objects and parts of the picture, and not boxes. The
    variance is the jackknife's: from how much the difference moves as each is left out.
    """
    count, gain = len(ours.labelled), measure(ours) - measure(theirs)
    by_object = [measure(ours.without_object(n)) - measure(theirs.without_object(n)) for n in range(count)]
    by_part = [
        measure(ours.without_part(n)) - measure(theirs.without_part(n)) for n in range(len(ours.false))
    ]
    variance = (count - 1) * np.var(by_object) + np.square(np.subtract(by_part, gain)).sum()
    return gain, _students_t(count - 1) * float(np.sqrt(variance))


def _students_t(freedom: int) -> float:
    """Student's t quantile, by Fisher's expansion, which is within 0.01 from 3 degrees of freedom."""
    z = NormalDist().inv_cdf(CONFIDENCE)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
