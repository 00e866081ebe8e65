"""Moving what was counted under a wrong clock to its true time."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from edge_mot.core.intervals import BUCKET_SECONDS, DAY
from edge_mot.outputs.store.batch import Batch, Correction, bucket_of, over_buckets
from edge_mot.outputs.store.heat import move_heat
from edge_mot.outputs.store.rows import event_of
from edge_mot.outputs.store.schema import MEASURE, Values, put, select
from edge_mot.outputs.store.tallies import (
    IntervalKey,
    Tally,
    add_to_intervals,
    decode_parts,
    forget_days,
    interval_row,
)

_EVENTS_AT_ONCE = 5000


def redate(database: sqlite3.Connection, stretch: int, correction: Correction) -> None:
    """Inside the caller's transaction.

    Each interval's time is shared between the two that it now lies across. Its counts are made again from
    its events; if those are no longer all there, they go to the nearer of the two.
    """
    move_heat(database, stretch, (correction.since, correction.until), *correction[2:])
    events = Counter(_key(row) for rows in _events(database, stretch) for row in rows)
    recounted = set()
    # An event is stored some time after it happened, so the first may be from before the stretch.
    for day in range(bucket_of(correction.since) - DAY, int(correction.until) + 1, DAY):
        moved: defaultdict[IntervalKey, Tally] = defaultdict(Tally)
        for key, part in _take_parts(database, stretch, day):
            shares = _shares(key[0], correction)
            for bucket, share in shares.items():
                moved[(bucket, *key[1:])].add(replace(part, seconds=part.seconds * share, sums={}))
            if sum(own.count for own in part.sums.values()) == events[key] > 0:
                recounted.add(key)
            else:
                moved[(max(shares, key=shares.__getitem__), *key[1:])].add(Tally(sums=part.sums))
        add_to_intervals(database, moved, correction.new_stretch)
    for rows in _events(database, stretch):
        batch = Batch()
        for row in rows:
            if _key(row) in recounted:
                batch.add("", event_of(row), row[4] + correction.seconds, sums_only=True)
        add_to_intervals(database, batch.tallies(), correction.new_stretch)
        redated = ((*row[:3], correction.new_stretch, row[4] + correction.seconds, *row[5:]) for row in rows)
        put(database, "events", redated)


def _key(event: Values) -> IntervalKey:
    return bucket_of(event[4]), event[5], event[6], event[7]


def _events(database: sqlite3.Connection, stretch: int) -> Iterator[list[Values]]:
    """A stretch's, some at a time. They are the newest, but for those that tell of the state itself."""
    query = "SELECT id FROM events WHERE stretch != ? AND kind != 'state' ORDER BY id DESC LIMIT 1"
    [(after,)] = database.execute(query, (stretch,)).fetchall() or [(0,)]
    clause = f"WHERE id > ? AND stretch = ? ORDER BY id LIMIT {_EVENTS_AT_ONCE}"
    while rows := list(select(database, "events", clause, (after, stretch))):
        yield rows
        after = rows[-1][0]


def _take_parts(database: sqlite3.Connection, stretch: int, day: int) -> Iterator[tuple[IntervalKey, Tally]]:
    """Take a stretch's parts out of a day's intervals, and leave what other stretches put there."""
    buckets = []
    for row in list(select(database, "intervals", "WHERE start >= ? AND start < ?", (day, day + DAY))):
        if part := (parts := decode_parts(row[5])).pop(stretch, None):
            if parts:
                put(database, "intervals", [interval_row(row[:4], parts)])
            else:
                database.execute(f"DELETE FROM intervals WHERE (start, {MEASURE}) = (?, ?, ?, ?)", row[:4])
            buckets.append(row[0])
            yield row[:4], part
    forget_days(database, buckets)


def _shares(bucket: int, correction: Correction) -> dict[int, float]:
    """The true buckets that a wrong one's time was in, with the share of it in each."""
    first, last = max(bucket, correction.since), min(bucket + BUCKET_SECONDS, correction.until)
    if last - first < 1e-3:
        first, last = bucket, bucket + BUCKET_SECONDS
    parts = over_buckets(last + correction.seconds, last - first)
    return {true: seconds / (last - first) for true, seconds in parts if seconds}
