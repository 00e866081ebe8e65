"""Labelled frames of a video, by which its score threshold is searched."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.table import CLASS, CONSIDER, FRAME, Table
from edge_mot.training.labels.clips import Labels, class_numbers, shows
from edge_mot.training.labels.footage import VideoSegment
from edge_mot.training.labels.matching import Agreement, agreement
from edge_mot.training.labels.offline_tracking import label_tracks
from edge_mot.training.labels.teachers import Rows


@dataclass(frozen=True)
class ReferenceLabels:
    """A person's labels, in the video's own frame numbers, and the student's class numbers."""

    frames: NDArray[np.int64]
    table: Table
    classes: NDArray[np.int64]
    """Those that it labels. It says nothing of the others."""

    def within(self, segment: VideoSegment) -> NDArray[np.int64]:
        return self.frames[(self.frames > segment.frames.start) & (self.frames <= segment.frames.stop)]

    def f1(
        self, segments: Sequence[VideoSegment], found: Sequence[Sequence[Rows]], threshold: float
    ) -> float:
        """The F1 score of the labels that a threshold gives. Boxes alone are tracked, for speed."""
        total = Agreement()
        for segment, detections in zip(segments, found, strict=True):
            if len(frames := self.within(segment)):
                table = label_tracks(detections, threshold, segment.video.fps, segment.video.size)
                table[:, FRAME] += segment.frames.start
                total += agreement(table[np.isin(table[:, CLASS], self.classes)], self.table, frames)
        return total.f1


def find_reference(
    segments: Sequence[VideoSegment], known: Labels, classes: Sequence[str]
) -> ReferenceLabels | None:
    """What `known` says of these segments of one video, if anything."""
    numbers = class_numbers(known.class_names, classes)
    if (numbers < 0).all():
        raise EdgeMotError(f"--labels has only {', '.join(known.class_names)}, which --classes leaves out")
    clips = [clip for clip in known.clips if shows(clip, segments[0].video.path, segments[0].video.name)]
    if not clips:
        return None
    table = np.concatenate([clip.table + np.eye(8)[FRAME] * clip.start for clip in clips])
    table[:, CLASS] = numbers[table[:, CLASS].astype(int)]
    table = table[(table[:, CLASS] >= 0) | (table[:, CONSIDER] == 0)]
    reference = ReferenceLabels(
        np.unique(np.concatenate([clip.frames + clip.start for clip in clips])), table, numbers
    )
    return reference if any(len(reference.within(segment)) for segment in segments) else None
