"""Whether a state is sound. Each of these raises a DatabaseError for any damage that it finds."""

import sqlite3
from collections.abc import Iterator

from edge_mot.outputs.store.schema import DEFINITIONS, TABLES, Values, noticing_damage, read_all_meta, select
from edge_mot.outputs.store.tallies import read_totals

_ROWS_AT_ONCE = 500


def verify_head(database: sqlite3.Connection) -> None:
    """All that counting needs to go on, which is a few pages however long the history is."""
    with noticing_damage():
        found = dict(database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
    if any(found.get(table) != definition for table, definition in DEFINITIONS.items()):
        raise sqlite3.DatabaseError("its tables are not as they were made")
    read_all_meta(database)
    read_totals(database)


def verify(database: sqlite3.Connection) -> None:
    """The whole file. Nothing can be written to it meanwhile."""
    verify_head(database)
    with noticing_damage():
        [(verdict,), *_] = database.execute("PRAGMA integrity_check(1)").fetchall()
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    for _ in sweep(database):
        pass


def sweep(database: sqlite3.Connection) -> Iterator[None]:
    """Every row, newest first, in steps of a few milliseconds, between which the file may be written.

    Each step must begin with the row at which the last one ended, since a damaged key can hide other rows
    from a search. So deleting just that row gives a false alarm, which `verify` settles.
    """
    for table, (key, _) in TABLES.items():
        columns, last = key.split(", "), Values()
        order = f"ORDER BY {', '.join(f'{column} DESC' for column in columns)} LIMIT {_ROWS_AT_ONCE}"
        while True:
            where = f"WHERE ({key}) <= ({', '.join('?' * len(last))})" if last else ""
            keys = [row[: len(columns)] for row in select(database, table, f"{where} {order}", last)]
            if (last and keys and keys[0] != last) or keys != sorted(set(keys), reverse=True):
                raise sqlite3.DatabaseError(f"its {table} are out of order")
            yield
            if len(keys) < _ROWS_AT_ONCE:
                break
            last = keys[-1]
