"""Every way in which a path can be read as a date and a time of day. It knows no recorder's habits.

Dates and clocks are found apart, anywhere in the path, and then paired. Choosing is left to the caller.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from itertools import product
from pathlib import Path
from typing import NamedTuple

_MONTHS: tuple[str, ...] = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
)
_MONTHS += ("october", "november", "december")
_MONTH_WORDS = {word: number for number, name in enumerate(_MONTHS, 1) for word in (name, name[:3])}
_MONTH_WORDS["sept"] = 9
_FIELDS = {
    "Y": "(?:19|20)[0-9]{2}",
    "y": "[0-4][0-9]",
    "b": f"(?<![a-z])(?:{'|'.join(sorted(_MONTH_WORDS, reverse=True))})(?![a-z])",
}
_AFTERNOON = {"am": False, "pm": True, "上午": False, "下午": True, "午前": False, "午後": True}
_AFTERNOON |= {"오전": False, "오후": True}


def _compile(form: str) -> re.Pattern[str]:
    """A form as a regular expression: %d is two digits, %-d is one or two, and spaces are ignored."""

    def field(code: re.Match[str]) -> str:
        digits = "[0-9]{1,2}(?![0-9])" if code[1] else "[0-9]{2}"
        return f"(?P<{code[2]}>{_FIELDS.get(code[2], digits)})"

    return re.compile(re.sub("%(-?)([A-Za-z])", field, form.replace(" ", "")), re.IGNORECASE)


_MARK, _SAME, _LOOSE = r"(?P<mark>[-_.\s/:])", "(?P=mark)", r"(?:st|nd|rd|th)?[-_.,\s/]{0,2}"
_DATES = [
    _compile(f"(?<![0-9]) {form}")
    for form in (
        r"%Y [-_./\s]? %m [-_./\s]? %d",
        f"%Y {_MARK} %-m {_SAME} %-d",
        r"%Y [y年년]\s?/? %-m [m月월]\s?/? %-d [d日일]",
        f"%Y {_LOOSE} %b {_LOOSE} %-d",
        f"%-d {_LOOSE} %b {_LOOSE} %Y",
        f"%b {_LOOSE} %-d {_LOOSE} %Y",
        f"%-d {_MARK} %b {_SAME} %y (?![0-9])",
        *(f"%-{one} {_MARK} %-{other} {_SAME} %Y" for one, other in ("dm", "md")),
        *(f"%{one} %{other} %Y" for one, other in ("dm", "md")),
        *(f"%{a} %{b} %{c}" for a, b, c in ("ymd", "dmy", "mdy")),
        f"%y {_MARK} %-m {_SAME} %-d",
        *(f"%-{one} {_MARK} %-{other} {_SAME} %y (?![0-9])" for one, other in ("dm", "md")),
    )
]
_TICK = r"(?P<mark>[-_.\s:;：꞉\uf022\uf03a])"
_FRACTION = "(?:[.,](?P<f>[0-9]{1,9}))?"
_FINER = {
    True: re.compile("[.,]?[0-9]{1,9}|[s秒초]"),
    False: re.compile("[-_.:]?[0-5][0-9](?![0-9])(?:[.,][0-9]{1,9})?"),
}
"""What a pattern may leave unread of a clock, by whether it reads the seconds."""
_FOLDERS = r"h?/(?:[^/]+/)*?"
_CLOCKS = [
    _compile(f"{form} (?![0-9])")
    for form in (
        f"%H %M %S {_FRACTION}",
        "%H %M %S (?P<f>[0-9]{3}|[0-9]{6})",
        f"%-H {_TICK} %-M {_SAME} %-S {_FRACTION}",
        r"%-H [h時时시][-_\s]? %-M (?:min|[m分분]) [-_\s]? %-S [s秒초]?",
        f"%H {_FOLDERS} %M [-_.:m/]? %S",
        r"(?<=[0-9]) %H [-_.] %M %S",
        "%H %M",
        r"%-H [-_.:h時时] %M",
        f"%H {_FOLDERS} %M",
        "%H",
    )
]
_EPOCH = re.compile(
    r"(?<![0-9a-f])(1[3-9][0-9]{8})(?:\.([0-9]+)|([0-9]{3}){1,3})?(?![0-9a-z])", re.IGNORECASE
)
_JOINT = re.compile(r"[^a-z0-9]*(?:t|at|[ap]m)?[^a-z0-9]*", re.IGNORECASE)
_HALF = re.compile(r"(?<![a-z])[ap]\.?m(?![a-z])|[上下]午|午[前後]|오[전후]", re.IGNORECASE)
_SUFFIX = re.compile(
    r"(?:[-_.\s]?[ap]\.?m\.?)?"
    r"(?:(?P<z>z)(?![a-z])|[-_\s(]*?(?P<word>(?:utc|gmt)?)\s?"
    r"(?P<sign>[-+−])(?P<hours>[0-9]{1,2})(?:[:._]?(?P<minutes>00|30|45))?(?![0-9]|[-_.][0-9]{2}(?![0-9])))",
    re.IGNORECASE,
)
_ZONE_WORD = re.compile(
    r"(?<![A-Za-z])(?:(?i:utc|gmt)|(?:[PMCE]|AK|A[ECW]|NZ)[SD]T|[CE]ES?T|[BIJKH]ST|MSK)(?![A-Za-z])"
)
_UNREAD = re.compile(
    r"(?<![0-9a-z])[0-2]?[0-9]([-_.:h])[0-5][0-9](?:\1|m)[0-5][0-9](?![0-9])"
    r"|(?<![0-9])[0-3]?[0-9][-_.][0-3]?[0-9][-_.]20[0-9]{2}(?![0-9])"
    r"|(?<![0-9])[0-9]{1,2}(?:[-_.:]?[0-5][0-9])?\s?[ap]m(?![a-z])",
    re.IGNORECASE,
)


class TimeFormat(NamedTuple):
    """The way in which a path writes its time, which all the files of a set must share."""

    order: str
    """The date's fields, in strptime's letters, such as "Ymd". It is "s" for seconds since 1970."""
    clock: str
    """The clock's, with a slash where they lie in different folders."""
    depth: int
    """How many folders above the file's name the time ends."""
    number: int = 0
    """Which of several times in that name it is."""


