"""Totals by interval, in the site's time zone, read from the state with or without a daemon."""

import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from edge_mot.analytics.totals import Sum
from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.intervals import BUCKET_SECONDS, DAY, interval_edges, local, parse_step, parse_time
from edge_mot.outputs.store.batch import bucket_of
from edge_mot.outputs.store.schema import SUMMED, WHAT, show_as_upgraded
from edge_mot.outputs.store.state import open_existing

_SPAN = "WHERE start >= ? AND start < ?"
_SHAPE = "camera, kind, name"
_SUMS = f"SELECT {WHAT}, {SUMMED} FROM buckets {_SPAN} GROUP BY {WHAT}"
_SECONDS = f"sum(max(0, min(seconds, {BUCKET_SECONDS})))"
_TRACKED = f"SELECT {_SHAPE}, {_SECONDS}, max(peak) FROM tracked {_SPAN} GROUP BY {_SHAPE}"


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
    now: float | None = None,
) -> Iterator[Row]:
    """A row for every interval and shape, zeros too. By default, of the last day; for days, of a year.

    `since` and `until` cut the first and last interval, at the bounds of the stored buckets that hold them.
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
        if since is not None:
            edges[0] = max(edges[0], bucket_of(start))
        if end < now:
            edges[-1] = min(edges[-1], math.ceil(end / BUCKET_SECONDS) * BUCKET_SECONDS)
        return sum_up(database, config, [*edges[:-1], min(edges[-1], now)], by_class)


def sum_up(
    database: sqlite3.Connection, config: Site, edges: Sequence[float], by_class: bool
) -> Iterator[Row]:
    """A row for each measure between each two edges. The database has been read when it returns."""
    classes: dict[tuple[str, str, str], set[str | None]] = {
        (camera.name, measure.kind, measure.name): set()
        for camera in config.camera
        for measure in config.measures(camera)
    }
    tracked: dict[tuple[object, ...], tuple[float, int | None]] = {}
    sums: defaultdict[tuple[object, ...], Sum] = defaultdict(Sum)
    # An interval at a time: a year's buckets would fill the memory, and lock the daemon out meanwhile.
    for index, (start, end) in enumerate(pairwise(edges)):
        span = bucket_of(start), end
        for camera, kind, name, seconds, peak in database.execute(_TRACKED, span):
            classes.setdefault((camera, kind, name), set())
            tracked[index, camera, kind, name] = seconds, peak if seconds else None
        for camera, kind, name, direction, class_name, *figures in database.execute(_SUMS, span):
            label = class_name if by_class else None
            classes.setdefault((camera, kind, name), set()).add(label)
            sums[index, camera, kind, name, label, direction] += Sum(*figures)

    def rows() -> Iterator[Row]:
        for index, (start, end) in enumerate(pairwise(edges)):
            bounds = local(start, config.zone), local(end, config.zone)
            for key, labels in classes.items():
                seconds, peak = tracked.get((index, *key), (0.0, None))
                for label in sorted(labels, key=str) or [None]:
                    came, went = (sums.get((index, *key, label, way), Sum()) for way in ("in", "out"))
                    yield Row(*bounds, *key, label, came, went, min(1.0, seconds / (end - start)), peak)

    return rows()
