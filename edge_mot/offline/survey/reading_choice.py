"""Which reading of their times suits all the recordings. In doubt, the user is asked."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from itertools import pairwise
from pathlib import Path

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.intervals import DAY, local
from edge_mot.offline.survey.path_times import (
    PathTime,
    TimeFormat,
    dates_in,
    holds_a_time,
    path_text,
)
from edge_mot.offline.survey.readings import StartReading, are_ends, counting_step, read_metadata, read_paths
from edge_mot.offline.survey.recordings import Recording
from edge_mot.offline.survey.summer_time import AGREEING_SECONDS, agrees
from edge_mot.offline.survey.time_options import TimeOptions

_WAYS_OUT = """Say which it is, and check with --plan:
  --start 2027-03-01T08:00    when the first began, which chooses among readings
  --recorder-zone UTC         the zone of the recorder's clock, if the paths do not say
  --pattern '%d-%m-%Y %H.%M'  how the paths write the time, in strptime's codes
  --starts starts.csv         a row of file and start for each, or for those in doubt
  --joined                    they follow each other with no gap
If they are of several cameras, give each camera's as CAMERA=FOLDER."""
_MAY_BE_A_CLOCK = re.compile(
    r"(?<![0-9])(?:[01][0-9]|2[0-3])(?:[0-5][0-9]){1,2}(?![0-9])|[0-9a-f]{8}|[0-9]{7}"
    r"|(?<![0-9a-z])[0-9]{1,2}[-_.:h/][0-5][0-9](?![0-9])",
    re.IGNORECASE,
)

Note = Callable[[str], None]
FoundTimes = dict[Path, dict[TimeFormat, PathTime]]


