"""What moved between two frames, in the frame's own pixels and in the form that the tracker's core takes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mot.cues.camera import camera_motion
from edge_mot.cues.flow import box_flow
from edge_mot.cues.view import Pyramid

Array = NDArray[np.float64]

MOST_FOLLOWED = 300
"""Flow follows the oldest tracks up to this many, so that its time has a bound."""


@dataclass(frozen=True)
class FramePair:
    """Two views' pyramids. `tracks`, below, are rows of the core's `followed`."""

    before: Pyramid
    after: Pyramid
    scale: Array
    seconds: float
    skipped: float
    """How many of those seconds the tracks have covered by prediction, over frames with no picture."""

    def camera(self, tracks: Array) -> Array | None:
        warp = camera_motion(self.before, self.after, self._earlier_boxes(tracks))
        return None if warp is None else _rescaled(warp, 1 / self.scale)

    def flow(self, wanted: Array, tracks: Array, camera: Array | None) -> Array:
        """A row of serial and measurement for each of `wanted`, which are some of `tracks`."""
        rows = np.full((len(wanted), 9), np.nan)
        rows[:, 0], wanted = wanted[:, 0], wanted[:MOST_FOLLOWED]
        velocities = wanted[:, 5:7]
        rows[:MOST_FOLLOWED, 1:] = box_flow(
            self.before,
            self.after,
            self._earlier_boxes(wanted),
            velocities * self.scale[:2] * self.seconds,
            self._earlier_boxes(tracks[tracks[:, 7] == 0]),
            None if camera is None else _rescaled(camera, self.scale),
            self.seconds,
        ) / np.concatenate([self.scale, self.scale**2])
        rows[:MOST_FOLLOWED, 1:3] -= velocities * self.skipped
        return rows

    def _earlier_boxes(self, tracks: Array) -> Array:
        """Where the tracks stood in the first view."""
        boxes: Array = (tracks[:, 1:5] - tracks[:, [5, 6, 5, 6]] * self.skipped) * self.scale
        return boxes


def _rescaled(warp: Array, scale: Array) -> Array:
    """The same warp, for pixels that are multiplied by `scale`."""
    rescaled: Array = scale[:2, None] * warp / (scale[0], scale[1], 1)
    return rescaled
