"""Crossings of a line."""

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from edge_mot.analytics.geometry import PlacedLine, PlacedZone
from edge_mot.analytics.identities import GONE_SECONDS, Identity
from edge_mot.analytics.side import Side
from edge_mot.config.shapes import Shape
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.core.types import UNKNOWN_SIZE, Point

Sighting = tuple[Identity, Side, bool, str | None, Point]
"""An object, its side, whether it has just crossed, the name that it counts under, and where it stands."""


class Boundary:
    """A line, or a zone's outline, and the side of it that each object is on."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self._sides: WeakKeyDictionary[Identity, Side] = WeakKeyDictionary()
        self._size = UNKNOWN_SIZE

    def watch(self, observation: Observation, seen: Sequence[Identity], resuming: bool) -> Iterator[Sighting]:
        """Follow the objects that are in view. Each one's first sighting only settles its side."""
        shape, size = self.shape, observation.size
        if size != self._size:
            self._size, self._placed = size, (PlacedLine if shape.kind == "line" else PlacedZone)(shape, size)
        feet = shape.feet(np.reshape([known.box for known in seen], (-1, 4)), size)
        places, spots = self._placed.locate(feet).tolist(), (feet / size).tolist()
        labels = {n: shape.label(n, observation.class_name(n)) for n in {known.class_index for known in seen}}
        for known, (distance, along), (x, y) in zip(seen, places, spots, strict=True):
            band = min(known.band, self._placed.widest_band)
            if side := self._sides.get(known):
                crossed = side.see(distance, along, band, known.box, known.cut, observation.time)
                yield known, side, crossed, labels[known.class_index], (x, y)
            elif not resuming or abs(distance) >= band:
                self._sides[known] = Side(distance, along, known.box)


class LineCounter:
    """The reporter of one line's crossings."""

    def __init__(self, line: Shape) -> None:
        self.boundary = Boundary(line)
        self.resumed: float | None = None
        """When counting last started. One that is found on the line then may have been counted before."""

    def update(self, observation: Observation, seen: Sequence[Identity]) -> Iterator[Event]:
        camera, time, name = observation.camera, observation.time, self.boundary.shape.name
        self.resumed = time if self.resumed is None else self.resumed
        resuming = time - self.resumed <= GONE_SECONDS
        for known, side, crossed, label, at in self.boundary.watch(observation, seen, resuming):
            if crossed and label:
                direction = "in" if side.inside else "out"
                yield Event(camera, time, "line", name, direction, label, known.track_id, at)
