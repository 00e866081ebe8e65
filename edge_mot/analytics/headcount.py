"""How many are inside: those who came in at some doors, less those who left."""

import bisect
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from edge_mot.analytics.alerts import Alert
from edge_mot.config import Site
from edge_mot.config.areas import HeadcountConfig
from edge_mot.core.classes import plain
from edge_mot.core.event import Event
from edge_mot.core.intervals import DAY, local

_LATEST_CROSSING = 120.0
"""A crossing is reported at most so many seconds after it happened."""
_SHORTEST_OUTAGE, _LONGEST_OUTAGE = 3.0, 60.0
"""A shorter gap loses nobody, and a longer one makes the count unknown however quiet the door."""
_MOST_MISSED = 10.0
"""The crossings that short outages may be expected to have hidden. Entries and exits mostly cancel."""
_RATE_SECONDS = 600.0
_LONGEST_NIGHT = 18 * 3600.0
_LONGEST_BREAK = 600.0
"""Darkness goes on through an outage of so long, and through as long a light in which nobody comes."""
_UNSEEN_DAWN = "the lights came on while a door was not tracked"
"""It is taken back if the night goes on, since a black picture is trusted for a few seconds after a start."""
_CLOCK_JUMP = 60.0
_MOST_RESETS = 31
"""Of those that fell in one outage, the last so many have events."""


class _Change(NamedTuple):
    """A crossing, or a reset or correction that sets the count to `amount`."""

    time: float
    is_setting: bool
    amount: int


@dataclass
class _Door:
    """When a door was last tracked, and how busy it has lately been."""

    tracked_at: float
    dark_at: float
    """When its picture was last dark. It is `tracked_at` if it has not been."""
    crossings: float = 0.0
    """A count that fades over `_RATE_SECONDS` of tracked time."""

    def is_dark(self, time: float) -> bool:
        return self.tracked_at < self.dark_at >= time - _LONGEST_BREAK


