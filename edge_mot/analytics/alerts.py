"""The analyser of alerts. Each one's events are `raised` and `cleared`, strictly in turns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from edge_mot.analytics.analyser import Analyser, Findings, Stay
from edge_mot.config import CameraConfig, Site
from edge_mot.config.counting import AlertConfig
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation

_DIP_SECONDS = 1.0
"""A detector misses somebody for this long, so such a dip does not start `for_seconds` afresh."""
_CALM_SECONDS = 5.0
"""An alert is cleared once its cause has been gone for this long."""


@dataclass
class _Alert:
    """One alert's state. It has no table once that has been removed from the config."""

    table: AlertConfig | None = None
    raised: Event | None = None
    true_since: float | None = None
    false_since: float | None = None
    cleared_at: float = -math.inf

    def watch_zone(
        self, table: AlertConfig, stays: Sequence[Stay], observation: Observation, findings: Findings
    ) -> Iterator[Event]:
        time, cause, seconds = observation.time, None, findings.seconds_of
        if table.dwell_above is not None:
            # How long one has stayed through a restart is unknown, so it keeps the alert as it was.
            staying = (s for s in stays if seconds(s) > table.dwell_above or (s.is_resumed and self.raised))
            if longest := max(staying, key=seconds, default=None):
                cause = replace(longest.entry, time=time, figure=round(seconds(longest), 1))
        elif len(stays) > (table.occupancy_above or 0):
            cause = Event(observation.camera, time, "", "", "", "", 0, stays[-1].entry.position)
            cause = replace(cause, figure=len(stays))
        if cause is None:
            yield from self.calm_down(time, _CALM_SECONDS)
            return
        self.false_since, self.true_since = None, time if self.true_since is None else self.true_since
        if not self.raised and time - self.true_since >= (table.for_seconds or 0):
            yield self._raise(table, cause)

    def watch_line(self, table: AlertConfig, events: Sequence[Event]) -> Iterator[Event]:
        """A second offender clears it first, so that each has an event."""
        for event in events:
            is_there = (event.kind, event.name) == ("line", table.line)
            is_fast = table.speed_above is None or (event.speed_kmh or 0) > table.speed_above
            if is_there and is_fast and table.direction in (None, event.direction):
                yield from self.clear(max(event.time, self.false_since or event.time))
                self.false_since = (raised := self._raise(table, replace(event, figure=event.speed_kmh))).time
                yield raised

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

    def _raise(self, table: AlertConfig, cause: Event) -> Event:
        time = max(cause.time, self.cleared_at)  # A crossing is reported some time after it happened.
        shape = table.zone or table.line
        self.raised = replace(
            cause, time=time, kind="alert", name=table.name, direction="raised", shape=shape
        )
        return self.raised


class Alerts(Analyser):
    """An analyser of the zones' occupants, and of the lines' events with their speeds."""

    def __init__(self) -> None:
        self._alerts: dict[str, _Alert] = {}

    def configure(self, site: Site, camera: CameraConfig) -> None:
        tables = {table.name: table for table in camera.alert}
        self._alerts = {name: self._alerts.get(name, _Alert()) for name in (*tables, *self._alerts)}
        for name, alert in self._alerts.items():
            alert.table = tables.get(name)

    def restart(self, standing: Sequence[Event] = ()) -> None:
        for alert in self._alerts.values():
            alert.true_since, alert.false_since, alert.cleared_at = None, None, -math.inf
        for event in standing:
            if event.kind == "alert":
                self._alerts.setdefault(event.name, _Alert()).raised = event

    def analyse(self, observation: Observation, findings: Findings) -> None:
        time, events = observation.time, list(findings.events)
        for name, alert in [] if findings.is_lead_in else list(self._alerts.items()):
            if (table := alert.table) is None:
                findings.events += self._alerts.pop(name).clear(time)
            elif table.zone is None:
                findings.events += alert.watch_line(table, events)
                lasts = _CALM_SECONDS if table.for_seconds is None else table.for_seconds
                findings.events += alert.calm_down(time, lasts)
            elif findings.follows_outage or observation.blind or observation.frozen:
                alert.true_since = alert.false_since = None  # Time that nobody saw counts for neither.
            elif table.zone in findings.stays:
                findings.events += alert.watch_zone(table, findings.stays[table.zone], observation, findings)

    def finish(self, findings: Findings) -> None:
        events = list(findings.events)
        for alert in self._alerts.values():
            if alert.table and alert.table.line:
                findings.events += alert.watch_line(alert.table, events)
