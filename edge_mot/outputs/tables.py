"""Events and totals by interval as rows of text, for CSV files and the terminal."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timezone, tzinfo
from itertools import chain
from typing import Any, NamedTuple

from edge_mot.analytics.totals import passing
from edge_mot.core.event import Event
from edge_mot.outputs.store.history import Row

EVENT_COLUMNS = (
    *("time", "seconds", "device", "camera", "kind", "name", "direction", "class", "track_id"),
    *("dwell", "speed_kmh", "x", "y"),
)
FINER_COLUMNS = ("peak", "median_dwell", "p90_dwell", "mean_speed_kmh", "p85_speed_kmh")


class Origin(NamedTuple):
    """Where and when a recording was made."""

    device: str = ""
    start: float | None = None
    """The first frame's time, in seconds since 1970, if that is known."""
    zone: tzinfo | None = None

    def moment(self, seconds: float) -> datetime | None:
        if self.start is None:
            return None
        return datetime.fromtimestamp(round(self.start + seconds, 3), timezone.utc).astimezone(self.zone)

    def clock(self, seconds: float) -> str:
        """For people: the time on the wall, or else that since the first frame."""
        moment, whole = self.moment(seconds), int(seconds)
        return (
            f"{moment:%Y-%m-%d %H:%M:%S}"
            if moment
            else f"{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}"
        )


def csv_lines(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for row in rows:
        csv.writer(line := io.StringIO(), lineterminator="\n").writerow(row)
        yield line.getvalue()


def as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return "'" * name.startswith(("=", "+", "-", "@")) + name


def event_cells(event: Event, origin: Origin) -> list[str]:
    moment, (x, y) = origin.moment(event.time), event.position or (None, None)
    names = origin.device, event.camera, event.kind, event.name, event.direction, event.class_name
    return [
        *(moment.isoformat(timespec="milliseconds") if moment else "", f"{event.time:.3f}"),
        *(*map(as_text, names), str(event.track_id or "")),
        *(_number(event.dwell, 3), _number(event.speed_kmh, 1), _number(x, 4), _number(y, 4)),
    ]


def count_columns(by_class: bool) -> list[str]:
    what = ["start", "end", "camera", "kind", "name", *["class"] * by_class]
    return [*what, "in", "out", "mean_dwell", "tracked", *FINER_COLUMNS, "device"]


def count_values(row: Row, device: str) -> dict[str, Any]:
    """By their columns' names."""
    timed, gauged = row.went + row.came, passing(row.kind, row.came, row.went)
    return {
        "start": row.start.isoformat(timespec="seconds"),
        "end": row.end.isoformat(timespec="seconds"),
        "camera": row.camera,
        "kind": row.kind,
        "name": row.name,
        "class": row.class_name,
        "in": row.came.count,
        "out": row.went.count,
        "mean_dwell": timed.mean_dwell,
        "tracked": round(row.tracked, 4),
        "peak": row.peak,
        "median_dwell": timed.dwell_percentile(0.5),
        "p90_dwell": timed.dwell_percentile(0.9),
        "mean_speed_kmh": gauged.mean_speed,
        "p85_speed_kmh": gauged.p85_speed,
        "device": device,
    }


def count_cells(row: Row, device: str, *, for_csv: bool = True) -> dict[str, str]:
    cells = {
        key: _number(x, 1) if x is None or isinstance(x, float) else as_text(str(x)) if for_csv else str(x)
        for key, x in count_values(row, device).items()
    }
    if for_csv:
        return cells | {"tracked": f"{row.tracked:.3f}"}
    times = {"start": row.start.isoformat(" ", "minutes"), "end": row.end.isoformat(" ", "minutes")}
    return cells | times | {"tracked": f"{row.tracked:.1%}"}


def count_lines(rows: Iterable[Row], device: str, by_class: bool) -> Iterator[str]:
    """As CSV, with its header."""
    header, cells = count_columns(by_class), (count_cells(row, device) for row in rows)
    return csv_lines(chain([header], ([own[key] for key in header] for own in cells)))


def _number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"
