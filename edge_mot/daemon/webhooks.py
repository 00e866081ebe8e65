"""The daemon's part that sends events to webhooks."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric

from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.parts import Part
from edge_mot.daemon.service import Service
from edge_mot.outputs.store.batch import Stored
from edge_mot.outputs.webhooks.sender import Sender


class Webhooks(Part):
    """A sender for each `[[webhook]]`, so that a dead receiver holds up no other."""

    name = "webhooks"

    def __init__(self, service: Service) -> None:
        self._recorder = service.recorder
        self._senders: list[Sender] = []
        logging.getLogger("urllib3").setLevel(logging.ERROR)  # Its warnings quote the URL, which is a secret.

    def configure(self, deployment: Deployment) -> None:
        """A new webhook starts at the present. One that replaces another, as with a mended URL, goes on."""
        recorder, receivers = self._recorder, {own.cursor: own for own in deployment.webhooks}
        kept = {s.receiver.cursor: s for s in self._senders if s.receiver == receivers.get(s.receiver.cursor)}
        for sender in set(self._senders) - set(kept.values()):
            sender.close()
        gone = [name for name in recorder.cursors if name.startswith("webhook ") and name not in receivers]
        # The cursors go with a state that is lost, and the event that tells of that must still be sent.
        follows_loss = (recorder.incident or {}).get("event") == recorder.last_event
        start = min((recorder.cursors[name] for name in gone), default=recorder.last_event - follows_loss)
        for name in receivers.keys() - recorder.cursors.keys():
            recorder.mark_sent(start, name)
        for name in gone:
            recorder.forget_cursor(name)
        self._senders = [kept.get(name) or Sender(receiver, recorder) for name, receiver in receivers.items()]

    def stored(self, events: Sequence[Stored]) -> None:
        for sender in self._senders:
            sender.wake()

    def tick(self) -> None:
        for place, sender in enumerate(self._senders):
            if not sender.thread.is_alive():
                self._senders[place] = Sender(sender.receiver, self._recorder)
                raise RuntimeError(f"the sender of webhook {sender.receiver.name} had died")

    def close(self, timeout: float) -> None:
        for sender in self._senders:
            sender.close()

    def problems(self) -> Mapping[str, str | None]:
        return {f"webhook {sender.receiver.name}": sender.error for sender in self._senders}

    def health(self) -> Mapping[str, Any]:
        return {
            "webhooks": {
                sender.receiver.name: {"error": sender.error, "last_event": sender.taken_to}
                for sender in self._senders
            }
        }

    def metrics(self) -> Iterator[Metric]:
        is_up = GaugeMetricFamily(
            "edge_mot_webhook_up", "0 while the receiver fails to take an event.", labels=["webhook"]
        )
        for sender in self._senders:
            is_up.add_metric([sender.receiver.name], sender.error is None)
        yield is_up
