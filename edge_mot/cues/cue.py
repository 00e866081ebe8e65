"""What every cue offers."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.detections import Detections
from edge_mot.core.tracks import Tracks
from edge_mot.core.types import Array, Vectors
from edge_mot.cues.view import FramePair, View

if TYPE_CHECKING:
    from edge_mot.core.frame import Frame


class DetectedFrame(NamedTuple):
    """A frame with its fresh detections, for a cue to describe."""

    detections: Detections
    confident: NDArray[np.bool_]
    """Which of the detections could start a track."""
    view: View | None
    """The picture at about 640×360. None if there are no pixels, or no cue has asked for them."""
    frame: "Frame | None"
    """The whole frame. None where the tracker is used by itself."""
    tracks: Tracks | None
    """The newest tracks, which may be of a later frame."""


class Cue:
    """A reader of one kind of evidence, for one camera. It overrides the questions that it can answer.

    None means that it has no answer on this frame. Boxes are corners, in the frame's pixels. `tracks` are
    rows of a serial number, a box, and a velocity in x and y.
    """

    for_weak_matches = False
    """Whether its descriptors are compared only for weak detections. Only one cue's can be."""

    def camera_motion(self, pair: FramePair, tracks: Array) -> Array | None:
        """The 2×3 warp from one frame to the next."""
        return None

    def box_motion(self, pair: FramePair, wanted: Array, tracks: Array, camera: Array | None) -> Array | None:
        """N×8 for `wanted`: each one's change in centre and size, then its variances; NaN if unknown."""
        return None

    def describe(self, seen: DetectedFrame) -> Vectors | None:
        """N×D descriptors of the N detections, to be compared by cosine. A row of zeros is not given.

        In the live loop it may be called on the engine's thread.
        """
        return None

    def locate(self, detections: Detections, boxes: Array, since: float) -> tuple[Array, Array] | None:
        """For boxes as they stood at the last detected frame, `since`: N×2 shifts, and strengths up to 1."""
        return None
