"""What spans the cameras of a `Pipeline` or a survey: their areas and headcounts."""

import math
import numbers
import threading
import time as clock
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from edge_mot.analytics.headcount import Headcount
from edge_mot.areas import Moment
from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.core.types import Array, Vectors
from edge_mot.pipeline.area import Area, AreaResult
from edge_mot.pipeline.coverage import Coverage

_UNIX_TIMES = 1e9, 1e10
_TRUSTED_SECONDS = 3.0
"""A camera counts towards an area's doors for so long after a frame that could be trusted."""


@dataclass(kw_only=True)
class AreaState(Moment):
    """An area's objects now, and its zones' occupants."""

    occupancy: Mapping[str, Mapping[str, int]]
    """For each zone's name, how many of each class are in it. The zone `visitors` is the whole area."""
    waits: Mapping[str, float]


class WholeSite:
    """A site's areas and headcounts, fed with its cameras' frames on one clock. Any thread may call it.

    `wall` gives the Unix time of a frame's time, where that is known. `on_moment` takes each area's results.
    """

    def __init__(
        self,
        site: Site,
        wall: Callable[[float], float | None] | None = None,
        on_moment: Callable[[str, AreaResult], None] = lambda *_: None,
    ) -> None:
        self._wall, self._on_moment = wall or _TimeOfDay(), on_moment
        self._site, self._lock = site, threading.Lock()
        self.areas = {table.name: Area(site, table) for table in site.area}
        self._coverage = {table.name: Coverage(site, table) for table in site.area}
        self._areas_of = {
            camera.name: [table.name for table in site.area if camera.name in table.cameras]
            for camera in site.camera
        }
        self._delays = {camera.name: camera.delay for camera in site.camera}
        self._headcounts: dict[str, Headcount] = {}
        self._first_values: dict[str, int] = {}
        """The corrections that came before the first frame."""
        self._trusted_at: dict[str, float] = {}
        self._running: set[str] = set()
        self._dark_at: dict[str, float] = {}
        self._time = -math.inf

    def add(
        self,
        seen: Observation,
        events: Sequence[Event],
        problem: str | None,
        rows: Array | None,
        looks: Sequence[Vectors | None] = (),
    ) -> list[Event]:
        """Take a camera's frame and its events, and return those of the areas and the headcounts."""
        if not self.areas and not self._site.headcount:
            return []
        with self._lock:
            self._running.add(seen.camera)
            found: list[Event] = []
            for name in self._areas_of[seen.camera]:
                for result in self.areas[name].add(seen, seen.time, rows, looks, problem is None):
                    self._on_moment(name, result)
                    found += result.events
            if self._site.headcount:
                self._note_doors(seen, problem)
                found += self._count([*events, *found])
            return found

    def finish(self, camera: str, events: Sequence[Event]) -> list[Event]:
        """Take a camera's last events. Returns the headcounts', and those of each area that has ended."""
        with self._lock:
            self._running.discard(camera)
            ended = [
                table.name
                for table in self._site.area
                if camera in table.cameras and self._running.isdisjoint(table.cameras)
            ]
            found = [event for name in ended for event in self.areas[name].finish()]
            return found + self._count([*events, *found])

    def area(self, name: str) -> AreaState:
        _check(name, "area", list(self.areas))
        with self._lock:
            moment, latest = self.areas[name].tracker.now(), self.areas[name].latest
        occupancy, waits = (latest.occupancy, latest.waits) if latest else ({}, {})
        return AreaState(**vars(moment), occupancy=occupancy, waits=waits)

    def headcount(self, name: str) -> int | None:
        _check(name, "headcount", [table.name for table in self._site.headcount])
        with self._lock:
            return self._headcounts[name].value if self._headcounts else self._first_values.get(name, 0)

    def correct(self, name: str, value: int) -> list[Event]:
        _check(name, "headcount", [table.name for table in self._site.headcount])
        if not isinstance(value, numbers.Integral) or value < 0:
            raise EdgeMotError(f"a headcount is a whole number, 0 or more, not {value!r}")
        with self._lock:
            if not self._headcounts:
                self._first_values[name] = int(value)
                return []
            return self._headcounts[name].correct(int(value), self._time)

    def _note_doors(self, seen: Observation, problem: str | None) -> None:
        camera, time = seen.camera, seen.time - self._delays[seen.camera]
        if not self._headcounts:
            self._time = time
            self._headcounts = {
                table.name: Headcount(self._site, table, time, self._wall(self._time))
                for table in self._site.headcount
            }
            for name, value in self._first_values.items():
                self._headcounts[name].correct(value, time)
        self._time = max(self._time, time)
        if problem in (None, "black"):
            (self._dark_at if problem else self._trusted_at)[camera] = time
        for headcount in self._headcounts.values():
            for (place, line), door in headcount.doors.items():
                if place != camera and place not in self._areas_of[camera]:
                    continue
                if self._sees(place, line, self._trusted_at, time):
                    headcount.note_tracked(door, time)
                elif self._sees(place, line, self._dark_at, time):
                    headcount.note_dark(door, time)

    def _sees(self, place: str, line: str, last_times: dict[str, float], time: float) -> bool:
        if place not in self._coverage:
            return last_times.get(place) == time
        cameras = frozenset(name for name, at in last_times.items() if time - at <= _TRUSTED_SECONDS)
        return ("line", line) in self._coverage[place].seen_by(cameras)

    def _count(self, events: Sequence[Event]) -> list[Event]:
        found = []
        for headcount in self._headcounts.values():
            for event in events:
                headcount.add(replace(event, time=event.time - self._delays.get(event.camera, 0)))
            found += headcount.advance(self._time, self._wall(self._time))
        return found


class _TimeOfDay:
    """The Unix time of frames: their own if they have it, or this machine's if they come at a live pace."""

    def __init__(self) -> None:
        self._began: tuple[float, float] | None = None

    def __call__(self, time: float) -> float | None:
        if _UNIX_TIMES[0] <= time < _UNIX_TIMES[1]:
            return time
        self._began = self._began or (time, clock.monotonic())
        pushed, passed = time - self._began[0], clock.monotonic() - self._began[1]
        return clock.time() if pushed > 0 and math.isclose(pushed, passed, rel_tol=0.1) else None


def _check(name: str, kind: str, names: Sequence[str]) -> None:
    if name not in names:
        raise EdgeMotError(f"there is no {kind} {name!r}; the config has {', '.join(names) or 'none'}")
