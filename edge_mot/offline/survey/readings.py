"""The readings of a set's paths and metadata: one way of finding a start, applied to every file."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, timezone, tzinfo
from itertools import pairwise
from pathlib import Path

from edge_mot.core.intervals import DAY, local
from edge_mot.offline.survey.path_times import PathTime, TimeFormat, path_text
from edge_mot.offline.survey.recordings import SLACK_SECONDS, Recording, StartTime
from edge_mot.offline.survey.summer_time import CandidateStarts, both_times, settle
from edge_mot.video.images import natural_key

_PART = re.compile(r"[^a-z0-9]*(?P<word>part|pt|seg|segment|chunk)?[^a-z0-9]*(?P<number>[0-9]+)[^0-9]*", re.I)


@dataclass(frozen=True)
class StartReading:
    """One way of reading the files' paths or metadata, with the start that it gives each file."""

    label: str
    recordings: list[Recording]
    """In the order of their starts."""
    style: TimeFormat | None = None
    has_zone: bool = True
    """It does not rest on a guess at the recorder's zone."""
    is_in_utc: bool = False
    flaw: str = ""
    """Why it does not suit the files."""
    question: str = ""
    """What is left open, though it may suit them."""

    @property
    def joins(self) -> int:
        """How many files follow the one before with no gap."""
        return sum(
            first.is_followed_at(second.start - first.start, second.start_time.resolution)
            for first, second in pairwise(self.recordings)
            if second.start_time and not second.start_time.follows
        )

    def offsets(self) -> list[tuple[Path, int]]:
        return [(one.path, round(one.start - self.recordings[0].start)) for one in self.recordings]


def read_paths(
    recordings: Sequence[Recording],
    times: Sequence[PathTime],
    label: str,
    zone: tzinfo | None,
    start: float | None,
) -> StartReading:
    """The reading that gives each recording its path's time. `zone` is for the times that name none."""
    times, question = _with_real_offsets(recordings, times), ""
    options = [
        CandidateStarts(one, *_options(time, zone)) for one, time in zip(recordings, times, strict=True)
    ]
    own = {one.path: time for one, time in zip(recordings, times, strict=True)}
    groups = _parts_of_one_recording(options, own, start is not None)
    wholes = [
        group[0]._replace(
            recording=replace(
                group[0].recording, stated_seconds=sum(one.recording.stated_seconds for one in group)
            )
        )
        for group in groups
    ]
    timed: list[Recording] = []
    for group, settled in zip(groups, settle(wholes, start), strict=True):
        first, time = group[0], own[group[0].recording.path]
        name = first.recording.path.name
        if first.early > first.late:
            question = f"the time of {name} does not exist in this zone, as summer time began in that hour"
        elif settled is None:
            question = f"summer time ended in the hour of {name}, and nothing says which of the two it is"
        elif time.zone_word and not _times_named(time, zone) and not isinstance(zone, timezone):
            question = f"{name} says {time.zone_word}, which is not this zone"
        start_time = StartTime(settled or first.early, label, time.resolution)
        timed += _end_to_end([one.recording for one in group], start_time)
    has_zone = all(time.offset is not None for time in times)
    return _checked(StartReading(label, timed, times[0].style, has_zone, question=question))


def read_metadata(recordings: Sequence[Recording]) -> StartReading | None:
    """The reading of the files' creation times. Numbered files that share one are a recording's chapters."""
    groups: defaultdict[float, list[Recording]] = defaultdict(list)
    for one in sorted(recordings, key=lambda one: natural_key(one.path)):
        if one.created is None:
            return None
        groups[one.created].append(one)
    timed = [one for time, group in groups.items() for one in _end_to_end(group, StartTime(time, "metadata"))]
    reading = _checked(StartReading("metadata", timed))
    steps = [counting_step([one.path for one in group]) for group in groups.values() if len(group) > 1]
    # Cutting or exporting gives each file the same time, or times a moment apart.
    is_crowded = any(b.start - a.start < a.stated_seconds / 2 for a, b in pairwise(reading.recordings))
    if is_crowded or None in steps or (len(groups) == 1 and steps == [1]):
        return replace(reading, flaw="the times that they give are all but the same")
    return reading


def counting_step(paths: Sequence[Path]) -> int | None:
    """What the digits of the names rise by, if they count the files: 1, or more if chapters come first."""
    numbers = [int("".join(re.findall("[0-9]", path.stem))[-30:] or 0) for path in paths]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if steps <= {1}:
        return 1
    step = steps.pop()
    is_chapters = step in (1000, 10_000) and numbers[0] < 2 * step and numbers[0] % step
    return step if is_chapters and not steps else None


def are_ends(times: Sequence[PathTime], starts: Sequence[PathTime]) -> bool:
    """Whether each name's second time is its end. Midnight, or the end of summer time, may be between."""
    lengths = [(end.wall - start.wall).total_seconds() for end, start in zip(times, starts, strict=True)]
    return all(-3600 <= length <= 2 * DAY or -DAY < length < -DAY * 3 / 4 for length in lengths)


