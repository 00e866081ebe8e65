"""Totals by interval, in the site's time zone, read from the state with or without a daemon."""

import json
import logging
import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from edge_mot.analytics.totals import Sum, measures_by_place
from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.intervals import BUCKET_SECONDS, DAY, interval_edges, local, parse_step, parse_time
from edge_mot.outputs.store.batch import LEFT, bucket_of
from edge_mot.outputs.store.days import first_bucket
from edge_mot.outputs.store.heat import HOUR, HeatMap, hour_of, read_heat
from edge_mot.outputs.store.old_formats import NO_HISTORY
from edge_mot.outputs.store.schema import MEASURE, is_damage, select
from edge_mot.outputs.store.state import open_existing
from edge_mot.outputs.store.tallies import MeasureKey, Tally, sum_rows

log = logging.getLogger(__name__)

_STARTS = "WHERE start IN (SELECT value FROM json_each(:starts))"
"""With each start spelled out, SQLite goes straight to one camera's rows."""
_EVERYTHING: Mapping[str, str] = {}


@dataclass(frozen=True)
class Row:
    """One measure in one interval. For a zone, `came` and `went` are entries and exits."""

    start: datetime
    end: datetime
    camera: str
    kind: str
    name: str
    class_name: str | None
    came: Sum
    went: Sum
    tracked: float
    """The share of the time from `start` to `end` in which this line or zone was counting."""
    peak: int | None
    """The highest occupancy of a zone or a headcount; of the row's class, if it has one."""
    has_speed: bool = False
    """Whether the config has a ground for it."""
    left: int | None = None
    """What was left in a headcount at its resets, of all classes together, if that was known."""

    @property
    def counts(self) -> tuple[int | None, int | None]:
        """In and out. Where nothing was tracked, to have counted nothing says nothing."""
        nothing = 0 if self.tracked else None
        return self.came.count or nothing, self.went.count or nothing


def read_history(
    config: Site,
    every: str = "hour",
    since: str | None = None,
    until: str | None = None,
    *,
    by_class: bool = False,
    only: Mapping[str, str] = _EVERYTHING,
    now: float | None = None,
    most_rows: float = math.inf,
) -> Iterator[Row]:
    """A row for every interval and shape, zeros too. By default, of the last day; for days, of a year.

    `since` and `until` cut the first and last interval, at the bounds of the stored buckets that hold them.
    `only` may choose a `camera`, `kind`, `name` and `class`.
    """
    now = time.time() if now is None else now
    zone, step = config.zone, parse_step(every)
    start, end = _span(config, since, until, 1 if isinstance(step, int) else 366, now)
    widest = interval_edges(start, start + 1, step, zone)[0], end + BUCKET_SECONDS
    with open_existing(config.state_dir, widest) as database:
        if since is None:
            with suppress(sqlite3.DatabaseError):  # Summing up meets the same fault, and tells of it.
                oldest = first_bucket(database, -math.inf)
                start = max(start, min(end - 1, end if oldest is None else oldest))
        edges = interval_edges(start, end, step, zone)
        if len(edges) * max(len(_measures(config, only)), 1) > most_rows:
            raise EdgeMotError(
                f"that is over {most_rows:,} rows: choose less, a shorter time or a longer --every"
            )
        if since is not None:
            edges[0] = max(edges[0], bucket_of(start))
        if end < now:
            edges[-1] = min(edges[-1], math.ceil(end / BUCKET_SECONDS) * BUCKET_SECONDS)
        return sum_up(database, config, [*edges[:-1], min(edges[-1], now)], by_class, only)


def read_heat_map(
    config: Site, area: str, since: str | None = None, until: str | None = None
) -> tuple[datetime, datetime, HeatMap]:
    """The start and the end, rounded outwards to hours, and the map. By default, of the last day."""
    now, zone = time.time(), config.zone
    start, end = _span(config, since, until, 1, now)
    start, end = hour_of(start, zone), min(hour_of(math.ceil(end) - 1, zone) + HOUR, now)
    with open_existing(config.state_dir, NO_HISTORY) as database:
        return local(start, zone), local(end, zone), read_heat(database, area, start, end)


def _span(
    config: Site, since: str | None, until: str | None, usual_days: int, now: float
) -> tuple[float, float]:
    zone = config.zone
    end = now if until is None else min(now, parse_time("--until", until, zone))
    start = end - usual_days * DAY if since is None else parse_time("--since", since, zone)
    if start >= now:
        raise EdgeMotError(
            f"--since is in the future: it is now {local(now, zone):%Y-%m-%dT%H:%M} at the site"
        )
    if start >= end:
        raise EdgeMotError("--since must be before --until, which is exclusive: for one day, give the next")
    return start, end


