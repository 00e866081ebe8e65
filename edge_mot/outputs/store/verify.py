"""Whether a state is sound. SQLite checks its pages, but not that the values in them make sense."""

import json
import sqlite3
from contextlib import closing

from edge_mot.outputs.store.schema import (
    JSON_META,
    META,
    NO_SPREAD,
    OPTIONAL_META,
    TABLES,
    TIMES,
    WHAT,
    create_tables,
    format_of,
    read_meta,
)


def verify(database: sqlite3.Connection) -> None:
    """Raise a DatabaseError for any damage."""
    try:
        [(verdict,), *_] = database.execute("PRAGMA integrity_check(1)").fetchall()
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])
        _verify_columns(database)
        for key in ("identity", *META, *OPTIONAL_META):
            if not is_sound_meta(key, read_meta(database, key)):
                raise sqlite3.DatabaseError(f"its {key} is unreadable")
    except ValueError:
        raise sqlite3.DatabaseError("some of its text is unreadable") from None
    parts, whole = (f"(SELECT total(count) FROM {table})" for table in ("buckets", "totals"))
    _forbid(database, f"meta WHERE {parts} > {whole}", "its totals are less than their parts")


def is_sound_meta(key: str, value: object) -> bool:
    default = (META | OPTIONAL_META).get(key, "")
    if not isinstance(default, str):
        return isinstance(value, int | float)
    if isinstance(value, str) and key in JSON_META:
        try:
            json.loads(value)
        except ValueError:
            return False
    return isinstance(value, str)


def has_its_columns(database: sqlite3.Connection) -> bool:
    with closing(sqlite3.connect(":memory:")) as blank:
        create_tables(blank, format_of(database))
        return all(columns_of(database, table) == columns_of(blank, table) for table in TABLES)


def columns_of(database: sqlite3.Connection, table: str) -> list[tuple[str, str]]:
    """Each one's name and type."""
    return [row[1:3] for row in database.execute(f"PRAGMA table_info({table})")]


def _verify_columns(database: sqlite3.Connection) -> None:
    if not has_its_columns(database):
        raise sqlite3.DatabaseError("its tables are not as they were made")
    if format_of(database) > 1:
        database.execute("SELECT 1 FROM days, day_buckets, day_tracked LIMIT 0")
    for table in TABLES:  # A year's buckets are millions of rows, so each table is read as seldom as can be.
        columns = {name: kind.lower() for name, kind in columns_of(database, table) if kind}
        spreads = columns.keys() & {"dwells", "speeds"}
        wrong = [f"typeof({name}) NOT IN ('{kind}', 'null')" for name, kind in columns.items()]
        wrong += [f"{name} NOT {TIMES}" for name in columns.keys() & {"time", "start"}]
        wrong += [f"{name} {NO_SPREAD}" for name in spreads]
        if table == "buckets":
            own = WHAT.replace(", ", ", buckets.")
            wrong.append(f"NOT EXISTS (SELECT 1 FROM totals WHERE ({WHAT}) = (buckets.{own}))")
        else:
            texts = ", ".join(
                name for name, kind in columns.items() if kind == "text" and name not in spreads
            )
            database.execute(f"SELECT DISTINCT {texts} FROM {table}").fetchall()  # Which decodes them.
        _forbid(database, f"{table} WHERE {' OR '.join(wrong)}", f"its {table} hold an impossible value")


def _forbid(database: sqlite3.Connection, rows: str, damage: str) -> None:
    if database.execute(f"SELECT 1 FROM {rows} LIMIT 1").fetchall():
        raise sqlite3.DatabaseError(damage)
