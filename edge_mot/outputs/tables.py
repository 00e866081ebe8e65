"""Events and totals by interval as rows of text, for CSV files and the terminal."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timezone, tzinfo
from typing import NamedTuple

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


def count_cells(row: Row, device: str, *, for_csv: bool = True) -> dict[str, str]:
    """By their columns' names."""
    timed, gauged = row.went + row.came, passing(row.kind, row.came, row.went)
    form = ("T", "seconds") if for_csv else (" ", "minutes")
    names = {
        "camera": row.camera,
        "kind": row.kind,
        "name": row.name,
        "class": row.class_name or "",
        "device": device,
    }
    return {key: as_text(name) if for_csv else name for key, name in names.items()} | {
        "start": row.start.isoformat(*form),
        "end": row.end.isoformat(*form),
        "in": str(row.came.count),
        "out": str(row.went.count),
        "mean_dwell": _number(timed.mean_dwell, 1),
        "tracked": f"{row.tracked:.3f}" if for_csv else f"{row.tracked:.1%}",
        "peak": _number(row.peak, 0),
        "median_dwell": _number(timed.dwell_percentile(0.5), 1),
        "p90_dwell": _number(timed.dwell_percentile(0.9), 1),
        "mean_speed_kmh": _number(gauged.mean_speed, 1),
        "p85_speed_kmh": _number(gauged.p85_speed, 1),
    }


def _number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"
