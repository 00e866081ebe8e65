"""Sums for each of the site's past days, so that a year is read from 365 rows and not from 105,000.

They only repeat what the intervals hold. A write to any of a day's intervals deletes that day's rows.
"""

import sqlite3
from datetime import tzinfo

from edge_mot.core.intervals import interval_edges
from edge_mot.outputs.store.schema import put, select
from edge_mot.outputs.store.tallies import SETTLED, encode_parts, sum_rows

_SPAN = "WHERE start >= ? AND start < ?"
_SETTLED_SECONDS = 600


def first_bucket(database: sqlite3.Connection, after: float) -> int | None:
    rows = list(select(database, "intervals", "WHERE start >= ? ORDER BY start LIMIT 1", (after,)))
    return rows[0][0] if rows else None


def sum_a_day(database: sqlite3.Connection, zone: tzinfo | None, after: float, now: float) -> float | None:
    """See to the first day from `after` that has intervals. Returns its end, or None if it is not over."""
    first = first_bucket(database, after)
    if first is None or first > now:
        return None
    start, end = span = tuple(interval_edges(first, first + 1, "day", zone))
    if end > now - _SETTLED_SECONDS:
        return None
    if not database.execute("SELECT 1 FROM days WHERE start = ? AND finish = ? LIMIT 1", span).fetchall():
        with database:
            database.execute("BEGIN IMMEDIATE")
            database.execute(f"DELETE FROM days {_SPAN}", span)
            rows = [
                (start, *measure, tally.seconds, encode_parts({SETTLED: tally}), end)
                for measure, tally in sum_rows(select(database, "intervals", _SPAN, span)).items()
            ]
            put(database, "days", rows)
    return end