class ReadingChooser:
    """The choice among a set's readings."""

    def __init__(
        self, recordings: Sequence[Recording], found: FoundTimes, options: TimeOptions, note: Note
    ) -> None:
        self._all, self._found, self._options, self._note = recordings, found, options, note
        self._sound = [one for one in recordings if not one.fault]

    def make(self) -> StartReading | None:
        """The one reading that suits the files, or None if they hold no times and show no gaps."""
        readings, metadata = list(self._readings()), read_metadata(self._sound)
        if suitable := [reading for reading in readings if not reading.flaw]:
            return self._choose(suitable, metadata)
        if self._options.pattern is not None and not readings:
            path = next(one.path for one in self._sound if not self._found[one.path])
            raise EdgeMotError(f"--pattern {self._options.pattern} fits no time in {path.absolute()}")
        unread = readings[0].flaw if readings else self._unread()
        if metadata and not metadata.flaw and (not unread or self._is_borne_out(metadata)):
            if self._options.start is None:
                self._note(
                    "times are from the files' metadata, read as UTC; some recorders put local time there, "
                    "or the end: check a --clip against the camera's clock, and give --start if it is out"
                )
            return metadata
        is_lone = len(self._sound) == 1 and self._options.start is not None
        if (unread := unread or self._may_have_gaps()) and not is_lone:
            raise self._question(unread, readings)
        if metadata and self._options.start is None:
            self._note(f"the files' metadata is not used, as {metadata.flaw}")
        return None

    def _is_borne_out(self, metadata: StartReading) -> bool:
        """Whether it is not just the time of an export, though the paths seem to hold times too."""
        if self._options.pattern is not None or metadata.joins:
            return self._options.pattern is None
        has_clocks = any(time.is_evident for one in self._sound for time in self._found[one.path].values())
        return not (has_clocks or any(map(holds_a_time, self._own_parts()))) and all(
            any(
                day.date() == local(one.created or 0, self._options.zone).date() for day in dates_in(one.path)
            )
            for one in self._sound
        )

    def _readings(self) -> Iterator[StartReading]:
        own = [self._found[one.path] for one in self._sound]
        common = [style for style in own[0] if all(style in times for times in own)]
        for style in common:
            files = [one for one in self._all if style in self._found[one.path]]
            times = [self._found[one.path][style] for one in files]
            if self._options.pattern is not None:
                zone = self._options.recorder_zone or self._options.zone
                yield replace(read_paths(files, times, "--pattern", zone, self._options.start), has_zone=True)
            elif not self._is_something_else(style, common):
                yield from self._in_zones(files, times)
        # Files from two programs, where each name can be read in only one way.
        firsts = [
            [time for style, time in times.items() if style.depth == style.number == 0] for times in own
        ]
        is_plain = all(len(times) == 1 and times[0].is_evident for times in firsts)
        is_plain = is_plain and all(times[0].style.order in ("Ymd", "s") for times in firsts)
        if is_plain and not any(style.depth == 0 for style in common):
            yield from self._in_zones(self._sound, [times[0] for times in firsts])

    def _is_something_else(self, style: TimeFormat, common: Sequence[TimeFormat]) -> bool:
        """Whether these digits number the files, say when they end, or name a folder far above them all."""
        times = [self._found[one.path][style] for one in self._sound]
        if (before := style._replace(number=style.number - 1)) in common:
            starts = [self._found[one.path][before] for one in self._sound]
            if are_ends(times, starts) and (len(times) == 1 or len({time.wall for time in starts}) > 1):
                return True
        if self._is_one_folder(times):
            return style.depth > 1 or not times[0].is_evident or self._options.start is not None
        if len(times) == 1:
            is_midnight = times[0].pattern.endswith("%S") and not times[0].wall.hour
            return not times[0].is_evident and "/" not in style.clock and not is_midnight
        walls, unit = sorted(time.wall for time in times), times[0].resolution
        counts_up = all((later - earlier).total_seconds() == unit for earlier, later in pairwise(walls))
        if not counts_up or sum(one.is_followed_at(unit) for one in self._sound) >= len(times) - 1:
            return False
        is_number = re.search(r"%H(%M)?(%S)?$|%s", times[0].pattern) and (
            walls[0].hour == 0 or "*" in times[0].pattern
        )
        return bool(is_number and (not times[0].is_evident or self._sound[0].stated_seconds > 4 * unit))

    def _is_one_folder(self, times: Sequence[PathTime]) -> bool:
        folders = {path_text(one.path)[: time.end] for one, time in zip(self._sound, times, strict=False)}
        return times[0].style.depth > 0 and len(folders) == 1

    def _in_zones(self, files: Sequence[Recording], times: Sequence[PathTime]) -> Iterator[StartReading]:
        """The readings of these times in the site's zone, and also in UTC if something suggests that."""
        options, label = self._options, f"path, as {times[0].pattern}"
        reading = read_paths(files, times, label, options.recorder_zone or options.zone, options.start)
        readings = [replace(reading, has_zone=reading.has_zone or options.recorder_zone is not None)]
        if not readings[0].has_zone:
            utc = replace(
                read_paths(files, times, f"{label}, in UTC", timezone.utc, options.start), is_in_utc=True
            )
            is_suggested = (
                _is_a_store(utc) or _has_stamps(utc) or self._begins_at_start(utc, AGREEING_SECONDS)
            )
            if is_suggested or "does not exist" in reading.question:
                readings.append(utc)
        for one in readings:
            if self._is_one_folder(times):
                yield replace(one, flaw="the time in their folder's name may be that of their export")
            elif _may_be_numbers(files, times) and not _is_confirmed(one):
                yield replace(one, flaw=one.flaw or "the digits after the date may be a time, or a number")
            elif _may_lack_pm(times):
                yield replace(one, question="their hours go from 12 to 1, with no am or pm")
            else:
                yield one

    def _choose(self, readings: list[StartReading], metadata: StartReading | None) -> StartReading:
        depth = min(reading.style.depth for reading in readings if reading.style)
        joins = max(reading.joins for reading in readings)
        # Where the clock changes, a gap of an hour can make the wrong reading look whole.
        is_clock_changed = any(
            reading.question
            or len({local(one.start, self._options.zone).utcoffset() for one in reading.recordings}) > 1
            for reading in readings
        )
        zoned = [
            reading
            for reading in readings
            if reading.has_zone and reading.style and reading.style.order == "s"
        ]
        tests: list[Callable[[StartReading], object]] = [
            lambda reading: reading.style and reading.style.depth == depth,
            lambda reading: self._begins_at_start(reading, AGREEING_SECONDS),
            lambda reading: self._begins_at_start(reading, 14 * 3600),
            # Many cameras write local time in the metadata too, so that it seems to agree with UTC.
            lambda reading: _has_stamps(reading) and (not reading.is_in_utc or _is_a_store(reading)),
            lambda reading: reading in zoned or not any(_is_same_but_for_zone(reading, z) for z in zoned),
            lambda reading: reading.joins == joins or is_clock_changed,
            lambda reading: all(b.start - a.start < 360 * DAY for a, b in pairwise(reading.recordings)),
            lambda reading: all(self._is_dated(one, reading) for one in reading.recordings),
        ]
        for test in tests:
            readings = list(filter(test, readings)) or readings
        best, is_moved = readings[0], self._options.start is not None
        for other in readings[1:]:
            is_same = is_moved or other.recordings[0].start == best.recordings[0].start
            if other.offsets() != best.offsets() or not is_same:
                raise self._question(_difference(best, other), readings)
        if best.question:
            raise self._question(best.question, readings)
        if not is_moved and metadata and not metadata.flaw and not _has_stamps(best):
            first = next(one for one in best.recordings if one.created)
            lead = (first.created or 0) - first.start
            self._note(
                f"times are from the files' paths, but the metadata of {first.path.name} is "
                f"{abs(lead) / 60:.0f} minutes {'later' if lead > 0 else 'earlier'}: check the config's "
                "timezone, or give --start"
            )
        return best

    def _begins_at_start(self, reading: StartReading, within: float) -> bool:
        return (
            self._options.start is not None
            and abs(reading.recordings[0].start - self._options.start) < within
        )

    def _is_dated(self, recording: Recording, reading: StartReading) -> bool:
        """Whether the file's own folder, or its name, has the day of this reading with the year first."""
        time = self._found[recording.path].get(reading.style) if reading.style else None
        day = time and datetime(time.wall.year, time.wall.month, time.wall.day)
        return day in dates_in(Path("/", *recording.path.absolute().parts[-2:]))

    def _unread(self) -> str:
        """Why the paths plainly hold times, which no reading has taken."""
        named = [
            one
            for one in self._sound
            if any(t.is_evident and not t.style.depth for t in self._found[one.path].values())
        ]
        lacking = [one for one in self._sound if not self._found[one.path]]
        if named and lacking:
            is_settled = len(named) == 1 and self._options.start is not None
            return "" if is_settled else f"{lacking[0].path} has no time where the others have theirs"
        if len({dates_in(one.path) for one in self._sound}) > 1 or any(map(holds_a_time, self._own_parts())):
            return f"paths such as {self._sound[0].path} hold times that cannot all be read in one way"
        return ""

    def _may_have_gaps(self) -> str:
        """Why the files cannot be joined, if their numbers do not just count them, and may be times."""
        paths = [one.path for one in self._sound]
        forms = {(path.parent, re.sub("[0-9]+", "0", path.stem)) for path in paths}
        is_counted = len(forms) == 1 and counting_step(paths)
        if is_counted or not all(map(_MAY_BE_A_CLOCK.search, self._own_parts())):
            return ""
        return f"the numbers in paths such as {paths[0]} and {paths[1]} may be times, or may skip some files"

    def _own_parts(self) -> list[str]:
        """Each path without the folders that all share."""
        texts = [path_text(one.path) for one in self._sound]
        shared = os.path.commonpath([text.rpartition("/")[0] or "/" for text in texts])
        return [text[len(shared) :] for text in texts]

    def _question(self, why: str, readings: Sequence[StartReading]) -> EdgeMotError:
        lines = [f"cannot tell when the recordings began: {why}."]
        for reading in readings[:6]:
            lines.append(f"By the {reading.label.replace('path, as', 'pattern').lstrip('-')}:")
            shown = (
                reading.recordings
                if len(reading.recordings) < 4
                else [*reading.recordings[:2], reading.recordings[-1]]
            )
            lines += [
                f"  {local(one.start, self._options.zone):%Y-%m-%d %H:%M:%S %Z}  {one.path}" for one in shown
            ]
        return EdgeMotError("\n".join([*lines, _WAYS_OUT]))