class Headcount:
    """One `[[headcount]]`, for one thread at a time.

    Every `time` is on one steady clock, which is also that of the events. `wall` is the same moment in Unix
    time, or None where the time of day is unknown, so that there is no nightly reset.
    """

    def __init__(self, site: Site, table: HeadcountConfig, time: float, wall: float | None) -> None:
        """It starts at 0."""
        self._time, self._wall, self._set_at = time, wall, time
        self._settled, self._steps, self._missed = 0, list[_Change](), 0.0
        self._doubt: str | None = None
        self._dark_since: float | None = None
        self._night = -math.inf, -math.inf
        """When the last night began and ended, until anybody comes."""
        self._reset_at, self._is_resumed = -math.inf, False
        self.next_reset: float | None = None
        """In Unix time."""
        self._doors: dict[str, _Door] = {}
        self._notes: list[tuple[str, float, bool]] = []
        self._alerts: dict[str, Alert] = {}
        self.configure(site, table)

    @property
    def value(self) -> int | None:
        return None if self.problem else self._count()

    @property
    def problem(self) -> str | None:
        """Why the value is unknown."""
        is_dark = self._dark_since is not None and self._time - self._dark_since > _LONGEST_OUTAGE
        return self._doubt or ("every door is dark" if is_dark else None)

    def configure(self, site: Site, table: HeadcountConfig) -> None:
        self.table, self._zone, lines = table, site.zone, site.doors()
        self.doors = {lines[door]: door for door in table.doors}
        """By the name of its camera or area and that of its line, each door's name."""
        self._doors = {door: self._doors.get(door) or _Door(self._time, self._time) for door in table.doors}
        labels = site.labels(table.classes or ())
        self._classes = {*labels, *map(plain, labels.values())}
        self._alerts = {alert.name: Alert() for alert in table.alert} | self._alerts
        self._plan_reset()

    def add(self, event: Event) -> bool:
        """Take any event of the site, in any order, and say whether it was a crossing at one of the doors."""
        door = self.doors.get((event.camera, event.name)) if event.kind == "line" else None
        if door is None or (self._classes and plain(event.class_name) not in self._classes):
            return False
        self._doors[door].crossings += 1
        self._night = -math.inf, -math.inf
        if event.time >= self._set_at:
            bisect.insort(self._steps, _Change(event.time, False, 1 if event.direction == "in" else -1))
        return True

    def note_tracked(self, door: str, time: float) -> None:
        """Say that a door is being tracked. Call it at least every second or two while it is."""
        self._notes.append((door, time, False))

    def note_dark(self, door: str, time: float) -> None:
        """Say that a door is not tracked because its picture is dark, as that of a closed shop is."""
        self._notes.append((door, time, True))

    def advance(self, time: float, wall: float | None) -> list[Event]:
        """The reset and the alerts that are due. Call it after noting the doors' states at this time."""
        time, events = max(time, self._time), []
        expected = None if self._wall is None else self._wall + time - self._time
        self._time, self._wall = time, wall
        if wall is None or expected is None or abs(wall - expected) > _CLOCK_JUMP:
            if self._is_resumed:
                self._doubt = self._doubt or "the clock was wrong, so the length of an outage is unknown"
            self._plan_reset()
        if wall is not None and self.next_reset is not None and wall - self.next_reset > _MOST_RESETS * DAY:
            self.next_reset = self._reset_after(wall - _MOST_RESETS * DAY)
        while wall is not None and self.next_reset is not None and wall >= self.next_reset:
            events.append(self._reset(time - (wall - self.next_reset)))
            self.next_reset = self._reset_after(self.next_reset)
        for door, noted, is_dark in self._notes:  # After the reset, which an outage may have outlasted.
            if door in self._doors and is_dark:
                self._stay_dark(door, noted)
            elif door in self._doors:
                self._end_gap(door, noted)
        self._notes.clear()
        self._judge_doors(time)
        while self._steps and self._steps[0].time < time - _LATEST_CROSSING:
            self._settled = _after(self._settled, self._steps.pop(0))
        return events + self._watch_alerts()

    def correct(self, value: int, time: float) -> list[Event]:
        """Somebody has counted those who are inside."""
        self._time = max(time, self._time)
        self._set(value, time)
        return [self._event(time, "corrected", value), *self._watch_alerts()]

    def state(self) -> dict[str, Any]:
        """What `resume` needs, as JSON's values. Its times are seconds before `wall`."""

        def ago(time: float | None) -> float | None:
            return None if time is None or time == -math.inf else round(self._time - time, 3)

        return {
            "wall": self._wall,
            "count": self._count(),
            "doubt": self._doubt,
            "missed": self._missed,
            "times": [ago(self._set_at), ago(self._reset_at), ago(self._dark_since)],
            "night": list(map(ago, self._night)),
            "doors": {
                name: asdict(door) | {"tracked_at": ago(door.tracked_at), "dark_at": ago(door.dark_at)}
                for name, door in self._doors.items()
            },
            "raised": [name for name, alert in self._alerts.items() if alert.raised],
        }

    def resume(self, state: Mapping[str, Any]) -> None:
        """Go on from a `state`, straight after being made. The time since then is an outage of every door."""
        assert self._wall is not None
        downtime = self._wall - state["wall"]

        def then(ago: float | None) -> float:
            return -math.inf if ago is None else self._time - max(downtime, 0) - ago

        self._settled, self._doubt, self._missed = state["count"], state["doubt"], state["missed"]
        self._set_at, self._reset_at, dark_since = map(then, state["times"])
        self._dark_since, self._is_resumed = None if dark_since == -math.inf else dark_since, True
        self._night = then(state["night"][0]), then(state["night"][1])
        for name, door in self._doors.items():
            saved = state["doors"].get(name, {"tracked_at": 0, "dark_at": 0, "crossings": 0})
            door.tracked_at, door.dark_at = then(saved["tracked_at"]), then(saved["dark_at"])
            door.crossings = saved["crossings"]
        for name in state["raised"]:
            raised = replace(self._event(self._time, "raised", None), kind="alert", name=name)
            self._alerts.setdefault(name, Alert()).raised = replace(raised, shape=self.table.name)
        if downtime < -_CLOCK_JUMP:
            self._doubt = self._doubt or "the clock has gone back, so the length of an outage is unknown"
        else:
            self.next_reset = self._reset_after(state["wall"])

    def _count(self, until: float = math.inf) -> int:
        count = self._settled
        for step in self._steps:
            count = _after(count, step) if step.time <= until else count
        return count

    def _set(self, value: int, time: float) -> None:
        bisect.insort(self._steps, _Change(time, True, value))
        self._set_at, self._doubt, self._missed, self._is_resumed = time, None, 0.0, False

    def _reset(self, time: float) -> Event:
        self._judge_doors(time)
        event = self._event(time, "reset", None if self._doubt else self._count(time))
        self._set(0, time)
        self._reset_at = time
        return event

    def _plan_reset(self) -> None:
        self.next_reset = None if self._wall is None else self._reset_after(self._wall)

    def _reset_after(self, wall: float) -> float:
        today = local(wall, self._zone).date()
        days = (today + timedelta(ahead) for ahead in range(3))
        resets = (datetime.combine(day, self.table.reset, self._zone).timestamp() for day in days)
        return next(reset for reset in resets if reset > wall)

    def _end_gap(self, name: str, time: float) -> None:
        """Judge the time since a door was last tracked."""
        door = self._doors[name]
        if (gap := time - door.tracked_at) <= 0:
            return
        unseen = min(gap, time - self._set_at)
        if self._dark_since is not None:
            if time - max(door.dark_at, self._set_at) > _LONGEST_OUTAGE:
                self._doubt = self._doubt or _UNSEEN_DAWN
            self._end_darkness(time)
        elif unseen > _LONGEST_OUTAGE:
            self._judge_outage(name, door.tracked_at, time)
        elif unseen > _SHORTEST_OUTAGE:
            self._missed += door.crossings / _RATE_SECONDS * unseen
            if self._missed > _MOST_MISSED:
                self._doubt = self._doubt or f"the door {name} was too often not tracked, while it was busy"
        if gap <= _SHORTEST_OUTAGE or gap > _LONGEST_OUTAGE:
            door.crossings *= math.exp(-gap / _RATE_SECONDS)
        door.tracked_at = door.dark_at = time

    def _stay_dark(self, name: str, time: float) -> None:
        door = self._doors[name]
        if not door.is_dark(time):
            self._judge_outage(name, door.dark_at, time)
        door.dark_at = max(time, door.dark_at)

    def _judge_outage(self, name: str, start: float, end: float) -> None:
        if end - max(start, self._set_at) > _LONGEST_OUTAGE:
            self._doubt = self._doubt or f"the door {name} was not tracked for over a minute"

    def _judge_doors(self, time: float) -> None:
        """A place whose doors have all gone dark may have closed for the night. `_end_darkness` tells."""
        doors = self._doors.values()
        if all(door.is_dark(time) for door in doors):
            since, (began, ended) = min(door.tracked_at for door in doors), self._night
            goes_on = since - ended <= _LONGEST_BREAK
            self._dark_since = began if goes_on else since
            self._doubt = None if goes_on and self._doubt == _UNSEEN_DAWN else self._doubt
            return
        self._dark_since = None
        for name, door in self._doors.items():
            self._judge_outage(name, door.tracked_at, time)

    def _end_darkness(self, time: float) -> None:
        assert self._dark_since is not None
        was_night = self._dark_since <= self._reset_at and time - self._dark_since <= _LONGEST_NIGHT
        if was_night:
            self._night = self._dark_since, time
        elif time - max(self._dark_since, self._set_at) > _LONGEST_OUTAGE:
            self._doubt = self._doubt or "every door was dark for over a minute, and not for the night"
        self._dark_since = None
        for door in self._doors.values():  # The other doors' lights may come on a little later.
            door.tracked_at = door.dark_at = time

    def _watch_alerts(self) -> list[Event]:
        tables, value = {table.name: table for table in self.table.alert}, self.value
        events: list[Event] = []
        for name, alert in list(self._alerts.items()):
            if (table := tables.get(name)) is None:
                events += self._alerts.pop(name).clear(self._time)
            elif value is None:
                alert.pause()
            else:
                is_over = value > table.occupancy_above
                cause = replace(self._event(self._time, "", value), name=name, shape=self.table.name)
                events += alert.watch(cause if is_over else None, self._time, table.for_seconds)
        return events

    def _event(self, time: float, direction: str, figure: int | None) -> Event:
        return Event(self.table.name, time, "headcount", self.table.name, direction, "", 0, figure=figure)


def _after(count: int, step: _Change) -> int:
    return step.amount if step.is_setting else max(count + step.amount, 0)
