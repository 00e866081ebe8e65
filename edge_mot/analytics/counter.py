"""The analyser of lines and zones."""

import math
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from edge_mot._analytics import Identity
from edge_mot.analytics.analyser import Analyser, Findings
from edge_mot.analytics.boundary import Boundary
from edge_mot.analytics.identities import Identities
from edge_mot.analytics.outages import Outages
from edge_mot.analytics.visits import Visit
from edge_mot.analytics.zones import ZoneCounter
from edge_mot.config import CameraConfig, Site
from edge_mot.config.shapes import Shape
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation

_TIME = attrgetter("time")
_FORGETTING_SECONDS = 1.0
_SHORT_GAP_SECONDS = 10.0
"""After a longer outage a visit has no dwell time, since a stranger may have taken it over."""
_THAW_SECONDS = 2.0
"""A picture is still called frozen for a moment after it moves again, and a real visit may begin then."""


class Counter(Analyser):
    """An analyser that gives each line and zone the objects in view, and tells them of outages."""

    def __init__(self) -> None:
        self._identities, self._outages = Identities(), Outages()
        self._lines: dict[str, Boundary] = {}
        self._zones: defaultdict[str, ZoneCounter] = defaultdict(ZoneCounter)
        self._groups: dict[str, str] = {}
        self._unsettled: Observation | None = None
        self._is_lead_in = False
        self._forgot_at = self._looked_at = self._outage = 0.0

    def configure(self, site: Site, camera: CameraConfig) -> None:
        self.count(site.shapes(camera))

    def count(self, shapes: Sequence[Shape]) -> None:
        """Count these from now on. One that has not moved is not disturbed."""

        def placed(old: Boundary | None, shape: Shape) -> Boundary:
            boundary = old if old and old.is_at(shape) else Boundary(shape)
            boundary.shape = shape
            return boundary

        self._groups = {
            name: label for s in shapes for name, label in (s.labels or {}).items() if name != label
        }
        old_lines, self._lines = self._lines, {}
        for line in (shape for shape in shapes if shape.kind == "line"):
            same = [name for name, old in old_lines.items() if old.is_at(line)]  # It may have been renamed.
            self._lines[line.name] = placed(old_lines.pop(same[0]) if same else None, line)
        zones = {s.name: placed(self._zones[s.name].boundary, s) for s in shapes if s.kind == "zone"}
        for name, zone in self._zones.items():
            if zone.boundary is not zones.get(name):
                zone.release()
                zone.boundary = zones.get(name)

    def restart(self, standing: Sequence[Event] = ()) -> None:
        self._outages, self._unsettled = Outages(), None
        for zone in self._zones.values():
            zone.release()
        for entry in standing:
            if entry.kind == "zone":
                self._zones[entry.name].unclaimed.append(Visit.stored(entry))

    def analyse(self, observation: Observation, findings: Findings) -> None:
        findings.events += self.update(observation, findings.is_lead_in)
        findings.follows_outage = bool(self._outage)
        findings.stays, findings.looked_at = self.stays(), self._looked_at
        if observation.cut_off:
            findings.in_doubt = [
                name for name, zone in self._zones.items() if zone.awaits_camera(observation)
            ]
        findings.objects = self._identities.by_any_id

    def finish(self, findings: Findings) -> None:
        if (last := self._unsettled) is not None:
            moved, self._unsettled = self._identities.finish(), None
            findings.events += sorted(self._crossings(last, moved) + self._visits(last, moved), key=_TIME)
        findings.objects = self._identities.by_any_id
        findings.events += [event for zone in self._zones.values() for event in zone.finish()]

    def stays(self) -> dict[str, list[Visit]]:
        return {name: zone.stays(self._looked_at) for name, zone in self._zones.items() if zone.boundary}

    def update(self, observation: Observation, is_lead_in: bool = False) -> list[Event]:
        """The events that this frame completes."""
        if not self._lines and not self._zones:
            return []
        if min(observation.size) < 1:
            raise EdgeMotError("lines and zones need the frame's size: give the video or sequence as SOURCE")
        if self._is_lead_in and not is_lead_in and self._unsettled:
            # The run that stopped here has reported these crossings, in `finish`.
            self._crossings(self._unsettled, self._identities.join_early())
        time, zones, self._is_lead_in = observation.time, self._zones.values(), is_lead_in
        self._outage = self._outages.ends_with(observation)
        if self._outage:
            self._resume(time, self._outage)
        for zone in zones if observation.frozen or observation.blind else ():
            zone.stop_timing(time, begun_before=time - _THAW_SECONDS)
        moved = self._identities.see(observation, self._groups)
        self._unsettled = observation if self._identities.has_newcomers else None
        events = self._crossings(observation, moved)
        if is_lead_in:  # The lines learn who is on which side. Zones will find their visitors there.
            return []
        events += self._visits(observation, moved)
        if observation.detected:
            self._looked_at = time
            events += [event for zone in zones for event in zone.sweep(observation, self._outages.patience)]
            if time - self._forgot_at >= _FORGETTING_SECONDS:
                self._forgot_at = time
                self._forget_old(time)
                self._forget_removed_zones()
        return sorted(events, key=_TIME)

    def _crossings(self, observation: Observation, moved: list[Identity]) -> list[Event]:
        return [
            line.event(observation, known, label, change)
            for line in self._lines.values()
            for known, changes in line.watch(observation, moved)
            for change in changes
            if change.crossed and (label := line.label(observation, known))
        ]

    def _visits(self, observation: Observation, moved: list[Identity]) -> list[Event]:
        return [event for zone in self._zones.values() for event in zone.update(observation, moved)]

    def _resume(self, time: float, outage: float) -> None:
        if outage == math.inf:
            self._identities, self._forgot_at = Identities(), time
        for zone in self._zones.values():
            zone.release()
            if outage > _SHORT_GAP_SECONDS:
                zone.stop_timing(time)

    def _forget_old(self, time: float) -> None:
        self._identities.forget_old(time)
        for boundary in (*self._lines.values(), *(zone.boundary for zone in self._zones.values())):
            if boundary:
                boundary.forget_old(time)

    def _forget_removed_zones(self) -> None:
        for name in [name for name, zone in self._zones.items() if not zone.boundary and not zone.unclaimed]:
            del self._zones[name]
