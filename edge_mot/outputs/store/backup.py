"""Copying a state while the daemon runs, and putting a copy back."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from edge_mot.core.errors import EdgeMotError
from edge_mot.outputs.store.ledger import Ledger, Marks
from edge_mot.outputs.store.recovery import Incident, renumber, swap_in, unused_name
from edge_mot.outputs.store.schema import (
    STATE_FILE,
    WHAT,
    check_format,
    connect,
    explaining,
    is_blank,
    is_damage,
    read_meta,
    set_meta,
)
from edge_mot.outputs.store.state import locked, open_existing
from edge_mot.outputs.store.verify import verify


def back_up(folder: Path, target: Path) -> tuple[int, Path | None]:
    """Write a whole, verified copy. Only a sound one replaces `target`.

    Returns its number of events; and where the old `target` is kept, if that holds counts that it lacks.
    """
    if target.resolve().parent == folder.resolve() or (target.exists() and not target.is_file()):
        raise EdgeMotError(f"cannot write {target}: give a file's name, outside the state's folder")
    target = target.resolve()
    partial = target.with_name(f".{target.name}.partial")
    try:
        partial.write_bytes(b"")
    except OSError as error:
        raise EdgeMotError(f"cannot write {target}: {error.strerror}") from None
    try:
        with open_existing(folder) as database, closing(_copy(database, partial)) as copy:
            set_meta(copy, {"backup": 1})  # So that it is known for one, however it is put back.
            [(events,)] = copy.execute("SELECT count(*) FROM events").fetchall()
            aside = unused_name(target.parent, target.stem) if _holds_more(target, copy) else None
        if aside:
            target.rename(aside)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
    return int(events), aside


def _holds_more(path: Path, copy: sqlite3.Connection) -> bool:
    """A state's totals only rise. Lower ones are another's, or have been emptied or restored."""
    query = f"SELECT {WHAT}, count FROM totals"
    totals = {row[:-1]: row[-1] for row in copy.execute(query)}
    with suppress(sqlite3.Error), closing(connect(path)) as old:
        is_another = read_meta(old, "identity") != read_meta(copy, "identity")
        return any(is_another or row[-1] > totals.get(row[:-1], 0) for row in old.execute(query))
    return False


def restore(folder: Path, source: Path, device: str) -> Path | None:
    """Make a backup the state. Returns where the one that it replaces is kept, if there was one."""
    if not source.is_file():
        raise EdgeMotError(f"there is no file {source}")
    path, new = folder / STATE_FILE, folder / f"{STATE_FILE}.partial"
    with locked(folder), explaining(path):
        known, aside = Ledger(folder).read(), unused_name(folder, "replaced")
        if path.exists():
            with suppress(sqlite3.Error), closing(connect(path)) as database:
                known = known.later(Marks.of(database))
        try:
            with closing(_copy_of_backup(source, new)) as copy:
                renumber(copy, Incident("restored", f"has been restored from {source.name}"), known, device)
            swap_in(new, aside)
        finally:
            new.unlink(missing_ok=True)
        if os.geteuid() == 0:  # Under sudo, the files must still be the service's.
            for file in (path, folder / "lock"):
                shutil.chown(file, folder.stat().st_uid, folder.stat().st_gid)
    return aside if aside.exists() else None


def _copy_of_backup(source: Path, new: Path) -> sqlite3.Connection:
    new.write_bytes(b"")
    try:
        with closing(connect(source)) as database:
            if is_blank(database) or database.execute("PRAGMA user_version").fetchone() < (1,):
                raise sqlite3.DatabaseError("it holds no state")
            check_format(database, source)
            return _copy(database, new)
    except sqlite3.DatabaseError as error:
        cause = "is not a sound backup" if is_damage(error) else "cannot be copied"
        raise EdgeMotError(f"{source} {cause} ({error}); nothing was changed") from None


def _copy(database: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    """In one step, since a copy in parts starts again at each write. The daemon's events wait meanwhile."""
    copy = connect(path)
    try:
        copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")  # To hold the lock briefly.
        database.backup(copy, sleep=0.01)
        verify(copy)
        copy.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = FULL")
    except BaseException:
        copy.close()
        raise
    return copy
