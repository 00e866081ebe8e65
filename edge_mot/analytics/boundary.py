"""One line or outline, and every object's side of it."""

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from edge_mot.analytics.geometry import Outline
from edge_mot.analytics.identities import Identity
from edge_mot.analytics.side import Change, Side
from edge_mot.config.shapes import ANCHORS, Shape
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.core.types import UNKNOWN_SIZE, Point


class Boundary:
    """A follower of objects past one shape. That may be replaced by another in the same place."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.sides: WeakKeyDictionary[Identity, Side] = WeakKeyDictionary()
        self._size = UNKNOWN_SIZE

    def is_at(self, shape: Shape) -> bool:
        return (shape.points, shape.anchor) == (self.shape.points, self.shape.anchor)

    def watch(
        self, observation: Observation, moved: Sequence[Identity]
    ) -> Iterator[tuple[Identity, list[Change]]]:
        """Of objects with new sightings, those that have changed sides or are in a zone; and how."""
        if observation.size != self._size:
            self._resize(observation)
        place, is_closed = self.outline.edges.place, self.outline.is_closed
        (across, down), (width, height) = ANCHORS[self.shape.anchor], self._size
        for known in moved:
            side, changes = self.sides.get(known), []
            for seen in known.news:
                at, distance = place(seen.box, across, down, width, height)
                if side:
                    changes += side.see(seen, at, distance)
                else:
                    side = self.sides[known] = Side(self.outline, seen, at, distance)
                    changes.append(Change(distance > 0, seen.time, at, crossed=False))
            if changes or (is_closed and side and side.inside):
                yield known, changes

    def label(self, observation: Observation, known: Identity) -> str | None:
        return self.shape.label(known.class_index, observation.class_name(known.class_index))

    def event(self, observation: Observation, known: Identity, label: str, change: Change) -> Event:
        what = self.shape.kind, self.shape.name, "in" if change.inwards else "out", label
        return Event(observation.camera, change.time, *what, known.track_id, self.as_fractions(change.at))

    def as_fractions(self, at: Point) -> Point:
        return at[0] / self._size[0], at[1] / self._size[1]

    def _resize(self, observation: Observation) -> None:
        self.outline = Outline(self.shape, observation.size)
        for side in self.sides.values():
            side.rescale(self.outline, np.divide(observation.size, self._size))
        self._size = observation.size