def _options(time: PathTime, zone: tzinfo | None) -> tuple[float, float]:
    early, late = both_times(time.wall, zone if time.offset is None else timezone(time.offset))
    named = _times_named(time, zone)
    return (named[0], named[-1]) if named else (early, late)


def _times_named(time: PathTime, zone: tzinfo | None) -> list[float]:
    """Those of a local time's two meanings at which the zone is called what the path calls it."""
    moments = [local(moment, zone) for moment in both_times(time.wall, zone)] if time.zone_word else []
    return [one.timestamp() for one in moments if time.zone_word in (one.tzname(), f"{one:%z}"[:3])]


def _with_real_offsets(recordings: Sequence[Recording], times: Sequence[PathTime]) -> Sequence[PathTime]:
    """The times, with a suffix such as -0800 kept as a zone only if all share it and it is no end time."""
    if not any(time.may_be_no_offset for time in times):
        return times
    offsets = [time.offset for time in times if time.offset is not None]
    ends = [
        (timedelta() - (time.offset or timedelta()) - timedelta(seconds=one.stated_seconds)).total_seconds()
        - (time.wall - time.wall.replace(hour=0, minute=0, second=0)).total_seconds()
        for one, time in zip(recordings, times, strict=True)
    ]
    changes = {abs(a.wall - b.wall) for a, b in pairwise(times) if a.offset != b.offset}
    is_one_zone = len(offsets) == len(times) and max(offsets) - min(offsets) <= timedelta(hours=1)
    if is_one_zone and not all(abs(miss) < 60 for miss in ends) and (len(changes) < 2 or len(times) > 3):
        return times
    return [replace(time, offset=None) if time.may_be_no_offset else time for time in times]


def _parts_of_one_recording(
    files: Sequence[CandidateStarts], times: dict[Path, PathTime], has_start: bool
) -> list[list[CandidateStarts]]:
    """The files in groups. Those of one time are one group if they are numbered with none missing."""
    groups: defaultdict[object, list[tuple[re.Match[str] | None, CandidateStarts]]] = defaultdict(list)
    for one in files:
        text, end = path_text(one.recording.path), times[one.recording.path].end
        groups[text[:end], one.early].append((_PART.fullmatch(text[end:].lstrip("Zz")), one))
    wholes, last = [], None
    for group in groups.values():
        parts = sorted(((int(part["number"]), part, one) for part, one in group if part), key=lambda p: p[0])
        numbers = [number for number, _, _ in parts]
        if len(parts) == len(group) and numbers == list(range(numbers[0], numbers[0] + len(parts))):
            first, part, one = parts[0]
            # 1 and 2 might be two cameras, or the two hours at the end of summer time.
            is_marked = (part["word"] or len(part["number"]) > 2) and one.early == one.late
            goes_on = first - 1 == last or (last is None and has_start)
            if first == 0 or (is_marked and (first == 1 or goes_on)):
                wholes.append([one for _, _, one in parts])
                last = numbers[-1]
                continue
        wholes += [[one] for _, one in group]
        last = numbers[-1] if numbers else last
    return wholes


def _end_to_end(parts: Sequence[Recording], start_time: StartTime) -> Iterator[Recording]:
    usual = max(one.stated_seconds for one in parts)
    for one in parts:
        yield replace(one, start_time=start_time)
        start_time = StartTime(
            start_time.time + (one.stated_seconds or usual), "the end of the file before", follows=True
        )


def _checked(reading: StartReading) -> StartReading:
    """The reading in order of time, with a flaw if its files overlap.

    One camera cannot record two files at once, though some recorders name a file by the time of its end.
    """
    reading = replace(reading, recordings=sorted(reading.recordings, key=lambda one: one.start))
    overlap = max((a.start + a.stated_seconds - b.start for a, b in pairwise(reading.recordings)), default=0)
    if overlap > SLACK_SECONDS and not any(
        one.start_time and one.start_time.follows for one in reading.recordings
    ):
        label = f"{reading.label}, as the end"
        moved = [
            replace(
                one, start_time=one.start_time._replace(time=one.start - one.stated_seconds, source=label)
            )
            for one in reading.recordings
            if one.start_time
        ]
        is_apart = all(a.start + a.stated_seconds - b.start <= SLACK_SECONDS for a, b in pairwise(moved))
        if is_apart and (ending := replace(reading, label=label, recordings=moved)).joins > reading.joins + 1:
            return ending
    for first, second in pairwise(one for one in reading.recordings if not one.fault):
        is_part = second.start_time and second.start_time.follows
        if not is_part and second.start - first.start <= min(first.stated_seconds, second.stated_seconds) / 4:
            return replace(
                reading, flaw=f"{first.path.name} and {second.path.name} would be of the same time"
            )
    return reading
