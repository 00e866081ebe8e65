"""Evidence as a part of the daemon."""

from collections.abc import Mapping, Sequence

from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.endpoint import Endpoint
from edge_mot.daemon.evidence.api import EvidenceApi
from edge_mot.daemon.evidence.keeper import Keeper
from edge_mot.daemon.parts import Part, Payloads
from edge_mot.daemon.service import Service
from edge_mot.outputs.store.batch import Stored


class Evidence(Part):
    """It only hands work to the keeper's threads, so it holds up no count."""

    name = "evidence"

    def __init__(self, service: Service) -> None:
        self._service, self._keeper = service, Keeper(service, service.deployment.site)

    def configure(self, deployment: Deployment) -> None:
        self._keeper.configure(deployment.site)

    def stored(self, events: Sequence[Stored]) -> None:
        self._keeper.note(events)

    def tick(self) -> None:
        if recordings := self._keeper.recordings:
            statuses = self._service.statuses()
            for recording in recordings:
                if recording.camera in statuses:
                    recording.watch(statuses[recording.camera][1])

    def close(self, timeout: float) -> None:
        self._keeper.close(min(timeout, 0.2))

    def endpoints(self) -> Mapping[str, Endpoint]:
        return EvidenceApi(self._keeper).endpoints()

    def problems(self) -> Mapping[str, str | None]:
        return {"evidence": self._keeper.problem}

    def retained(self) -> Payloads:
        return {(place, "picture"): text for place, text in self._keeper.latest_pictures.items()}
