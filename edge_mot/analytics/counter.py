"""The analyser of lines and zones."""

import math
from collections import defaultdict
from collections.abc import Sequence

from edge_mot.analytics.analyser import Analyser
from edge_mot.analytics.identities import Identities
from edge_mot.analytics.lines import Boundary, LineCounter
from edge_mot.analytics.outages import Outages
from edge_mot.analytics.zones import Visit, ZoneCounter
from edge_mot.config import CameraConfig, Site
from edge_mot.config.shapes import Shape
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation

_SWEEP_SECONDS = 0.25
_SHORT_GAP_SECONDS = 10.0
"""After a longer outage a visit has no dwell time, since a stranger may have taken it over."""
_THAW_SECONDS = 2.0
"""A picture is still called frozen for a moment after it moves again, and a real visit may begin then."""


class Counter(Analyser):
    """An analyser that gives each line and zone the objects in view, and tells them of outages."""

    def __init__(self) -> None:
        self._identities, self._outages = Identities(), Outages()
        self._lines: dict[str, LineCounter] = {}
        self._zones: defaultdict[str, ZoneCounter] = defaultdict(ZoneCounter)
        self._swept = 0.0

    def configure(self, site: Site, camera: CameraConfig) -> None:
        self.count(site.shapes(camera))

    def count(self, shapes: Sequence[Shape]) -> None:
        """Count these from now on. One that has not changed is not disturbed."""
        kept = {name: line for name, line in self._lines.items() if line.boundary.shape in shapes}
        self._lines = {s.name: kept.get(s.name) or LineCounter(s) for s in shapes if s.kind == "line"}
        for zone in self._zones.values():
            if zone.boundary and zone.boundary.shape not in shapes:
                zone.boundary = None
                zone.release()
        for shape in shapes:
            if shape.kind == "zone" and not self._zones[shape.name].boundary:
                self._zones[shape.name].boundary = Boundary(shape)

    def restart(self, unfinished: Sequence[Event] = ()) -> None:
        self._outages = Outages()
        for entry in unfinished:
            self._zones[entry.name].unclaimed.append(Visit(entry))

    def update(self, observation: Observation) -> list[Event]:
        if not self._lines and not self._zones:
            return []
        if min(observation.size) < 1:
            raise EdgeMotError("lines and zones need the frame's size: give the video or sequence as SOURCE")
        time, zones = observation.time, self._zones.values()
        if outage := self._outages.ends_with(observation):
            self._resume(time, outage)
        for zone in zones if observation.frozen else ():
            zone.stop_timing(begun_before=time - _THAW_SECONDS)
        seen = self._identities.see(observation)
        events = [event for line in self._lines.values() for event in line.update(observation, seen)]
        events += [event for zone in zones for event in zone.update(observation, seen)]
        if observation.detected and time - self._swept >= _SWEEP_SECONDS:
            self._swept = time
            events += [event for zone in zones for event in zone.sweep(time, self._outages.patience)]
            self._identities.forget_old(time)
        return events

    def _resume(self, time: float, outage: float) -> None:
        if outage == math.inf:
            self._identities, self._swept = Identities(), time
        for line in self._lines.values():
            line.resumed = time
        for zone in self._zones.values():
            zone.release()
            if outage > _SHORT_GAP_SECONDS:
                zone.stop_timing()