@dataclass(frozen=True)
class PathTime:
    """One possible reading of a path as a time."""

    style: TimeFormat
    pattern: str
    """In strptime's codes."""
    wall: datetime
    """With no zone."""
    end: int
    """Where it ends in the path."""
    offset: timedelta | None = None
    """From UTC, where the path says."""
    may_be_no_offset: bool = False
    """Its minus and four digits could also be the time at which the recording ends."""
    zone_word: str = ""
    """Such as CEST; or -05, which could also number the file."""
    has_half: bool = False
    """It says am or pm."""
    is_evident: bool = True
    """Its digits could hardly be anything but a time."""

    @property
    def resolution(self) -> float:
        return 1.0 if "S" in self.style.clock else 60.0 if "M" in self.style.clock else 3600.0


def path_text(path: Path) -> str:
    """All of a path that may hold a time."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (it drops .., and follows no link)
    return (path if path.suffix[1:].isdigit() and len(path.suffix) > 4 else path.with_suffix("")).as_posix()


def times_in(path: Path) -> dict[TimeFormat, PathTime]:
    """A path's possible times, by their formats. Of those that use the same digits, the fullest are kept."""
    text = path_text(path)
    found = list(_without_spans(list(_pairs(text))))
    best = [pair.time for pair in found if not any(other.beats(pair) for other in found)]
    for match in _EPOCH.finditer(text):
        seconds = float(f"{match[1]}.{match[2] or match[0][10:] or 0}")
        wall = datetime.fromtimestamp(seconds, timezone.utc).replace(tzinfo=None)
        style = TimeFormat("s", "HMS", text.count("/", match.end()))
        best.append(PathTime(style, "%s", wall, match.end(), timedelta(0)))
    times, seen = {}, Counter[TimeFormat]()
    for time in sorted({(t.style, t.wall, t.end): t for t in best}.values(), key=lambda time: time.end):
        style = time.style._replace(number=seen[time.style])
        seen[time.style] += 1
        times[style] = replace(time, style=style)
    return times


def dates_in(path: Path) -> frozenset[datetime]:
    """The dates that a path plainly holds, with the year first and in full."""
    return frozenset(day for date, day in _dates(path_text(path)) if date.groupdict().get("Y") == date[0][:4])


