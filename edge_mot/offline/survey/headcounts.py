"""A headcount's value throughout a survey."""

import bisect
from dataclasses import replace
from itertools import pairwise

from edge_mot.analytics.headcount import Headcount
from edge_mot.config import Site
from edge_mot.config.areas import HeadcountConfig
from edge_mot.core.event import Event
from edge_mot.core.intervals import BUCKET_SECONDS
from edge_mot.offline.survey.database import SurveyDatabase
from edge_mot.offline.survey.tracked_time import TrackedSpan

_LONGEST_GAP = 60.0
"""With no frame from any camera for longer than this, the headcount is not known in between."""


class HeadcountHistory:
    """When a headcount was known, and its value after each crossing.

    Crossings are reported late and out of order, so the values are worked out once all have been counted.
    """

    def __init__(self, site: Site, table: HeadcountConfig) -> None:
        self.table, self._doors = table, Headcount(site, table, 0.0, None)
        self.known: list[TrackedSpan] = []
        self.events: list[Event] = []
        """Its resets, and the crossings at its doors as events of its own."""
        self._times, self._values, self._was_known = [-1.0], [0], False

    def note(self, time: float, is_known: bool) -> None:
        """Say whether it is known at a frame's time."""
        if is_known and self._was_known and time - self.known[-1].end <= _LONGEST_GAP:
            self.known[-1] = self.known[-1]._replace(end=max(time, self.known[-1].end))
        elif is_known:
            self.known.append(TrackedSpan(time, time, {("headcount", self.table.name)}))
        self._was_known = is_known

    def replay(self, database: SurveyDatabase) -> None:
        """Work out its values from the stored events, and store its own sums."""
        name, value = self.table.name, 0
        if self._was_known and database.seconds - self.known[-1].end <= _LONGEST_GAP:
            self.known[-1] = self.known[-1]._replace(end=database.seconds)
        for event in database.events():
            if self._doors.add(event):
                value = max(value + (1 if event.direction == "in" else -1), 0)
                event = replace(
                    event, camera=name, kind="headcount", name=name, class_name="", speed_kmh=None
                )
            elif (event.kind, event.name, event.direction) == ("headcount", name, "reset"):
                value = 0
            else:
                continue
            self.events.append(event)
            self._times.append(event.time)
            self._values.append(value)
        database.add((event for event in self.events if event.direction != "reset"), sums_only=True)
        database.note_tracked(name, self.known)
        for start, end in pairwise(database.edges(BUCKET_SECONDS)):
            if (most := self.most_between(start, end)) is not None:
                database.note_occupancy((start + end) / 2, name, name, most, {}, "headcount")

    def value_at(self, time: float) -> int | None:
        if not any(span.start <= time <= span.end for span in self.known):
            return None
        return self._values[bisect.bisect(self._times, time) - 1]

    def most_between(self, start: float, end: float) -> int | None:
        """Its highest value in the known part of a span."""
        parts = [(max(span.start, start), min(span.end, end)) for span in self.known]
        values = (
            self._values[bisect.bisect(self._times, first) - 1 : bisect.bisect_left(self._times, last)]
            for first, last in parts
            if first < last
        )
        return max((value for own in values for value in own), default=None)
