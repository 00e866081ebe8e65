"""The cues of what moved between two frames. They turn the view's pixels into the frame's."""

import numpy as np

from edge_mot.core.types import Array
from edge_mot.cues.camera import camera_motion
from edge_mot.cues.cue import Cue
from edge_mot.cues.flow import box_flow
from edge_mot.cues.view import FramePair

MOST_FOLLOWED = 300
"""Flow follows the oldest tracks up to this many, so that its time has a bound."""


class CameraMotion(Cue):
    """The camera's motion, from the background."""

    def camera_motion(self, pair: FramePair, tracks: Array) -> Array | None:
        warp = camera_motion(pair.before.pyramid, pair.after.pyramid, _earlier_boxes(pair, tracks))
        return None if warp is None else _rescaled(warp, 1 / pair.after.scale)


class Flow(Cue):
    """Each box's motion, by optical flow."""

    def box_motion(self, pair: FramePair, wanted: Array, tracks: Array, camera: Array | None) -> Array:
        rows, wanted = np.full((len(wanted), 8), np.nan), wanted[:MOST_FOLLOWED]
        velocities, scale = wanted[:, 5:7], pair.after.scale
        rows[:MOST_FOLLOWED] = box_flow(
            pair.before.pyramid,
            pair.after.pyramid,
            _earlier_boxes(pair, wanted),
            velocities * scale[:2] * pair.seconds,
            _earlier_boxes(pair, tracks),
            None if camera is None else _rescaled(camera, scale),
            pair.seconds,
        ) / np.concatenate([scale, scale**2])
        rows[:MOST_FOLLOWED, :2] -= velocities * pair.skipped
        return rows


def _earlier_boxes(pair: FramePair, tracks: Array) -> Array:
    """Where the tracks stood in the first view."""
    boxes: Array = (tracks[:, 1:5] - tracks[:, [5, 6, 5, 6]] * pair.skipped) * pair.after.scale
    return boxes


def _rescaled(warp: Array, scale: Array) -> Array:
    """The same warp, for pixels that are multiplied by `scale`."""
    rescaled: Array = scale[:2, None] * warp / (scale[0], scale[1], 1)
    return rescaled
