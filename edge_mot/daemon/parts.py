"""What the daemon asks of each of its parts, such as MQTT or the metrics."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from prometheus_client.core import Metric

from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.endpoint import Endpoint
from edge_mot.outputs.store.batch import Stored
from edge_mot.workers.report import Aside, FrameReport

Payloads = dict[tuple[str, ...], str]
"""Of retained MQTT topics, by their levels under the device's own."""


class Part:
    """A part is made from the `Service`, overrides what it needs, and is listed in `serving.PARTS`.

    If `configure`, `take`, `stored`, `tick` or `close` raises, health tells of it by `name`, and all goes on.
    """

    name = "http"

    def configure(self, deployment: Deployment) -> None:
        """On the main thread: before the model loads, and whenever cameras are about to start or change."""

    def take(self, report: FrameReport | Aside) -> None:
        """Every report, in the order of capture. All cameras' reports wait meanwhile, so be quick."""

    def stored(self, events: Sequence[Stored]) -> None:
        """On the recorder's thread, after each commit, even one with no events."""

    def tick(self) -> None:
        """On the main thread, four times a second, once the model is loaded."""

    def close(self, timeout: float) -> None:
        """After the last commit."""

    def endpoints(self) -> Mapping[str, Endpoint]:
        """By path. They cannot change with the config."""
        return {}

    def problems(self) -> Mapping[str, str | None]:
        """For health's list, by the words that are to come before each. Secrets are taken out afterwards."""
        return {}

    def health(self) -> Mapping[str, Any]:
        """More keys for /healthz."""
        return {}

    def metrics(self) -> Iterable[Metric]:
        return ()

    def retained(self) -> Payloads:
        """On the MQTT sender's thread, twice a second."""
        return {}
