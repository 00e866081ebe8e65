"""Times as users type them, and the intervals between them on a site's own clock."""

import bisect
import math
import re
from datetime import date, datetime, timedelta, timezone, tzinfo

from edge_mot.core.errors import EdgeMotError

BUCKET_SECONDS = 300
"""Totals are kept for each five minutes, which every time zone's offset is a multiple of."""
DAY = 86_400
_MOST_INTERVALS = 120_000


def local(moment: float, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(moment, timezone.utc).astimezone(zone)


def parse_step(every: str) -> int | str:
    """Seconds for parts of a day, or else "day", "week" or "month"."""
    word = every.strip().lower()
    word = {"hour": "1h", "1d": "day", "24h": "day", "1w": "week"}.get(word, word)
    if word in ("day", "week", "month"):
        return word
    match = re.fullmatch(r"([1-9][0-9]{0,3}) ?(m|min|h)", word)
    seconds = int(match[1]) * (3600 if match[2] == "h" else 60) if match else 1
    if seconds % BUCKET_SECONDS or DAY % seconds:
        raise EdgeMotError(
            f"--every takes hour, day, week, month, or a multiple of 5m that divides a day, not {every!r}"
        )
    return seconds


def parse_time(option: str, text: str, zone: tzinfo | None) -> float:
    try:
        moment = datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00"))
        if moment.year >= 1970:
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError):
        pass
    raise EdgeMotError(f"{option} takes a date such as 2027-03-31, or 2027-03-31T14:00, not {text!r}")


def interval_edges(start: float, end: float, step: int | str, zone: tzinfo | None) -> list[int]:
    """The intervals' bounds, from the last at or before `start` to the first at or after `end`."""
    if (end - start) / (step if isinstance(step, int) else DAY) > _MOST_INTERVALS:
        raise EdgeMotError(
            f"that is over {_MOST_INTERVALS:,} intervals: give a later --since, or a longer --every"
        )

    def midnight(day: date) -> int:
        return int(datetime(day.year, day.month, day.day, tzinfo=zone).timestamp())

    edges: list[int] = []
    day = local(start, zone).date() - timedelta(31)
    while not edges or edges[-1] < end:
        if isinstance(step, int):  # By the clock on the wall, on which a day may have 23 or 25 hours.
            for moment in range(midnight(day), midnight(day + timedelta(1)), math.gcd(step, 1800)):
                wall = local(moment, zone)
                if (wall.hour * 3600 + wall.minute * 60) % step == 0:
                    edges.append(moment)
        elif {"day": True, "week": day.weekday() == 0, "month": day.day == 1}[step]:
            edges.append(midnight(day))
        day += timedelta(1)
    return edges[bisect.bisect(edges, start) - 1 : bisect.bisect_left(edges, end) + 1]
