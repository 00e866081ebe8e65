"""The state file's format, and what it means when SQLite cannot use one.

Every row ends with a checksum of its other values, so a row is either as it was written or known to be bad.
The columns have no types, since SQLite would then convert values, and the checksum would not match.
"""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zlib import crc32

from edge_mot.core.errors import EdgeMotError

STATE_FORMAT = 3
STATE_FILE = "state.sqlite"
PAGE_BYTES = 4096
LARGEST_ID = 2**63 - 1
MEASURE = "camera, kind, name"
WHAT = f"{MEASURE}, direction, class"
EVENT = f"time, {WHAT}, track_id, dwell, speed, x, y, shape, figure"

TABLES = {
    "meta": ("key", "value"),
    "totals": (WHAT, "count, figures"),
    "events": ("id", f"device, running, stretch, {EVENT}, in_metres, has_picture"),
    "intervals": (f"start, {MEASURE}", "seconds, parts"),
    "days": (f"start, {MEASURE}", "seconds, parts, finish"),
    "heat": ("area, start, stretch", "cell, squares"),
}
"""Each one's key, and its other columns. A kind of measure is only a word in them."""
META: Mapping[str, Any] = {
    "format": STATE_FORMAT,
    "identity": "",
    "backup": False,
    "batch": "",  # The name of the last one that was written.
    "running": 0.0,  # The seconds for which daemons have used this state.
    "written": 0.0,
    "readings": [],  # Of the clock.
    "last_event": 0,
    "counted": 0,  # The sum of the totals, by which a missing one is noticed.
    "cursors": {},  # For each consumer, the last event that it has taken.
    "retained": [],
    "files": {},
    "visits": [],
    "alerts": [],
    "present": {},  # For each area, its zones' occupants and its objects' IDs.
    "headcounts": {},
    "problems": {},  # For each place, the running time since which it has not been tracked, or None.
    "next_ids": {},
    "first_track": 1,
    "incident": None,
}
"""The keys that every file has, with their first values. They are stored as JSON."""

_WITH_ROWIDS = ("intervals", "days", "heat")
"""Without, a row of over 1 KB would take a page to itself, and a branch page would hold rows of many days."""
DEFINITIONS = {
    table: f"CREATE TABLE {table} ({key}, {others}, checksum, PRIMARY KEY ({key}))"
    + " WITHOUT ROWID" * (table not in _WITH_ROWIDS)
    for table, (key, others) in TABLES.items()
}
WIDTHS = {table: f"{key}, {others}, checksum".count(",") + 1 for table, (key, others) in TABLES.items()}
_SEEDS = {table: crc32(table.encode()) for table in TABLES}
_SIGNS_OF_DAMAGE = ("no such table", "no such column", "Could not decode", "unsupported file format")

Values = tuple[Any, ...]
"""A row, of plain ints, floats, strings and Nones."""


def connect(path: Path, *, create: bool = False) -> sqlite3.Connection:
    """Read-write where that is allowed, so that a write that a power cut broke off can be rolled back."""
    uri = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    return sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)


def create_tables(database: sqlite3.Connection) -> None:
    database.execute(f"PRAGMA page_size = {PAGE_BYTES}")
    with database:
        database.execute("BEGIN")
        for definition in DEFINITIONS.values():
            database.execute(definition)
        database.execute(f"PRAGMA user_version = {STATE_FORMAT}")
        set_meta(database, {**META, "identity": uuid.uuid4().hex})


def checksum(table: str, values: Values) -> int:
    # Unlike repr, ascii does not depend on the Python's version of Unicode.
    return crc32(ascii(values).encode(), _SEEDS[table])


def put(database: sqlite3.Connection, table: str, rows: Iterable[Values]) -> None:
    """Write rows with their checksums, in place of any that have the same keys."""
    put_checked(database, table, ((*values, checksum(table, values)) for values in rows))


def put_checked(database: sqlite3.Connection, table: str, rows: Iterable[Values]) -> None:
    """The same, for rows that end with their checksums already."""
    changes = ", ".join(f"{name} = excluded.{name}" for name in (*TABLES[table][1].split(", "), "checksum"))
    marks = ", ".join("?" * WIDTHS[table])
    database.executemany(f"INSERT INTO {table} VALUES ({marks}) ON CONFLICT DO UPDATE SET {changes}", rows)


def select(
    database: sqlite3.Connection, table: str, clause: str = "", values: Values | Mapping[str, Any] = ()
) -> Iterator[Values]:
    """Whole rows, less their checksums. One that fails its checksum is a DatabaseError."""
    with noticing_damage():
        for row in database.execute(f"SELECT * FROM {table} {clause}", values):
            if row[-1] != checksum(table, own := row[:-1]):
                raise sqlite3.DatabaseError(f"a row of its {table} fails its checksum")
            yield own


def read_meta(database: sqlite3.Connection, key: str) -> Any:
    for _, text in list(select(database, "meta", "WHERE key = ?", (key,))):
        return json.loads(text)
    raise sqlite3.DatabaseError(f"it has lost its {key}")


def read_all_meta(database: sqlite3.Connection) -> dict[str, Any]:
    return {key: read_meta(database, key) for key in META}


def set_meta(database: sqlite3.Connection, values: Mapping[str, Any]) -> None:
    put(database, "meta", ((key, json.dumps(value)) for key, value in values.items()))


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def is_blank(database: sqlite3.Connection) -> bool:
    with noticing_damage():
        return not database.execute("SELECT 1 FROM sqlite_master").fetchall() and not format_of(database)


def check_format(database: sqlite3.Connection, path: Path) -> int:
    """The file's format, if this release can read it."""
    found = format_of(database)
    is_one_bit_out = (found % 2**32 ^ STATE_FORMAT).bit_count() == 1
    query = "SELECT 1 FROM sqlite_master WHERE name = 'intervals'"
    if is_one_bit_out and database.execute(query).fetchall() and read_meta(database, "format") != found:
        raise sqlite3.DatabaseError("its format's number is wrong")
    if found > STATE_FORMAT:
        raise EdgeMotError(
            f"{path} has format {found}, and this edge-mot reads up to {STATE_FORMAT}: upgrade it"
        )
    if found < 1:
        raise EdgeMotError(f"{path} is not edge-mot's: move it away, or choose another state_dir")
    return found


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file is at fault, rather than a full disk or a lock."""
    return type(error) is sqlite3.DatabaseError or any(sign in str(error) for sign in _SIGNS_OF_DAMAGE)


@contextmanager
def noticing_damage() -> Iterator[None]:
    """A damaged length or text does not always come out of SQLite as a plain DatabaseError."""
    try:
        yield
    except (MemoryError, UnicodeDecodeError, sqlite3.DataError):
        raise sqlite3.DatabaseError("some of it is unreadable") from None


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into a user's."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise EdgeMotError(f"cannot use {path}: {error}") from error
        raise EdgeMotError(
            f"{path} is damaged ({error}): restore a backup, or restart the daemon, which repairs it"
        ) from error
