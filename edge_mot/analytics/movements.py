"""The analyser of movements: passing one line or zone, and then another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from edge_mot._analytics import MEMORY_SECONDS, Identity
from edge_mot.analytics.analyser import Analyser, Findings
from edge_mot.analytics.geometry import outline_of
from edge_mot.analytics.track_ends import line_at_end
from edge_mot.config import CameraConfig, Site
from edge_mot.config.counting import MovementConfig
from edge_mot.config.shapes import Shape
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.core.types import UNKNOWN_SIZE

_STARTING_SECONDS = 0.5
"""What is seen this near to the first frame, or the last, was not missed at a line: nobody was looking."""


@dataclass
class _Trip:
    """An object's way from one place."""

    start: Event
    is_inbound: bool
    """It was heading for the places that its origin leads to, rather than away from them."""
    has_left: bool = False
    """It has since passed some place."""
    reached: set[str] = field(default_factory=set)

    @property
    def is_open(self) -> bool:
        return self.is_inbound and not self.has_left


class Movements(Analyser):
    """An analyser of the counter's events. A place is a line or a zone that some movement names."""

    def __init__(self) -> None:
        self._tables: Sequence[MovementConfig] = ()
        self._places: dict[str, Shape] = {}
        self._inbound: dict[str, str | None] = {}
        self._trips: dict[Identity, dict[str, _Trip]] = {}
        self._size, self._swept_at, self._time = UNKNOWN_SIZE, 0.0, 0.0
        self._began: float | None = None

    def configure(self, site: Site, camera: CameraConfig) -> None:
        tables = camera.movements
        names = {name for table in tables for name in (table.origin, table.to)}
        places = {shape.name: shape for shape in site.shapes(camera) if shape.name in names}
        new_names = self._new_names(tables, places)
        self._trips = {known: _renamed(trips, new_names) for known, trips in self._trips.items()}
        self._tables, self._places = tables, places
        self._inbound = {
            origin: _way_towards(places[origin], [places[t.to] for t in tables if t.origin == origin != t.to])
            for origin in (table.origin for table in tables)
        }

    def restart(self, standing: Sequence[Event] = ()) -> None:
        self._trips, self._began = {}, None

    def analyse(self, observation: Observation, findings: Findings) -> None:
        self._time, self._size = (time := observation.time), observation.size
        self._began = time if self._began is None or findings.follows_outage else self._began
        self._follow(findings)
        if abs(time - self._swept_at) >= 1:
            self._swept_at = time
            for known in [known for known in self._trips if time - known.seen > MEMORY_SECONDS]:
                findings.events += self._give_up(known)

    def finish(self, findings: Findings) -> None:
        self._follow(findings)
        for known in list(self._trips):
            findings.events += self._give_up(known)

    def _new_names(self, tables: Sequence[MovementConfig], places: Mapping[str, Shape]) -> dict[str, str]:
        """The new name of each place that lies where it did, or else has the same part in a movement."""
        new_names = {
            was: now
            for old, new in product(self._tables, tables)
            for was, now in ((old.origin, new.origin), (old.to, new.to))
            if old.name == new.name and was not in places and now not in self._places
        }
        for old in self._places.values():
            either_way = old.points, old.points[::-1]
            same = [new.name for new in places.values() if new.kind == old.kind and new.points in either_way]
            if same and old.name not in same:
                new_names[old.name] = same[0]
        return new_names

    def _follow(self, findings: Findings) -> None:
        for event in [e for e in findings.events if e.name in self._places and e.kind in ("line", "zone")]:
            if event.kind == "zone" and event.direction == "out":
                self._set_off(event)
            elif known := findings.objects.get(event.track_id):
                if known not in self._trips:
                    self._trips[known] = self._earlier_trips(known, event)
                findings.events += self._pass(self._trips[known], event)

    def _earlier_trips(self, known: Identity, event: Event) -> dict[str, _Trip]:
        """For one that leaves, but was not seen to come: a trip from a line near which it began."""
        if event.direction == self._inbound.get(event.name):
            return {}
        origins = [self._places[origin] for origin in self._inbound if origin != event.name]
        back = np.subtract(known.first.box, known.onset.box).reshape(2, 2).mean(axis=0)
        was_missed = known.first.time - (self._began or 0) >= _STARTING_SECONDS
        line = line_at_end(origins, known.first, back, self._size, may_guess=was_missed)
        return {line.name: _Trip(replace(event, time=math.nan), is_inbound=True)} if line else {}

    def _pass(self, trips: dict[str, _Trip], event: Event) -> list[Event]:
        place, found = event.name, []
        if event.kind == "zone" and (trip := trips.get(place)) and trip.start.direction == "in":
            trip.start = event  # It has not left: the zone has a new name, and has found it there.
            return []
        if event.kind == "line":  # One that comes back over a line that it had reached begins anew.
            for origin in [origin for origin, trip in trips.items() if place in trip.reached]:
                del trips[origin]
        for table in self._tables:
            trip = trips.get(table.origin) if table.to == place else None
            if trip and place not in trip.reached and (table.origin != place or trip.is_open):
                travel = (
                    None if math.isnan(trip.start.time) else round(max(event.time - trip.start.time, 0), 3)
                )
                found.append(replace(event, kind="movement", name=table.name, direction="in", dwell=travel))
        for trip in trips.values():
            trip.has_left = True
            trip.reached.add(place)
        if place in self._inbound:
            way = self._inbound[place]
            trips[place] = _Trip(event, event.direction == way if way else not trips)
        return found

    def _set_off(self, leaving: Event) -> None:
        """Travel from a zone is timed from leaving it."""
        for trips in self._trips.values():
            if (trip := trips.get(leaving.name)) and trip.start.track_id == leaving.track_id:
                trip.start = leaving

    def _give_up(self, known: Identity) -> list[Event]:
        trips, course = self._trips.pop(known), known.velocity(self._size)
        still_open = [
            trip.start for origin, trip in trips.items() if trip.is_open and origin in self._inbound
        ]
        was_missed = self._time - known.seen >= _STARTING_SECONDS
        for start in still_open:
            others = [place for name, place in self._places.items() if name != start.name]
            if line := line_at_end(others, known.last, course, self._size, may_guess=was_missed):
                x, y = (line.feet(np.array([known.last.box]), self._size)[0] / self._size).tolist()
                return self._pass(
                    trips, replace(start, name=line.name, time=known.last.time, position=(x, y))
                )
        return [replace(start, kind="unfinished", direction="in", dwell=None) for start in still_open]


def _renamed(trips: Mapping[str, _Trip], new_names: Mapping[str, str]) -> dict[str, _Trip]:
    def now(name: str) -> str:
        return new_names.get(name, name)

    return {
        now(origin): replace(
            trip, start=replace(trip.start, name=now(trip.start.name)), reached=set(map(now, trip.reached))
        )
        for origin, trip in trips.items()
    }


def _way_towards(origin: Shape, goals: Sequence[Shape]) -> str | None:
    """The direction in which a line is crossed on the way to some shapes."""
    if origin.kind == "zone" or not goals:
        return None
    middle = np.mean([np.mean(goal.points, axis=0) for goal in goals], axis=0)
    return "in" if outline_of(origin, (1, 1)).distance(*middle) > 0 else "out"