def holds_a_time(text: str) -> bool:
    """Whether a text plainly holds a time of day, or a date."""
    return _UNREAD.search(text) is not None


def _dates(text: str) -> Iterator[tuple[re.Match[str], datetime]]:
    for start in re.finditer("[0-9]+|[a-zA-Z]{3,9}", text):
        for form in _DATES:
            if date := form.match(text, start.start()):
                parts = date.groupdict()
                month = int(parts["m"]) if "m" in parts else _MONTH_WORDS[parts["b"].lower()]
                with suppress(ValueError):
                    yield date, datetime(int(parts.get("Y") or f"20{parts['y']}"), month, int(parts["d"]))


class _DateAndClock(NamedTuple):
    """A date and a clock that may go together."""

    time: PathTime
    date: range
    clock: range
    rank: tuple[int, ...]
    is_one_stamp: bool
    """The clock has seconds, and stands right beside the date."""

    def beats(self, other: "_DateAndClock") -> bool:
        if self.rank <= other.rank:
            return False
        is_same_name = self.time.style.depth == other.time.style.depth
        if self.is_one_stamp and is_same_name and "*" in other.time.pattern:
            return True
        if self.date == other.date and not set(self.clock) & set(other.clock):
            return not other.time.is_evident
        return bool({*self.date, *self.clock} & {*other.date, *other.clock})


def _pairs(text: str) -> Iterator[_DateAndClock]:
    numbers = [number.start() for number in re.finditer("[0-9]+", text)]
    for date, day in _dates(text):
        runs_on = text[date.end() : date.end() + 1].isdigit()
        for place, form in product([date.end()] if runs_on else numbers, _CLOCKS):
            clock = None if date.start() <= place < date.end() else form.match(text, place)
            if clock and (pair := _pair(text, date, day, clock)):
                yield pair


def _without_spans(pairs: list[_DateAndClock]) -> Iterator[_DateAndClock]:
    """The candidates, less those that mistake a span such as 08.05.00-08.20.00 for a date and a time."""
    for pair in pairs:
        starts = [other.time for other in pairs if other.clock == pair.date and "Y" in other.time.style.order]
        if not starts:
            yield pair
        elif " " in pair.time.pattern or (pair.time.wall - starts[0].wall).seconds > 3 * 3600:
            yield pair._replace(time=replace(pair.time, is_evident=False))


def _pair(text: str, date: re.Match[str], day: datetime, clock: re.Match[str]) -> _DateAndClock | None:
    """A date and a clock as one time, if they are near enough. Shorter ones must be nearer."""
    first, second = (date, clock) if clock.start() >= date.end() else (clock, date)
    between, fields = text[first.end() : second.start()], len(set("HMS") & set(clock.groupdict()))
    is_beside = first.end() <= second.start() and bool(_JOINT.fullmatch(between))
    is_near, has_century, is_split = (
        is_beside and "/" not in between,
        "Y" in date.groupdict(),
        "/" in clock[0],
    )
    if first is clock:
        may_pair = is_near and has_century and fields == 3 and not is_split
    elif has_century:
        may_pair = is_beside or fields > 1
    else:
        may_pair = (is_beside and fields > 1) or (fields == 3 and "/" in between)
    if not may_pair or not (time := _read(text, date, day, clock, first, second)):
        return None
    # Digits alone may number the file: 20270301_0001, or GH010007 in a day's folder.
    is_coded = text[clock.start() - 1].isalpha() or not time.wall.hour
    may_be_a_number = clock[0].isdigit() and (
        not is_near and is_coded if fields == 3 else not is_near or not time.wall.hour
    )
    time = replace(time, is_evident=not may_be_a_number and (fields == 3 or (fields == 2 and not is_split)))
    rank = fields, not is_split, is_beside, has_century, first is date, -len(between) * (not is_beside)
    return _DateAndClock(time, range(*date.span()), range(*clock.span()), rank, is_near and fields == 3)


