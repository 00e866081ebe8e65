"""One camera's cues: what its pictures tell the tracker. Importing this compiles their kernels."""

import numpy as np
from numpy.typing import NDArray

from edge_mot._core import Core
from edge_mot.core.detections import FeatureReadout
from edge_mot.cues.choice import CueChoice
from edge_mot.cues.colour import describe_colours
from edge_mot.cues.motion import FramePair
from edge_mot.cues.view import Image, View
from edge_mot.tracking.inputs import Looks
from edge_mot.tracking.scores import confident
from edge_mot.tracking.tuning import Tuning

Array = NDArray[np.float64]
Picture = Image | View

_LONGEST_PAIR = 1.0
"""Frames further apart than this many seconds are not compared."""


class Evidence:
    """It holds the previous frame, and where the tracks stood on the previous detected one."""

    def __init__(self, cues: CueChoice, high_score: float | None, tuning: Tuning) -> None:
        self._tuning = tuning
        self._cues = cues
        self._high_score = high_score
        self._view: View | None = None
        self._view_time = 0.0
        self._marked = np.empty((0, 8))
        self._marked_time: float | None = None

    @staticmethod
    def view_of(picture: Picture) -> View:
        return picture if isinstance(picture, View) else View.of_image(picture)

    def advance(self, view: View, time: float, step: float) -> FramePair | None:
        """This frame, `step` seconds after the last, with the last that had a picture, if they compare."""
        before = self._view
        seconds, self._view, self._view_time = time - self._view_time, view, time
        if before is None or before.size != view.size or not 0 < seconds <= _LONGEST_PAIR:
            return None
        return FramePair(before.pyramid, view.pyramid, view.scale, seconds, seconds - step)

    def forget(self) -> None:
        """The camera's motion since the last picture is known otherwise, and must not count twice."""
        self._view = None

    def with_colours(self, looks: Looks, rows: Array, picture: Picture | None = None) -> Looks:
        """Add the colours of detections, on the newest frame unless their own is given."""
        view = self._view if picture is None else self.view_of(picture)
        if view is None or not self._cues.colour:
            return looks
        return looks._replace(
            colour=describe_colours(view, rows[:, :4], rows[confident(rows, self._high_score), :4])
        )

    def mark(self, core: Core, time: float) -> None:
        """Note where the tracks stand on a detected frame."""
        self._marked, self._marked_time = core.followed(), time

    def locate(self, core: Core, correlation: FeatureReadout) -> None:
        """Tell the core where the temporal peaks put the marked tracks, and how strong those are."""
        if correlation.previous_time != self._marked_time or not len(self._marked):
            return
        boxes = self._marked[:, 1:5]
        shifts, strengths = correlation.displacement(boxes)
        noise = self._tuning.jitter * (boxes[:, 2] - boxes[:, 0]) / np.maximum(strengths, 0.01) ** 2
        usual = self._tuning.usual_peak
        presence = np.clip((strengths - usual) / (1 - usual), -1, 1)
        core.locate(
            np.column_stack(
                [self._marked[:, 0], (boxes[:, :2] + boxes[:, 2:]) / 2 + shifts, noise**2, presence]
            )
        )
