"""Copying a state while the daemon runs, and putting a copy back."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import sync_folder
from edge_mot.outputs.store.files import in_present_format, making, swap_in, unused_name
from edge_mot.outputs.store.ledger import HighWaterMarks, Ledger
from edge_mot.outputs.store.old_formats import NO_HISTORY
from edge_mot.outputs.store.recovery import Incident, renumber
from edge_mot.outputs.store.schema import (
    STATE_FILE,
    STATE_FORMAT,
    connect,
    explaining,
    format_of,
    is_blank,
    is_damage,
    read_all_meta,
    select,
    set_meta,
)
from edge_mot.outputs.store.state import locked, open_existing
from edge_mot.outputs.store.tallies import read_totals
from edge_mot.outputs.store.verify import verify


def back_up(folder: Path, target: Path) -> tuple[int, Path | None]:
    """Write a whole, verified copy, which is on the disk when this returns.

    Returns its number of events; and where an old `target` is kept, unless the copy has all that it had.
    """
    if target.resolve().parent == folder.resolve() or (target.exists() and not target.is_file()):
        raise EdgeMotError(f"cannot write {target}: give a file's name, outside the state's folder")
    target = target.resolve()
    partial = target.with_name(f".{target.name}.partial")
    try:
        is_taken = target.exists() and target.stat().st_size > 0
        if is_taken and not _is_backup(target):
            raise EdgeMotError(f"{target} is not a backup, and would be overwritten: choose another name")
        with open_existing(folder) as database, making(partial, folder / STATE_FILE, "the backup") as copy:
            _copy(database, copy)
            set_meta(copy, {"backup": True})  # So that it is known for one, however it is put back.
            [(events,)] = copy.execute("SELECT count(*) FROM events").fetchall()
            aside = (
                unused_name(target.parent, target.stem) if is_taken and _may_hold_more(target, copy) else None
            )
        if aside:
            target.rename(aside)
        partial.replace(target)
        sync_folder(target.parent)
    except OSError as error:
        raise EdgeMotError(f"cannot write {target}: {error.strerror}") from None
    return int(events), aside


def _is_backup(path: Path) -> bool:
    """One that is damaged counts too, but a user's other files and a daemon's own state do not."""
    with path.open("rb") as file:
        if not file.read(16).startswith(b"SQLite format 3"):
            return False
    try:
        with closing(connect(path)) as stored:
            if not stored.execute("SELECT 1 FROM sqlite_master WHERE name = 'totals'").fetchall():
                return False
            return path.name != STATE_FILE or not path.with_name("lock").exists()
    except (sqlite3.DatabaseError, UnicodeError):
        return True


def _may_hold_more(path: Path, copy: sqlite3.Connection) -> bool:
    """Unless it is shown to be an earlier copy of the same state, which has lost nothing since."""
    with suppress(sqlite3.Error), closing(connect(path)) as old:
        if format_of(old) == STATE_FORMAT:
            then, now = read_all_meta(old), read_all_meta(copy)
            is_same = all(then[key] == now[key] for key in ("identity", "incident"))
            is_later = any(then[key] > now[key] for key in ("last_event", "running"))
            return not is_same or is_later or _has_parted(old, copy)
    return True


def _has_parted(old: sqlite3.Connection, copy: sqlite3.Connection) -> bool:
    """Boxes that were cloned from one image have one identity, but their own totals and events."""
    totals = read_totals(copy)
    if any(key not in totals or own.count > totals[key].count for key, own in read_totals(old).items()):
        return True
    for then in list(select(old, "events", "ORDER BY id DESC LIMIT 1")):
        # Its ID, device and running time never change. If it has expired, the next event's device must do.
        for now in list(select(copy, "events", "WHERE id >= ? ORDER BY id LIMIT 1", then[:1])):
            return bool(now[1] != then[1] or (now[0] == then[0] and now[2] != then[2]))
    return False


def restore(folder: Path, source: Path, device: str) -> Path | None:
    """Make a backup the state. Returns where the one that it replaces is kept, if there was one."""
    if not source.is_file():
        raise EdgeMotError(f"there is no file {source}")
    path, partial = folder / STATE_FILE, folder / f"{STATE_FILE}.partial"
    with locked(folder), explaining(path):
        known, aside = Ledger(folder).read(), unused_name(folder, "replaced")
        with (
            suppress(sqlite3.Error, EdgeMotError),
            closing(connect(path)) as stored,
            in_present_format(stored, path, NO_HISTORY) as database,
        ):
            known = known.later(HighWaterMarks.of(read_all_meta(database)))
        try:
            with making(partial, source, "restoring") as copy, closing(connect(source)) as stored:
                if is_blank(stored) or format_of(stored) < 1:
                    raise sqlite3.DatabaseError("it holds no state")
                with in_present_format(stored, source) as database:
                    _copy(database, copy)
                renumber(copy, Incident("restored", f"has been restored from {source.name}"), known, device)
        except sqlite3.DatabaseError as error:
            cause = "is not a sound backup" if is_damage(error) else "cannot be copied"
            raise EdgeMotError(f"{source} {cause} ({error}); nothing was changed") from None
        if os.geteuid() == 0:  # Under sudo, the files must still be the service's.
            for file in (partial, folder / "lock"):
                shutil.chown(file, folder.stat().st_uid, folder.stat().st_gid)
        swap_in(partial, aside)
    return aside if aside.exists() else None


def _copy(database: sqlite3.Connection, copy: sqlite3.Connection) -> None:
    """In one step, since a copy in parts starts again at each write. The daemon's events wait meanwhile."""
    database.backup(copy, sleep=0.01)
    verify(copy)
