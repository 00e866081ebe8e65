"""Batches into the state's tables, and events out of them."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import astuple
from datetime import datetime, timezone
from typing import Any

from edge_mot.analytics.spread import merged
from edge_mot.analytics.totals import Sum
from edge_mot.core.event import Event
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.days import unlist_days
from edge_mot.outputs.store.schema import SUMS, WHAT, read_meta, set_meta

_ADD = "ON CONFLICT DO UPDATE SET " + ", ".join(
    f"{name} = merged({name}, excluded.{name})"
    if name in ("dwells", "speeds")
    else f"{name} = {name} + excluded.{name}"
    for name in SUMS.split(", ")
)
_EVENT = f"time, {WHAT}, track_id, dwell, speed, x, y"


def write_batch(database: sqlite3.Connection, batch: Batch, running: float) -> None:
    """Inside the caller's transaction."""
    database.executemany(
        f"INSERT INTO events (device, running, {_EVENT}) VALUES ({_marks(13)})",
        [
            (
                *(device, running, time, e.camera, e.kind, e.name, e.direction, e.class_name),
                *(int(e.track_id), e.dwell, e.speed_kmh, *(e.position or (None, None))),
            )
            for time, device, e in batch.events
        ],
    )
    add_to_buckets(database, batch)
    touched = (
        [key[0] for key in batch.sums] + [key[0] for key in batch.tracked] + [key[0] for key in batch.peaks]
    )
    unlist_days(database, (bucket for bucket in touched if bucket is not None))
    database.executemany(
        f"INSERT INTO totals VALUES ({_marks(12)}) {_ADD}",
        [(*key[1:], *_values(own)) for key, own in batch.sums.items()],
    )
    database.executemany(
        "DELETE FROM visits WHERE rowid = "
        "(SELECT min(rowid) FROM visits WHERE (camera, zone, class, track_id) = (?, ?, ?, ?))",
        batch.closed,
    )
    database.executemany("INSERT INTO visits VALUES (?, ?, ?, ?)", batch.opened)
    database.executemany(
        "INSERT INTO tracked VALUES (?, ?, ?, ?, ?, NULL) "
        "ON CONFLICT DO UPDATE SET seconds = seconds + excluded.seconds",
        [(*key, seconds) for key, seconds in batch.tracked.items()],
    )
    database.executemany(
        "INSERT INTO tracked VALUES (?, ?, 'zone', ?, 0, ?) "
        "ON CONFLICT DO UPDATE SET peak = max(coalesce(peak, 0), excluded.peak)",
        [(*key, peak) for key, peak in batch.peaks.items()],
    )
    database.executemany(
        "INSERT INTO track_ids VALUES (?, ?) ON CONFLICT DO UPDATE SET next = max(next, excluded.next)",
        batch.next_ids.items(),
    )
    if batch.alerts:
        latest = {(event.camera, event.name): event for event in raised_alerts(database)} | batch.alerts
        raised = [
            (*key, e.class_name, e.track_id, e.position)
            for key, e in latest.items()
            if e.direction == "raised"
        ]
        set_meta(database, {"alerts": json.dumps(raised)})


def add_to_buckets(database: sqlite3.Connection, batch: Batch, unless_there: bool = False) -> None:
    database.executemany(
        f"INSERT INTO buckets VALUES ({_marks(13)}) {'ON CONFLICT DO NOTHING' if unless_there else _ADD}",
        [(*key, *_values(own)) for key, own in batch.sums.items() if key[0] is not None],
    )


def raised_alerts(database: sqlite3.Connection) -> list[Event]:
    """The events that raised them, with no time."""
    return [
        Event(camera, 0, "alert", name, "raised", class_name, track_id, at and (at[0], at[1]))
        for camera, name, class_name, track_id, at in json.loads(read_meta(database, "alerts"))
    ]


def read_events(database: sqlite3.Connection, where: str = "1", *values: object) -> Iterator[Event]:
    """In the order of their times."""
    rows = database.execute(f"SELECT {_EVENT} FROM events WHERE {where} ORDER BY time, id", values)
    for time, camera, kind, name, direction, class_name, track_id, dwell, speed, x, y in rows:
        position = None if x is None else (x, y)
        yield Event(camera, time, kind, name, direction, class_name, track_id, position, dwell, speed)


def published_events(database: sqlite3.Connection, after: int, limit: int) -> list[dict[str, Any]]:
    """The events after an ID, oldest first, as consumers get them."""
    query = f"SELECT id, device, {_EVENT} FROM events WHERE id > ? ORDER BY id LIMIT ?"
    events = []
    for number, device, time, *what, track_id, dwell, speed, x, y in database.execute(query, (after, limit)):
        moment = datetime.fromtimestamp(time, timezone.utc).isoformat(timespec="milliseconds")
        event = {"id": number, "time": moment.replace("+00:00", "Z"), "device": device}
        event |= dict(zip(WHAT.split(", "), what, strict=True)) | {"track_id": track_id}
        if (event["kind"], event["direction"]) in (("zone", "out"), ("movement", "in")):
            event["dwell"] = dwell
        if x is not None and y is not None:
            event |= {"position": [round(x, 4), round(y, 4)], "speed_kmh": speed}
        events.append(event)
    return events


def _values(own: Sum) -> tuple[Any, ...]:
    return *astuple(own)[:-2], merged(own.dwells, ""), merged(own.speeds, "")


def _marks(count: int) -> str:
    return ", ".join("?" * count)
