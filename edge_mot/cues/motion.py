"""The cues of what moved between two frames."""

from edge_mot._vision import box_flow, camera_motion
from edge_mot.core.types import Array
from edge_mot.cues.cue import Cue
from edge_mot.cues.view import FramePair


class CameraMotion(Cue):
    """The camera's motion, from the background."""

    def camera_motion(self, pair: FramePair, tracks: Array) -> Array | None:
        return camera_motion(pair.before, pair.after, tracks, pair.skipped)


class Flow(Cue):
    """Each box's motion, by optical flow."""

    def box_motion(self, pair: FramePair, wanted: Array, tracks: Array, camera: Array | None) -> Array:
        return box_flow(pair.before, pair.after, wanted, tracks, camera, pair.seconds, pair.skipped)
