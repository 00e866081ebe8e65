"""Visits to a zone: entries, exits and dwell time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from edge_mot.analytics.identities import Identity
from edge_mot.analytics.lines import Boundary
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.core.types import Point

_REACH_OF_BOX = 1.5


@dataclass
class Visit:
    """An entry that has had no exit yet."""

    entry: Event
    began: float = -math.inf
    """It is unknown after an outage, in which a stranger may have taken the visit over."""
    position: Point | None = None

    def exit(self, time: float, left: float = math.inf) -> Event:
        """The event that ends it, at `time`. `left` is when the object went, if that is known."""
        dwell = round(max(0.0, left - self.began), 3) if math.isfinite(left - self.began) else None
        return replace(self.entry, time=time, direction="out", position=self.position, dwell=dwell)


class ZoneCounter:
    """The reporter of one zone's entries and exits.

    After an outage or a change of outline, visits are unclaimed. Objects that are then found in the zone take
    them over, rather than enter a second time; the rest have left.
    """

    def __init__(self) -> None:
        self.boundary: Boundary | None = None
        """None once the zone has been removed, and only its visits are left to end."""
        self.unclaimed: list[Visit] = []
        self._visits: dict[Identity, Visit] = {}
        self._resumed: float | None = None

    def release(self) -> None:
        """Leave every visit unclaimed."""
        self.unclaimed += self._visits.values()
        self._visits, self._resumed = {}, None

    def stop_timing(self, begun_before: float = math.inf) -> None:
        for visit in (*self.unclaimed, *self._visits.values()):
            if visit.began < begun_before:
                visit.began = -math.inf

    def update(self, observation: Observation, seen: Sequence[Identity]) -> Iterator[Event]:
        time = observation.time
        self._resumed = time if self._resumed is None else self._resumed
        if self.boundary is None:
            return
        for known, side, crossed, label, at in self.boundary.watch(observation, seen, resuming=False):
            if visit := self._visits.get(known):
                visit.position = at
                if not side.inside:
                    yield self._visits.pop(known).exit(time, side.since)
            elif side.inside and label and side.distance > 0:
                visit = self._claim(label, known.track_id)
                if crossed and visit:
                    # Those who stayed have been found by now. Left open, it would swell the occupancy.
                    yield visit.exit(time)
                visit = None if crossed else visit or self._inherit(label, known)
                if visit is None:
                    name = self.boundary.shape.name
                    entry = Event(observation.camera, time, "zone", name, "in", label, known.track_id, at)
                    visit = Visit(entry, side.since if crossed else time, at)
                    yield entry
                self._visits[known] = visit

    def sweep(self, time: float, patience: float) -> Iterator[Event]:
        """End the visits of those who have vanished, and those that nobody has claimed within `patience`."""
        if self._resumed is not None and time - self._resumed > patience:
            yield from (visit.exit(time) for visit in self.unclaimed)
            self.unclaimed = []
        for known in [known for known in self._visits if time - known.seen > known.patience]:
            yield self._visits.pop(known).exit(time, known.seen)

    def _claim(self, class_name: str, track_id: int) -> Visit | None:
        fitting = (visit for visit in self.unclaimed if visit.entry.class_name == class_name)
        visit = min(fitting, key=lambda visit: (visit.entry.track_id != track_id, visit.began), default=None)
        if visit:
            self.unclaimed.remove(visit)
        return visit

    def _inherit(self, class_name: str, found: Identity) -> Visit | None:
        """The visit of an object that has just been lost near this one, which is most likely the same."""
        x1, y1, x2, y2 = found.box
        nearest, reach = None, _REACH_OF_BOX * max(x2 - x1, y2 - y1)
        for known, visit in self._visits.items():
            if visit.entry.class_name == class_name and known.seen < found.seen and not known.cut:
                distance = math.dist(known.box, found.box) / math.sqrt(2)  # Two corners have moved.
                if distance < reach:
                    nearest, reach = known, distance
        return None if nearest is None else self._visits.pop(nearest)
