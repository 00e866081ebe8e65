"""One object's stay in a zone, from its entry to its exit."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from edge_mot.core.event import Event
from edge_mot.core.types import Point


class VisitState(Enum):
    """What is known of a visitor."""

    INSIDE = auto()
    """It is in the zone, in sight or not."""
    LEAVING = auto()
    """Its course has taken it out of the zone or the frame. It is inside again if it is soon seen there."""
    UNCLAIMED = auto()
    """It was inside before an outage or a change of outline, and has not been found there since."""


@dataclass(slots=True)
class Visit:
    """An entry that has had no exit yet. Each step returns the events that it completes."""

    entry: Event
    state: VisitState
    began: float | None
    """None after an outage, in which a stranger may have taken the visit over."""
    since: float
    """From when it is known to have been there without a break."""
    is_reported: bool
    """Until the zone's least dwell is up, it may be a passer-by, and its entry waits."""
    position: Point | None = None
    left: float = 0.0
    """When one that is `LEAVING` seems to have gone."""
    awaits_movement: bool = False
    """It may be a sign or a mannequin, so its entry waits until it has moved."""
    last_id: int = 0
    """The ID that its object had when the visit was taken from it."""

    @classmethod
    def begin(cls, entry: Event) -> "Visit":
        return cls(
            entry, VisitState.INSIDE, entry.time, entry.time, is_reported=False, position=entry.position
        )

    @classmethod
    def stored(cls, entry: Event) -> "Visit":
        """One that was open when the daemon last stopped."""
        return cls(entry, VisitState.UNCLAIMED, None, 0.0, is_reported=True)

    @property
    def is_resumed(self) -> bool:
        return self.began is None

    @property
    def is_staying(self) -> bool:
        return self.is_reported and self.state is VisitState.INSIDE

    def seem_to_leave(self, time: float) -> None:
        if self.state is VisitState.INSIDE:
            self.state, self.left = VisitState.LEAVING, time

    def come_back(self) -> None:
        self.state = VisitState.INSIDE

    def release(self) -> None:
        if self.state is VisitState.INSIDE:
            self.state = VisitState.UNCLAIMED

    def claim(self, time: float) -> None:
        self.state = VisitState.INSIDE
        if self.is_resumed:
            self.since = time

    def stop_timing(self, time: float) -> None:
        self.began, self.since = None, time

    def stay_until(self, time: float, least_dwell: float) -> list[Event]:
        """Its entry, once it has stayed for long enough."""
        if self.is_reported or self.awaits_movement or max(time - self.since, 0) < least_dwell:
            return []
        self.is_reported = True
        if self.is_resumed:  # Its own time may be by another clock.
            self.entry = replace(self.entry, time=min(self.since, time))
        return [self.entry]

    def end(self, time: float, least_dwell: float) -> list[Event]:
        """It left at `time`, unless it seemed to before."""
        time = self.left if self.state is VisitState.LEAVING else time
        if self.began is None:
            return [*self.stay_until(time, least_dwell), *self._exit(time, None)]
        time = max(time, self.began)
        return [*self.stay_until(time, least_dwell), *self._exit(time, round(time - self.began, 3))]

    def abandon(self, time: float) -> list[Event]:
        """End it, though nobody may have seen when the object went."""
        if self.state is VisitState.LEAVING and self.began is not None:
            left = max(self.left, self.began)
            return self._exit(left, round(left - self.began, 3))
        return self._exit(time, None)

    def _exit(self, time: float, dwell: float | None) -> list[Event]:
        if not self.is_reported:
            return []
        return [replace(self.entry, time=time, direction="out", position=self.position, dwell=dwell)]
