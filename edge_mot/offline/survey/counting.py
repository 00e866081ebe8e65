"""Counting a log of tracks into a database like the daemon's, so that both are summed up by the same code."""

import math
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from edge_mot.config import Site
from edge_mot.core.event import Event
from edge_mot.core.intervals import interval_edges
from edge_mot.core.observation import Observation
from edge_mot.offline.survey.timeline import SurveyTimeline
from edge_mot.outputs.store.batch import Batch, over_buckets
from edge_mot.outputs.store.history import Row, sum_up
from edge_mot.outputs.store.rows import read_events, write_batch
from edge_mot.outputs.store.schema import create_tables
from edge_mot.pipeline.analysis import Analysis

_BATCH_EVENTS = 1000


class SurveyDatabase:
    """A survey's events and sums. With no known `start`, it is taken to begin with the year 1970, in UTC."""

    def __init__(
        self, database: sqlite3.Connection, site: Site, timeline: SurveyTimeline, start: float | None
    ) -> None:
        self._site = site.model_copy(update={"timezone": "UTC"}) if start is None else site
        self._database, self._timeline, self._start = database, timeline, start or 0.0
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        create_tables(database)

    def take(self, observations: Iterable[Observation], advance: Callable[[float], None]) -> None:
        camera, batch = self._site.camera[0], Batch()
        for time, findings in Analysis.of(self._site, camera).replay(observations):
            for zone, stays in findings.stays.items():
                batch.note_occupancy(self._start + time, camera.name, zone, len(stays))
            for event in findings.events:
                batch.add("", event, self._start + round(event.time, 3))
            if len(batch.events) >= _BATCH_EVENTS:
                write_batch(self._database, batch, 0)
                batch = Batch()
            advance(time)
        for first, last in self._timeline.tracked():
            for bucket, seconds in over_buckets(self._start + last, last - first):
                for measure in self._site.measures(camera):
                    batch.tracked[bucket, camera.name, measure.kind, measure.name] += seconds
        write_batch(self._database, batch, 0)

    def events(self, first: float = -math.inf, last: float = math.inf) -> Iterator[Event]:
        """In order, and timed from the first frame."""
        for event in read_events(
            self._database, "time BETWEEN ? AND ?", self._start + first, self._start + last
        ):
            yield replace(event, time=round(event.time - self._start, 3))

    def rows(self, step: int | str, by_class: bool) -> Iterator[Row]:
        """The first and the last interval are cut where the recordings begin and end."""
        start, end = self._start, self._start + self._timeline.end
        edges = interval_edges(start, end - 1e-3, step, self._site.zone)
        return sum_up(self._database, self._site, [start, *edges[1:-1], end], by_class)
