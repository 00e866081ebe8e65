"""The SQLite file: events, totals, open visits, ID sequences and the broker's cursor."""

import fcntl
import json
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import Any

from edge_mot.analytics.totals import Sum, Totals, occupants_of
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.event import Event
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.days import sum_a_day
from edge_mot.outputs.store.ledger import Ledger, Marks, last_event
from edge_mot.outputs.store.recovery import open_sound
from edge_mot.outputs.store.rows import published_events, raised_alerts, write_batch
from edge_mot.outputs.store.schema import (
    STATE_FILE,
    check_format,
    connect,
    explaining,
    is_blank,
    read_meta,
    set_meta,
)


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
def open_existing(folder: Path) -> Iterator[sqlite3.Connection]:
    """A state to read, with or without its daemon."""
    path = folder / STATE_FILE
    if not path.exists():
        raise EdgeMotError(f"there is no {path}: edge-mot serve makes it")
    with explaining(path), closing(connect(path)) as database:
        if is_blank(database):
            raise EdgeMotError(f"{path} is empty: see edge-mot check")
        check_format(database, path)
        yield database


class State:
    """The one daemon's hold on a state folder. Any thread may call it, and may then wait for the disk.

    Opening it deals with any damage, and tells of that in an event from `device`.
    """

    def __init__(self, folder: Path, device: str = "") -> None:
        self.path, self._device = folder / STATE_FILE, device
        self._lock, self._ledger = threading.Lock(), Ledger(folder)
        with ExitStack() as stack, explaining(self.path):
            stack.enter_context(locked(folder))
            self._open()
            self._stack = stack.pop_all()

    def close(self) -> None:
        with self._lock, self._stack:
            self._database.close()

    def recover(self) -> None:
        """Open it afresh, since something has harmed the file while it was open."""
        with self._lock:
            self._database.close()
            self._open()

    def meta(self, key: str) -> Any:
        """The file's `identity`, seconds of `running`, when it was `written`, or the last event `sent`."""
        with self._lock:
            return read_meta(self._database, key)

    def totals(self) -> defaultdict[str, Totals]:
        """Their occupants are those whose visits are still open."""
        totals: defaultdict[str, Totals] = defaultdict(Totals)
        for row in self._rows("SELECT * FROM totals"):
            totals[row[0]].sums[row[1:5]] = Sum(*row[5:])
        for camera, entries in self.visits().items():
            totals[camera].occupants = occupants_of(entries)
        for event in self.raised():
            totals[event.camera].raised = {*totals[event.camera].raised, event.name}
        return totals

    def raised(self) -> list[Event]:
        """The events of the alerts that have not been cleared."""
        with self._lock:
            return raised_alerts(self._database)

    def visits(self) -> dict[str, list[Event]]:
        """Each camera's entries that have had no exit. They have no time, since the clock may be wrong."""
        visits: dict[str, list[Event]] = {}
        for camera, zone, class_name, track_id in self._rows("SELECT * FROM visits"):
            visits.setdefault(camera, []).append(Event(camera, 0, "zone", zone, "in", class_name, track_id))
        return visits

    def retained(self) -> list[str]:
        """The topics that the broker may be keeping."""
        return list(json.loads(self.meta("retained")))

    def incident(self) -> dict[str, Any] | None:
        """The last time that the file was repaired, emptied or restored."""
        incident: dict[str, Any] | None = json.loads(self.meta("incident"))
        return incident

    def next_ids(self) -> dict[str, int]:
        """For each camera, a track ID above every one that it has given."""
        return dict(self._rows("SELECT * FROM track_ids"))

    def last_event(self) -> int:
        with self._lock:
            return last_event(self._database)

    def events(self, after: int, limit: int) -> list[dict[str, Any]]:
        """The events after an ID, oldest first, as they are published."""
        with self._lock:
            return published_events(self._database, after, limit)

    def write(self, batch: Batch, name: str, running: float, now: float) -> None:
        """Commit a batch. Try it again under the same name: a failed sync may yet have reached the disk."""
        with self._lock:
            if not self.path.exists() or self.path.stat().st_ino != self._inode:
                raise sqlite3.DatabaseError("it has been moved or deleted")
            self._commit(batch, name, running, now)
            self._note_marks()
            if batch.files:
                self._ledger.write_files(batch.files)

    def _commit(self, batch: Batch, name: str, running: float, now: float) -> None:
        with self._database as database:
            database.execute("BEGIN IMMEDIATE")
            if self._marks.is_ahead_of(Marks.of(database)):
                raise sqlite3.DatabaseError("it has been replaced by an earlier copy")
            if read_meta(database, "batch") == name:
                return
            write_batch(database, batch, running)
            meta = {
                "batch": name,
                "running": running,
                "written": now,
                "sent": batch.sent,
                "files": batch.files,
            }
            meta["retained"] = None if batch.retained is None else json.dumps(batch.retained)
            set_meta(database, {key: value for key, value in meta.items() if value is not None})

    def prune(self, before_running: float, most: int) -> int:
        """Delete some of the events that were written before the daemon had run that long, and count them."""
        with self._lock:
            return self._database.execute(
                "DELETE FROM events WHERE id IN (SELECT id FROM events ORDER BY id LIMIT ?) AND running < ?",
                (most, before_running),
            ).rowcount

    def sum_a_day(self, zone: tzinfo | None, after: float, now: float) -> float | None:
        with self._lock:
            return sum_a_day(self._database, zone, after, now)

    def _open(self) -> None:
        self._database = open_sound(self.path.parent, self._device)
        self._inode = self.path.stat().st_ino
        self._note_marks()

    def _note_marks(self) -> None:
        self._marks = Marks.of(self._database)
        self._ledger.write(self._marks)

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()
