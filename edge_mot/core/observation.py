"""What the tracker knows on one frame. Everything after the tracker reads only this."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from edge_mot.core.classes import name_of
from edge_mot.core.tracks import Tracks
from edge_mot.core.types import Array, Size


@dataclass
class Observation:
    """A frame's tracks, with no pixels. It can be pickled and stored, so a recount needs no video."""

    camera: str
    index: int
    """The frame's place in the source, from 0."""
    time: float
    """Seconds since the source's first frame, or on the clock of the program that pushed it."""
    size: Size
    tracks: Tracks
    velocities: Array
    """N×2: how fast each track's centre moves, in pixels a second."""
    ended: Sequence[int]
    """The IDs that the tracker has given up since the last observation."""
    class_names: Sequence[str]
    detected: bool = True
    """Whether detections arrived on this frame. Without them, nobody can be said to have gone."""
    frozen: bool = False
    """The picture has long stopped changing, so the tracks may not be where the objects are."""
    births: Mapping[int, tuple[float, Sequence[float]]] = field(default_factory=dict)
    """For each ID that is new on this frame, the time and box of its first detection, which was not shown."""
    blind: bool = False
    """The picture has turned black, covered or blurred, so an object that vanishes may not have gone."""
    time_is_assumed: bool = False
    """`time` rests on a frame rate that nobody gave, so there are no speeds."""
    likenesses: Mapping[int, Mapping[int, float]] = field(default_factory=dict)
    """For each new ID, how much it looks like each lost one: from 1, the same, to -1, a stranger."""
    mounts: Array | None = None
    """N×6: x1, y1, x2, y2, number, class. Vehicles of classes that are not tracked, which people may ride."""
    is_overhead: bool = False
    """It is an area's, so its boxes are places on the ground, and one beside a vehicle is not in it."""
    unmoved: Collection[int] = ()
    """An area's objects that have never moved. They may be signs or mannequins, so they are not visitors."""
    cut_off: Mapping[int, Collection[int]] = field(default_factory=dict)
    """An area's objects that only a camera in an outage had, each with the IDs that it has on return."""

    def class_name(self, class_index: int) -> str:
        """The name of a value in `tracks.classes`, or its number where the model gives none."""
        return name_of(class_index, self.class_names)
