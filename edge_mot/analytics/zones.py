"""Visits to a zone: entries, exits, dwell time and occupancy."""

import math
from collections.abc import Sequence

from edge_mot._analytics import Change, Identity
from edge_mot.analytics.boundary import Boundary
from edge_mot.analytics.leaving import beyond_the_frame, last_moment_inside, left_unseen
from edge_mot.analytics.visits import Visit, VisitState
from edge_mot.config.areas import VISITORS
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation

_LEAVING, _PASSING = 1.0, 0.5
"""Over the frame's edge, in lengths a second: the pace of one that has left, and of a passer-by."""
_LONGEST_STILL_SECONDS = 10.0
"""One who was still for longer before first moving begins its visit anew, so that its entry is not late."""


class ZoneCounter:
    """The reporter of one zone's entries and exits.

    After an outage or a change of outline, visits are unclaimed. Objects that are then found in the zone take
    them over, rather than enter a second time; the rest have left. In an area, a visit that one camera's
    outage has cut off waits for that camera, and only that camera's objects may take it over.
    """

    def __init__(self) -> None:
        self.boundary: Boundary | None = None
        """None once the zone has been removed, and only its visits are left to end."""
        self.unclaimed: list[Visit] = []
        self._visits: dict[Identity, Visit] = {}
        self._resumed: float | None = None

    def stays(self, looked_at: float) -> list[Visit]:
        """Of those who are there, as of the last detected frame."""
        return [
            visit for known, visit in self._visits.items() if visit.is_staying and known.is_there(looked_at)
        ]

    def awaits_camera(self, observation: Observation) -> bool:
        """Whether a visitor is out of sight only because one of an area's cameras is down."""
        cut_off = observation.cut_off
        return any(visit.last_id in cut_off for visit in self.unclaimed) or any(
            known.track_id in cut_off and known.seen < observation.time for known in self._visits
        )

    def release(self) -> None:
        """Leave every visit unclaimed."""
        for known in list(self._visits):
            self._release(known)
        self._resumed = None

    def stop_timing(self, time: float, begun_before: float = math.inf) -> None:
        for visit in (*self.unclaimed, *self._visits.values()):
            if visit.began is None or visit.began < begun_before:
                visit.stop_timing(time)

    def update(self, observation: Observation, moved: list[Identity]) -> list[Event]:
        self._resumed = observation.time if self._resumed is None else self._resumed
        events: list[Event] = []
        if (boundary := self.boundary) is not None:
            for known, changes in boundary.watch(observation, moved):
                # Nearly all have only stayed where they were.
                if changes or known.is_cut or not ((visit := self._visits.get(known)) and visit.is_staying):
                    events += self._follow(observation, boundary, known, changes)
        return events

    def sweep(self, observation: Observation, patience: float) -> list[Event]:
        """End the visits of those who have vanished, and those that nobody has claimed within `patience`."""
        time, boundary, events = observation.time, self.boundary, []
        if self.unclaimed and self._resumed is not None and time - self._resumed > patience:
            gone = [visit for visit in self.unclaimed if visit.last_id not in observation.cut_off]
            events += [event for visit in gone for event in visit.abandon(time)]
            self.unclaimed = [visit for visit in self.unclaimed if visit.last_id in observation.cut_off]
        for known, visit in [pair for pair in self._visits.items() if pair[0].seen < time]:
            assert boundary is not None
            left = (
                left_unseen(known, boundary, time, observation.size)
                if visit.state is VisitState.INSIDE
                else None
            )
            if left is not None:
                visit.seem_to_leave(left)
            if known.track_id in observation.cut_off and visit.state is VisitState.INSIDE:
                if time - known.seen > patience:
                    visit.stop_timing(time)
                    self._release(known)
                    boundary.sides.pop(known, None)
            elif known.has_gone(time):
                events += self._close(known)
        return events

    def finish(self) -> list[Event]:
        """End the visits of those who seem to have gone, since no more frames will come."""
        gone = [known for known, visit in self._visits.items() if visit.state is VisitState.LEAVING]
        return [event for known in gone for event in self._close(known)]

    def _follow(
        self, observation: Observation, boundary: Boundary, known: Identity, changes: Sequence[Change]
    ) -> list[Event]:
        """What one object's new sightings do to its visit."""
        side, least, events = boundary.sides[known], boundary.shape.min_dwell, []
        beyond = beyond_the_frame(known, boundary.shape.anchor, observation.size)
        is_passing = beyond is not None and not abs(beyond[0]) < _PASSING
        for change in changes:
            if change.inwards and (change.crossed or not is_passing):
                events += self._enter(observation, boundary, known, change)
            elif not change.inwards and (ended := self._visits.pop(known, None)):
                ended.position = boundary.as_fractions(change.at)
                events += ended.end(change.time, least)
        if side.inside and side.distance > 0 and not is_passing:
            events += self._enter(observation, boundary, known, Change(True, known.last.time, side.at, False))
        if (visit := self._visits.get(known)) and not visit.is_reported:
            visit.awaits_movement = _may_be_scenery(observation, boundary, known)
            if visit.awaits_movement and known.last.time - visit.since > _LONGEST_STILL_SECONDS:
                del self._visits[known]
        if visit := self._visits.get(known):
            if beyond and beyond[0] > _LEAVING:
                visit.seem_to_leave(beyond[1])
            elif not is_passing and side.distance > 0:
                visit.come_back()
            if visit.state is VisitState.INSIDE and side.distance > 0:
                events += visit.stay_until(known.last.time, least)
        return events

    def _enter(
        self, observation: Observation, boundary: Boundary, known: Identity, change: Change
    ) -> list[Event]:
        if known in self._visits or (label := boundary.label(observation, known)) is None:
            return []
        visit, events = self._take_unclaimed(observation, label, known.track_id), []
        if visit and not change.crossed:
            visit.claim(change.time)
        else:
            # Those who stayed have been found by now. Left open, its visit would swell the occupancy.
            events += visit.abandon(change.time) if visit else []
            visit = Visit.begin(boundary.event(observation, known, label, change))
            visit.awaits_movement = _may_be_scenery(observation, boundary, known)
        self._visits[known] = visit
        return events + visit.stay_until(change.time, boundary.shape.min_dwell)

    def _take_unclaimed(self, observation: Observation, class_name: str, track_id: int) -> Visit | None:
        """The one with this ID, or else the oldest."""
        fitting = [
            visit
            for visit in self.unclaimed
            if (visit.entry.class_name, visit.state) == (class_name, VisitState.UNCLAIMED)
            and track_id in (visit.last_id, *observation.cut_off.get(visit.last_id, [track_id]))
        ]
        if not fitting:
            return None
        visit = min(fitting, key=lambda v: (v.entry.track_id != track_id, not v.is_resumed, v.began or 0))
        self.unclaimed.remove(visit)
        return visit

    def _release(self, known: Identity) -> None:
        self.unclaimed.append(visit := self._part_with(known))
        visit.release()

    def _close(self, known: Identity) -> list[Event]:
        boundary = self.boundary
        assert boundary is not None
        left, visit = last_moment_inside(known, boundary), self._part_with(known)
        boundary.sides.pop(known, None)  # If it turns up, its path starts afresh.
        return visit.end(left, boundary.shape.min_dwell)

    def _part_with(self, known: Identity) -> Visit:
        """Take its visit from an object, with the place where it last stood."""
        assert self.boundary is not None
        visit = self._visits.pop(known)
        visit.position = self.boundary.as_fractions(self.boundary.sides[known].at)
        visit.last_id = known.track_id
        return visit


def _may_be_scenery(observation: Observation, boundary: Boundary, known: Identity) -> bool:
    """Only an area's visitors must have moved. In any other zone, a parked car counts."""
    return boundary.shape.name == VISITORS and known.track_id in observation.unmoved
