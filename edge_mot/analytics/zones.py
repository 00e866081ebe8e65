"""Visits to a zone: entries, exits, dwell time and occupancy."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edge_mot._analytics import Change, Identity
from edge_mot.analytics.boundary import Boundary
from edge_mot.analytics.leaving import beyond_the_frame, last_moment_inside, left_unseen
from edge_mot.core.event import Event
from edge_mot.core.observation import Observation
from edge_mot.core.types import Point, Size

_REACH_OF_BOX, _MOST_GROWTH = 0.8, math.log(1.5)
_GLIMPSE_SECONDS = 0.5
"""One that was seen only once may have been going anywhere, so after this long nobody is taken for it."""
_LEAVING, _PASSING = 1.0, 0.5
"""Over the frame's edge, in lengths a second: the pace of one that has left, and of a passer-by."""


@dataclass(slots=True)
class Visit:
    """An entry that has had no exit yet."""

    entry: Event
    began: float = -math.inf
    """It is unknown after an outage, in which a stranger may have taken the visit over."""
    position: Point | None = None
    is_told: bool = True
    """Its entry has been reported. Until the zone's least dwell is up, it may be a passer-by."""
    since: float = math.inf
    """From when it is known to have been there without a break."""
    left: float | None = None
    """When it seems to have gone. It has not, if it is soon seen inside again."""

    @property
    def is_resumed(self) -> bool:
        return not math.isfinite(self.began)

    def tell(self, time: float, least_dwell: float) -> Iterator[Event]:
        self.since = min(self.since, time)
        if not self.is_told and time - self.since >= least_dwell:
            self.is_told = True
            if self.is_resumed:  # Its own time may be by another clock.
                self.entry = replace(self.entry, time=self.since)
            yield self.entry

    def end(self, left: float, least_dwell: float) -> Iterator[Event]:
        left = max(left if self.left is None else self.left, self.began)
        yield from self.tell(left, least_dwell)
        yield from self._exit(left, None if self.is_resumed else round(left - self.began, 3))

    def abandon(self, time: float) -> Iterator[Event]:
        """End it, though nobody may have seen when the object went."""
        if self.left is not None and not self.is_resumed:
            return self.end(self.left, math.inf)
        return self._exit(time, None)

    def _exit(self, time: float, dwell: float | None) -> Iterator[Event]:
        if self.is_told:
            yield replace(self.entry, time=time, direction="out", position=self.position, dwell=dwell)


