"""The analyser of alerts. Each one's events are `raised` and `cleared`, strictly in turns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from edge_mot.analytics.analyser import Analyser, Findings
from edge_mot.config import CameraConfig, Site
from edge_mot.config.counting import AlertConfig
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation

_DIP_SECONDS = 1.0
"""A detector misses somebody for this long, so such a dip does not start `for_seconds` afresh."""
_CALM_SECONDS = 5.0
"""An alert is cleared once its cause has been gone for this long."""


@dataclass
class Alert:
    """One alert's state. A cause is the event that would raise it, with its name, shape and figure."""

    raised: Event | None = None
    true_since: float | None = None
    false_since: float | None = None
    cleared_at: float = -math.inf
    turned_at: float = -math.inf
    """When its direction was changed. An earlier crossing may still be waiting for its speed."""

    def watch(self, cause: Event | None, time: float, for_seconds: float | None) -> Iterator[Event]:
        """Raise it once a cause has lasted for so long, and clear it once that has gone."""
        if cause is None:
            yield from self.calm_down(time, _CALM_SECONDS)
            return
        self.false_since, self.true_since = None, time if self.true_since is None else self.true_since
        if not self.raised and time - self.true_since >= (for_seconds or 0):
            yield self._raise(cause)

    def strike(self, cause: Event) -> Iterator[Event]:
        """Raise it for a passing cause. A second offender clears it first, so that each has an event."""
        yield from self.clear(max(cause.time, self.false_since or cause.time))
        self.false_since = (raised := self._raise(cause)).time
        yield raised

    def pause(self) -> None:
        """Time that nobody saw counts neither towards raising it nor towards clearing it."""
        self.true_since = self.false_since = None

    def calm_down(self, time: float, seconds: float) -> Iterator[Event]:
        self.false_since = time if self.false_since is None else self.false_since
        if time - self.false_since >= _DIP_SECONDS:
            self.true_since = None
        if time - self.false_since >= seconds:
            yield from self.clear(time)

    def clear(self, time: float) -> Iterator[Event]:
        if raised := self.raised:
            self.raised, self.cleared_at = None, time
            yield replace(raised, time=time, direction="cleared", speed_kmh=None, figure=None)

    def _raise(self, cause: Event) -> Event:
        time = max(cause.time, self.cleared_at)  # A crossing is reported some time after it happened.
        self.raised = replace(cause, time=time, kind="alert", direction="raised")
        return self.raised


class Alerts(Analyser):
    """An analyser of the zones' occupants, and of the lines' events with their speeds."""

    def __init__(self) -> None:
        self._tables: dict[str, AlertConfig] = {}
        self._alerts: dict[str, Alert] = {}
        """One whose table has been removed stays until it has been cleared."""
        self._time = -math.inf

    def configure(self, site: Site, camera: CameraConfig) -> None:
        for table in camera.alert:
            if table.direction != self._tables.get(table.name, table).direction:
                self._alerts[table.name].turned_at = self._time
        self._tables = {table.name: table for table in camera.alert}
        self._alerts = {name: self._alerts.get(name, Alert()) for name in (*self._tables, *self._alerts)}

    def restart(self, standing: Sequence[Event] = ()) -> None:
        self._alerts = {name: Alert(alert.raised) for name, alert in self._alerts.items()}
        for event in standing:
            if event.kind == "alert":
                self._alerts.setdefault(event.name, Alert()).raised = event

    def analyse(self, observation: Observation, findings: Findings) -> None:
        time, events = observation.time, list(findings.events)
        self._time = time
        for name, alert in [] if findings.is_lead_in else list(self._alerts.items()):
            if (table := self._tables.get(name)) is None:
                findings.events += self._alerts.pop(name).clear(time)
            elif table.zone is None:
                findings.events += _watch_line(alert, table, events)
                lasts = _CALM_SECONDS if table.for_seconds is None else table.for_seconds
                findings.events += alert.calm_down(time, lasts)
            elif findings.follows_outage or observation.blind or observation.frozen:
                alert.pause()
            elif table.zone in findings.stays:
                cause = _cause_in_zone(alert, table, observation, findings)
                if cause is None and table.zone in findings.in_doubt:
                    alert.pause()
                else:
                    findings.events += alert.watch(cause, time, table.for_seconds)

    def finish(self, findings: Findings) -> None:
        events = list(findings.events)
        for name, table in self._tables.items():
            if table.line:
                findings.events += _watch_line(self._alerts[name], table, events)


def _watch_line(alert: Alert, table: AlertConfig, events: Sequence[Event]) -> Iterator[Event]:
    for event in events:
        is_there = (event.kind, event.name) == ("line", table.line) and event.time > alert.turned_at
        is_fast = table.speed_above is None or (event.speed_kmh or 0) > table.speed_above
        if is_there and is_fast and table.direction in (None, event.direction):
            yield from alert.strike(replace(event, name=table.name, shape=table.line, figure=event.speed_kmh))


def _cause_in_zone(alert: Alert, table: AlertConfig, seen: Observation, findings: Findings) -> Event | None:
    stays, seconds = findings.stays[str(table.zone)], findings.seconds_of
    if table.dwell_above is not None:
        # How long one has stayed through a restart is unknown, so it keeps the alert as it was.
        staying = (s for s in stays if seconds(s) > table.dwell_above or (s.is_resumed and alert.raised))
        if (longest := max(staying, key=seconds, default=None)) is None:
            return None
        cause = replace(longest.entry, time=seen.time, figure=round(seconds(longest), 1))
    elif len(stays) > (table.occupancy_above or 0):
        cause = Event(seen.camera, seen.time, "", "", "", "", 0, stays[-1].entry.position, figure=len(stays))
    else:
        return None
    return replace(cause, name=table.name, shape=table.zone)
