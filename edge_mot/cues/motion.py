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

    def camera(self, tracks: Array) -> Array | None:
        warp = camera_motion(self.before, self.after, tracks[:, 1:5] * self.scale)
        return None if warp is None else _rescaled(warp, 1 / self.scale)

    def flow(self, wanted: Array, tracks: Array, camera: Array | None) -> Array:
        """A row of serial and measurement for each of `wanted`, which are some of `tracks`."""
        rows = np.full((len(wanted), 9), np.nan)
        rows[:, 0], wanted = wanted[:, 0], wanted[:MOST_FOLLOWED]
        rows[:MOST_FOLLOWED, 1:] = box_flow(
            self.before,
            self.after,
            wanted[:, 1:5] * self.scale,
            wanted[:, 5:7] * self.scale[:2] * self.seconds,
            tracks[tracks[:, 7] == 0, 1:5] * self.scale,
            None if camera is None else _rescaled(camera, self.scale),
            self.seconds,
        ) / np.concatenate([self.scale, self.scale**2])
        return rows


def _rescaled(warp: Array, scale: Array) -> Array:
    """The same warp, for pixels that are multiplied by `scale`."""
    rescaled: Array = scale[:2, None] * warp / (scale[0], scale[1], 1)
    return rescaled
