"""Batches into the state's tables, and events out of them."""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from edge_mot.analytics.totals import Sum
from edge_mot.core.event import Event
from edge_mot.outputs.store.batch import Batch, Entry
from edge_mot.outputs.store.heat import add_heat
from edge_mot.outputs.store.schema import WHAT, Values, put, read_meta, select, set_meta
from edge_mot.outputs.store.tallies import TotalKey, add_to_intervals, add_to_totals, note_first_speeds


def write_batch(database: sqlite3.Connection, batch: Batch, running: float) -> None:
    """Inside the caller's transaction."""
    if batch.events:
        first = batch.first_id = read_meta(database, "last_event") + 1
        rows = (event_row(n, running, batch.stretch, entry) for n, entry in enumerate(batch.events, first))
        put(database, "events", rows)
        set_meta(database, {"last_event": first + len(batch.events) - 1})
    add_to_intervals(database, batch.tallies(), batch.stretch)
    add_heat(database, batch.heat, batch.stretch)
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
            (*key, event.class_name, int(event.track_id), event.position, event.shape)
            for key, event in batch.alerts.items()
            if event.direction == "raised"
        ]
        set_meta(database, {"alerts": alerts})


def event_row(number: int, running: float, stretch: int, entry: Entry) -> Values:
    event = entry.event
    what = map(str, (event.camera, event.kind, event.name, event.direction, event.class_name))
    figures = map(_plain, (event.dwell, event.speed_kmh, *(event.position or (None, None))))
    return (
        *(number, str(entry.device), float(running), stretch, float(entry.time), *what, int(event.track_id)),
        *(*figures, event.shape, _plain(event.figure), int(entry.in_metres), int(entry.has_picture)),
    )


def event_of(row: Values) -> Event:
    time, camera, kind, name, way, class_name, track_id, dwell, speed, x, y, shape, figure = row[4:-2]
    position = None if x is None else (x, y)
    return Event(camera, time, kind, name, way, class_name, track_id, position, dwell, speed, shape, figure)


def read_events(database: sqlite3.Connection, where: str = "1", *values: object) -> Iterator[Event]:
    """In the order of their times."""
    return map(event_of, select(database, "events", f"WHERE {where} ORDER BY time, id", values))


def published_events(database: sqlite3.Connection, after: int, limit: int) -> list[dict[str, Any]]:
    """The events after an ID, oldest first, as consumers get them."""
    rows = select(database, "events", "WHERE id > ? ORDER BY id LIMIT ?", (after, limit))
    return list(map(_published, rows))


def _published(row: Values) -> dict[str, Any]:
    number, device, _, _, time, *what, track_id, dwell, speed, x, y, shape, figure, in_metres, pictured = row
    moment = datetime.fromtimestamp(time, timezone.utc).isoformat(timespec="milliseconds")
    event = {"id": number, "time": moment.replace("+00:00", "Z"), "device": device}
    event |= dict(zip(WHAT.split(", "), what, strict=True)) | {"track_id": track_id}
    if (event["kind"], event["direction"]) in (("zone", "out"), ("movement", "in")):
        event["dwell"] = dwell
    if x is not None and y is not None:
        key, decimals = ("metres", 2) if in_metres else ("position", 4)
        event |= {key: [round(x, decimals), round(y, decimals)], "speed_kmh": speed}
    if event["kind"] == "alert":
        event["shape"] = shape
    if event["kind"] in ("alert", "headcount"):
        event["figure"] = int(figure) if figure is not None and figure.is_integer() else figure
    if pictured:
        event["picture"] = f"/api/picture?event={number}"
    return event


def _plain(value: float | None) -> float | None:
    """As SQLite will give it back."""
    return None if value is None or math.isnan(value) else float(value)
