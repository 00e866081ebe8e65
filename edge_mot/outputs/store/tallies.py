"""The rows of `intervals` and `totals`.

One row has all that is known of one measure in five minutes: its counts, and the time that was tracked. So
whatever loses the counts loses that time too, and the interval shows as untracked. The row has a part for
each stretch of the clock that wrote to it, so that one stretch's can be moved when the clock is put right.

Each total is the sum of its intervals, so either can be lost without changing a total.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from typing import Any

from edge_mot.analytics.spread import merged
from edge_mot.analytics.totals import Sum
from edge_mot.core.intervals import BUCKET_SECONDS
from edge_mot.outputs.store.schema import MEASURE, WHAT, Values, put, read_meta, select, set_meta

UNDATED = 2**62
"""The `start` of the rows for counts whose time has been lost, or was never kept."""
SETTLED = 0
"""The stretch whose times will not be changed."""

MeasureKey = tuple[str, str, str]
IntervalKey = tuple[int, str, str, str]
TotalKey = tuple[str, str, str, str, str]

_OVERLAP_SECONDS = 5.0
_LONGEST_UNMERGED = 60
"""Merging the bins of a shorter spread costs more than it saves."""
_AT_KEY = f"WHERE (start, {MEASURE}) = (?, ?, ?, ?)"
_figures = attrgetter(*(own.name for own in fields(Sum)))
_to_json = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(slots=True)
class Tally:
    """One measure over some time."""

    seconds: float = 0.0
    """Those in which it was tracked."""
    peak: int | None = None
    sums: dict[tuple[str, str], Sum] = field(default_factory=dict)
    """By direction and class."""
    class_peaks: dict[str, int] = field(default_factory=dict)
    """Each class's own peak, where that is above 0. Formats 1 and 2 kept none."""

    def reach(self, occupancy: int, by_class: Mapping[str, int]) -> None:
        """Raise the peaks to these."""
        self.peak = max(self.peak or 0, occupancy)
        for class_name, own in by_class.items():
            if own > self.class_peaks.get(class_name, 0):
                self.class_peaks[class_name] = own

    def peak_of(self, class_name: str | None) -> int | None:
        """That of one class, or of all together."""
        if class_name is None or not self.peak:
            return self.peak
        return self.class_peaks.get(class_name, 0) if self.class_peaks else None

    def add(self, other: "Tally") -> None:
        self.seconds += other.seconds
        if other.peak is not None:
            self.reach(other.peak, other.class_peaks)
        for key, own in other.sums.items():
            self.count(key, own)

    def count(self, key: tuple[str, str], own: Sum) -> None:
        self.sums[key] = self.sums[key] + own if key in self.sums else own


def encode_parts(parts: Mapping[int, Tally]) -> str:
    return _to_json(
        [
            (
                *(stretch, round(part.seconds, 6), part.peak),
                *([(*key, *_stored(own)) for key, own in part.sums.items()], part.class_peaks),
            )
            for stretch, part in parts.items()
        ]
    )


def decode_parts(text: str) -> dict[int, Tally]:
    return {
        stretch: Tally(seconds, peak, {(entry[0], entry[1]): Sum(*entry[2:]) for entry in entries}, peaks)
        for stretch, seconds, peak, entries, peaks in json.loads(text)
    }


def interval_row(key: IntervalKey, parts: Mapping[int, Tally]) -> Values:
    seconds = round(float(sum(part.seconds for part in parts.values())), 3)
    # A wrong clock has shown these minutes twice, so their counts are those of two different times.
    is_mixed = len(parts) > 1 and seconds > BUCKET_SECONDS + _OVERLAP_SECONDS
    seconds = 0.0 if is_mixed or seconds <= 0 else min(seconds, float(BUCKET_SECONDS))
    return int(key[0]), *map(str, key[1:]), seconds, encode_parts(parts)


