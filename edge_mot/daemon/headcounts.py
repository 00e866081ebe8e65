"""The daemon's headcounts, which are stored in the same transactions as the crossings that they sum."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from edge_mot.analytics.headcount import Headcount
from edge_mot.config import Site
from edge_mot.config.areas import HeadcountConfig
from edge_mot.core.event import Event
from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.trust import STARTING, HeadcountFigures, PlaceStatus, Problem
from edge_mot.outputs.store.recorder import Recorder

_MOST_RESETS = 14
DoorTest = Callable[[str, str], bool]
"""A question about a door, given the name of its camera or area and that of its line."""


class Headcounts:
    """Any thread may call it. It works under the recorder's lock, so no commit comes between two steps."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._device = recorder, ""
        self._counts: dict[str, Headcount] = {}
        self._stored: Mapping[str, Any] = recorder.state.meta("headcounts")
        self._resets: dict[str, list[tuple[float, int | None]]] = {}
        """For each, the time of its last resets and what was left at them, newest first."""
        recorder.on_recorded = self._count

    def configure(self, deployment: Deployment) -> None:
        """One that keeps its name keeps its value, whatever its doors are now."""
        site, self._device = deployment.site, deployment.device
        with self._recorder.lock:
            before, self._counts = self._counts, {}
            for table in site.headcount:
                self._counts[table.name] = headcount = before.get(table.name) or self._make(site, table)
                if table.name in before:
                    headcount.configure(site, table)
            self._stored, self._recorder.kept["headcounts"] = {}, self._state
            self.advance(lambda *_: False, lambda *_: False)  # The downtime tells before the model loads.

    def advance(self, is_tracked: DoorTest, is_dark: DoorTest) -> None:
        """Note how the doors are doing, and record resets, alerts and peaks. Call it each second."""
        with self._recorder.lock:
            now, wall = self._recorder.clock.running(), self._recorder.clock.now()
            for name, headcount in self._counts.items():
                for line, door in headcount.doors.items():
                    if is_tracked(*line):
                        headcount.note_tracked(door, now)
                    elif is_dark(*line):
                        headcount.note_dark(door, now)
                self._record(name, headcount.advance(now, wall), now)

    def correct(self, name: str, value: int) -> bool:
        """Says whether there is such a headcount."""
        with self._recorder.lock:
            if headcount := self._counts.get(name):
                self._record(name, headcount.correct(value, now := self._recorder.clock.running()), now)
            return headcount is not None

    def status(self, name: str) -> PlaceStatus:
        with self._recorder.lock:
            if (headcount := self._counts.get(name)) is None:
                return STARTING
            problem = None if (text := headcount.problem) is None else Problem("unknown", text)
            figures = HeadcountFigures(headcount.value, headcount.next_reset, tuple(self._resets[name]))
        return PlaceStatus(problem, headcount=figures)

    def _make(self, site: Site, table: HeadcountConfig) -> Headcount:
        recorder, stored = self._recorder, self._stored.get(table.name)
        headcount = Headcount(site, table, self._recorder.clock.running(), recorder.clock.now())
        self._resets[table.name] = [(then, left) for then, left in stored["resets"]] if stored else []
        totals = recorder.totals.get(table.name)
        if stored:
            incident = recorder.incident or {}
            is_restored = incident.get("name") == "restored" and incident["event"] > stored["last_event"]
            doubt = {"doubt": "the state has been restored from an earlier copy"} if is_restored else {}
            headcount.resume(stored["state"] | doubt)
        elif totals or recorder.news:  # It was once in the config, or the state has lost it.
            lost = {"doubt": "its value has not been kept", "raised": list(totals.raised if totals else ())}
            headcount.resume(headcount.state() | lost)
        return headcount

    def _count(self, event: Event, age: float) -> None:
        """The recorder calls it with each event that it takes, and the seconds since that happened."""
        if event.kind == "line" and self._counts:
            crossing = replace(event, time=self._recorder.clock.running() - age)
            for name, headcount in self._counts.items():
                if headcount.add(crossing):
                    own = Event(name, 0, "headcount", name, event.direction, event.class_name, 0)
                    self._recorder.add_to_sums(own, age)

    def _record(self, name: str, events: Sequence[Event], now: float) -> None:
        recorder = self._recorder
        for event in events:
            if event.direction == "reset":
                left = None if event.figure is None else int(event.figure)
                reset = round(recorder.clock.now() - (now - event.time)), left
                self._resets[name] = [reset, *self._resets[name]][:_MOST_RESETS]
        if events:
            recorder.record(self._device, name, events, 0, now)
        if (value := self._counts[name].value) is not None:
            recorder.note_headcount(name, value)

    def _state(self) -> dict[str, Any]:
        return {
            name: {
                "state": own.state(),
                "resets": self._resets[name],
                "last_event": self._recorder.last_event,
            }
            for name, own in self._counts.items()
        }
