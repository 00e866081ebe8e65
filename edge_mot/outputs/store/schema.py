"""The state file's format, and what it means when SQLite cannot use one."""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edge_mot.analytics.spread import merged
from edge_mot.core.errors import EdgeMotError

STATE_FORMAT = 2
STATE_FILE = "state.sqlite"
LARGEST_ID = 2**63 - 1
WHAT = "camera, kind, name, direction, class"
SUMS = "count, timed, dwell, gauged, speed, dwells, speeds"
SUMMED = (
    "sum(count), sum(timed), total(dwell), sum(gauged), total(speed), "
    "trim(group_concat(dwells, ' ')), trim(group_concat(speeds, ' '))"
)
TABLES = ("meta", "events", "totals", "buckets", "tracked", "visits", "track_ids")
META = {"running": 0.0, "written": 0.0, "sent": 0, "batch": "", "retained": "[]"}
"""Every file has these, and an `identity`."""
OPTIONAL_META = {"files": "{}", "alerts": "[]", "first_track": 1, "incident": "null", "backup": 0}
JSON_META = ("retained", "files", "alerts", "incident")
NO_SPREAD = "GLOB '*[^0-9: ]*'"
TIMES = "BETWEEN -1e9 AND 2.5e11"
"""From 1938 to 9892: no clock is set to any other."""

_SUMS = "count INTEGER NOT NULL, timed INTEGER NOT NULL, dwell REAL NOT NULL"
_WHAT = ", ".join(f"{column} TEXT NOT NULL" for column in WHAT.split(", "))
_SCHEMA = f"""
BEGIN;
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, device TEXT NOT NULL,
    {_WHAT}, track_id INTEGER NOT NULL, dwell REAL, running REAL NOT NULL);
CREATE TABLE totals ({_WHAT}, {_SUMS}, PRIMARY KEY ({WHAT})) WITHOUT ROWID;
CREATE TABLE buckets (start INTEGER NOT NULL, {_WHAT}, {_SUMS},
    PRIMARY KEY (start, {WHAT})) WITHOUT ROWID;
CREATE TABLE tracked (start INTEGER, camera TEXT, kind TEXT, name TEXT, seconds REAL NOT NULL,
    PRIMARY KEY (start, camera, kind, name)) WITHOUT ROWID;
CREATE TABLE visits (camera TEXT NOT NULL, zone TEXT NOT NULL, class TEXT NOT NULL,
    track_id INTEGER NOT NULL);
CREATE TABLE track_ids (camera TEXT PRIMARY KEY, next INTEGER NOT NULL) WITHOUT ROWID;
PRAGMA user_version = 1;
"""
_MORE_SUMS = {"gauged INTEGER": "0", "speed REAL": "0.0", "dwells TEXT": "''", "speeds TEXT": "''"}
_ADDED_IN_2 = {
    "events": {"x REAL": "NULL", "y REAL": "NULL", "speed REAL": "NULL"},
    "totals": _MORE_SUMS,
    "buckets": _MORE_SUMS,
    "tracked": {"peak INTEGER": "NULL"},
}
"""By table, each column with the value that older rows have."""
_SUMS_BY_DAY = (
    "days (start PRIMARY KEY, finish)",
    f"day_buckets (start, {WHAT}, {SUMS}, PRIMARY KEY (start, {WHAT}))",
    "day_tracked (start, camera, kind, name, seconds, peak, PRIMARY KEY (start, camera, kind, name))",
)
_SIGNS_OF_DAMAGE = ("no such table", "no such column", "Could not decode", "unsupported file format")


def connect(path: Path, *, create: bool = False) -> sqlite3.Connection:
    """Read-write where that is allowed, so that a write that a power cut broke off can be rolled back."""
    uri = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    database = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    database.create_function("merged", 2, merged)
    return database


def create_tables(database: sqlite3.Connection, version: int = STATE_FORMAT) -> None:
    database.executescript(_SCHEMA)
    set_meta(database, META | {"identity": uuid.uuid4().hex})
    if version > 1:
        upgrade(database)
    database.commit()


def upgrade(database: sqlite3.Connection) -> None:
    """From format 1, inside the caller's transaction."""
    for table, columns in _ADDED_IN_2.items():
        for column, default in columns.items():
            rule = "" if default == "NULL" else f"NOT NULL DEFAULT {default}"
            database.execute(f"ALTER TABLE {table} ADD COLUMN {column} {rule}")
    for table in _SUMS_BY_DAY:
        database.execute(f"CREATE TABLE {table} WITHOUT ROWID")
    database.execute("PRAGMA user_version = 2")


def show_as_upgraded(database: sqlite3.Connection) -> None:
    """Let this connection read a file of format 1 as if it were the newest, and leave the file as it is."""
    for table, columns in _ADDED_IN_2.items() if format_of(database) == 1 else ():
        added = ", ".join(f"{default} AS {column.split()[0]}" for column, default in columns.items())
        database.execute(f"CREATE TEMP VIEW {table} AS SELECT *, {added} FROM main.{table}")


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def is_blank(database: sqlite3.Connection) -> bool:
    return not database.execute("SELECT 1 FROM sqlite_master").fetchall()


def read_meta(database: sqlite3.Connection, key: str) -> Any:
    for (value,) in database.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchall():
        return value
    if key not in OPTIONAL_META:
        raise sqlite3.DatabaseError(f"it has lost its {key}")
    return OPTIONAL_META[key]


def set_meta(database: sqlite3.Connection, values: dict[str, Any]) -> None:
    database.executemany("REPLACE INTO meta VALUES (?, ?)", values.items())


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file is at fault, rather than a full disk or a lock."""
    return type(error) is sqlite3.DatabaseError or any(sign in str(error) for sign in _SIGNS_OF_DAMAGE)


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into a user's."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise EdgeMotError(f"cannot use {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise EdgeMotError(f"{path} is damaged ({error}): restart the daemon, which repairs it") from error


def check_format(database: sqlite3.Connection, path: Path) -> None:
    found = format_of(database)
    if found > STATE_FORMAT:
        raise EdgeMotError(
            f"{path} has format {found}, and this edge-mot reads up to {STATE_FORMAT}: upgrade it"
        )
    if found < 1:
        raise EdgeMotError(f"{path} is not edge-mot's: move it away, or choose another state_dir")