def _read(
    text: str,
    date: re.Match[str],
    day: datetime,
    clock: re.Match[str],
    first: re.Match[str],
    second: re.Match[str],
) -> PathTime | None:
    parts, name = clock.groupdict(), _name_at(text, clock.end())
    hour, half = _with_half(int(parts["H"]), text, *clock.span())
    try:
        wall = day.replace(hour=hour, minute=int(parts.get("M") or 0), second=int(parts.get("S") or 0))
    except ValueError:
        return None
    wall += timedelta(seconds=float(f"0.{parts.get('f') or 0}"))
    order = "".join(sorted(set(date.groupdict()) - {"mark"}, key=date.start))
    fields = "H" + "/" * ("/" in clock[0]) + "".join(name for name in "MS" if name in parts)
    between = text[first.end() : second.start()]
    pattern = _codes(first) + (between if _JOINT.fullmatch(between) else "*") + _codes(second)
    if half and half.start() >= second.end():
        pattern = f"{pattern.replace('%H', '%I')}{text[second.end() : half.start()]}%p"
    style = TimeFormat(order.replace("b", "m"), fields, text.count("/", second.end()))
    time = PathTime(style, pattern, wall, second.end(), has_half=bool(half))
    return _with_zone(time, _SUFFIX.match(text, second.end()), name, between.upper() == "T")


def with_marks(time: PathTime, text: str, start: int, end: int) -> PathTime:
    """A time that a pattern has read, with any am, pm or zone that stands beside its clock in the path."""
    rest = _FINER["S" in time.style.clock].match(text, end)
    end = rest.end() if rest else end
    hour, _ = _with_half(time.wall.hour, text, start, end)
    time = replace(time, wall=time.wall.replace(hour=hour))
    if time.offset is not None:
        return time
    suffix = _SUFFIX.match(text, end) or _SUFFIX.match(text, time.end)  # The date may come second.
    if suffix and suffix["sign"] == "-" and not suffix["word"] and time.end > suffix.start("sign"):
        suffix = None  # The pattern has another use for it.
    return _with_zone(time, suffix, _name_at(text, end), text[start - 1] == "T")


def _name_at(text: str, end: int) -> str:
    return text[text.rfind("/", 0, end) + 1 :].partition("/")[0]


def _with_half(hour: int, text: str, start: int, end: int) -> tuple[int, re.Match[str] | None]:
    """The hour from 0 to 23 of the clock from `start` to `end`, and any am or pm that belongs to it."""
    begins = text.rfind("/", 0, end) + 1
    halves = _HALF.finditer(text, begins, begins + len(_name_at(text, end)))
    half = min(halves, key=lambda h: max(h.start() - end, start - h.end() + 1), default=None)
    if not half or max(half.start() - end, start - half.end()) > 1 or not 1 <= hour <= 12:
        return hour, None
    return hour % 12 + 12 * _AFTERNOON[half[0].lower().replace(".", "")], half


def _with_zone(time: PathTime, suffix: re.Match[str] | None, name: str, is_iso: bool) -> PathTime:
    if suffix and suffix["z"]:
        return replace(time, offset=timedelta(0))
    if suffix:
        offset = timedelta(hours=int(suffix["hours"]), minutes=int(suffix["minutes"] or 0))
        is_plain = bool(suffix["word"]) or (suffix["sign"] == "+" and len(suffix["hours"]) == 2)
        has_seconds = is_iso or "S" in time.style.clock
        is_real = offset.seconds % 3600 == 0 or offset.seconds // 60 in (150, 210, 570)
        is_western = has_seconds and is_real and len(suffix["hours"]) == 2 and suffix["minutes"] and offset
        if offset <= timedelta(hours=14) and (is_plain or is_western):
            offset *= 1 if suffix["sign"] == "+" else -1
            return replace(time, offset=offset, may_be_no_offset=not is_plain and not is_iso)
        if (
            is_iso
            and len(suffix["hours"]) == 2
            and not suffix["minutes"]
            and 2 <= offset.seconds // 3600 <= 11
        ):
            return replace(time, zone_word=f"-{suffix['hours']}")
    word = _ZONE_WORD.search(name)
    if word and word[0].upper() in ("UTC", "GMT"):
        return replace(time, offset=timedelta(0))
    return replace(time, zone_word=word[0] if word else "")


def _codes(match: re.Match[str]) -> str:
    pattern, place = "", match.start()
    for name in sorted((n for n, own in match.groupdict().items() if own and n != "mark"), key=match.start):
        pattern += re.sub("/.+/", "/*/", match.string[place : match.start(name)]) + f"%{name}"
        place = match.end(name)
    return pattern + match.string[place : match.end()]
