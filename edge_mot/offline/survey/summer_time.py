"""Local times in the hour that comes twice when summer time ends."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

from edge_mot.offline.survey.recordings import SLACK_SECONDS, Recording
from edge_mot.video.images import natural_key

AGREEING_SECONDS = 120.0
"""Two clocks that are this near say the same."""


class CandidateStarts(NamedTuple):
    """A file and the times that its name can mean. They are the same but in that hour."""

    recording: Recording
    early: float
    late: float


def both_times(wall: datetime, zone: tzinfo | None) -> tuple[float, float]:
    """The two moments that a local time can mean. For one that is skipped, the first is the later."""
    return wall.replace(tzinfo=zone).timestamp(), wall.replace(tzinfo=zone, fold=1).timestamp()


def agrees(recording: Recording, start: float, stamp: float | None) -> bool:
    """Whether another clock's stamp on a file is between its start and its end."""
    return (
        stamp is not None and -AGREEING_SECONDS < stamp - start < recording.stated_seconds + AGREEING_SECONDS
    )


def settle(files: Sequence[CandidateStarts], start: float | None) -> list[float | None]:
    """Each file's time, or None where nothing says which of the two it is. `files` are in the order given."""
    times: list[float | None] = [one.early if one.early == one.late else None for one in files]
    for witness in (_by_stamps, _by_twins, _by_order, partial(_by_start, start), _by_neighbours):
        for number, time in list(witness(files, times)) if None in times else ():
            times[number] = times[number] or time
    return times


_Times = Sequence[float | None]
_Found = Iterator[tuple[int, float]]


def _by_stamps(files: Sequence[CandidateStarts], times: _Times) -> _Found:
    """The metadata's time, or that of the last change, if it agrees with every file's name."""
    for stamps in ([one.recording.created for one in files], [one.recording.modified for one in files]):
        fitting = [
            {time for time in (one.early, one.late) if agrees(one.recording, time, stamp)}
            for one, stamp in zip(files, stamps, strict=True)
        ]
        found = [(number, min(own)) for number, own in enumerate(fitting) if len(own) == 1]
        # Where winter time is UTC, stamps that are local time too would put every file after the change.
        change = min(one.late for one in files if one.early != one.late)
        if all(fitting) and any(time < change for _, time in found):
            yield from found


def _by_twins(files: Sequence[CandidateStarts], times: _Times) -> _Found:
    """The times by which names have a suffix such as (1), which a recorder adds when a name is taken."""
    doubtful = [(number, one) for number, one in enumerate(files) if times[number] is None]
    for number, one in doubtful:
        twins = [(place, other) for place, other in doubtful if other.early == one.early and place != number]
        if len(twins) == 1 and twins[0][1].recording.path.stem[:-1].startswith(one.recording.path.stem):
            yield from ((number, one.early), (twins[0][0], one.late))


def _by_order(files: Sequence[CandidateStarts], times: _Times) -> _Found:
    """The times by an order of the files in which the clock goes back just once, and in that hour."""
    paths = [one.recording.path for one in files]
    counters = [int(re.findall("[0-9]+", f"0 {path.stem}")[-1]) for path in paths]
    keys: list[Sequence[Any]] = [range(len(files)), [natural_key(path) for path in paths]]
    if sorted(counters) == list(range(min(counters), min(counters) + len(files))):
        keys.append(counters)
    if len({one.recording.modified for one in files}) == len(files) > 3:
        keys.append([one.recording.modified for one in files])
    doubtful = {number for number, one in enumerate(files) if one.early != one.late}
    for key in keys:
        order = sorted(range(len(files)), key=key.__getitem__)
        steps = [(a, b) for a, b in pairwise(order) if files[b].early <= files[a].early]
        if len(steps) != 1 or not set(steps[0]) <= doubtful:
            continue
        [(before, after)] = steps
        if files[before].early == files[after].early and len(doubtful) > 2:
            continue  # Two of one name are side by side in any order by name.
        found = [(n, files[n].late) for n in order[order.index(after) :]]
        found += [(n, files[n].early) for n in order[: order.index(after)]]
        if all(times[number] in (None, time) for number, time in found):
            yield from found
            return


def _by_neighbours(files: Sequence[CandidateStarts], times: _Times) -> _Found:
    """The times at which the files follow each other with no gap while the clock goes back."""
    firsts = [(n, one.early) for n, one in enumerate(files) if one.early != one.late and times[n] != one.late]
    seconds = [
        (n, one.late) for n, one in enumerate(files) if one.early != one.late and times[n] != one.early
    ]

    def miss(pair: tuple[tuple[int, float], tuple[int, float]]) -> float:
        (number, time), (other, later) = pair
        return abs(later - time - files[number].recording.stated_seconds) if number != other else math.inf

    links = [pair for pair in product(firsts, seconds) if miss(pair) <= SLACK_SECONDS]
    if len(links) != 1:
        return
    chain = list(links[0])
    for options, is_forward in ((seconds, True), (firsts, False)):
        while True:
            taken = {number for number, _ in chain}
            left = [option for option in options if option[0] not in taken]
            pairs = [(chain[-1], option) if is_forward else (option, chain[0]) for option in left]
            if len(near := [pair for pair in pairs if miss(pair) <= SLACK_SECONDS]) != 1:
                break
            chain = [*chain, near[0][1]] if is_forward else [near[0][0], *chain]
    # With files of even lengths, some may fit the other hour as well.
    fixed = [(n, one.early) for n, one in enumerate(files) if one.early == one.late]

    def meets_a_fixed_one(option: tuple[int, float]) -> bool:
        return any(min(miss((own, option)), miss((option, own))) <= SLACK_SECONDS for own in fixed)

    doubtful = {number for number, _ in chain if times[number] is None}
    others = [option for option in (*firsts, *seconds) if option[0] in doubtful and option not in chain]
    if any(map(meets_a_fixed_one, chain)) and not any(map(meets_a_fixed_one, others)):
        yield from chain


def _by_start(start: float | None, files: Sequence[CandidateStarts], times: _Times) -> _Found:
    """The times at which no file is before --start, where that is the time of one of the files."""
    if start is None:
        return
    if len(files) == 1:
        yield 0, min(files[0].early, files[0].late, key=lambda time: abs(time - start))
    elif any(abs(time - start) <= SLACK_SECONDS for one in files for time in (one.early, one.late)):
        for number, one in enumerate(files):
            if one.early < start + SLACK_SECONDS:
                yield number, one.early if one.early > start - SLACK_SECONDS else one.late
