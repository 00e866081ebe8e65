"""Batches into the state's tables, and events out of them."""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from edge_mot.analytics.totals import Sum
from edge_mot.core.event import Event
from edge_mot.outputs.store.batch import Batch
from edge_mot.outputs.store.schema import WHAT, Values, put, read_meta, select, set_meta
from edge_mot.outputs.store.tallies import TotalKey, add_to_intervals, add_to_totals, note_first_speeds


def write_batch(database: sqlite3.Connection, batch: Batch, running: float) -> None:
    """Inside the caller's transaction."""
    if batch.events:
        last = read_meta(database, "last_event")
        rows = (
            event_row(number, device, running, batch.stretch, time, event)
            for number, (time, device, event) in enumerate(batch.events, last + 1)
        )
        put(database, "events", rows)
        set_meta(database, {"last_event": last + len(batch.events)})
    add_to_intervals(database, batch.tallies(), batch.stretch)
    totals: defaultdict[TotalKey, Sum] = defaultdict(Sum)
    for key, own in batch.sums.items():
        totals[key[1:]] += own
    note_first_speeds(database, totals)
    add_to_totals(database, totals)
    if batch.opened or batch.closed:
        visits = Counter(map(tuple, read_meta(database, "visits"))) - Counter(batch.closed)
        set_meta(database, {"visits": [*visits.elements(), *batch.opened]})
    if batch.next_ids:
        stored = read_meta(database, "next_ids")
        raised = {
            camera: max(int(next_id), stored.get(camera, 1)) for camera, next_id in batch.next_ids.items()
        }
        set_meta(database, {"next_ids": stored | raised})
    if batch.alerts:
        alerts = [alert for alert in read_meta(database, "alerts") if tuple(alert[:2]) not in batch.alerts]
        alerts += [
            (*key, event.class_name, int(event.track_id), event.position)
            for key, event in batch.alerts.items()
            if event.direction == "raised"
        ]
        set_meta(database, {"alerts": alerts})


def event_row(number: int, device: str, running: float, stretch: int, time: float, event: Event) -> Values:
    what = map(str, (event.camera, event.kind, event.name, event.direction, event.class_name))
    figures = map(_plain, (event.dwell, event.speed_kmh, *(event.position or (None, None))))
    return number, str(device), float(running), stretch, float(time), *what, int(event.track_id), *figures


def event_of(row: Values) -> Event:
    time, camera, kind, name, direction, class_name, track_id, dwell, speed, x, y = row[4:]
    position = None if x is None else (x, y)
    return Event(camera, time, kind, name, direction, class_name, track_id, position, dwell, speed)


def read_events(database: sqlite3.Connection, where: str = "1", *values: object) -> Iterator[Event]:
    """In the order of their times."""
    return map(event_of, select(database, "events", f"WHERE {where} ORDER BY time, id", values))


def published_events(database: sqlite3.Connection, after: int, limit: int) -> list[dict[str, Any]]:
    """The events after an ID, oldest first, as consumers get them."""
    events = []
    for row in select(database, "events", "WHERE id > ? ORDER BY id LIMIT ?", (after, limit)):
        number, device, _, _, time, *what, track_id, dwell, speed, x, y = row
        moment = datetime.fromtimestamp(time, timezone.utc).isoformat(timespec="milliseconds")
        event = {"id": number, "time": moment.replace("+00:00", "Z"), "device": device}
        event |= dict(zip(WHAT.split(", "), what, strict=True)) | {"track_id": track_id}
        if (event["kind"], event["direction"]) in (("zone", "out"), ("movement", "in")):
            event["dwell"] = dwell
        if x is not None and y is not None:
            event |= {"position": [round(x, 4), round(y, 4)], "speed_kmh": speed}
        events.append(event)
    return events


def _plain(value: float | None) -> float | None:
    """As SQLite will give it back."""
    return None if value is None or math.isnan(value) else float(value)
