"""What every analyser offers, and what each hands on to the next."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from edge_mot._analytics import Identity
from edge_mot.config import CameraConfig, Site
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.core.types import Array


class Stay(Protocol):
    """An object that is in a zone now."""

    entry: Event
    since: float
    """From when it is known to have been there without a break."""

    @property
    def is_resumed(self) -> bool:
        """Whether it was there before an outage, so that it has stayed for longer than is known."""


@dataclass
class Findings:
    """What the analysers have made of one frame so far. Each reads it, and adds to it."""

    is_lead_in: bool = False
    """The frame is of a file that is taken up again a little early, and has been counted before."""
    follows_outage: bool = False
    """Nothing was detected for a while before this frame."""
    events: list[Event] = field(default_factory=list)
    stays: Mapping[str, Sequence[Stay]] = field(default_factory=dict)
    """By the zone's name. They are good until the next frame."""
    in_doubt: Collection[str] = ()
    """The zones with a visitor who is out of sight only because one of an area's cameras is down."""
    looked_at: float = 0.0
    """The time of the last detected frame, as of which the stays hold."""
    objects: Mapping[int, Identity] = field(default_factory=dict)
    """By any track ID that each has had."""
    positions: Array | None = None
    read_speeds: Callable[[], Array] | None = None
    """It works out the tracks' speeds on this frame, whenever it is called."""

    def seconds_of(self, stay: Stay) -> float:
        return max(self.looked_at - stay.since, 0.0)


class Analyser(ABC):
    """A reader of one camera's observations, which reports events. It is called by one thread at a time."""

    def configure(self, site: Site, camera: CameraConfig) -> None:  # noqa: B027
        """Take the camera's description: at the start, and at each reload. What is known must not be lost."""

    def restart(self, standing: Sequence[Event] = ()) -> None:  # noqa: B027
        """Note that observations now come from a new tracker, with other IDs and another clock.

        When the daemon starts, `standing` are the stored entries with no exit, and the raised alerts.
        """

    @abstractmethod
    def analyse(self, observation: Observation, findings: Findings) -> None:
        """Add what this frame completes. Frames come in order, but some may be left out."""

    def finish(self, findings: Findings) -> None:  # noqa: B027
        """Add the events that were waiting for more frames, since none may come."""
