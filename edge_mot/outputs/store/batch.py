"""What has happened since the last write to the state."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from edge_mot.analytics.totals import Sum, way_of
from edge_mot.core.event import Event
from edge_mot.core.intervals import BUCKET_SECONDS
from edge_mot.outputs.store.tallies import SETTLED, UNDATED, IntervalKey, Tally

MOST_SUMS = 100_000
"""A batch that a full disk holds up keeps no more sums by time than this."""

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


@dataclass
class Batch:
    """The events and sums that wait for one transaction, which is written whole or not at all."""

    events: list[tuple[float, str, Event]] = field(default_factory=list)
    """Each with its time on the wall, and its device."""
    sums: defaultdict[tuple[int, str, str, str, str, str], Sum] = field(
        default_factory=lambda: defaultdict(Sum)
    )
    """By bucket, camera, kind, name, direction and class."""
    opened: list[VisitKey] = field(default_factory=list)
    closed: list[VisitKey] = field(default_factory=list)
    tracked: defaultdict[tuple[int, str, str, str], float] = field(default_factory=lambda: defaultdict(float))
    """Seconds, by bucket, camera, kind and name. Zero says that it was served, and its camera was down."""
    peaks: dict[tuple[int, str, str], int] = field(default_factory=dict)
    """The highest occupancy, by bucket, camera and zone."""
    alerts: dict[tuple[str, str], Event] = field(default_factory=dict)
    """The last event of each, by camera and name."""
    next_ids: dict[str, int] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)
    """New values for the state's `meta`, such as the consumers' cursors."""
    stretch: int = SETTLED
    """The stretch of the clock that gave these times."""
    correction: Correction | None = None
    """What the clock was then found to be out by."""

    @property
    def is_full(self) -> bool:
        return len(self.sums) + len(self.tracked) >= MOST_SUMS

    def add(self, device: str, event: Event, time: float, *, sums_only: bool = False) -> None:
        camera, what = event.camera, (event.kind, event.name, way_of(event.direction), event.class_name)
        if not sums_only:
            self.events.append((time, device, event))
        self.sums[(UNDATED if self.is_full else bucket_of(time), camera, *what)] += Sum.of(event)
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

    def note_occupancy(self, time: float, camera: str, zone: str, occupancy: int) -> None:
        if not self.is_full and occupancy > self.peaks.get(key := (bucket_of(time), camera, zone), -1):
            self.peaks[key] = occupancy

    def tallies(self) -> dict[IntervalKey, Tally]:
        tallies: defaultdict[IntervalKey, Tally] = defaultdict(Tally)
        for key, own in self.sums.items():
            tallies[key[:4]].sums[key[4:]] = own
        for interval, seconds in self.tracked.items():
            tallies[interval].seconds = seconds
        for (bucket, camera, zone), peak in self.peaks.items():
            tallies[bucket, camera, "zone", zone].peak = peak
        return tallies