class ZoneCounter:
    """The reporter of one zone's entries and exits.

    After an outage or a change of outline, visits are unclaimed. Objects that are then found in the zone take
    them over, rather than enter a second time; the rest have left.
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
            visit
            for known, visit in self._visits.items()
            if visit.is_told and visit.left is None and known.is_there(looked_at)
        ]

    def open_visits(self) -> list[Visit]:
        return [*self.unclaimed, *self._visits.values()]

    def release(self) -> None:
        """Leave every visit unclaimed."""
        self.unclaimed += map(self._part_with, list(self._visits))
        self._resumed = None

    def stop_timing(self, begun_before: float = math.inf) -> None:
        for visit in self.open_visits():
            if visit.began < begun_before:
                visit.began, visit.since = -math.inf, math.inf

    def update(self, observation: Observation, moved: list[Identity]) -> Iterator[Event]:
        self._resumed = observation.time if self._resumed is None else self._resumed
        if (boundary := self.boundary) is None:
            return
        least = boundary.shape.min_dwell
        for known, changes in boundary.watch(observation, moved):
            visit = None if changes or known.is_cut else self._visits.get(known)
            if visit and visit.is_told and visit.left is None and visit.since < math.inf:
                continue  # Nothing has happened to it, as to nearly all.
            side = boundary.sides[known]
            beyond = beyond_the_frame(known, boundary.shape.anchor, observation.size)
            is_passing = beyond is not None and not abs(beyond[0]) < _PASSING
            for change in changes:
                if change.inwards and (change.crossed or not is_passing):
                    yield from self._enter(observation, boundary, known, change)
                elif not change.inwards and known in self._visits:
                    self._visits[known].position = boundary.as_fractions(change.at)
                    yield from self._visits.pop(known).end(change.time, least)
            if known not in self._visits and side.inside and side.distance > 0 and not is_passing:
                yield from self._enter(
                    observation, boundary, known, Change(True, known.last.time, side.at, False)
                )
            if visit := self._visits.get(known):
                if beyond and beyond[0] > _LEAVING:
                    visit.left = beyond[1] if visit.left is None else visit.left
                elif not is_passing and side.distance > 0:
                    visit.left = None
                if visit.left is None and side.distance > 0:
                    yield from visit.tell(known.last.time, least)

    def sweep(self, observation: Observation, patience: float) -> Iterator[Event]:
        """End the visits of those who have vanished, and those that nobody has claimed within `patience`."""
        time, boundary = observation.time, self.boundary
        if self.unclaimed and self._resumed is not None and time - self._resumed > patience:
            yield from (event for visit in self.unclaimed for event in visit.abandon(time))
            self.unclaimed = []
        for known, visit in [pair for pair in self._visits.items() if pair[0].seen < time]:
            assert boundary is not None
            if visit.left is None:
                visit.left = left_unseen(known, boundary, time, observation.size)
            if time - known.seen > known.patience:
                yield from self._close(known, boundary)

    def finish(self) -> Iterator[Event]:
        """End the visits of those who seem to have gone, since no more frames will come."""
        for known in [known for known, visit in self._visits.items() if visit.left is not None]:
            assert self.boundary is not None
            yield from self._close(known, self.boundary)

    def _close(self, known: Identity, boundary: Boundary) -> Iterator[Event]:
        left, visit = last_moment_inside(known, boundary), self._part_with(known)
        boundary.sides.pop(known, None)  # If it turns up, its path starts afresh.
        return visit.end(left, boundary.shape.min_dwell)

    def _part_with(self, known: Identity) -> Visit:
        """Take its visit from an object, with the place where it last stood."""
        assert self.boundary is not None
        visit = self._visits.pop(known)
        visit.position = self.boundary.as_fractions(self.boundary.sides[known].at)
        return visit

    def _enter(
        self, observation: Observation, boundary: Boundary, known: Identity, change: Change
    ) -> Iterator[Event]:
        if known in self._visits or (label := boundary.label(observation, known)) is None:
            return
        visit = self._claim(label, known.track_id)
        if change.crossed and visit:
            # Those who stayed have been found by now. Left open, it would swell the occupancy.
            yield from visit.abandon(change.time)
        if change.crossed or not (visit := visit or self._inherit(label, known, observation.size)):
            entry = boundary.event(observation, known, label, change)
            visit = Visit(entry, change.time, entry.position, is_told=False)
        self._visits[known] = visit
        yield from visit.tell(change.time, boundary.shape.min_dwell)

    def _claim(self, class_name: str, track_id: int) -> Visit | None:
        fitting = (v for v in self.unclaimed if v.entry.class_name == class_name and v.left is None)
        visit = min(fitting, key=lambda visit: (visit.entry.track_id != track_id, visit.began), default=None)
        if visit:
            self.unclaimed.remove(visit)
        return visit

    def _inherit(self, class_name: str, found: Identity, size: Size) -> Visit | None:
        """The visit of an object that has just been lost near this one, which is most likely the same."""
        lost = (
            k
            for k, visit in self._visits.items()
            if visit.entry.class_name == class_name and k.seen < found.seen and visit.left is None
        )
        misfits = {known: misfit for known in lost if (misfit := _misfit(known, found, size)) < 1}
        return self._visits.pop(min(misfits, key=misfits.__getitem__)) if misfits else None


def _misfit(lost: Identity, found: Identity, size: Size) -> float:
    """How far a new object is from where a lost one could be, if it went on or stopped; 1 is too far."""
    before, first = np.array(lost.last.box), found.path[0]
    course = (0 if (velocity := lost.velocity(size)) is None else velocity) * np.full(
        2, first.time - lost.last.time
    )
    offset = (np.add(first.box[:2], first.box[2:]) - before[:2] - before[2:]) / 2
    nearest = course * np.clip(offset @ course / max(course @ course, 1e-9), 0, 1)
    sides = np.maximum([before[2:] - before[:2], np.subtract(first.box[2:], first.box[:2])], 1)
    is_lost_for_good = lost.last.cut or (velocity is None and first.time - lost.last.time > _GLIMPSE_SECONDS)
    if is_lost_for_good or abs(np.log(sides[0, 1] / sides[1, 1])) > _MOST_GROWTH:
        return math.inf
    return float(np.hypot(*(offset - nearest)) / (_REACH_OF_BOX * np.sqrt(sides[0].prod())))
