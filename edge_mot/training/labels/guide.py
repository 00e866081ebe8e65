"""Labelled frames of a video, by which its score threshold is searched."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.table import CLASS, CONSIDER, FRAME, Table
from edge_mot.training.labels.clips import Labels, class_numbers, shows
from edge_mot.training.labels.footage import Cut
from edge_mot.training.labels.hindsight import label_tracks
from edge_mot.training.labels.matching import Agreement, agreement
from edge_mot.training.labels.teachers import Rows


@dataclass(frozen=True)
class Guide:
    """A person's labels, in the video's own frame numbers, and the student's class numbers."""

    frames: NDArray[np.int64]
    table: Table
    classes: NDArray[np.int64]
    """Those that it labels. It says nothing of the others."""

    def within(self, cut: Cut) -> NDArray[np.int64]:
        return self.frames[(self.frames > cut.frames.start) & (self.frames <= cut.frames.stop)]

    def f1(self, cuts: Sequence[Cut], found: Sequence[Sequence[Rows]], threshold: float) -> float:
        """Of the labels that a threshold gives. Boxes alone are tracked, which is quick enough to repeat."""
        total = Agreement()
        for cut, detections in zip(cuts, found, strict=True):
            if len(frames := self.within(cut)):
                table = label_tracks(detections, threshold, cut.video.fps, cut.video.size)
                table[:, FRAME] += cut.frames.start
                total += agreement(table[np.isin(table[:, CLASS], self.classes)], self.table, frames)
        return total.f1


def find_guide(cuts: Sequence[Cut], known: Labels, classes: Sequence[str]) -> Guide | None:
    """What `known` says of these cuts of one video, if anything."""
    numbers = class_numbers(known.class_names, classes)
    if (numbers < 0).all():
        raise EdgeMotError(f"--labels has only {', '.join(known.class_names)}, which --classes leaves out")
    clips = [clip for clip in known.clips if shows(clip, cuts[0].video.path, cuts[0].video.name)]
    if not clips:
        return None
    table = np.concatenate([clip.table + np.eye(8)[FRAME] * clip.start for clip in clips])
    table[:, CLASS] = numbers[table[:, CLASS].astype(int)]
    table = table[(table[:, CLASS] >= 0) | (table[:, CONSIDER] == 0)]
    guide = Guide(np.unique(np.concatenate([clip.frames + clip.start for clip in clips])), table, numbers)
    return guide if any(len(guide.within(cut)) for cut in cuts) else None
