"""The daemon's part that publishes over MQTT."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric

from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.parts import Part
from edge_mot.daemon.service import Service
from edge_mot.daemon.topics import Topics
from edge_mot.outputs.mqtt import Publisher
from edge_mot.outputs.store.batch import Stored
from edge_mot.workers.report import Aside, FrameReport


class Publishing(Part):
    """The connection to the config's broker, if it has one."""

    name = "mqtt sender"

    def __init__(self, service: Service) -> None:
        self._service = service
        self._publisher: Publisher | None = None

    def configure(self, deployment: Deployment) -> None:
        service, broker = self._service, deployment.broker
        if broker == (self._publisher and self._publisher.broker):
            return
        if self._publisher:
            self._publisher.close(2.0)
        topics = Topics(service)
        sources = topics.retained, service.faults.guard, topics.announcements
        self._publisher = Publisher(broker, service.recorder, *sources) if broker else None

    def take(self, report: FrameReport | Aside) -> None:
        if (publisher := self._publisher) and isinstance(report, FrameReport):
            publisher.offer(report)

    def stored(self, events: Sequence[Stored]) -> None:
        if publisher := self._publisher:
            publisher.wake()

    def close(self, timeout: float) -> None:
        if self._publisher:
            self._publisher.close(timeout)

    def problems(self) -> Mapping[str, str | None]:
        publisher = self._publisher
        return {"device": publisher.presence.clash, "mqtt": publisher.error} if publisher else {}

    def health(self) -> Mapping[str, Any]:
        publisher, unsent = self._publisher, self._service.recorder.unsent
        return {
            "mqtt": publisher
            and {"connected": publisher.connected, "error": publisher.error, "unsent_events": unsent}
        }

    def metrics(self) -> Iterator[Metric]:
        if publisher := self._publisher:
            is_up, unsent = publisher.connected and not publisher.error, self._service.recorder.unsent
            yield GaugeMetricFamily(
                "edge_mot_mqtt_up", "1 if the broker is connected, and takes the events.", is_up
            )
            yield GaugeMetricFamily(
                "edge_mot_unsent_events", "Events that the broker has yet to take.", unsent
            )
