"""What an analyser reports."""

import math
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
    """Where the object stood then, in fractions of the frame, or an area's metres. None if it is unknown."""
    dwell: float | None = None
    """An exit's seconds in the zone, or None if an outage fell in them; or a movement's travel time."""
    speed_kmh: float | None = None
    """None where the camera has no ground, or the speed cannot be trusted."""
    shape: str | None = None
    """An alert's line or zone."""
    figure: float | None = None
    """What raised an alert: the number inside, the seconds of a stay, or km/h. Or a headcount's figure."""


def round_speed(kmh: float) -> float:
    """To three significant figures, and at least one decimal."""
    return round(kmh, _decimals(kmh))


def speed_text(kmh: float | None) -> str:
    """With the figures that `round_speed` keeps. An unknown speed is empty."""
    return "" if kmh is None else f"{kmh:.{_decimals(round_speed(kmh))}f}"


def _decimals(kmh: float) -> int:
    return 2 - math.floor(math.log10(kmh)) if 1e-6 < kmh < 10 else 1