def sum_up(
    database: sqlite3.Connection,
    config: Site,
    edges: Sequence[float],
    by_class: bool,
    only: Mapping[str, str] = _EVERYTHING,
) -> Iterator[Row]:
    """A row for each measure between each two edges. The database has been read when it returns."""
    classes: dict[MeasureKey, set[str | None]] = {key: set() for key in _measures(config, only)}
    tracked: defaultdict[tuple[object, ...], Tally] = defaultdict(Tally)
    sums: defaultdict[tuple[object, ...], Sum] = defaultdict(Sum)
    with_speed = {
        (place, measure.kind, measure.name)
        for place, measures in measures_by_place(config).items()
        for measure in measures
        if measure.has_speed
    }
    days = dict(pairwise(interval_edges(edges[0], edges[-1], "day", config.zone)))
    reader = _Reader(database, only, days)
    # A day at most at a time: a year's rows would fill the memory, and lock the daemon out meanwhile.
    for index, (start, end) in enumerate(pairwise(edges)):
        for tallies in reader.between(start, end):
            for key, tally in tallies.items():
                labels = classes.setdefault(key, set())
                tracked[(index, *key)].add(replace(tally, sums={}))
                if by_class:  # One that was there throughout has no entry and no exit.
                    labels.update(name for name in tally.class_peaks if only.get("class", name) == name)
                for (way, class_name), own in tally.sums.items():
                    if way not in ("in", "out"):  # A headcount's resets and corrections have no class.
                        sums[(index, *key, None, way)] += own
                    elif only.get("class", class_name) == class_name:
                        labels.add(label := class_name if by_class else None)
                        sums[(index, *key, label, way)] += own
    if reader.has_met_damage:
        log.warning("the state is damaged, and what cannot be read shows as untracked: see edge-mot check")

    def rows() -> Iterator[Row]:
        for index, (start, end) in enumerate(pairwise(edges)):
            bounds = local(start, config.zone), local(end, config.zone)
            for key, labels in classes.items():
                tally = tracked.get((index, *key), Tally())
                share = min(1.0, tally.seconds / (end - start))
                for label in sorted(labels, key=str) or [None]:
                    came, went = (sums.get((index, *key, label, way), Sum()) for way in ("in", "out"))
                    peak = tally.peak_of(label or only.get("class")) if tally.seconds else None
                    left = sums[at].count if (at := (index, *key, label, LEFT)) in sums else None
                    yield Row(*bounds, *key, label, came, went, share, peak, key in with_speed, left)

    return rows()


class _Reader:
    """It uses the sums of a whole day where there are any, and leaves out whatever is damaged."""

    def __init__(
        self, database: sqlite3.Connection, only: Mapping[str, str], days: Mapping[int, int]
    ) -> None:
        self._database, self._only, self._days = database, only, days
        self._clause = _STARTS + "".join(f" AND {key} = :{key}" for key in MEASURE.split(", ") if key in only)
        self.has_met_damage = False

    def between(self, start: float, end: float) -> Iterator[dict[MeasureKey, Tally]]:
        at, buckets = bucket_of(start), list[int]()
        while at < end:
            if at in self._days:
                yield from self._buckets(buckets)
                buckets, finish = [], self._days[at]
                if finish <= end and (day := self._read("days", [at], f"AND finish = {finish}")):
                    yield day
                    at = finish
                    continue
            buckets.append(at)
            at += BUCKET_SECONDS
        yield from self._buckets(buckets)

    def _buckets(self, starts: list[int]) -> Iterator[dict[MeasureKey, Tally]]:
        if (tallies := self._read("intervals", starts) if starts else {}) is not None:
            yield tallies
        elif len(starts) > 1:
            for start in starts:
                yield from self._buckets([start])

    def _read(self, table: str, starts: list[int], more: str = "") -> dict[MeasureKey, Tally] | None:
        values = {**self._only, "starts": json.dumps(starts)}
        try:
            return sum_rows(select(self._database, table, f"{self._clause} {more}", values))
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self.has_met_damage = True
            return None


def _measures(config: Site, only: Mapping[str, str]) -> list[tuple[str, str, str]]:
    """Those that have rows even where nothing is stored. One that is named in full may have been removed."""
    camera, kind, name = wanted = tuple(map(only.get, MEASURE.split(", ")))
    if camera and kind and name:
        return [(camera, kind, name)]
    every = (
        (place, own.kind, own.name)
        for place, measures in measures_by_place(config).items()
        for own in measures
    )
    return [
        key for key in every if all(choice in (None, part) for choice, part in zip(wanted, key, strict=True))
    ]
