"""What the retained MQTT topics hold."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from edge_mot.config.shapes import Measure
from edge_mot.core.version import VERSION
from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.health import summary
from edge_mot.daemon.parts import Payloads
from edge_mot.daemon.service import Service
from edge_mot.daemon.trust import PlaceStatus
from edge_mot.outputs.home_assistant import announcements, meter_payload


class Topics:
    """For the MQTT sender's thread. A place's payloads are made again only when it has changed."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._deployment: Deployment | None = None
        self._announcements: dict[str, str] = {}
        self._places: dict[str, tuple[object, Payloads]] = {}

    def retained(self) -> Payloads:
        self._follow_config()
        service = self._service
        statuses, totals, reading = service.statuses(), service.recorder.totals, service.meters.read()
        topics: Payloads = {("health",): json.dumps(summary(service, statuses))}
        for name, status in service.places(statuses).items():
            measures, counts = service.measures.get(name, ()), reading.counts.get(name, {})
            status = replace(
                status,
                problem=status.problem and status.problem._replace(seconds=0),
                waits={zone: round(seconds) for zone, seconds in status.waits.items()},
            )
            facts = totals.get(name), measures, counts, reading.since, status
            if name not in self._places or self._places[name][0] != facts:
                payloads = self._payloads(name, measures, status)
                if self._announcements:  # First, since what follows `offline` is not in its statistics.
                    payloads = {(name, "meters"): meter_payload(measures, counts, reading.since)} | payloads
                self._places[name] = facts, payloads
            topics |= self._places[name][1]
        for part in service.parts:
            topics |= part.retained()
        return topics

    def announcements(self) -> dict[str, str]:
        """Home Assistant's, by their whole topics."""
        self._follow_config()
        return self._announcements

    def _follow_config(self) -> None:
        if self._deployment is not (deployment := self._service.deployment):
            site, broker = deployment.site, deployment.broker
            self._places = {}
            is_wanted = broker is not None and broker.table.home_assistant
            self._announcements = announcements(site, broker, VERSION) if broker and is_wanted else {}
            self._deployment = deployment

    def _payloads(self, place: str, measures: Sequence[Measure], status: PlaceStatus) -> Payloads:
        report, problem = self._service.report(place, measures, status), status.problem
        state: dict[str, Any] = {"reason": problem and problem.reason, "problem": problem and problem.text}
        payloads: Payloads = {
            (place, "counts"): json.dumps(report),
            (place, "availability"): "offline" if problem else "online",
            (place, "status"): json.dumps(state),
        }
        for alert, figures in report.get("alerts", {}).items():
            payloads[place, "alerts", alert] = "raised" if figures["raised"] else "cleared"
        for own in measures if place in self._service.areas.runs else ():
            is_tracked = status.is_tracked(own.kind, own.name)
            payloads[place, "availability", own.kind, own.name] = "online" if is_tracked else "offline"
        return payloads