def add_to_intervals(
    database: sqlite3.Connection, tallies: Mapping[IntervalKey, Tally], stretch: int
) -> None:
    rows = []
    for key, tally in tallies.items():
        stored = list(select(database, "intervals", _AT_KEY, key))
        parts = decode_parts(stored[0][5]) if stored else {}
        parts.setdefault(stretch, Tally()).add(tally)
        rows.append(interval_row(key, parts))
    put(database, "intervals", rows)
    forget_days(database, (key[0] for key in tallies))


def forget_days(database: sqlite3.Connection, buckets: Iterable[int]) -> None:
    """Delete the sums by day that a change to these buckets has outdated."""
    query = "DELETE FROM days WHERE start BETWEEN :at - 100000 AND :at AND finish > :at"
    database.executemany(query, ({"at": bucket} for bucket in set(buckets)))


def sum_rows(rows: Iterable[Values]) -> dict[MeasureKey, Tally]:
    """Some rows of `intervals` or `days`, added up. A chart takes thousands, so this makes few objects."""
    tallies: defaultdict[MeasureKey, Tally] = defaultdict(Tally)
    entries: defaultdict[Values, list[list[Any]]] = defaultdict(list)
    seen = set()
    for row in rows:
        if row[:4] in seen:
            raise sqlite3.DatabaseError("one of its rows is listed twice")
        seen.add(row[:4])
        tally = tallies[measure := row[1:4]]
        tally.seconds += row[4]
        for _, _, peak, own, class_peaks in json.loads(row[5]):
            if peak is not None:
                tally.reach(peak, class_peaks)
            for entry in own:
                entries[measure, entry[0], entry[1]].append(entry)
    for (measure, way, class_name), own in entries.items():
        columns = list(zip(*own, strict=True))[2:]
        figures: list[Any] = [" ".join(filter(None, x)) if isinstance(x[0], str) else sum(x) for x in columns]
        tallies[measure].sums[way, class_name] = Sum(*figures)
    return tallies


def total_row(key: TotalKey, own: Sum) -> Values:
    return *map(str, key), own.count, _to_json(_stored(own))


def read_totals(database: sqlite3.Connection) -> dict[TotalKey, Sum]:
    """All of them, or a DatabaseError."""
    totals = readable_totals(database)
    if sum(own.count for own in totals.values()) != read_meta(database, "counted"):
        raise sqlite3.DatabaseError("one of its totals is missing")
    return totals


def readable_totals(database: sqlite3.Connection, *key: str) -> dict[TotalKey, Sum]:
    clause = f"WHERE ({WHAT}) = (?, ?, ?, ?, ?)" if key else ""
    return {row[:5]: Sum(*json.loads(row[6])) for row in select(database, "totals", clause, key)}


def note_first_speeds(database: sqlite3.Connection, sums: Mapping[TotalKey, Sum]) -> None:
    """Before these are added. What was counted before there was a ground says nothing against the speeds."""
    for measure in {key[:3] for key, own in sums.items() if own.with_speed}:
        rows = select(database, "totals", f"WHERE ({MEASURE}) = (?, ?, ?)", measure)
        totals = {row[:5]: Sum(*json.loads(row[6])) for row in rows}
        if not any(own.with_speed for own in totals.values()):
            put(
                database, "totals", (total_row(key, replace(x, earlier=x.count)) for key, x in totals.items())
            )


def add_to_totals(database: sqlite3.Connection, sums: Mapping[TotalKey, Sum]) -> None:
    for key, own in sums.items():
        put(database, "totals", [total_row(key, readable_totals(database, *key).get(key, Sum()) + own)])
    if sums:
        counted = read_meta(database, "counted") + sum(own.count for own in sums.values())
        set_meta(database, {"counted": counted})


def _stored(own: Sum) -> Values:
    if len(own.dwells) + len(own.speeds) > _LONGEST_UNMERGED:
        own = replace(own, dwells=merged(own.dwells, ""), speeds=merged(own.speeds, ""))
    figures: Values = _figures(own)
    return figures
