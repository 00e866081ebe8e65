"""The starts that a user gives: by a pattern for the paths, or in a CSV file."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from pathlib import Path, PurePosixPath
from zoneinfo import ZoneInfo, available_timezones

from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.survey.path_times import PathTime, TimeFormat, times_in, with_marks
from edge_mot.offline.survey.recordings import Recording, StartTime
from edge_mot.offline.survey.summer_time import both_times

_CODES = dict.fromkeys("mdHIMS", "[0-9]{1,2}") | dict.fromkeys("bBaA", "[a-z]{3,9}")
_CODES |= {"Y": "[0-9]{4}", "y": "[0-9]{2}", "j": "[0-9]{1,3}", "f": "[0-9]{1,6}", "p": "[ap]m"}
_CODES |= {"z": "Z|[-+][0-9]{2}:?[0-9]{2}", "Z": "UTC|GMT", "s": "[0-9]{9,10}"}
_STYLE = TimeFormat("", "HMS", 0)
_LARGEST_CSV = 1 << 26
_EXAMPLE = "such as gate/0001.mp4,2027-03-01 08:00:00"


def parse_zone(text: str) -> tzinfo:
    with suppress(ValueError):
        if zone := datetime.strptime(text, "%z").tzinfo:
            return zone
    for name in available_timezones():
        if name.lower() == text.lower():
            return ZoneInfo(name)
    raise EdgeMotError(f"--recorder-zone takes a zone such as UTC, Europe/Paris or +01:00, not {text!r}")


def read_pattern(pattern: str, path: Path, start: datetime | None) -> PathTime | None:
    """The time that `--pattern` finds in a path, with any missing date taken from `start`.

    The pattern may fit anywhere in the path, and the file's name is tried first.
    """
    form, codes = _compile(pattern)
    text = path.absolute().as_posix()
    if not set(codes) & set("Yys") and start is None:
        raise EdgeMotError("--pattern has no year (%Y or %y), so give --start too")
    fits = []
    for match in filter(None, (form.match(text, place) for place in range(len(text)))):
        with suppress(ValueError):
            fits.append(
                (match, _moment(dict(reversed(list(zip(codes, match.groups(), strict=True)))), start))
            )
    if not fits:
        return None
    fits.sort(key=lambda fit: (text.count("/", fit[0].end()), text.count("/", fit[0].start())))
    match, moment = fits[0]
    for other, _ in fits if "*" not in pattern.strip("*") else ():
        if other.end() > match.start() and "/" in text[other.start() : match.start()]:
            raise EdgeMotError(
                f"--pattern {pattern} fits both {other[0]} and {match[0]} in {text}: add some of the text "
                "that comes before or after the time"
            )
    style = _STYLE._replace(clock="HM") if "M" in codes and "S" not in codes else _STYLE
    offset = timedelta(0) if "Z" in codes else moment.utcoffset()
    time = PathTime(style, pattern, moment.replace(tzinfo=None), match.end(), offset)
    if "s" not in codes:
        clock = [match.span(group) for group, code in enumerate(codes, 1) if code in "HIMSf"]
        time = with_marks(time, text, min(clock)[0], max(clock)[1])
    return replace(time, end=match.end(len(codes)))


def _moment(values: dict[str, str], start: datetime | None) -> datetime:
    if "s" in values:
        return datetime.fromtimestamp(float(f"{values['s']}.{values.get('f', 0)}"), timezone.utc)
    form = " ".join(f"%{code}" for code in values)
    if start is None or set(values) & set("Yy"):
        return datetime.strptime(" ".join(values.values()), form)
    # The first such time that is not well before the start.
    has_day = bool(set(values) & set("dj"))
    lacking = "%Y" if set(values) & set("mbBj") else "%Y %m" if has_day else "%Y %m %d"
    for days in range(367):
        with suppress(ValueError):
            text = " ".join([(start + timedelta(days)).strftime(lacking), *values.values()])
            moment = datetime.strptime(text, f"{lacking} {form}")
            if moment.replace(tzinfo=None) > start.replace(tzinfo=None) - timedelta(
                hours=14 if has_day else 1
            ):
                return moment
    raise ValueError


@lru_cache
def _compile(pattern: str) -> tuple[re.Pattern[str], str]:
    """A regular expression that extracts each code's text for strptime, and the codes in order."""
    form, codes = "", ""
    spelled = re.sub(r"\*+", "*", pattern).strip("*").replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S")
    pieces = re.findall("%-?.?|.", spelled, re.DOTALL)
    for piece, following in zip(pieces, [*pieces[1:], ""], strict=False):
        if piece == "%%" or piece[0] != "%":
            form += {"*": ".*?", "?": "."}.get(piece) or re.escape(piece[0])
        elif (code := piece[-1]) in _CODES:
            own = _CODES[code]
            if own.startswith("[0-9]"):
                is_packed = following[:1] == "%" and _CODES.get(following[-1], "").startswith("[0-9]")
                own = (
                    own.replace("{1,", "{").replace("{6}", "{1,6}")
                    if is_packed or form.endswith("})")
                    else own
                )
                own = "(?<![0-9])" * (not form or form.endswith(".*?")) + own
            may_run_on = code in "fs" or (code == "S" and form.endswith("})"))  # Into a fraction.
            form, codes = f"{form}({own})", codes + code
            form += "(?![0-9])" * (own.endswith("}") and following in ("", "*") and not may_run_on)
        else:
            raise EdgeMotError(
                f"--pattern has {piece}; it takes {' '.join(f'%{code}' for code in _CODES)} and *"
            )
    if not set(codes) & set("HIs"):
        raise EdgeMotError("--pattern needs the time of day, as in '%Y-%m-%d/%H/*/%M.%S'")
    if "I" in codes and "p" not in codes:
        raise EdgeMotError("--pattern has %I, which needs %p for am or pm; for hours from 0 to 23, write %H")
    if "p" in codes:  # With %H, strptime would ignore it.
        codes = codes.replace("H", "I")
    if spelled.count("*") > 4:
        raise EdgeMotError("--pattern has more than four *; one stands for any text, folders included")
    return re.compile(form, re.IGNORECASE), codes


