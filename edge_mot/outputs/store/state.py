"""The SQLite file: events, totals, open visits, ID sequences and the broker's cursor."""

import fcntl
import json
import sqlite3
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from edge_mot.analytics.totals import Sum, Totals
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.event import Event
from edge_mot.outputs.store.batch import Batch

STATE_FORMAT = 1
STATE_FILE = "state.sqlite"
LARGEST_ID = 2**63 - 1

_SUMS = "count INTEGER NOT NULL, timed INTEGER NOT NULL, dwell REAL NOT NULL"
_WHAT = ", ".join(f"{column} TEXT NOT NULL" for column in ("camera", "kind", "name", "direction", "class"))
_SCHEMA = f"""
BEGIN;
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, device TEXT NOT NULL,
    {_WHAT}, track_id INTEGER NOT NULL, dwell REAL, running REAL NOT NULL);
CREATE TABLE totals ({_WHAT}, {_SUMS}, PRIMARY KEY (camera, kind, name, direction, class)) WITHOUT ROWID;
CREATE TABLE buckets (start INTEGER NOT NULL, {_WHAT}, {_SUMS},
    PRIMARY KEY (start, camera, kind, name, direction, class)) WITHOUT ROWID;
CREATE TABLE tracked (start INTEGER, camera TEXT, kind TEXT, name TEXT, seconds REAL NOT NULL,
    PRIMARY KEY (start, camera, kind, name)) WITHOUT ROWID;
CREATE TABLE visits (camera TEXT NOT NULL, zone TEXT NOT NULL, class TEXT NOT NULL,
    track_id INTEGER NOT NULL);
CREATE TABLE track_ids (camera TEXT PRIMARY KEY, next INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO meta VALUES ('identity', '{{identity}}'),
    ('running', 0.0), ('written', 0.0), ('sent', 0), ('batch', ''), ('retained', '[]');
PRAGMA user_version = {STATE_FORMAT};
COMMIT;
"""
_ADD = "ON CONFLICT DO UPDATE SET count = count + ?, timed = timed + ?, dwell = dwell + ?"


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into a user's."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise EdgeMotError(f"cannot use {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise EdgeMotError(f"{path} is damaged ({error}): restore a copy, or move it away") from error


def check_format(database: sqlite3.Connection, path: Path) -> None:
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > STATE_FORMAT:
        raise EdgeMotError(
            f"{path} has format {found}, and this edge-mot reads up to {STATE_FORMAT}: upgrade it"
        )
    if found < 1:
        raise EdgeMotError(f"{path} is not edge-mot's: move it away, or choose another state_dir")


class State:
    """The one daemon's hold on a state folder. Any thread may call it, and may then wait for the disk."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / STATE_FILE
        self._lock = threading.Lock()
        with ExitStack() as stack, explaining(self.path):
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
            self._database = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
            stack.callback(self._database.close)
            # Unlike a write-ahead log, a kept journal needs no new space to open the file or to prune it.
            self._database.executescript("PRAGMA journal_mode = PERSIST; PRAGMA synchronous = FULL")
            if not self._rows("SELECT 1 FROM sqlite_master"):
                self._database.executescript(_SCHEMA.format(identity=uuid.uuid4().hex))
            check_format(self._database, self.path)
            self._stack = stack.pop_all()

    def close(self) -> None:
        with self._lock:
            self._stack.close()

    def meta(self, key: str) -> Any:
        """The file's `identity`, seconds of `running`, when it was `written`, or the last event `sent`."""
        return self._rows("SELECT value FROM meta WHERE key = ?", key)[0][0]

    def totals(self) -> defaultdict[str, Totals]:
        totals: defaultdict[str, Totals] = defaultdict(Totals)
        for row in self._rows("SELECT * FROM totals"):
            totals[row[0]].sums[row[1:5]] = Sum(*row[5:])
        return totals

    def visits(self) -> dict[str, list[Event]]:
        """Each camera's entries that have had no exit. They have no time, since the clock may be wrong."""
        visits: dict[str, list[Event]] = {}
        for camera, zone, class_name, track_id in self._rows("SELECT * FROM visits"):
            visits.setdefault(camera, []).append(Event(camera, 0, "zone", zone, "in", class_name, track_id))
        return visits

    def retained(self) -> list[str]:
        """The topics that the broker may be keeping."""
        return list(json.loads(self.meta("retained")))

    def next_ids(self) -> dict[str, int]:
        """For each camera, a track ID above every one that it has given."""
        return dict(self._rows("SELECT * FROM track_ids"))

    def last_event(self) -> int:
        return int(
            self._rows("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'")[0][0]
        )

    def events(self, after: int, limit: int) -> list[dict[str, Any]]:
        """The events after an ID, oldest first, as they are published."""
        names = ("id", "time", "device", "camera", "kind", "name", "direction", "class", "track_id", "dwell")
        rows = self._rows(
            f"SELECT {', '.join(names)} FROM events WHERE id > ? ORDER BY id LIMIT ?", after, limit
        )
        events = [dict(zip(names, row, strict=True)) for row in rows]
        for event in events:
            time = datetime.fromtimestamp(event["time"], timezone.utc)
            event["time"] = time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
            if (event["kind"], event["direction"]) != ("zone", "out"):
                del event["dwell"]
        return events

    def write(self, batch: Batch, name: str, running: float, now: float) -> None:
        """Commit a batch. Try it again under the same name: a failed sync may yet have reached the disk."""
        with self._lock, self._database as database:
            database.execute("BEGIN IMMEDIATE")
            if database.execute("SELECT value FROM meta WHERE key = 'batch'").fetchone() == (name,):
                return
            database.executemany(
                "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(*row, running) for row in batch.events],
            )
            sums = [(*key, *(own.count, own.timed, own.dwell) * 2) for key, own in batch.sums.items()]
            database.executemany(
                f"INSERT INTO buckets VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) {_ADD}",
                [row for row in sums if row[0] is not None],
            )
            database.executemany(
                f"INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?, ?) {_ADD}", [row[1:] for row in sums]
            )
            database.executemany(
                "DELETE FROM visits WHERE rowid = "
                "(SELECT min(rowid) FROM visits WHERE (camera, zone, class, track_id) = (?, ?, ?, ?))",
                batch.closed,
            )
            database.executemany("INSERT INTO visits VALUES (?, ?, ?, ?)", batch.opened)
            database.executemany(
                "INSERT INTO tracked VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET seconds = seconds + excluded.seconds",
                [(*key, seconds) for key, seconds in batch.tracked.items()],
            )
            database.executemany("REPLACE INTO track_ids VALUES (?, ?)", batch.next_ids.items())
            meta = {"batch": name, "running": running, "written": now, "sent": batch.sent}
            meta["retained"] = None if batch.retained is None else json.dumps(batch.retained)
            database.executemany(
                "REPLACE INTO meta VALUES (?, ?)", [item for item in meta.items() if item[1] is not None]
            )

    def prune(self, before_running: float, most: int) -> int:
        """Delete some of the events that were written before the daemon had run that long, and count them."""
        with self._lock:
            return self._database.execute(
                "DELETE FROM events WHERE id IN (SELECT id FROM events ORDER BY id LIMIT ?) AND running < ?",
                (most, before_running),
            ).rowcount

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()
