"""What an analyser reports."""

from dataclasses import dataclass

from edge_mot.core.types import Point


@dataclass(frozen=True, slots=True)
class Event:
    """Something that an object did, such as crossing a line, or entering or leaving a zone."""

    camera: str
    time: float
    """The moment at which it happened, which is before the frame that makes it certain."""
    kind: str
    """`line`, `zone`, `movement`, `unfinished` or `alert`; or another analyser's own word."""
    name: str
    direction: str
    """`in` or `out`. An alert is `raised` or `cleared`."""
    class_name: str
    track_id: int
    """An exit has the ID and class of its entry, even if the object was given another ID in between."""
    position: Point | None = None
    """Where the object stood then, in fractions of the frame. None if it is unseen since a restart."""
    dwell: float | None = None
    """An exit's seconds in the zone, or None if an outage fell in them; or a movement's travel time."""
    speed_kmh: float | None = None
    """None where the camera has no ground, or the speed cannot be trusted."""
