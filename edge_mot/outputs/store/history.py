"""Totals by interval, in the site's time zone, read from the state with or without a daemon."""

import json
import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from edge_mot.analytics.totals import Sum
from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.intervals import BUCKET_SECONDS, DAY, interval_edges, local, parse_step, parse_time
from edge_mot.outputs.store.batch import bucket_of
from edge_mot.outputs.store.days import MEASURE, seconds_in, summed_days
from edge_mot.outputs.store.schema import SUMMED, WHAT, show_as_upgraded
from edge_mot.outputs.store.state import open_existing

_STARTS = "start IN (SELECT value FROM json_each(:starts))"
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
    """A zone's highest occupancy, of all classes together."""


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
    end = now if until is None else min(now, parse_time("--until", until, zone))
    usual_days = 1 if isinstance(step, int) else 366
    start = end - usual_days * DAY if since is None else parse_time("--since", since, zone)
    if start >= now:
        raise EdgeMotError(
            f"--since is in the future: it is now {local(now, zone):%Y-%m-%dT%H:%M} at the site"
        )
    if start >= end:
        raise EdgeMotError("--since must be before --until, which is exclusive: for one day, give the next")
    with open_existing(config.state_dir) as database:
        show_as_upgraded(database)
        if since is None:
            first = "SELECT min(start) AS start FROM tracked UNION SELECT min(start) FROM buckets"
            (oldest,) = database.execute(f"SELECT min(start) FROM ({first})").fetchone()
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


def sum_up(
    database: sqlite3.Connection,
    config: Site,
    edges: Sequence[float],
    by_class: bool,
    only: Mapping[str, str] = _EVERYTHING,
) -> Iterator[Row]:
    """A row for each measure between each two edges. The database has been read when it returns."""
    classes: dict[tuple[str, str, str], set[str | None]] = {key: set() for key in _measures(config, only)}
    tracked: dict[tuple[object, ...], tuple[float, int | None]] = {}
    sums: defaultdict[tuple[object, ...], Sum] = defaultdict(Sum)
    days = summed_days(database)
    chosen = "".join(f" AND {key} = :{key}" for key in MEASURE.split(", ") if key in only)
    of_class = " AND class = :class" * ("class" in only)
    # An interval at a time: a year's buckets would fill the memory, and lock the daemon out meanwhile.
    for index, (start, end) in enumerate(pairwise(edges)):
        for prefix, starts in _cover(start, end, days).items():
            values, table = {**only, "starts": json.dumps(starts)}, f"{prefix}tracked"
            query = f"{seconds_in(table)}, max(peak) FROM {table} WHERE {_STARTS}{chosen} GROUP BY {MEASURE}"
            for camera, kind, name, seconds, peak in database.execute(f"SELECT {MEASURE}, {query}", values):
                classes.setdefault((camera, kind, name), set())
                before, highest = tracked.get(key := (index, camera, kind, name), (0.0, None))
                tracked[key] = (
                    before + seconds,
                    max(peak, highest or 0) if seconds and peak is not None else highest,
                )
            query = f"{SUMMED} FROM {prefix}buckets WHERE {_STARTS}{chosen}{of_class} GROUP BY {WHAT}"
            for camera, kind, name, way, class_name, *figures in database.execute(
                f"SELECT {WHAT}, {query}", values
            ):
                label = class_name if by_class else None
                classes.setdefault((camera, kind, name), set()).add(label)
                sums[index, camera, kind, name, label, way] += Sum(*figures)

    def rows() -> Iterator[Row]:
        for index, (start, end) in enumerate(pairwise(edges)):
            bounds = local(start, config.zone), local(end, config.zone)
            for key, labels in classes.items():
                seconds, peak = tracked.get((index, *key), (0.0, None))
                for label in sorted(labels, key=str) or [None]:
                    came, went = (sums.get((index, *key, label, way), Sum()) for way in ("in", "out"))
                    yield Row(*bounds, *key, label, came, went, min(1.0, seconds / (end - start)), peak)

    return rows()


def _measures(config: Site, only: Mapping[str, str]) -> list[tuple[str, str, str]]:
    """Those that have rows even where nothing is stored. One that is named in full may have been removed."""
    camera, kind, name = wanted = tuple(map(only.get, MEASURE.split(", ")))
    if camera and kind and name:
        return [(camera, kind, name)]
    every = (
        (own.name, measure.kind, measure.name) for own in config.camera for measure in config.measures(own)
    )
    return [
        key for key in every if all(choice in (None, part) for choice, part in zip(wanted, key, strict=True))
    ]


def _cover(start: float, end: float, days: Mapping[int, int]) -> dict[str, list[int]]:
    """The starts of the whole days and of the buckets that make up an interval, by their tables' prefix."""
    starts, at = defaultdict(list), bucket_of(start)
    while at < end:
        is_day = days.get(at, math.inf) <= end
        starts["day_" if is_day else ""].append(at)
        at = days[at] if is_day else at + BUCKET_SECONDS
    return starts