def read_starts(
    table: Path, recordings: Sequence[Recording], zone: tzinfo | None, note: Callable[[str], None]
) -> dict[Path, StartTime]:
    """The starts of the recordings that the file lists, each by its name or by the end of its path."""
    by_name: defaultdict[str, list[Path]] = defaultdict(list)
    for one in recordings:
        for name in {_plain(one.path.name), _plain(one.path.stem)}:
            by_name[name].append(one.path)
    rows, strangers = [], []
    for line, name, times in _rows(table, by_name):
        if len(paths := _named(name, by_name)) > 1:
            raise EdgeMotError(
                f"{table}, line {line}: {name} may be {paths[0]} or {paths[1]}; add its folder"
            )
        rows += [(line, path, times) for path in paths]
        strangers += [f"{table}, line {line}: {name} is not among the recordings"] * (not paths)
    if strangers and len(rows) < len(recordings):
        raise EdgeMotError(strangers[0])
    if strangers:
        note(f"{len(strangers)} rows of {table} are of other files")
    if not rows:
        raise EdgeMotError(f"{table} has no rows of file and start, {_EXAMPLE}")
    # The order of day and month is one for the whole file.
    orders = {order for _, _, times in rows for order in times} - {"Ymd", "s"}
    orders = {order for order in orders if all({order, "Ymd", "s"} & set(times) for _, _, times in rows)}
    start_times: dict[Path, StartTime] = {}
    for line, path, times in rows:
        fitting = {(t.wall, t.offset): t for order, t in times.items() if order in {*orders, "Ymd", "s"}}
        if len(fitting) != 1:
            raise EdgeMotError(
                f"{table}, line {line}: its day and its month could be either way round; write the year first"
            )
        [time] = fitting.values()
        early, late = both_times(time.wall, zone if time.offset is None else timezone(time.offset))
        if early != late or time.zone_word:
            why = (
                f"{time.zone_word} may be one of several zones"
                if early == late
                else "summer time began or ended in that hour"
            )
            raise EdgeMotError(f"{table}, line {line}: {why}; add the offset, as in {time.wall:%F %T}+01:00")
        start_time = StartTime(early, f"{table.name}, line {line}", time.resolution)
        if start_times.setdefault(path, start_time).time != early:
            raise EdgeMotError(f"{table}, line {line}: {path.name} has another start in an earlier line")
    return start_times


