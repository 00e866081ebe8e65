"""Finding out that a state is damaged, emptied or older than it was, and going on from what is left."""

import json
import logging
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from edge_mot.outputs.store.ledger import Ledger, Marks, last_event
from edge_mot.outputs.store.salvage import salvage
from edge_mot.outputs.store.schema import (
    STATE_FILE,
    STATE_FORMAT,
    WHAT,
    check_format,
    connect,
    create_tables,
    format_of,
    is_blank,
    is_damage,
    read_meta,
    set_meta,
    upgrade,
)
from edge_mot.outputs.store.verify import verify

log = logging.getLogger(__name__)


class Incident(NamedTuple):
    """A break in a state's history."""

    name: Literal["repaired", "emptied", "restored"]
    cause: str
    """What is wrong with the file, as the rest of a sentence about it."""


def examine(folder: Path) -> Incident | None:
    """What opening this state would have to deal with. The whole file is read, and nothing is changed."""
    path, known = folder / STATE_FILE, Ledger(folder).read()  # First, since a daemon may be adding to both.
    if not path.exists():
        return Incident("emptied", "is missing") if known != Marks() else None
    try:
        with closing(connect(path)) as database:
            if is_blank(database):
                was_used = known != Marks() or _journal(path).exists()
                return Incident("emptied", "has been emptied") if was_used else None
            check_format(database, path)
            verify(database)
            if read_meta(database, "backup") or known.is_ahead_of(Marks.of(database)):
                return Incident("restored", "has been replaced by an earlier copy")
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return Incident("repaired", f"is damaged ({error})")
    return None


def open_sound(folder: Path, device: str) -> sqlite3.Connection:
    """The state's database, made, repaired or renumbered if need be. The caller has the folder's lock."""
    path, ledger = folder / STATE_FILE, Ledger(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if not path.exists() and _ready(folder).exists():  # The power went between the two renamings below.
        _ready(folder).rename(path)
    incident = examine(folder)
    if incident and incident.name == "repaired":
        (new := folder / f"{STATE_FILE}.partial").unlink(missing_ok=True)
        try:
            salvage(path, new)
            aside = unused_name(folder, "damaged")
            incident = incident._replace(cause=f"{incident.cause}, and is kept as {aside.name}")
            with closing(connect(new)) as database:
                if read_meta(database, "files") == "{}":
                    set_meta(database, {"files": ledger.read_files()})
                renumber(database, incident, ledger.read(), device)
            swap_in(new, aside)
        finally:
            new.unlink(missing_ok=True)
    database = connect(path, create=True)
    try:
        if is_blank(database):
            create_tables(database)
        # Unlike a write-ahead log, a kept journal needs no new space to open the file or to prune it.
        database.executescript("PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL")
        if format_of(database) < STATE_FORMAT:
            _migrate(database, folder)
        if incident and incident.name != "repaired":
            renumber(database, incident, ledger.read(), device)
    except BaseException:
        database.close()
        raise
    if incident:
        log.error("storage: %s", json.loads(read_meta(database, "incident"))["text"])
    return database


def _migrate(database: sqlite3.Connection, folder: Path) -> None:
    """A copy is kept first, for going back to the release that wrote it."""
    aside, partial = unused_name(folder, f"format-{format_of(database)}"), folder / f"{STATE_FILE}.partial"
    try:
        partial.unlink(missing_ok=True)
        with closing(connect(partial, create=True)) as copy:
            database.backup(copy)
        partial.rename(aside)
        with database:
            database.execute("BEGIN IMMEDIATE")
            upgrade(database)
    finally:
        partial.unlink(missing_ok=True)
        if format_of(database) < STATE_FORMAT:  # Or each new try would leave one more.
            aside.unlink(missing_ok=True)
    log.info("storage: it now has format %d, and the old file is kept as %s", STATE_FORMAT, aside.name)


def renumber(database: sqlite3.Connection, incident: Incident, known: Marks, device: str) -> None:
    """Move the IDs past any that may have been given, and tell consumers by an event."""
    now, running = time.time(), read_meta(database, "running")
    marks = known.later(Marks.of(database)).out_of_reach(now)
    outcome = {
        "repaired": "what could be read has been saved",
        "emptied": "totals start again from 0",
        "restored": "what was counted since is not in the totals",
    }[incident.name]
    text = f"{STATE_FILE} {incident.cause}: {outcome}"
    note = {"name": incident.name, "text": text, "event": marks.last_event, "time": now, "running": running}
    earlier = (json.loads(read_meta(database, "incident")) or {}).get("jumps", [])
    note["jumps"] = [*earlier[-100:], (marks.last_event, marks.last_event - last_event(database) - 1)]
    with database:
        database.execute("BEGIN IMMEDIATE")
        database.execute(
            f"INSERT INTO events (id, time, device, {WHAT}, track_id, running) "
            "VALUES (?, ?, ?, '', 'state', ?, '', '', 0, ?)",
            (marks.last_event, now, device, incident.name, running),
        )
        database.execute("UPDATE track_ids SET next = ?", (marks.next_track,))
        set_meta(
            database,
            {"first_track": marks.next_track, "incident": json.dumps(note), "backup": 0, "written": now},
        )


def swap_in(new: Path, aside: Path) -> None:
    """Make a finished file the state, and keep the one that was there, with its journal."""
    path, ready = new.with_name(STATE_FILE), new.replace(_ready(new.parent))
    with suppress(FileNotFoundError):
        _journal(path).rename(_journal(aside))
    with suppress(FileNotFoundError):
        path.rename(aside)
    ready.rename(path)


def unused_name(folder: Path, word: str) -> Path:
    stem = f"{word}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (folder / f"{stem}{f'-{number}' * (number > 1)}.sqlite" for number in range(1, 1_000_000))
    return next(name for name in names if not name.exists())


def _ready(folder: Path) -> Path:
    return folder / f"{STATE_FILE}.new"


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")
