"""What every analyser offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from edge_mot.analytics.totals import Occupants
from edge_mot.config import CameraConfig, Site
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation


class Analyser(ABC):
    """A reader of one camera's observations, which reports events. It is called by one thread at a time."""

    def configure(self, site: Site, camera: CameraConfig) -> None:  # noqa: B027
        """Take the camera's description: at the start, and at each reload. What is known must not be lost."""

    def restart(self, unfinished: Sequence[Event] = (), lead_in: int = 0) -> None:  # noqa: B027
        """Note that observations now come from a new tracker, with other IDs and another clock.

        When the daemon starts, `unfinished` are the entries to zones that it stored with no exit. A file
        that is taken up again starts a little early: its first `lead_in` frames must give no events.
        """

    def occupants(self) -> Occupants:
        """Who is in each of its zones now."""
        return {}

    @abstractmethod
    def update(self, observation: Observation) -> list[Event]:
        """The events that this frame completes. Frames come in order, but some may be left out."""
