"""When each of a set of recordings began, from the user's options and the files' own times."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from itertools import pairwise
from pathlib import Path

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.intervals import DAY, local
from edge_mot.offline.survey.given_starts import read_pattern, read_starts
from edge_mot.offline.survey.path_times import PathTime, TimeFormat, times_in
from edge_mot.offline.survey.reading_choice import FoundTimes, Note, ReadingChooser
from edge_mot.offline.survey.recordings import Recording, StartTime, creation_time
from edge_mot.offline.survey.time_options import TimeOptions

_LONGEST_GAP_DAYS = 90


def with_times(
    recordings: Sequence[Recording],
    options: TimeOptions,
    note: Note,
    listed: Mapping[Path, StartTime] | None = None,
) -> tuple[list[Recording], float | None]:
    """The recordings in order, and the first one's start. Either all have a start time, or none has.

    Those with none follow each other. `options.start` moves them all, and keeps their gaps.
    `listed` is the result of `listed_starts`, where that was read for several cameras at once.
    """
    if options.joined and (options.pattern or options.starts):
        raise EdgeMotError(
            "--joined takes no time from the files, so it goes with neither --pattern nor --starts"
        )
    listed = listed_starts(recordings, options, note) if listed is None else listed
    timed = [replace(one, start_time=listed[one.path]) for one in recordings if one.path in listed]
    found = {one.path: _times_of(one.path, options) for one in recordings if one.path not in listed}
    rest = list(_without_copies([one for one in recordings if one.path in found], found, note))
    reading = None
    if not options.joined and not all(one.fault for one in rest):
        reading = ReadingChooser(rest, found, replace(options, start=None) if timed else options, note).make()
        if timed and reading is None:
            raise EdgeMotError(f"{rest[0].path} has no row in {options.starts}, and no time of its own")
    if reading is None and not timed:
        if options.start is None:
            note("the recordings' time is unknown: times count from the first frame; give --start")
        if len(rest) > 1 and not options.joined:
            note(
                "the recordings are taken to follow each other with no gap, in the order of the report's list"
            )
        return rest, options.start
    timed = sorted([*timed, *(reading.recordings if reading else ())], key=lambda one: one.start)
    placed = {one.path for one in timed}
    for one in rest:
        if one.path not in placed:
            note(f"{one.fault}; it is left out")
    for first, second in pairwise(timed):
        if (days := (second.start - first.start) / DAY) > _LONGEST_GAP_DAYS:
            raise EdgeMotError(
                f"{first.path.name} and {second.path.name} are {days:.0f} days apart: survey them "
                "separately, or give --starts for the one whose clock was wrong"
            )
    return timed, timed[0].start if options.start is None else options.start


def listed_starts(recordings: Sequence[Recording], options: TimeOptions, note: Note) -> dict[Path, StartTime]:
    """The start times in the file of `--starts`, if there is one."""
    zone = options.recorder_zone or options.zone
    return read_starts(options.starts, recordings, zone, note) if options.starts else {}


def start_of(path: Path, seconds: float, zone: tzinfo | None) -> float | None:
    """When one file began, if that is beyond doubt."""
    with suppress(EdgeMotError):
        if path.is_file():
            recording = Recording(
                path, "", seconds, created=creation_time(path), modified=path.stat().st_mtime
            )
            return with_times([recording], TimeOptions(zone), lambda _: None)[1]
    return None


def _times_of(path: Path, options: TimeOptions) -> dict[TimeFormat, PathTime]:
    if options.pattern is None:
        return times_in(path)
    time = read_pattern(
        options.pattern, path, None if options.start is None else local(options.start, options.zone)
    )
    return {time.style: time} if time else {}


def _without_copies(recordings: Sequence[Recording], found: FoundTimes, note: Note) -> Iterator[Recording]:
    seen: dict[object, Recording] = {}
    keys = {
        one.path: (one.fingerprint, frozenset((time.wall, time.offset) for time in found[one.path].values()))
        for one in recordings
    }
    for one in sorted(recordings, key=lambda one: len(one.path.name)):
        seen.setdefault(keys[one.path], one)
    for one in recordings:
        if (twin := seen[keys[one.path]]) is one or one.fault:
            yield one
        else:
            note(f"{one.path.name} is a copy of {twin.path.name}, and is left out")
