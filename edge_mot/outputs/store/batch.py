"""What has happened since the last write to the state."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from edge_mot.analytics.totals import Sum, way_of
from edge_mot.core.event import Event
from edge_mot.core.intervals import BUCKET_SECONDS
from edge_mot.outputs.store.heat import HeatMap
from edge_mot.outputs.store.tallies import SETTLED, UNDATED, IntervalKey, Tally

LEFT = "left"
"""The direction of the sums whose counts are the people that were left at a headcount's resets."""
MOST_SUMS = 100_000
"""A batch that a full disk holds up keeps no more sums by time than this."""
_SUMS_A_MAP = 100
"""About as many take the memory that an hour's heat map does."""

VisitKey = tuple[str, str, str, int]


def bucket_of(time: float) -> int:
    return int(time // BUCKET_SECONDS) * BUCKET_SECONDS


def over_buckets(end: float, seconds: float) -> Iterator[tuple[int, float]]:
    """The buckets that the time before `end` lies in, each with its part. They have the sign of `seconds`."""
    bucket, start = bucket_of(end), end - abs(seconds)
    while True:
        yield bucket, math.copysign(min(end, bucket + BUCKET_SECONDS) - max(start, bucket), seconds)
        if bucket <= start:
            return
        bucket -= BUCKET_SECONDS


class Correction(NamedTuple):
    """A stretch of the clock, from `since` to `until` as it told them, was `seconds` slow."""

    since: float
    until: float
    seconds: float
    new_stretch: int


class Entry(NamedTuple):
    """An event that waits to be stored."""

    time: float
    """On the wall. The event's own is on its camera's clock."""
    device: str
    event: Event
    in_metres: bool = False
    """It is an area's, so its position is on the ground."""
    has_picture: bool = False


class Stored(NamedTuple):
    """An event that is on the disk, with its time on the wall."""

    id: int
    time: float
    event: Event


@dataclass
class Batch:
    """The events and sums that wait for one transaction, which is written whole or not at all."""

    events: list[Entry] = field(default_factory=list)
    first_id: int = 0
    """That of the first event, once it has been written."""
    sums: defaultdict[tuple[int, str, str, str, str, str], Sum] = field(
        default_factory=lambda: defaultdict(Sum)
    )
    """By bucket, camera, kind, name, direction and class."""
    opened: list[VisitKey] = field(default_factory=list)
    closed: list[VisitKey] = field(default_factory=list)
    tracked: defaultdict[tuple[int, str, str, str], float] = field(default_factory=lambda: defaultdict(float))
    """Seconds, by bucket, camera, kind and name. Zero says that it was served, and its camera was down."""
    peaks: defaultdict[IntervalKey, Tally] = field(default_factory=lambda: defaultdict(Tally))
    """The highest occupancies of zones and headcounts."""
    alerts: dict[tuple[str, str], Event] = field(default_factory=dict)
    """The last event of each, by camera and name."""
    heat: dict[tuple[str, int], HeatMap] = field(default_factory=dict)
    """By area and hour."""
    next_ids: dict[str, int] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)
    """New values for the state's `meta`, such as the consumers' cursors."""
    stretch: int = SETTLED
    """The stretch of the clock that gave these times."""
    correction: Correction | None = None
    """What the clock was then found to be out by."""

    @property
    def is_full(self) -> bool:
        return len(self.sums) + len(self.tracked) + _SUMS_A_MAP * len(self.heat) >= MOST_SUMS

    def add(
        self,
        device: str,
        event: Event,
        time: float,
        *,
        sums_only: bool = False,
        in_metres: bool = False,
        has_picture: bool = False,
    ) -> None:
        camera, what = event.camera, (event.kind, event.name, way_of(event.direction), event.class_name)
        if not sums_only:
            self.events.append(Entry(time, device, event, in_metres, has_picture))
        bucket = UNDATED if self.is_full else bucket_of(time)
        self.sums[(bucket, camera, *what)] += Sum.of(event)
        if (event.kind, event.direction) == ("headcount", "reset") and event.figure is not None:
            self.sums[bucket, camera, event.kind, event.name, LEFT, ""] += Sum(int(event.figure))
        if event.kind == "alert":
            self.alerts[camera, event.name] = event
        if event.kind == "zone":
            key = camera, event.name, event.class_name, int(event.track_id)
            if event.direction == "in":
                self.opened.append(key)
            elif key in self.opened:
                self.opened.remove(key)
            else:
                self.closed.append(key)

    def note_occupancy(
        self,
        time: float,
        camera: str,
        name: str,
        occupancy: int,
        by_class: Mapping[str, int] | None = None,
        kind: str = "zone",
    ) -> None:
        if not self.is_full:
            self.peaks[bucket_of(time), camera, kind, name].reach(occupancy, by_class or {})

    def stored(self) -> list[Stored]:
        """Its events, once it has been written."""
        return [Stored(number, own.time, own.event) for number, own in enumerate(self.events, self.first_id)]

    def tallies(self) -> dict[IntervalKey, Tally]:
        tallies: defaultdict[IntervalKey, Tally] = defaultdict(Tally)
        for key, own in self.sums.items():
            tallies[key[:4]].sums[key[4:]] = own
        for interval, seconds in self.tracked.items():
            tallies[interval].seconds = seconds
        for interval, peaks in self.peaks.items():
            tallies[interval].add(peaks)
        return tallies
