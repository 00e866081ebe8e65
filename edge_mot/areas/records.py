"""What an area's tracker takes, and what it gives."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.tracks import Tracks
from edge_mot.core.types import Array, Point, Size, Vectors


@dataclass
class CameraView:
    """What one camera saw on one frame."""

    camera: str
    time: float
    """On the clock that all cameras share, before the camera's `delay` is taken off."""
    size: Size
    tracks: Tracks
    ended: Sequence[int]
    class_names: Sequence[str]
    rows: Array | None
    """The N×6 detections that `tracks.detection_index` points into, or None if none arrived on this frame."""
    looks: Sequence[Vectors | None] = ()
    """Each cue's descriptors of the rows, where there are any."""
    is_trusted: bool = True
    rows_age: float = 0.0
    """The seconds by which the frame that the rows were found on is older than this one."""


@dataclass
class Moment:
    """The objects in an area at one time, one row each."""

    time: float
    """On the shared clock, with the cameras' delays taken off. It never goes back."""
    ids: NDArray[np.int64]
    positions: Array
    """N×2, in metres."""
    velocities: Array
    """N×2, in metres a second."""
    widths: Array
    """In metres."""
    classes: NDArray[np.int64]
    class_names: Sequence[str]
    hidden: NDArray[np.bool_]
    """True for an object that no camera has now, but that is believed to be there."""
    ended: Sequence[int]
    """The IDs that have been given up since the last moment. An ID that is only absent may return."""
    members: Mapping[str, Mapping[int, int]]
    """For each camera, the IDs of its tracks, each with its ID in the area."""
    births: Mapping[int, tuple[float, Point]]
    """For each ID that is new, when and where its object was first seen."""
    unmoved: Collection[int]
    """The IDs, shown or not, of those that have never left the spot where they were first seen."""


@dataclass(frozen=True)
class CameraFit:
    """How one camera agrees with the others, as learnt from the objects that they share."""

    delay: float
    """The seconds by which its frames' times are late, its configured `delay` included."""
    offset: Point
    """The metres by which its ground puts objects beyond where the other cameras do."""
    problem: str | None = None
    """Why its ground seems to be wrong, if it does."""
