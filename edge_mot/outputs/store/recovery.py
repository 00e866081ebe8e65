"""Finding out that a state is damaged, emptied or older than it was, and going on from what is left."""

import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from edge_mot.core.event import Event
from edge_mot.core.files import sync_folder
from edge_mot.outputs.store.batch import Entry
from edge_mot.outputs.store.files import (
    format_of_state,
    in_present_format,
    journal_of,
    making,
    snapshot,
    swap_in,
    unused_name,
)
from edge_mot.outputs.store.ledger import HighWaterMarks, Ledger
from edge_mot.outputs.store.old_formats import NO_HISTORY, convert, convert_damaged
from edge_mot.outputs.store.pages import Pages
from edge_mot.outputs.store.rows import event_row
from edge_mot.outputs.store.salvage import salvage
from edge_mot.outputs.store.schema import (
    STATE_FILE,
    STATE_FORMAT,
    connect,
    create_tables,
    is_blank,
    is_damage,
    put,
    read_all_meta,
    read_meta,
    set_meta,
)
from edge_mot.outputs.store.tallies import SETTLED
from edge_mot.outputs.store.verify import verify, verify_head

log = logging.getLogger(__name__)

_GROWTH = 1.5
"""The most by which a new copy is larger than an old file."""
_WRITE_VERSION = 18
"""The place of a byte in SQLite's header. Above 2, SQLite reads the file, and will not write to it."""


class Incident(NamedTuple):
    """A break in a state's history."""

    name: Literal["repaired", "emptied", "restored"]
    cause: str
    """What is wrong with the file, as the rest of a sentence about it."""


def examine(folder: Path, *, whole: bool = True) -> Incident | None:
    """What opening this state would have to deal with, by the whole file or its head. Nothing is changed."""
    path, known = folder / STATE_FILE, Ledger(folder).read()  # First, since a daemon may be adding to both.
    if not path.exists():
        return Incident("emptied", "is missing") if known != HighWaterMarks() else None
    try:
        if format_of_state(path) is None:
            was_used = known != HighWaterMarks() or journal_of(path).exists()
            return Incident("emptied", "has been emptied") if was_used else None
        with path.open("rb") as file:
            if file.read(_WRITE_VERSION + 1)[-1] > 2:
                raise sqlite3.DatabaseError("its header is wrong")
        with (
            closing(connect(path)) as stored,
            in_present_format(stored, path, None if whole else NO_HISTORY) as database,
            snapshot(database),
        ):
            (verify if whole else verify_head)(database)
            meta = read_all_meta(database)
    except sqlite3.DatabaseError as error:
        return _damage(error)
    if meta["backup"] or known.is_ahead_of(HighWaterMarks.of(meta)):
        return Incident("restored", "has been replaced by an earlier copy")
    return None


def open_sound(folder: Path, device: str, running: float, *, whole: bool) -> sqlite3.Connection:
    """The state's database, made, migrated, repaired or renumbered. The caller has the folder's lock.

    `running` is the running time that the caller has reached, which the file may have lost.
    """
    path = folder / STATE_FILE
    folder.mkdir(parents=True, exist_ok=True)
    incident = examine(folder, whole=False)
    if incident is None or incident.name == "restored":
        version = format_of_state(path) or STATE_FORMAT
        if version < STATE_FORMAT:
            incident = _migrate(path, version) or incident
        elif whole:
            incident = examine(folder)
    if incident and incident.name == "repaired":
        _repair(path, incident, device, running)
    database = connect(path, create=True)
    try:
        if is_blank(database):
            create_tables(database)
            sync_folder(folder)
        # Unlike a write-ahead log, a kept journal needs no new space to open the file or to prune it.
        # What is deleted is overwritten, so that no repair brings it back.
        database.executescript(
            "PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
        )
        if incident and incident.name != "repaired":
            renumber(database, incident, Ledger(folder).read(), device, running)
    except BaseException:
        database.close()
        raise
    if incident:
        log.error("storage: %s", read_meta(database, "incident")["text"])
    return database


def _damage(error: sqlite3.DatabaseError) -> Incident:
    if not is_damage(error):
        raise error
    return Incident("repaired", f"is damaged ({error})")


def _migrate(path: Path, version: int) -> Incident | None:
    """The old file is kept as it is, for going back to the release that wrote it. Returns any damage."""
    partial, aside = path.with_name(f"{path.name}.partial"), unused_name(path.parent, f"format-{version}")
    try:
        with making(partial, path, "migrating the state", _GROWTH) as new, closing(connect(path)) as old:
            create_tables(new)
            with snapshot(old), snapshot(new):
                convert(old, new)
    except sqlite3.DatabaseError as error:
        return _damage(error)
    swap_in(partial, aside)
    log.info("storage: it now has format %d, and the old file is kept as %s", STATE_FORMAT, aside.name)
    return None


def _repair(path: Path, incident: Incident, device: str, running: float) -> None:
    partial, aside = path.with_name(f"{path.name}.partial"), unused_name(path.parent, "damaged")
    ledger = Ledger(path.parent)
    with making(partial, path, "repairing the state", _GROWTH) as new, path.open("rb") as file:
        create_tables(new)
        with snapshot(new):
            if not salvage(Pages(file), new):
                convert_damaged(Pages(file), new)
            set_meta(new, {"files": read_meta(new, "files") or ledger.read_files()})
        incident = incident._replace(cause=f"{incident.cause}, and is kept as {aside.name}")
        renumber(new, incident, ledger.read(), device, running)
    swap_in(partial, aside)


def renumber(
    database: sqlite3.Connection, incident: Incident, known: HighWaterMarks, device: str, running: float = 0.0
) -> None:
    """Move the IDs past any that may have been given, and tell consumers by an event."""
    now, meta = time.time(), read_all_meta(database)
    marks = known.later(HighWaterMarks.of(meta)).out_of_reach(now)
    # Past the end of the last run, which may be so long ago that retention would delete this event at once.
    running = max(running, meta["running"]) + 1.0
    outcome = {
        "repaired": "what was sound has been saved, and any other time shows as untracked",
        "emptied": "totals start again from 0",
        "restored": "what was counted since is not in the totals",
    }[incident.name]
    text = f"{STATE_FILE} {incident.cause}: {outcome}"
    note = {"name": incident.name, "text": text, "event": marks.last_event, "time": now, "running": running}
    earlier = (meta["incident"] or {}).get("jumps", [])
    note["jumps"] = [*earlier[-100:], (marks.last_event, marks.last_event - meta["last_event"] - 1)]
    event = Event("", now, "state", incident.name, "", "", 0)
    with snapshot(database):
        put(database, "events", [event_row(marks.last_event, running, SETTLED, Entry(now, device, event))])
        ids = {"first_track": marks.next_track, "next_ids": dict.fromkeys(meta["next_ids"], marks.next_track)}
        news = {"last_event": marks.last_event, "incident": note, "backup": False, "written": now}
        set_meta(database, ids | news)
