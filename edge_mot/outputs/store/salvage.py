"""Making a sound state from the rows of a damaged one that pass their checksums."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from edge_mot.analytics.totals import Sum
from edge_mot.outputs.store.pages import Pages
from edge_mot.outputs.store.schema import WIDTHS, Values, checksum, put_checked, read_meta, set_meta
from edge_mot.outputs.store.tallies import (
    SETTLED,
    UNDATED,
    IntervalKey,
    Tally,
    TotalKey,
    add_to_intervals,
    add_to_totals,
    readable_totals,
)

_TABLES_BY_WIDTH = {
    width: [table for table in WIDTHS if WIDTHS[table] == width and table != "days"]  # Those are made again.
    for width in WIDTHS.values()
}


def salvage(pages: Pages, database: sqlite3.Connection) -> bool:
    """Fill a new state, inside the caller's transaction. Says whether any row had a checksum to pass."""
    has_any = False
    for table, rows in groupby(_sound_rows(pages), itemgetter(0)):
        put_checked(database, table, map(itemgetter(1), rows))
        has_any = True
    balance(database)
    return has_any


def balance(database: sqlite3.Connection) -> None:
    """Make the rest of a new state agree with the totals that it has. Any others come from the intervals."""
    totals = readable_totals(database)
    dated, missing = Counter[TotalKey](), defaultdict[TotalKey, Sum](Sum)
    for _, key, figures in stored_sums(database):
        dated[key] += figures[0]
        if key not in totals:
            missing[key] += Sum(*figures)
    undated: defaultdict[IntervalKey, Tally] = defaultdict(Tally)
    for key, total in totals.items():
        if total.count > dated[key]:
            undated[(UNDATED, *key[:3])].count(key[3:], Sum(total.count - dated[key]))
        elif total.count < dated[key]:  # Only an older format's can be wrong, and be read.
            missing[key] = Sum(dated[key] - total.count)
    add_to_intervals(database, undated, SETTLED)
    set_meta(database, {"counted": sum(total.count for total in totals.values())})
    add_to_totals(database, missing)
    query = "SELECT id, running FROM events ORDER BY id DESC LIMIT 1"
    [(last, running)] = database.execute(query).fetchall() or [(0, 0.0)]
    running = max([running, *(reading[0] for reading in read_meta(database, "readings"))])
    known = {"last_event": last, "running": running}
    set_meta(database, {key: max(value, read_meta(database, key)) for key, value in known.items()})


def stored_sums(database: sqlite3.Connection) -> Iterator[tuple[int, TotalKey, Values]]:
    """The bucket, key and figures of every sum in a new state's intervals."""
    for start, camera, kind, name, _, parts, _ in database.execute("SELECT * FROM intervals"):
        for part in json.loads(parts):
            for entry in part[3]:
                yield start, (camera, kind, name, entry[0], entry[1]), entry[2:]


def _sound_rows(pages: Pages) -> Iterator[tuple[str, Values]]:
    for row in pages.rows():
        for table in _TABLES_BY_WIDTH.get(len(row), ()):
            if row[-1] == checksum(table, row[:-1]):
                yield table, row
