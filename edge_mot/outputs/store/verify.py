"""Whether a state is sound. SQLite checks its pages, but not that the values in them make sense."""

import json
import sqlite3
from contextlib import closing

from edge_mot.outputs.store.schema import (
    JSON_META,
    META,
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
    _forbid(database, f"events WHERE time NOT {TIMES}", "an event has an impossible time")
    for table in ("buckets", "tracked"):
        _forbid(database, f"{table} WHERE start NOT {TIMES}", "a sum has an impossible time")
    _forbid(
        database,
        f"(SELECT {WHAT}, sum(count) AS parts FROM buckets GROUP BY {WHAT}) "
        f"LEFT JOIN totals USING ({WHAT}) WHERE coalesce(count, 0) < parts",
        "a total is less than its parts",
    )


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
    for table in TABLES:
        columns = [(name, kind.lower()) for name, kind in columns_of(database, table) if kind]
        misfits = " OR ".join(f"typeof({name}) NOT IN ('{kind}', 'null')" for name, kind in columns)
        _forbid(database, f"{table} WHERE {misfits}", f"its {table} hold a value of the wrong type")
        for spread in {"dwells", "speeds"} & dict(columns).keys():
            rows = f"{table} WHERE {spread} != '' AND NOT is_spread(CAST({spread} AS BLOB))"
            _forbid(database, rows, f"its {table} hold an unreadable spread")
        texts = ", ".join(
            name for name, kind in columns if kind == "text" and name not in ("dwells", "speeds")
        )
        for _ in database.execute(f"SELECT DISTINCT {texts} FROM {table}"):
            pass  # Reading a text is what decodes it.


def _forbid(database: sqlite3.Connection, rows: str, damage: str) -> None:
    if database.execute(f"SELECT 1 FROM {rows} LIMIT 1").fetchall():
        raise sqlite3.DatabaseError(damage)
