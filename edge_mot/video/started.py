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
_OFFSET = "(?P<offset>Z|.?UTC|[+-][01][0-9]:?(?:00|30|45))?"
_CLOCK = f"{_TWO('hour')}[-_.:h]?{_TWO('minute')}{_SECOND}(?:.?(?P<half>[AP])M(?![A-Z]))?{_OFFSET}"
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
_LONGEST_SECONDS = 2 * 86_400
_EARLIEST = 946_684_800
"""The year 2000. A camera whose clock was never set says 1970, or 1904."""


class Claim(NamedTuple):
    """A recording's word on its start."""

    time: float
    """Seconds since 1970."""
    source: Literal["name", "metadata"]
    resolution: float = 1.0
    doubt: str = ""
    """Why it could mean the `other` time."""
    other: float = 0.0


def claimed_start(path: Path, zone: tzinfo | None) -> Claim | None:
    """A name is on the site's clock, unless it says UTC. It wins, since exporting rewrites the metadata."""
    return start_in_name(path, zone) or start_in_metadata(path)


def start_in_name(path: Path, zone: tzinfo | None) -> Claim | None:
    matches = [match for form in _NAMES for match in form.finditer(path.stem)]
    matches += filter(None, [_FOLDERS.search(path.absolute().as_posix())])
    claims = [claim for match in matches if (claim := _read(match, zone))]
    if not claims:
        epoch = _EPOCH.search(path.stem)
        return Claim(float(epoch[1]), "name") if epoch else None
    first = claims[0]
    if not 0 <= claims[-1].time - first.time <= _LONGEST_SECONDS:  # Or the second is its end.
        return first._replace(doubt="it holds two times", other=claims[-1].time)
    return first


def _read(match: re.Match[str], zone: tzinfo | None) -> Claim | None:
    parts = match.groupdict()
    orders = [(parts.get("month"), parts.get("day"))]
    if "first" in parts:
        orders = [(parts["other"], parts["first"]), (parts["first"], parts["other"])]
    readings, hour = [], int(parts["hour"])
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half.upper() == "P")
    for month, day in dict.fromkeys(orders):
        with suppress(ValueError):
            text = f"{parts['year']}-{month}-{day}T{hour:02}:{parts['minute']}:{parts['second'] or '00'}"
            readings.append(datetime.fromisoformat(text).replace(tzinfo=_zone_in(match) or zone))
    if not readings:
        return None
    claim = Claim(readings[0].timestamp(), "name", 1.0 if parts["second"] else 60.0)
    if len(readings) > 1:
        return claim._replace(
            doubt="its day and its month could be either way round", other=readings[1].timestamp()
        )
    if (other := readings[0].replace(fold=1).timestamp()) != claim.time:
        return claim._replace(doubt="summer time began or ended in that hour", other=other)
    return claim


def _zone_in(match: re.Match[str]) -> tzinfo | None:
    """Outside an ISO time, a minus and four digits are the end of the recording, or its number."""
    offset = (match.groupdict().get("offset") or "").upper()
    if not offset or (offset[0] == "-" and offset[1].isdigit() and "T" not in match[0]):
        return None
    return datetime.strptime(offset if offset[-1].isdigit() else "Z", "%z").tzinfo


def start_in_metadata(path: Path) -> Claim | None:
    with suppress(EdgeMotError, KeyError, ValueError), ExitStack() as held:
        if path.is_file():
            text = open_file(path, held).metadata["creation_time"]
            time = datetime.fromisoformat(text[:19]).replace(tzinfo=timezone.utc).timestamp()
            return Claim(time, "metadata") if time > _EARLIEST else None
    return None