def _is_a_store(reading: StartReading) -> bool:
    """Whether the times are in folders by the hour, as in a recorder's own store, which is often in UTC."""
    return reading.style is not None and "/" in reading.style.clock


def _has_stamps(reading: StartReading) -> bool:
    """Whether every file's metadata, or every file's time of change, agrees with it."""
    firsts = [
        one for one in reading.recordings if not one.fault and one.start_time and not one.start_time.follows
    ]
    return all(agrees(one, one.start, one.created) for one in firsts) or all(
        agrees(one, one.start, one.modified) for one in firsts
    )


def _may_be_numbers(files: Sequence[Recording], times: Sequence[PathTime]) -> bool:
    """Whether the digits after a date may be a serial number, and not a time.

    Six digits in a day's folder are in doubt if they name a folder too, or the files' stamps deny them.
    """
    if not any(time.is_evident for time in times):
        return True
    if not all(re.search("[/*]%H%M%S$", time.pattern) for time in times):
        return False
    pairs = list(zip(files, times, strict=True))
    if all(path_text(one.path).count(f"{time.wall:%H%M%S}") > 1 for one, time in pairs):
        return True
    # Copying gives them all much the same stamp. These are of the day, and lie further apart than the names.
    lags = [one.modified - one.stated_seconds - time.wall.timestamp() for one, time in pairs]
    stamps, walls = [one.modified for one in files], [time.wall for time in times]
    is_wider = max(stamps) - min(stamps) > (max(walls) - min(walls)).total_seconds()
    return is_wider and max(map(abs, lags)) < DAY and max(lags) - min(lags) > 3600 + AGREEING_SECONDS


def _is_confirmed(reading: StartReading) -> bool:
    """Whether the files' own stamps confirm a reading, or else most of the files follow each other in it."""
    has_metadata = all(one.created for one in reading.recordings if not one.fault)
    return _has_stamps(reading) or (not has_metadata and reading.joins >= len(reading.recordings) / 2)


def _is_same_but_for_zone(one: StartReading, other: StartReading) -> bool:
    lead = one.recordings[0].start - other.recordings[0].start
    return abs(lead) < DAY and min(lead % 900, -lead % 900) < 60


def _may_lack_pm(times: Sequence[PathTime]) -> bool:
    hours = {
        (time.wall.date(), time.wall.hour) for time in times if not time.has_half and time.offset is None
    }
    if not all(1 <= hour <= 12 for _, hour in hours):
        return False
    return any(hour == 12 and (day, 1) in hours and (day, 7) not in hours for day, hour in hours)


def _difference(one: StartReading, other: StartReading) -> str:
    if one.style and other.style and one.style.order != other.style.order:
        if {one.style.order, other.style.order} == {"dmY", "mdY"}:
            return "each name could have its day and its month either way round"
        return "their dates can be read in more than one way"
    return (
        "their times may be the site's, or UTC" if one.style == other.style else "each path holds two times"
    )
