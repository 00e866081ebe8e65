"""The SQLite file: events, totals, open visits, ID sequences and the consumers' cursors."""

import fcntl
import logging
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import tzinfo
from pathlib import Path
from typing import Any, Literal

from edge_mot.analytics.totals import Sum, Totals, occupants_of
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.event import Event
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.days import sum_a_day
from edge_mot.outputs.store.files import finish_swap, format_of_state, in_present_format
from edge_mot.outputs.store.ledger import HighWaterMarks, Ledger
from edge_mot.outputs.store.old_formats import NO_HISTORY, Span
from edge_mot.outputs.store.recovery import examine, open_sound
from edge_mot.outputs.store.redating import redate
from edge_mot.outputs.store.rows import published_events, write_batch
from edge_mot.outputs.store.schema import (
    STATE_FILE,
    STATE_FORMAT,
    connect,
    explaining,
    is_blank,
    read_all_meta,
    select,
    set_meta,
)
from edge_mot.outputs.store.tallies import TotalKey, read_totals
from edge_mot.outputs.store.verify import sweep

log = logging.getLogger(__name__)

SMALL_BYTES = 8_000_000
"""A file of up to this size is checked whole, or migrated, before counting starts."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only writer of a state folder."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context((folder / "lock").open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EdgeMotError(
                f"another edge-mot is using {folder}: stop it, or choose another state_dir"
            ) from None
        except OSError as error:
            raise EdgeMotError(
                f"cannot write in {folder}: {error.strerror}; choose another state_dir"
            ) from error
        yield


@contextmanager
def open_existing(folder: Path, span: Span | None = None) -> Iterator[sqlite3.Connection]:
    """A state to read, with or without its daemon. A `span` promises that no other history is needed."""
    path = folder / STATE_FILE
    if not path.exists():
        raise EdgeMotError(f"there is no {path}: edge-mot serve makes it")
    with explaining(path), closing(connect(path)) as stored:
        if is_blank(stored):
            raise EdgeMotError(f"{path} is empty: see edge-mot check")
        with in_present_format(stored, path, span) as database:
            yield database


class State:
    """The one daemon's hold on a state folder. Any thread may call it.

    The totals and `meta` are those of the last commit, and come from memory. All else may wait for the disk.
    Opening it deals with any damage, and tells of that in an event from `device`. Of a large file it reads
    only the head, and leaves the rest to `sweep`; if that file is of an older format, a thread migrates it.
    """

    def __init__(self, folder: Path, device: str = "") -> None:
        self.path, self._device = folder / STATE_FILE, device
        self._lock, self._ledger = threading.Lock(), Ledger(folder)
        self._connection: sqlite3.Connection | None = None
        self._meta: dict[str, Any] = {}
        self._totals: dict[TotalKey, Sum] = {}
        self.is_checked = False
        """Whether the whole file was read when it was opened."""
        self.upkeep: Literal["migrated", "checked and repaired"] | None = None
        """What is being done to the file, if nothing can be read or written until that ends."""
        with ExitStack() as stack, explaining(self.path):
            stack.enter_context(locked(folder))
            finish_swap(folder)
            is_small = not self.path.exists() or self.path.stat().st_size <= SMALL_BYTES
            if is_small or examine(folder, whole=False) or format_of_state(self.path) in (None, STATE_FORMAT):
                self._open(whole=is_small)
            else:
                with open_existing(folder, NO_HISTORY) as database:
                    self._remember(database)
                self._lock.acquire()
                self.upkeep = "migrated"
                threading.Thread(target=self._migrate, name="migration", daemon=True).start()
            self._stack = stack.pop_all()

    @property
    def is_open(self) -> bool:
        """It is not while it is being migrated or repaired, or after that has failed."""
        return self._connection is not None

    def close(self) -> None:
        with self._lock, self._stack:
            self._close()

    def recover(self) -> None:
        """Open it afresh, since something has harmed the file while it was open."""
        with self._lock:
            self.upkeep = "checked and repaired"
            try:
                self._close()
                self._open(whole=True)
            finally:
                self.upkeep = None

    def meta(self, key: str) -> Any:
        """One of the schema's `META`. The caller must not change it."""
        return self._meta[key]

    def totals(self) -> defaultdict[str, Totals]:
        """Their occupants are those whose visits are still open."""
        totals: defaultdict[str, Totals] = defaultdict(Totals)
        for key, own in self._totals.items():
            totals[key[0]].sums[key[1:]] = own
        for camera, entries in self.visits().items():
            totals[camera].occupants = occupants_of(entries)
        for event in self.raised():
            totals[event.camera].raised = {*totals[event.camera].raised, event.name}
        return totals

    def raised(self) -> list[Event]:
        """The events of the alerts that have not been cleared, with no time."""
        return [
            Event(
                camera, 0, "alert", name, "raised", class_name, track_id, at and (at[0], at[1]), shape=shape
            )
            for camera, name, class_name, track_id, at, shape in self.meta("alerts")
        ]

    def visits(self) -> dict[str, list[Event]]:
        """Each camera's entries that have had no exit. They have no time, since the clock may be wrong."""
        visits: dict[str, list[Event]] = {}
        for camera, zone, class_name, track_id in self.meta("visits"):
            visits.setdefault(camera, []).append(Event(camera, 0, "zone", zone, "in", class_name, track_id))
        return visits

    def retained(self) -> list[str]:
        """The topics that the broker may be keeping."""
        return list(self.meta("retained"))

    def incident(self) -> dict[str, Any] | None:
        """The last time that the file was repaired, emptied or restored."""
        incident: dict[str, Any] | None = self.meta("incident")
        return incident

    def next_ids(self) -> dict[str, int]:
        """For each camera, a track ID above every one that it has given."""
        return dict(self.meta("next_ids"))

    def last_event(self) -> int:
        return int(self.meta("last_event"))

    def events(self, after: int, limit: int) -> list[dict[str, Any]]:
        """The events after an ID, oldest first, as they are published."""
        with self._database() as database:
            return published_events(database, after, limit)

    def write(self, batch: Batch, name: str, running: float, now: float) -> None:
        """Commit a batch. Try it again under the same name: a failed sync may yet have reached the disk."""
        with self._database() as database:
            if not self.path.exists() or self.path.stat().st_ino != self._inode:
                raise sqlite3.DatabaseError("it has been moved or deleted")
            with database:
                database.execute("BEGIN IMMEDIATE")
                stored = read_all_meta(database)
                if HighWaterMarks.of(self._meta).is_ahead_of(HighWaterMarks.of(stored)):
                    raise sqlite3.DatabaseError("it has been replaced by an earlier copy")
                if stored["batch"] != name:
                    write_batch(database, batch, running)
                    if batch.correction:
                        redate(database, batch.stretch, batch.correction)
                    set_meta(database, batch.meta | {"batch": name, "running": running, "written": now})
                head = read_all_meta(database), read_totals(database) if batch.sums else self._totals
            self._meta, self._totals = head
            self._ledger.write(HighWaterMarks.of(self._meta))
            if "files" in batch.meta:
                self._ledger.write_files(batch.meta["files"])

    def prune(self, expiry: float, most: int) -> int:
        """Delete some of the events that were written up to that running time, and count them."""
        with self._database() as database:
            last = None
            for number, _, running, *_ in select(database, "events", "ORDER BY id LIMIT ?", (most,)):
                if running > expiry:
                    break
                last = number
            return (
                0 if last is None else database.execute("DELETE FROM events WHERE id <= ?", (last,)).rowcount
            )

    def sum_a_day(self, zone: tzinfo | None, after: float, now: float) -> float | None:
        with self._database() as database:
            return sum_a_day(database, zone, after, now)

    def sweep(self) -> Iterator[None]:
        """Check every row, a few at each step. Any damage is a DatabaseError."""
        with self._database() as database:
            steps = sweep(database)
        while True:
            with self._database():
                if next(steps, True):
                    return
            yield

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._connection is None:
                raise sqlite3.DatabaseError("it could not be opened")
            yield self._connection

    def _migrate(self) -> None:
        """It has been given the lock."""
        log.info("storage: migrating the state; events wait in memory meanwhile")
        try:
            with suppress(sqlite3.Error, OSError, EdgeMotError):  # The next write tries again, and says why.
                self._open(whole=True)
        finally:
            self.upkeep = None
            self._lock.release()

    def _open(self, *, whole: bool) -> None:
        database = open_sound(self.path.parent, self._device, self._meta.get("running", 0.0), whole=whole)
        self._inode = self.path.stat().st_ino
        self._remember(database)
        self._ledger.write(HighWaterMarks.of(self._meta))
        self._connection, self.is_checked = database, whole

    def _remember(self, database: sqlite3.Connection) -> None:
        self._meta, self._totals = read_all_meta(database), read_totals(database)

    def _close(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._database() as database:
            return database.execute(query, values).fetchall()
