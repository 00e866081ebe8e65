"""Copying all that can still be read out of a damaged state file."""

import shutil
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import product
from pathlib import Path
from typing import Any

from edge_mot.core.intervals import BUCKET_SECONDS
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.rows import add_to_buckets, read_events
from edge_mot.outputs.store.schema import (
    LARGEST_ID,
    META,
    NO_SPREAD,
    OPTIONAL_META,
    SUMMED,
    SUMS,
    TABLES,
    TIMES,
    WHAT,
    connect,
    create_tables,
    read_meta,
    set_meta,
)
from edge_mot.outputs.store.verify import columns_of, has_its_columns, is_sound_meta

_TYPES = {"INTEGER": int, "REAL": float, "TEXT": str}


def salvage(damaged: Path, new: Path) -> None:
    """Make a sound state at `new`. Sums that were lost are rebuilt, or else their time shows as untracked."""
    with closing(connect(new, create=True)) as database:
        database.execute("PRAGMA journal_mode = MEMORY")
        create_tables(database)
        scratch = new.with_name(f"{new.name}-scratch")
        try:
            with closing(_open(damaged, new, scratch)) as source:
                database.execute("BEGIN")
                gaps = {table: _copy(source, database, table) for table in TABLES}
        finally:
            scratch.unlink(missing_ok=True)
        for table, time in (("events", "time"), ("buckets", "start"), ("tracked", "start")):
            database.execute(f"DELETE FROM {table} WHERE {time} NOT {TIMES}")
        for table, spread in product(("totals", "buckets"), ("dwells", "speeds")):
            database.execute(f"UPDATE {table} SET {spread} = '' WHERE {spread} {NO_SPREAD}")
        _mend_meta(database)
        _rebuild_sums(database, gaps["buckets"], events_are_whole=not gaps["events"])
        database.commit()


def _open(damaged: Path, blank: Path, scratch: Path) -> sqlite3.Connection:
    """A file that has lost its first page is read with a blank state's, whose tables begin where its do."""
    with suppress(sqlite3.DatabaseError):
        return _reader(damaged)
    shutil.copyfile(damaged, scratch)
    with closing(connect(blank)) as database, scratch.open("r+b") as file:
        (page_size,) = database.execute("PRAGMA page_size").fetchone()
        page = bytearray(blank.read_bytes()[:page_size])
        page[28:32] = bytes(4)  # The number of pages, which SQLite then takes from the file's size.
        file.write(page)
    return _reader(scratch)


def _reader(path: Path) -> sqlite3.Connection:
    database = connect(path)
    database.text_factory = lambda text: text.decode(errors="replace")
    try:
        # With the first, SQLite reads a file that has been cut short.
        database.executescript("PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON")
        if not has_its_columns(database):
            raise sqlite3.DatabaseError("its tables are not as they were made")
    except (sqlite3.DatabaseError, UnicodeError) as error:
        database.close()
        raise sqlite3.DatabaseError(error) from error
    return database


def _copy(source: sqlite3.Connection, target: sqlite3.Connection, table: str) -> list[tuple[int, int]]:
    """Copy a table's rows, stepping over its bad pages. Returns the lost ranges of its first column."""
    columns = columns_of(source, table)  # An older format has fewer.
    names, types = [name for name, _ in columns], [_TYPES.get(kind, object) for _, kind in columns]
    key = names[0]
    on_conflict = "REPLACE" if table == "meta" else "IGNORE"
    insert = (
        f"INSERT OR {on_conflict} INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(types))})"
    )

    def take(clause: str) -> tuple[Any, bool]:
        """The first column of the last row that was read, and whether the end was reached."""
        last = None
        try:
            for row in _sound(source.execute(f"SELECT * FROM {table} {clause}"), types):
                target.execute(insert, row)
                last = row[0]
        except sqlite3.DatabaseError as error:
            if "full" in str(error):
                raise
            return last, False
        return last, True

    if types[0] is not int:  # These are a page or two.
        if not take("")[1] and table != "visits":
            take(f"ORDER BY {key} DESC")
        return []
    gaps: list[tuple[int, int]] = []
    start = -LARGEST_ID
    while True:
        last, is_whole = take(f"WHERE {key} >= {start} ORDER BY {key}")
        if is_whole:
            return gaps
        lost_from = start if last is None else max(start, last)
        start = _next_readable(source, f"SELECT * FROM {table} WHERE {key} >= ? LIMIT 1", max(lost_from, 0))
        lost_to = take(f"WHERE {key} < {start} ORDER BY {key} DESC")[0]
        gaps.append((lost_from, start if lost_to is None else lost_to))
        if start == LARGEST_ID:
            return gaps


def _sound(rows: sqlite3.Cursor, types: list[type]) -> Iterator[tuple[Any, ...]]:
    for row in rows:
        if row[0] is not None and all(
            x is None or isinstance(x, kind) for x, kind in zip(row, types, strict=False)
        ):
            yield row


def _next_readable(source: sqlite3.Connection, query: str, bad: int) -> int:
    """The first key after `bad` at which reading works: found by doubling steps, and then by halving."""

    def works(key: int) -> bool:
        try:
            source.execute(query, (key,)).fetchall()
        except sqlite3.DatabaseError:
            return False
        return True

    step = 1
    while (good := min(bad + step, LARGEST_ID)) < LARGEST_ID and not works(good):
        bad, step = good, 2 * step
    while good - bad > 1:
        middle = (bad + good) // 2
        bad, good = (bad, middle) if works(middle) else (middle, good)
    return good


def _mend_meta(database: sqlite3.Connection) -> None:
    for key, default in (META | OPTIONAL_META).items():
        if not is_sound_meta(key, read_meta(database, key)):
            set_meta(database, {key: default})
    if not is_sound_meta("identity", read_meta(database, "identity")):
        set_meta(database, {"identity": uuid.uuid4().hex})
    [(running,)] = database.execute("SELECT coalesce(max(running), 0) FROM events").fetchall()
    set_meta(database, {"running": max(running, read_meta(database, "running"))})


def _rebuild_sums(database: sqlite3.Connection, gaps: list[tuple[int, int]], events_are_whole: bool) -> None:
    [(oldest,)] = database.execute("SELECT min(time) FROM events").fetchall()
    covered = oldest if events_are_whole and oldest is not None else LARGEST_ID
    for low, high in gaps:
        batch, span = Batch(), "kind != 'state' AND time >= ? AND time - ? < ?"
        for event in read_events(database, span, low, BUCKET_SECONDS, high):
            batch.add("", event, event.time, sums_only=True)
        add_to_buckets(database, batch, unless_there=True)
        database.execute(
            "DELETE FROM tracked WHERE start BETWEEN ? AND ? AND start < ?", (low, high, covered)
        )
    database.execute(
        f"INSERT INTO totals SELECT {WHAT}, {SUMMED} FROM buckets GROUP BY {WHAT} "
        f"ON CONFLICT DO UPDATE SET ({SUMS}) = (excluded.{SUMS.replace(', ', ', excluded.')}) "
        "WHERE count < excluded.count"
    )
    database.execute("UPDATE totals SET dwells = merged(dwells, ''), speeds = merged(speeds, '')")
