"""From a clip's fused detections to its labels: tracked, then refined with hindsight."""

from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from edge_mot.core.types import Image, Size
from edge_mot.offline.refining import refine
from edge_mot.offline.sequences import to_table
from edge_mot.offline.table import CLASS, CONSIDER, ID, Table, by_track
from edge_mot.tracking import Tracker, Tracks
from edge_mot.training.labels.teachers import Rows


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
