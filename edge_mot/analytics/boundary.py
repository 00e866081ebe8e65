"""One line or outline, and every object's side of it."""

from collections.abc import Sequence

from edge_mot._analytics import MEMORY_SECONDS, Change, Identity, Side, watch_sides
from edge_mot.analytics.geometry import outline_of
from edge_mot.config.shapes import ANCHORS, Shape
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.core.types import UNKNOWN_SIZE, Point


class Boundary:
    """A follower of objects past one shape. That may be replaced by another in the same place."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.sides: dict[Identity, Side] = {}
        self._size = UNKNOWN_SIZE

    def is_at(self, shape: Shape) -> bool:
        return (shape.points, shape.anchor) == (self.shape.points, self.shape.anchor)

    def watch(
        self, observation: Observation, moved: list[Identity]
    ) -> list[tuple[Identity, Sequence[Change]]]:
        """Of objects with new sightings, those that have changed sides or are in a zone; and how."""
        if observation.size != self._size:
            self._resize(observation)
        return watch_sides(self.outline, self.sides, moved, ANCHORS[self.shape.anchor], self._size)

    def forget_old(self, time: float) -> None:
        self.sides = {one: side for one, side in self.sides.items() if 0 <= time - one.seen <= MEMORY_SECONDS}

    def label(self, observation: Observation, known: Identity) -> str | None:
        return self.shape.label(
            known.class_index, observation.class_name(known.class_index), observation.class_names
        )

    def event(self, observation: Observation, known: Identity, label: str, change: Change) -> Event:
        what = self.shape.kind, self.shape.name, "in" if change.inwards else "out", label
        return Event(observation.camera, change.time, *what, known.track_id, self.as_fractions(change.at))

    def as_fractions(self, at: Point) -> Point:
        return at[0] / self._size[0], at[1] / self._size[1]

    def _resize(self, observation: Observation) -> None:
        self.outline, (width, height) = outline_of(self.shape, observation.size), observation.size
        for side in self.sides.values():
            side.rescale(self.outline, width / self._size[0], height / self._size[1])
        self._size = observation.size
