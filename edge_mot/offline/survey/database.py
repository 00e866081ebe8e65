"""A survey's events and sums, in a database like the daemon's, so that the same code sums up both."""

import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from edge_mot.config import Site
from edge_mot.core.event import Event
from edge_mot.core.intervals import interval_edges
from edge_mot.offline.survey.tracked_time import TrackedSpan
from edge_mot.outputs.store.batch import Batch, over_buckets
from edge_mot.outputs.store.history import Row, sum_up
from edge_mot.outputs.store.rows import read_events, write_batch
from edge_mot.outputs.store.schema import create_tables

_BATCH_EVENTS = 1000


class SurveyDatabase:
    """The store of one survey. Its callers' times are seconds from the first frame, up to `seconds`.

    With no known `start`, the survey is taken to begin with the year 1970, in UTC.
    """

    def __init__(
        self, connection: sqlite3.Connection, site: Site, start: float | None, seconds: float
    ) -> None:
        self._site = site.model_copy(update={"timezone": "UTC"}) if start is None else site
        self._connection, self._start, self.seconds = connection, start or 0.0, seconds
        self._batch = Batch()
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        create_tables(connection)

    def add(self, events: Iterable[Event], *, sums_only: bool = False) -> None:
        for event in events:
            self._batch.add("", event, self._on_the_wall(event.time), sums_only=sums_only)
        if len(self._batch.events) >= _BATCH_EVENTS:
            self._flush()

    def note_occupancy(
        self, time: float, place: str, name: str, count: int, by_class: Mapping[str, int], kind: str = "zone"
    ) -> None:
        self._batch.note_occupancy(self._on_the_wall(time), place, name, count, by_class, kind)

    def note_tracked(self, place: str, spans: Iterable[TrackedSpan]) -> None:
        for first, last, measures in spans:
            for bucket, seconds in over_buckets(self._start + last, last - first):
                for kind, name in measures:
                    self._batch.tracked[bucket, place, kind, name] += seconds

    def events(self, first: float = -math.inf, last: float = math.inf) -> Iterator[Event]:
        """The events between two times, in order."""
        self._flush()
        span = self._start + first, self._start + last
        for event in read_events(self._connection, "time BETWEEN ? AND ?", *span):
            yield replace(event, time=round(event.time - self._start, 3))

    def edges(self, step: int | str) -> list[float]:
        """The bounds of the intervals, of which the first and the last are cut to the recordings."""
        whole = interval_edges(self._start, self._start + self.seconds - 1e-3, step, self._site.zone)
        return [0.0, *(edge - self._start for edge in whole[1:-1]), self.seconds]

    def rows(self, step: int | str) -> Iterator[Row]:
        """The sums by interval and class."""
        self._flush()
        edges = [round(self._start + edge, 6) for edge in self.edges(step)]
        return sum_up(self._connection, self._site, edges, by_class=True)

    def _on_the_wall(self, time: float) -> float:
        """A time within the survey. A camera's delay can put an area's first events just outside it."""
        return self._start + min(max(round(time, 3), 0), self.seconds - 1e-3)

    def _flush(self) -> None:
        write_batch(self._connection, self._batch, 0)
        self._batch = Batch()
