"""What the retained MQTT topics hold."""

import json
from collections.abc import Sequence
from typing import Any

from edge_mot.analytics.totals import Totals
from edge_mot.config.shapes import Measure
from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.health import VERSION, summary
from edge_mot.daemon.parts import Payloads
from edge_mot.daemon.service import Service
from edge_mot.daemon.trust import Problem
from edge_mot.outputs.home_assistant import announcements, meter_payload

_STARTING = Problem("down", "starting")


class Topics:
    """For the MQTT sender's thread. A camera's payloads are made again only when it has changed."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._deployment: Deployment | None = None
        self._measures: dict[str, list[Measure]] = {}
        self._announcements: dict[str, str] = {}
        self._cameras: dict[str, tuple[object, Payloads]] = {}

    def retained(self) -> Payloads:
        self._follow_config()
        service = self._service
        statuses, totals, reading = service.statuses(), service.recorder.totals, service.meters.read()
        topics: Payloads = {("health",): json.dumps(summary(service, statuses))}
        for name, measures in self._measures.items():
            problem = statuses[name][1] if name in statuses else _STARTING
            own, counts = totals.get(name) or Totals(), reading.counts.get(name, {})
            occupants, waits = service.occupants(name, problem)
            waits = {zone: round(seconds) for zone, seconds in waits.items()}
            facts = own, counts, reading.since, occupants, waits, problem and problem[:2]
            if name not in self._cameras or self._cameras[name][0] != facts:
                payloads = _payloads(name, own.with_occupants(occupants, waits), measures, problem)
                if self._announcements:  # First, since what follows `offline` is not in its statistics.
                    payloads = {(name, "meters"): meter_payload(measures, counts, reading.since)} | payloads
                self._cameras[name] = facts, payloads
            topics |= self._cameras[name][1]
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
            self._measures, self._cameras = {camera.name: site.measures(camera) for camera in site.camera}, {}
            is_wanted = broker is not None and broker.table.home_assistant
            self._announcements = announcements(site, broker, VERSION) if broker and is_wanted else {}
            self._deployment = deployment


def _payloads(camera: str, totals: Totals, measures: Sequence[Measure], problem: Problem | None) -> Payloads:
    report = totals.report(measures)
    status: dict[str, Any] = {"reason": problem and problem.reason, "problem": problem and problem.text}
    payloads: Payloads = {
        (camera, "counts"): json.dumps(report),
        (camera, "availability"): "offline" if problem else "online",
        (camera, "status"): json.dumps(status),
    }
    for alert, figures in report.get("alerts", {}).items():
        payloads[camera, "alerts", alert] = "raised" if figures["raised"] else "cleared"
    return payloads
