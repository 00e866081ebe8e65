"""Events and totals by interval as rows of text, for CSV files and the terminal."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timezone, tzinfo
from itertools import chain
from typing import Any, NamedTuple

from edge_mot.analytics.totals import SPEED_KEYS, speed_figures
from edge_mot.core.event import Event, speed_text
from edge_mot.outputs.store.history import Row

EVENT_COLUMNS = (
    *("time", "seconds", "device", "camera", "kind", "name", "direction", "class", "track_id"),
    *("dwell", "speed_kmh", "x", "y", "shape", "figure", "x_metres", "y_metres"),
)
FINER_COLUMNS = ("peak", "median_dwell", "p90_dwell", *SPEED_KEYS, "left")


class Origin(NamedTuple):
    """Where and when a recording was made."""

    device: str = ""
    start: float | None = None
    """The first frame's time, in seconds since 1970, if that is known."""
    zone: tzinfo | None = None
    areas: Collection[str] = ()
    """The names of those whose events have their positions in metres."""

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
    moment, nowhere = origin.moment(event.time), (None, None)
    position = event.position or nowhere
    fractions, metres = (nowhere, position) if event.camera in origin.areas else (position, nowhere)
    names = origin.device, event.camera, event.kind, event.name, event.direction, event.class_name
    return [
        *(moment.isoformat(timespec="milliseconds") if moment else "", f"{event.time:.3f}"),
        *(*map(as_text, names), str(event.track_id or "")),
        *(_number(event.dwell, 3), speed_text(event.speed_kmh), *(_number(part, 4) for part in fractions)),
        *(as_text(event.shape or ""), "" if event.figure is None else f"{event.figure:.10g}"),
        *(_number(part, 2) for part in metres),
    ]


def count_columns(by_class: bool) -> list[str]:
    what = ["start", "end", "camera", "kind", "name", *["class"] * by_class]
    # Spreadsheets refer to columns by their places, so new ones go at the end.
    return [*what, "in", "out", "mean_dwell", "tracked", *FINER_COLUMNS[:5], "device", *FINER_COLUMNS[5:]]


def count_values(row: Row, device: str) -> dict[str, Any]:
    """By their columns' names."""
    timed, speeds = row.went + row.came, dict.fromkeys(SPEED_KEYS)
    if timed.with_speed or (row.has_speed and row.tracked):
        speeds |= speed_figures(row.kind, row.came, row.went)
    return {
        "start": row.start.isoformat(timespec="seconds"),
        "end": row.end.isoformat(timespec="seconds"),
        "camera": row.camera,
        "kind": row.kind,
        "name": row.name,
        "class": row.class_name,
        "in": row.counts[0],
        "out": row.counts[1],
        "mean_dwell": timed.mean_dwell,
        "tracked": round(row.tracked, 4),
        "peak": row.peak,
        "median_dwell": timed.dwell_percentile(0.5),
        "p90_dwell": timed.dwell_percentile(0.9),
        "device": device,
        **speeds,
        "left": row.left,
    }


def count_cells(row: Row, device: str, *, for_csv: bool = True) -> dict[str, str]:
    cells = {}
    for key, value in count_values(row, device).items():
        if value is None or isinstance(value, float):
            cells[key] = speed_text(value) if key.endswith("_kmh") else _number(value, 1)
        else:
            cells[key] = as_text(str(value)) if for_csv else str(value)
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