def _rows(table: Path, by_name: dict[str, list[Path]]) -> Iterator[tuple[int, str, dict[str, PathTime]]]:
    """Each line's number, its file, and the readings of its start. Titles and headers have neither."""
    try:
        with table.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_LARGEST_CSV + 1)
    except OSError as error:
        raise EdgeMotError(f"cannot read {table}: {error.strerror}") from None
    if "\0" in text or len(text) > _LARGEST_CSV:
        raise EdgeMotError(f"{table} is not a UTF-8 CSV file of up to 64 MB; save it as CSV UTF-8")
    separator = max(",;\t|", key=lambda mark: (sum(mark in line for line in text.splitlines()), mark != ","))
    column, has_rows = None, False
    reader = csv.reader(text.splitlines(), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            name = next((cell for cell in cells if _is_a_file(cell, by_name)), None)
            if name is None and has_rows and len(cells) > 1 and _times_in_cell(" ".join(cells[1:])):
                name = cells[0] or None
            if name is None or cells[0].startswith("#"):
                starts = [n for n, cell in enumerate(cells) if re.match("(start|beg[ia]n)", cell, re.I)]
                column = starts[0] if len(starts) == 1 else column
                continue
            others = [cell for cell in cells if cell and cell != name]
            tries = [*cells[column : column + 1]] if column is not None else []
            times = next(filter(None, map(_times_in_cell, [*tries, " ".join(others)])), None)
            if not times:
                raise EdgeMotError(
                    f"{table}, line {reader.line_num}: {separator.join(others)[:60]!r} is not one date and "
                    "time, such as 2027-03-01 08:00:00"
                )
            has_rows = True
            yield reader.line_num, name, times
    except csv.Error as error:
        raise EdgeMotError(f"{table}, line {reader.line_num}: {error}") from None


def _is_a_file(cell: str, by_name: dict[str, list[Path]]) -> bool:
    has_suffix = re.fullmatch(r"[^#].*\.([a-z][a-z0-9]{1,4}|26[45]|3gp)", cell, re.IGNORECASE)
    return bool(has_suffix or _named(cell, by_name))


def _named(name: str, by_name: dict[str, list[Path]]) -> list[Path]:
    """The recordings whose paths end most like this name."""
    *folders, last = PurePosixPath(_plain(name.replace("\\", "/"))).parts or [""]

    def shared(path: Path) -> int:
        pairs = zip(
            reversed(folders), (_plain(parent.name) for parent in path.absolute().parents), strict=False
        )
        return next((n for n, (one, other) in enumerate([*pairs, (0, 1)]) if one != other))

    paths = by_name.get(last, [])
    most = max(map(shared, paths), default=0)
    return [path for path in paths if shared(path) == most]


def _plain(name: str) -> str:
    """A name in one case and Unicode form, since a Mac's disk and its editors spell accents differently."""
    return unicodedata.normalize("NFKC", name).casefold()


def _times_in_cell(cell: str) -> dict[str, PathTime]:
    """A cell's possible times, by the order of the date's fields. It is empty unless there is one time."""
    text = re.sub(r"\s+", " ", cell.replace("/", "-"))[:100]
    text = re.sub(r"([0-9]{4}|[0-9]-[0-9]{2}) (?=[0-9]{1,2}:)", r"\1T", text)  # So that -0500 is a zone.
    text = re.sub(r"(:[0-9.]+ ?[-+][0-9]{2})$", r"\1:00", text)
    times = [time for time in times_in(Path(f"/{text}.x")).values() if time.is_evident]
    if any(time.style.number for time in times):
        return {}
    return {time.style.order: time for time in times}
