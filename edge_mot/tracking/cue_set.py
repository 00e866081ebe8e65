"""Asking one camera's cues, and putting their answers in the core's form."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from edge_mot._core import Core, confident_rows
from edge_mot.core.detections import Detections
from edge_mot.core.tracks import Tracks
from edge_mot.core.types import Array, Vectors
from edge_mot.cues import Cue, CueChoice, DetectedFrame
from edge_mot.cues.view import FramePair, View
from edge_mot.tracking.tuning import Tuning

if TYPE_CHECKING:
    from edge_mot.core.frame import Frame

_LONGEST_PAIR = 1.0
"""Frames further apart than this many seconds are not compared."""


def confident(rows: Array, high_score: float | None) -> NDArray[np.bool_]:
    """Which detections could start a track. With no `high_score`, the frame's best score is the usual."""
    limits = (Tuning.least_score, Tuning.sure_score) if high_score is None else (high_score, high_score)
    return confident_rows(rows, Tuning.score_share, *limits)


class CueSet:
    """A tracker's cues, with the previous picture and where the tracks stood on the last detected frame."""

    def __init__(self, cues: CueChoice, high_score: float | None, tuning: Tuning) -> None:
        self._cues, self._high_score, self._tuning = cues.make(), high_score, tuning
        self._describers = [cue for cue in self._cues if type(cue).describe is not Cue.describe]
        self._locators = [cue for cue in self._cues if type(cue).locate is not Cue.locate]
        self._view: View | None = None
        self._view_time = self._marked_time = 0.0
        self._marked = np.empty((0, 7))

    def advance(self, view: View, time: float, step: float) -> FramePair | None:
        """This frame, `step` seconds after the last, with the last that had a picture, if they compare."""
        before = self._view
        seconds, self._view, self._view_time = time - self._view_time, view, time
        if before is None or not 0 < seconds <= _LONGEST_PAIR:
            return None
        if (before.size, before.pyramid.size) != (view.size, view.pyramid.size):  # Another decoder may scale.
            return None
        return FramePair(before.pyramid, view.pyramid, seconds, seconds - step)

    def forget(self) -> None:
        """The camera's motion since the last picture is known otherwise, and must not count twice."""
        self._view = None

    def camera_motion(self, pair: FramePair, tracks: Array) -> Array | None:
        """The first answer that a cue has."""
        return next(
            (warp for cue in self._cues if (warp := cue.camera_motion(pair, tracks)) is not None), None
        )

    def box_motion(self, pair: FramePair, camera: Array | None, wanted: Array, tracks: Array) -> Array:
        """The first answer that a cue has, with each track's serial number before it."""
        for cue in self._cues:
            if (rows := cue.box_motion(pair, wanted, tracks, camera)) is not None:
                return np.column_stack([wanted[:, 0], rows])
        return np.empty((0, 9))

    def describe(
        self,
        found: Detections,
        view: View | None,
        frame: "Frame | None" = None,
        tracks: Tracks | None = None,
    ) -> Detections:
        """The detections with their looks. Each kind has its place, and the first is for weak matches."""
        if not self._describers:
            return found
        seen = DetectedFrame(found, confident(found.rows, self._high_score), view, frame, tracks)
        weak = [cue.describe(seen) for cue in self._describers if cue.for_weak_matches]
        others: list[Vectors | None] = [
            cue.describe(seen) for cue in self._describers if not cue.for_weak_matches
        ]
        return Detections(
            found.rows,
            found.saturated,
            found.features,
            found.embeddings,
            (*(weak or [None]), *others),
            found.unwanted,
        )

    def mark(self, core: Core, time: float) -> None:
        """Note where the tracks stand on a detected frame."""
        if self._locators:
            self._marked, self._marked_time = core.followed(), time

    def locate(self, core: Core, found: Detections) -> None:
        """Tell the core where the cues put the marked tracks, and how sure they are that each is there."""
        serials, boxes, usual = self._marked[:, 0], self._marked[:, 1:5], self._tuning.usual_peak
        for cue in self._locators if len(boxes) else ():
            if located := cue.locate(found, boxes, self._marked_time):
                shifts, strengths = located
                noise = self._tuning.jitter * (boxes[:, 2] - boxes[:, 0]) / np.maximum(strengths, 0.01) ** 2
                presence = np.clip((strengths - usual) / (1 - usual), -1, 1)
                core.locate(
                    np.column_stack([serials, (boxes[:, :2] + boxes[:, 2:]) / 2 + shifts, noise**2, presence])
                )
