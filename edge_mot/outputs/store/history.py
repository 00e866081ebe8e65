"""Totals by interval, in the site's time zone, read from the state with or without a daemon."""

import bisect
import math
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone, tzinfo
from itertools import pairwise
from zoneinfo import ZoneInfo

from edge_mot.analytics.totals import Sum
from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.outputs.store.batch import BUCKET_SECONDS, bucket_of
from edge_mot.outputs.store.state import open_existing

_MOST_INTERVALS = 120_000
_DAY = 86_400
_SPAN = "WHERE start >= ? AND start < ?"
_SHAPE = "camera, kind, name"
_WHAT = f"{_SHAPE}, direction, class"
_SUMS = f"SELECT {_WHAT}, sum(count), sum(timed), sum(dwell) FROM buckets {_SPAN} GROUP BY {_WHAT}"
_TRACKED = (
    f"SELECT {_SHAPE}, sum(max(0, min(seconds, {BUCKET_SECONDS}))) FROM tracked {_SPAN} GROUP BY {_SHAPE}"
)


@dataclass(frozen=True)
class Row:
    """One line or zone in one interval. For a zone, `came` and `went` are entries and exits."""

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
    zone = ZoneInfo(config.timezone) if config.timezone else None
    step = _parse_step(every)
    end = now if until is None else min(now, _parse_time("--until", until, zone))
    usual_days = 1 if isinstance(step, int) else 366
    start = end - usual_days * _DAY if since is None else _parse_time("--since", since, zone)
    if start >= now:
        raise EdgeMotError(
            f"--since is in the future: it is now {_local(now, zone):%Y-%m-%dT%H:%M} at the site"
        )
    if start >= end:
        raise EdgeMotError("--since must be before --until, which is exclusive: for one day, give the next")
    with open_existing(config.state_dir) as database:
        if since is None:
            first = "SELECT min(start) AS start FROM tracked UNION SELECT min(start) FROM buckets"
            (oldest,) = database.execute(f"SELECT min(start) FROM ({first})").fetchone()
            start = max(start, min(end - 1, end if oldest is None else oldest))
        edges = _edges(start, end, step, zone)
        if since is not None:
            edges[0] = max(edges[0], bucket_of(start))
        if end < now:
            edges[-1] = min(edges[-1], math.ceil(end / BUCKET_SECONDS) * BUCKET_SECONDS)
        classes: dict[tuple[str, str, str], set[str | None]] = {
            (camera.name, shape.kind, shape.name): set()
            for camera in config.camera
            for shape in config.shapes(camera)
        }
        tracked: dict[tuple[object, ...], float] = {}
        sums: defaultdict[tuple[object, ...], Sum] = defaultdict(Sum)
        # An interval at a time: a year's buckets would fill the memory, and lock the daemon out meanwhile.
        for index, span in enumerate(pairwise(edges)):
            for camera, kind, name, seconds in database.execute(_TRACKED, span):
                classes.setdefault((camera, kind, name), set())
                tracked[index, camera, kind, name] = seconds
            for camera, kind, name, direction, class_name, *figures in database.execute(_SUMS, span):
                label = class_name if by_class else None
                classes.setdefault((camera, kind, name), set()).add(label)
                sums[index, camera, kind, name, label, direction] += Sum(*figures)

    def rows() -> Iterator[Row]:
        for index, edge in enumerate(edges[:-1]):
            last = min(edges[index + 1], now)
            bounds = _local(edge, zone), _local(last, zone)
            for key, labels in classes.items():
                for label in sorted(labels, key=str) or [None]:
                    came, went = (sums.get((index, *key, label, way), Sum()) for way in ("in", "out"))
                    share = min(1.0, tracked.get((index, *key), 0.0) / (last - edge))
                    yield Row(*bounds, *key, label, came, went, share)

    return rows()


def _local(moment: float, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(moment, timezone.utc).astimezone(zone)


def _parse_step(every: str) -> int | str:
    """Seconds for parts of a day, or else "day", "week" or "month"."""
    word = every.strip().lower()
    word = {"hour": "1h", "1d": "day", "24h": "day", "1w": "week"}.get(word, word)
    if word in ("day", "week", "month"):
        return word
    match = re.fullmatch(r"([1-9][0-9]{0,3}) ?(m|min|h)", word)
    seconds = int(match[1]) * (3600 if match[2] == "h" else 60) if match else 1
    if seconds % BUCKET_SECONDS or _DAY % seconds:
        raise EdgeMotError(
            f"--every takes hour, day, week, month, or a multiple of 5m that divides a day, not {every!r}"
        )
    return seconds


def _parse_time(option: str, text: str, zone: tzinfo | None) -> float:
    try:
        moment = datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00"))
        if moment.year >= 1970:
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError):
        pass
    raise EdgeMotError(f"{option} takes a date such as 2027-03-31, or 2027-03-31T14:00, not {text!r}")


def _edges(start: float, end: float, step: int | str, zone: tzinfo | None) -> list[int]:
    """The intervals' bounds, from the last at or before `start` to the first at or after `end`."""
    if (end - start) / (step if isinstance(step, int) else _DAY) > _MOST_INTERVALS:
        raise EdgeMotError(
            f"that is over {_MOST_INTERVALS:,} intervals: give a later --since, or a longer --every"
        )

    def midnight(day: date) -> int:
        return int(datetime(day.year, day.month, day.day, tzinfo=zone).timestamp())

    edges: list[int] = []
    day = _local(start, zone).date() - timedelta(31)
    while not edges or edges[-1] < end:
        if isinstance(step, int):  # By the clock on the wall, on which a day may have 23 or 25 hours.
            for moment in range(midnight(day), midnight(day + timedelta(1)), math.gcd(step, 1800)):
                local = _local(moment, zone)
                if (local.hour * 3600 + local.minute * 60) % step == 0:
                    edges.append(moment)
        elif {"day": True, "week": day.weekday() == 0, "month": day.day == 1}[step]:
            edges.append(midnight(day))
        day += timedelta(1)
    return edges[bisect.bisect(edges, start) - 1 : bisect.bisect_left(edges, end) + 1]
