"""Sums for each of the site's past days, so that a year is read from 365 rows and not from 105,000.

They only repeat what the buckets hold. A day counts while it is listed in `days`, and a write to any of its
buckets takes it off that list.
"""

import sqlite3
from collections.abc import Iterable
from datetime import tzinfo

from edge_mot.core.intervals import BUCKET_SECONDS, interval_edges
from edge_mot.outputs.store.schema import SUMMED, WHAT, format_of

MEASURE = "camera, kind, name"
_SPAN = "WHERE start >= :start AND start < :end"
_SETTLED_SECONDS = 600
_MERGED = SUMMED.replace("trim(group", "merged('', group")


def seconds_in(table: str) -> str:
    """The SQL that sums tracked time. A clock that was set back has shown some buckets twice."""
    return f"sum(max(0, min(seconds, {BUCKET_SECONDS})))" if table == "tracked" else "sum(seconds)"


def summed_days(database: sqlite3.Connection) -> dict[int, int]:
    """Each one's start and end."""
    return dict(database.execute("SELECT * FROM days")) if format_of(database) > 1 else {}


def unlist_days(database: sqlite3.Connection, buckets: Iterable[int]) -> None:
    query = "DELETE FROM days WHERE start BETWEEN :at - 100000 AND :at AND finish > :at"
    database.executemany(query, ({"at": bucket} for bucket in set(buckets)))


def sum_a_day(database: sqlite3.Connection, zone: tzinfo | None, after: float, now: float) -> float | None:
    """See to the first day from `after` that has buckets. Returns its end, or None if it is not yet over."""
    firsts = " UNION ".join(
        f"SELECT min(start) AS start FROM {t} WHERE start >= :at" for t in ("tracked", "buckets")
    )
    [(first,)] = database.execute(f"SELECT min(start) FROM ({firsts})", {"at": after}).fetchall()
    if first is None or first > now:
        return None
    start, end = interval_edges(first, first + 1, "day", zone)
    if end > now - _SETTLED_SECONDS:
        return None
    span = {"start": start, "end": end}
    if not database.execute("SELECT 1 FROM days WHERE (start, finish) = (:start, :end)", span).fetchall():
        with database:
            database.execute("BEGIN IMMEDIATE")
            for table in ("days", "day_buckets", "day_tracked"):
                database.execute(f"DELETE FROM {table} {_SPAN}", span)
            for statement in (
                f"day_buckets SELECT :start, {WHAT}, {_MERGED} FROM buckets {_SPAN} GROUP BY {WHAT}",
                f"day_tracked SELECT :start, {MEASURE}, {seconds_in('tracked')}, max(peak) "
                f"FROM tracked {_SPAN} GROUP BY {MEASURE}",
                "days VALUES (:start, :end)",
            ):
                database.execute(f"INSERT INTO {statement}", span)
    return end
