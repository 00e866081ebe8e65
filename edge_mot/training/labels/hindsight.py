"""From a clip's fused detections to its labels: tracked, then refined with hindsight."""

from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from edge_mot.core.types import Image, Size
from edge_mot.kernels import iou_matrix
from edge_mot.offline.refining import refine
from edge_mot.offline.sequences import to_table
from edge_mot.offline.table import CLASS, CONSIDER, FRAME, ID, Table, by_frame, by_track
from edge_mot.tracking import Tracker, Tracks
from edge_mot.training.labels.clips import corners
from edge_mot.training.labels.teachers import Rows

_DOUBTFUL = 0.5
"""A detection with this share of the threshold may be an object, even if no track has taken it."""
_COVERED, _SAME_PLACE = 0.4, 0.6
_SCENERY = 0.3
"""The share of the frames on which a doubt in one place is no longer a passer-by."""
_SAMPLED_FRAMES = 100


def as_labels(frames: Sequence[Tracks]) -> Table:
    """Successive frames' tracks, as a `Clip.table`."""
    table = to_table(frames)[:, :8]
    table[:, CONSIDER], table[:, CLASS] = 1, np.concatenate([tracks.classes for tracks in frames])
    return table


def label_tracks(
    detections: Sequence[Rows],
    threshold: float,
    fps: float,
    size: Size,
    images: Iterable[Image] | None = None,
) -> Table:
    """Each frame's detections as a `Clip.table`, with misses filled and flickers dropped."""
    tracker = Tracker(fps, size, high_score=threshold)
    pictures: Iterable[Image | None] = repeat(None) if images is None else images
    frames = [tracker.update(rows, frame=image) for rows, image in zip(detections, pictures, strict=False)]
    results = to_table(frames)
    class_of = {
        own[0, ID]: np.bincount(own[:, CLASS].astype(int)).argmax() for own in by_track(as_labels(frames))
    }
    classes = np.array([class_of[identity] for identity in results[:, ID]])
    parts = [np.empty((0, 8))]
    for kind in np.unique(classes):  # Apart, so that no car's track is joined to a person's.
        parts.append(part := refine(results[classes == kind], fps)[:, :8])
        part[:, CONSIDER], part[:, CLASS] = 1, kind
    return np.concatenate(parts)


def with_doubts(labels: Table, detections: Sequence[Rows], threshold: float) -> Table:
    """Add rows not to consider, where the teachers half saw something: that is not taught as background.

    But what they keep half seeing in one place is scenery, and a student left in doubt would track it.
    """
    frames, doubts = np.arange(1, len(detections) + 1), []
    for rows, own in zip(detections, by_frame(labels, frames), strict=True):
        free = iou_matrix(rows[:, :4], corners(own)).max(axis=1, initial=0) < _COVERED
        doubts.append(rows[free])
    sample = doubts[:: -(-len(doubts) // _SAMPLED_FRAMES)]
    usual, parts = np.concatenate(sample)[:, :4], [labels]
    for frame, rows in zip(frames, doubts, strict=True):
        recurrence = (iou_matrix(rows[:, :4], usual) >= _SAME_PLACE).sum(axis=1) / len(sample)
        rows = rows[(rows[:, 4] >= _DOUBTFUL * threshold) & (recurrence < _SCENERY)]
        parts.append(part := np.zeros((len(rows), 8)))
        part[:, FRAME], part[:, 2:4], part[:, 4:6] = frame, rows[:, :2], rows[:, 2:4] - rows[:, :2]
        part[:, ID], part[:, CLASS] = labels[:, ID].max(initial=0) + 1 + np.arange(len(rows)), rows[:, 5]
    return np.concatenate(parts)
