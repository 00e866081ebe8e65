"""When a recording says that it began: by its name, or else by its metadata."""

import re
from contextlib import ExitStack, suppress
from datetime import datetime, timezone, tzinfo
from pathlib import Path
from typing import Literal, NamedTuple

from edge_mot.core.errors import EdgeMotError
from edge_mot.video.container import open_file

_YEAR, _GAP = "(?P<year>(?:19|20)[0-9]{2})", "[-_. ]"
_TWO = "(?P<{}>[0-9]{{2}})".format
_SECOND = f"(?:[-_.:m]?{_TWO('second')}(?:[.,]?[0-9]{{3}})?)?"
_CLOCK = f"{_TWO('hour')}[-_.:h]?{_TWO('minute')}{_SECOND}(?P<utc>Z|.?UTC)?"
_DATE = f"{_YEAR}{_GAP}?{_TWO('month')}{_GAP}?{_TWO('day')}"
_NAMES = [
    re.compile(f"(?<![0-9]){form}(?![0-9])", re.IGNORECASE)
    for form in (
        f"{_DATE}(?:T|{_GAP}*|.at.){_CLOCK}",
        f"{_TWO('first')}{_GAP}{_TWO('other')}{_GAP}{_YEAR}(?:T|{_GAP}+){_CLOCK}",
    )
]
_FOLDERS = re.compile(f"/{_DATE}/(?:[^/]+/)*{_TWO('hour')}[-_.]{_TWO('minute')}[-_.]{_TWO('second')}[^/]*$")
"""A folder for each day, as in 2027-03-01/001/dav/08/08.00.00-08.15.00.dav."""
_EPOCH = re.compile("(?<![0-9])(1[4-9][0-9]{8})(?:[0-9]{3})?(?![0-9])")
_EARLIEST = 946_684_800
"""The year 2000. A camera whose clock was never set says 1970, or 1904."""


class Claim(NamedTuple):
    """A recording's word on its start."""

    time: float
    """Seconds since 1970."""
    source: Literal["name", "metadata"]
    resolution: float = 1.0
    doubt: str = ""
    """Why it could mean another time."""


def claimed_start(path: Path, zone: tzinfo | None) -> Claim | None:
    """A name is on the site's clock, unless it says UTC. It wins, since exporting rewrites the metadata."""
    return start_in_name(path, zone) or start_in_metadata(path)


def start_in_name(path: Path, zone: tzinfo | None) -> Claim | None:
    matches = [match for form in _NAMES for match in form.finditer(path.stem)]
    for match in filter(None, [*matches, _FOLDERS.search(path.absolute().as_posix())]):
        parts = match.groupdict()
        orders = [(parts.get("month"), parts.get("day"))]
        if "first" in parts:
            orders = [(parts["other"], parts["first"]), (parts["first"], parts["other"])]
        readings = []
        for month, day in dict.fromkeys(orders):
            with suppress(ValueError):
                numbers = parts["year"], month, day, parts["hour"], parts["minute"], parts["second"] or 0
                year, *rest = (int(str(number)) for number in numbers)
                readings.append(datetime(year, *rest, tzinfo=timezone.utc if parts.get("utc") else zone))  # type: ignore[arg-type, misc]
        if readings:
            time, doubt = readings[0].timestamp(), ""
            if len(readings) > 1:
                doubt = "its day and its month could be either way round"
            elif readings[0].replace(fold=1).timestamp() != time:
                doubt = "summer time began or ended in that hour"
            return Claim(time, "name", 1.0 if parts["second"] else 60.0, doubt)
    epoch = _EPOCH.search(path.stem)
    return Claim(float(epoch[1]), "name") if epoch else None


def start_in_metadata(path: Path) -> Claim | None:
    with suppress(EdgeMotError, KeyError, ValueError), ExitStack() as held:
        if path.is_file():
            text = open_file(path, held).metadata["creation_time"]
            time = datetime.fromisoformat(text[:19]).replace(tzinfo=timezone.utc).timestamp()
            return Claim(time, "metadata") if time > _EARLIEST else None
    return None
