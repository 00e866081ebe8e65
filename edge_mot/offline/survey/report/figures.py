"""A report's figures, summed from the events exactly as events.csv gives them."""

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timezone
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.event import Event, speed_text
from edge_mot.core.intervals import BUCKET_SECONDS, interval_edges, local
from edge_mot.core.types import Array
from edge_mot.offline.survey.tracked_time import TrackedSpan
from edge_mot.outputs.tables import Origin

_TOLERANCE_SECONDS = 0.5
"""An interval that lacks less than this is complete, since frames seldom begin exactly on the minute."""

Counts = NDArray[np.int64]


class TrafficFlow(NamedTuple):
    """The events of one line, zone, movement or alert in one direction."""

    kind: str
    name: str
    direction: str = "in"


class Interval(NamedTuple):
    """An interval of the clock, cut to the recordings. Its times are seconds since 1970."""

    start: float
    end: float
    whole_seconds: float
    """Its length before it was cut."""
    tracked_seconds: float

    @property
    def is_complete(self) -> bool:
        return self.whole_seconds - self.tracked_seconds < _TOLERANCE_SECONDS


class Figures:
    """The counts, speeds and dwell times of one camera or area.

    The store's sums are not used, since their percentiles are only within 1%. With no known start, the
    survey is taken to begin with the year 1970, in UTC.
    """

    def __init__(self, origin: Origin, seconds: float, tracked: Sequence[TrackedSpan]) -> None:
        self.origin, self.start = origin, origin.start or 0.0
        self.end = self.start + seconds
        self._zone = timezone.utc if origin.start is None else origin.zone
        self._tracked, self.tracked_seconds = tracked, sum(span.end - span.start for span in tracked)
        self._edges: dict[int | str, list[int]] = {}
        self._buckets = self._bucket(self.end - 1e-3) + 1
        self._counts: defaultdict[TrafficFlow, dict[str, Counts]] = defaultdict(dict)
        self._speeds: defaultdict[tuple[TrafficFlow, str], array[float]] = defaultdict(lambda: array("d"))
        self._dwells: defaultdict[tuple[TrafficFlow, str], array[float]] = defaultdict(lambda: array("d"))
        self.alerts: list[Event] = []
        """Those that were raised."""

    def add(self, event: Event) -> None:
        flow, name = TrafficFlow(event.kind, event.name, event.direction), event.class_name
        if name not in (counts := self._counts[flow]):
            counts[name] = np.zeros(self._buckets, np.int64)
        bucket = self._bucket(round(self.start + event.time, 3))
        counts[name][min(max(bucket, 0), self._buckets - 1)] += 1
        if event.speed_kmh is not None:
            self._speeds[flow, name].append(float(speed_text(event.speed_kmh)))
        if event.dwell is not None:
            self._dwells[flow, name].append(round(event.dwell, 3))
        if event.direction == "raised":
            self.alerts.append(event)

    def intervals(self, step: int | str, flows: Iterable[TrafficFlow] = ()) -> list[Interval]:
        """The intervals of the survey, each with the time in which all of these flows were tracked."""
        if step not in self._edges:
            self._edges[step] = interval_edges(self.start, self.end - 1e-3, step, self._zone)
        whole, needed = self._edges[step], {flow[:2] for flow in flows}
        edges, lengths = [self.start, *whole[1:-1], self.end], np.diff(whole).tolist()
        spans = np.array([(0, 0), *(one[:2] for one in self._tracked if needed.issubset(one.measures))])
        # The seconds that have been tracked by each moment at which tracking starts or stops.
        so_far = np.repeat(np.r_[0, np.diff(spans).cumsum()], 2)[1:-1]
        tracked = np.diff(np.interp(edges, self.start + spans.ravel(), so_far)).round(3).tolist()
        return [
            Interval(start, end, length, seconds)
            for (start, end), length, seconds in zip(pairwise(edges), lengths, tracked, strict=True)
        ]

    def classes(self, flows: Iterable[TrafficFlow]) -> list[str]:
        """Those that were counted, the commonest first."""
        flows = list(flows)
        names = {name for flow in flows for name in self._counts[flow]}
        return sorted(names, key=lambda name: (-self.total(flows, [name]), name))

    def total(self, flows: Iterable[TrafficFlow], classes: Collection[str] | None = None) -> int:
        return sum(int(self._counts[flow][name].sum()) for flow, name in self._keys(flows, classes))

    def counts(
        self,
        intervals: Sequence[Interval],
        flows: Iterable[TrafficFlow],
        classes: Collection[str] | None = None,
    ) -> Counts:
        """The count in each of some consecutive intervals."""
        counts = np.zeros(self._buckets, np.int64)
        for flow, name in self._keys(flows, classes):
            counts += self._counts[flow][name]
        last = self._bucket(intervals[-1].end - 1e-3)
        return np.add.reduceat(counts[: last + 1], [self._bucket(one.start) for one in intervals])

    def speeds(self, flows: Iterable[TrafficFlow], classes: Collection[str] | None = None) -> Array:
        return np.concatenate([[], *(self._speeds[key] for key in self._keys(flows, classes))])

    def dwells(self, flows: Iterable[TrafficFlow], classes: Collection[str] | None = None) -> Array:
        return np.concatenate([[], *(self._dwells[key] for key in self._keys(flows, classes))])

    def moment(self, time: float) -> datetime:
        return local(time, self._zone)

    def clock(self, time: float) -> str:
        """A time of day, with its seconds unless they are 0; or else the time since the first frame."""
        if self.origin.start is None:
            return self.origin.clock(time)
        return f"{self.moment(time):%H:%M:%S}".removesuffix(":00")

    def date(self, time: float) -> str:
        """A short date, or nothing if the recordings' time is unknown."""
        return "" if self.origin.start is None else f"{self.moment(time):%a %-d %b}"

    def span(self, start: float, end: float) -> str:
        """Two times of day. Within an hour of a change of the clock, each has its zone."""
        first, last = self.clock(start), self.clock(end)
        if self.moment(start - 3600).utcoffset() != self.moment(min(end, start + 3600) + 3600).utcoffset():
            first, last = f"{first} {self.moment(start):%Z}", f"{last} {self.moment(end):%Z}"
        return f"{first}–{last}"

    def _bucket(self, time: float) -> int:
        return math.floor(time / BUCKET_SECONDS) - math.floor(self.start / BUCKET_SECONDS)

    def _keys(
        self, flows: Iterable[TrafficFlow], classes: Collection[str] | None
    ) -> list[tuple[TrafficFlow, str]]:
        keys = ((flow, name) for flow in flows for name in self._counts[flow])
        return [key for key in keys if classes is None or key[1] in classes]


def flows_of(kind: str, name: str) -> dict[str, TrafficFlow]:
    """A line's or a zone's two flows, by their headings."""
    came, went = ("In", "Out") if kind == "line" else ("Entries", "Exits")
    return {came: TrafficFlow(kind, name, "in"), went: TrafficFlow(kind, name, "out")}


def tracked_text(interval: Interval) -> str:
    """How much of an interval was tracked. It is rounded down, so that a part never reads as the whole."""
    if interval.is_complete:
        return "all"
    seconds = interval.tracked_seconds
    length, unit = (3600, "h") if seconds >= 7200 else (60, "min") if seconds >= 60 else (1, "s")
    return f"{math.floor(seconds / length * 10 + 1e-6) / 10:g} {unit}" if seconds else "none"
