"""The one reader of formats 1 and 2, which copies such a state into a new one.

Migration, repair, backup and history all go through it, and then see only the present format. The old rows
have no checksums, so they are judged by their types, and by whether the sums agree with one another.
"""

import heapq
import json
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from typing import Any

from edge_mot.analytics.totals import Sum, way_of
from edge_mot.core.intervals import BUCKET_SECONDS
from edge_mot.outputs.store.batch import bucket_of
from edge_mot.outputs.store.pages import Pages
from edge_mot.outputs.store.salvage import balance, stored_sums
from edge_mot.outputs.store.schema import MEASURE, WHAT, Values, noticing_damage, put, set_meta
from edge_mot.outputs.store.tallies import (
    SETTLED,
    IntervalKey,
    MeasureKey,
    Tally,
    TotalKey,
    add_to_intervals,
    readable_totals,
    total_row,
)

Span = tuple[float, float]
NO_HISTORY: Span = (0, 0)
"""For a copy of the totals and `meta` alone."""

_TEXT, _WHOLE, _NUMBER = (str,), (int,), (float, int)
_WHAT, _MAYBE = (_TEXT,) * 5, (float, int, type(None))
_SUMS = _WHOLE, _WHOLE, _NUMBER, _WHOLE, _NUMBER, _TEXT, _TEXT
_TYPES: dict[str, tuple[tuple[type, ...], ...]] = {
    "meta": (_TEXT, (*_TEXT, *_NUMBER)),
    "events": (_WHOLE, _NUMBER, _TEXT, *_WHAT, _WHOLE, _MAYBE, _NUMBER, _MAYBE, _MAYBE, _MAYBE),
    "sqlite_sequence": (_TEXT, _WHOLE),
    "totals": (*_WHAT, *_SUMS),
    "buckets": (_WHOLE, *_WHAT, *_SUMS),
    "tracked": (_WHOLE, _TEXT, _TEXT, _TEXT, _NUMBER, _MAYBE),
    "visits": (_TEXT, _TEXT, _TEXT, _WHOLE),
    "track_ids": (_TEXT, _WHOLE),
}
"""The tables in the order in which they were made, which is that of their first pages."""
_ADDED_IN_2 = {"events": (None,) * 3, "tracked": (None,)} | dict.fromkeys(
    ("totals", "buckets"), (0, 0.0, "", "")
)
"""What format 1's rows lack at their ends."""
_ADDED_IN_3 = None, None, 0, 0
"""To an event: it has no shape, figure or picture, and is a camera's."""
_META = {"running": _NUMBER, "written": _NUMBER, "sent": _WHOLE, "first_track": _WHOLE, "backup": _WHOLE}
_JSON_META = ("retained", "files", "alerts", "incident")
_EARLIEST, _LATEST = -1e9, 2.5e11
"""From 1938 to 9892: no clock is set to any other time."""
_SPREAD = re.compile("[0-9: ]*")
_ROWS_AT_ONCE = 5000


def convert(old: sqlite3.Connection, new: sqlite3.Connection, span: Span | None = None) -> None:
    """Fill a new state from a sound file, or raise a DatabaseError. The caller has a transaction on each.

    With a `span`, only its intervals are copied, and no events.
    """

    def rows(table: str) -> Iterable[Values]:
        if span and table in ("buckets", "tracked"):
            return old.execute(f"SELECT * FROM {table} WHERE start >= ? AND start < ?", span)
        return () if span and table == "events" else old.execute(f"SELECT * FROM {table}")

    with noticing_damage():
        if span is None and (verdict := old.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        conversion = _Conversion(rows, new)
        conversion.copy()
    if span is None:
        conversion.reconcile()
    for table in conversion.faulty:
        raise sqlite3.DatabaseError(f"its {table} hold an impossible value")


def convert_damaged(pages: Pages, new: sqlite3.Connection) -> None:
    """Fill a new state with what can be read, inside the caller's transaction."""

    def rows(table: str) -> Iterator[Values | None]:
        for row in pages.table(2 + list(_TYPES).index(table)):
            if row and table == "events":  # Its ID is its rowid.
                yield row[0], *row[2:]
            else:
                yield row and row[1:]

    conversion = _Conversion(rows, new)
    conversion.copy()
    conversion.reconcile()


class _Conversion:
    """`rows` gives an old table's, with a None wherever some are lost."""

    def __init__(self, rows: Callable[[str], Iterable[Values | None]], new: sqlite3.Connection) -> None:
        self._source, self._new = rows, new
        self.faulty: set[str] = set()
        self._gaps: list[Span] = []
        """The starts of the buckets on either side of any that are lost."""
        self._dated = Counter[TotalKey]()
        self._with_speeds: set[MeasureKey] = set()
        self._earlier = Counter[TotalKey]()
        """What was counted before its line or zone had a speed."""

    def copy(self) -> None:
        totals = {row[:5]: Sum(*row[5:]) for row in self._sound("totals")}
        set_meta(self._new, self._meta() | {"counted": sum(own.count for own in totals.values())})
        events = (
            (number, device, float(running), SETTLED, float(time), *what, dwell, speed, x, y, *_ADDED_IN_3)
            for number, time, device, *what, dwell, running, x, y, speed in self._sound("events")
        )
        put(self._new, "events", events)
        buckets = self._buckets(None if "totals" in self.faulty else set(totals))
        rows = heapq.merge(buckets, self._sound("tracked"), key=itemgetter(0))
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            tallies: defaultdict[IntervalKey, Tally] = defaultdict(Tally)
            for row in some:
                if len(row) == len(_TYPES["tracked"]):
                    tallies[row[:4]].add(Tally(*row[4:]))
                else:
                    tallies[row[:4]].count(row[4:6], Sum(*row[6:]))
            add_to_intervals(self._new, tallies, SETTLED)
        for key, own in totals.items():
            earlier = self._earlier[key] if key[:3] in self._with_speeds else 0
            put(self._new, "totals", [total_row(key, replace(own, earlier=earlier))])

    def reconcile(self) -> None:
        """Drop the intervals that may be wrong, which leaves them untracked."""
        self._new.executemany("DELETE FROM intervals WHERE start BETWEEN ? AND ?", self._gaps)
        totals = {key: own.count for key, own in readable_totals(self._new).items()}
        # A full disk leaves a total above its intervals, and only damage leaves one below.
        too_many = {key for key, count in totals.items() if self._dated[key] > count}
        if too_many:
            self.faulty.add("totals")
        if doubted := {key for key, count in totals.items() if self._dated[key] != count}:
            events = Counter[tuple[int, TotalKey]]()
            for time, camera, kind, name, way, label in self._new.execute(f"SELECT time, {WHAT} FROM events"):
                if (key := (camera, kind, name, way_of(way), label)) in doubted:
                    events[bucket_of(time), key] += 1
            counts = {(at, key): own[0] for at, key, own in stored_sums(self._new) if (at, key) in events}
            wrong = [
                (at, *key[:3])
                for (at, key), count in events.items()
                if counts.get((at, key), 0) < count or (counts[at, key] > count and key in too_many)
            ]
            self._new.executemany(f"DELETE FROM intervals WHERE (start, {MEASURE}) = (?, ?, ?, ?)", wrong)
        if doubted or self.faulty:
            balance(self._new)

    def _buckets(self, known: set[TotalKey] | None) -> Iterator[Values]:
        last, is_in_gap = _EARLIEST, False
        for row in self._judged("buckets"):
            if row is None or (known is not None and row[1:6] not in known):
                self.faulty.add("buckets")
                is_in_gap = True
                continue
            if is_in_gap:
                self._gaps.append((last, row[0]))
            last, is_in_gap = row[0], False
            self._dated[row[1:6]] += row[6]
            if row[9]:
                self._with_speeds.add(row[1:4])
            elif row[1:4] not in self._with_speeds:
                self._earlier[row[1:6]] += row[6]
            yield row
        if is_in_gap:
            self._gaps.append((last, _LATEST))

    def _meta(self) -> dict[str, Any]:
        meta: dict[str, Any] = {}
        for key, value in self._sound("meta"):
            try:
                if type(value) not in _META.get(key, _TEXT):
                    raise ValueError(key)
                meta[key] = json.loads(value) if key in _JSON_META else value
            except ValueError:
                self.faulty.add("meta")
        if not {"identity", "running", "written", "sent"} <= meta.keys():
            self.faulty.add("meta")
        meta = {key: meta[key] for key in ("identity", "batch", *_META, *_JSON_META) if key in meta}
        if meta.get("written"):
            meta["readings"] = [(0.0, meta["written"] - meta.get("running", 0.0), "likely")]
        meta["alerts"] = [(*alert, None) for alert in meta.get("alerts", ())]  # They named no shape.
        cursors = {"broker": meta.pop("sent", 0)}
        return meta | {
            "cursors": cursors,
            "last_event": dict(self._sound("sqlite_sequence")).get("events", 0),
            "visits": list(self._sound("visits")),
            "next_ids": dict(self._sound("track_ids")),
        }

    def _sound(self, table: str) -> Iterator[Any]:
        return filter(None, self._judged(table))

    def _judged(self, table: str) -> Iterator[Values | None]:
        """With format 2's columns, and a None for any that cannot be right."""
        types, added = _TYPES[table], _ADDED_IN_2.get(table, ())
        for found in self._source(table):
            row = found + added if found and len(found) + len(added) == len(types) else found
            if row and len(row) == len(types) and _is_possible(table, row):
                yield row
            else:
                self.faulty.add(table)
                yield None


def _is_possible(table: str, row: Values) -> bool:
    if not all(map(isinstance, row, _TYPES[table])):
        return False
    if table == "events":
        return bool(_EARLIEST < row[1] < _LATEST)
    if table in ("buckets", "tracked") and (row[0] % BUCKET_SECONDS or not _EARLIEST < row[0] < _LATEST):
        return False
    return table not in ("totals", "buckets") or bool(row[-7] > 0 and _SPREAD.fullmatch(row[-2] + row[-1]))
