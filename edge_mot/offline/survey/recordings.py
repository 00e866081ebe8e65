"""Finding a camera's recordings, and when each of them began."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import pairwise
from pathlib import Path

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import fingerprint
from edge_mot.core.intervals import DAY
from edge_mot.video import open_source
from edge_mot.video.images import natural_key
from edge_mot.video.started import Claim, start_in_metadata, start_in_name

_VIDEO = re.compile(
    r"\.(mp4|m4v|mov|mkv|webm|avi|flv|asf|wmv|3gp|m?ts|m2ts|ps|mpe?g|mjpe?g|dav|h?26[45]|hevc)"
)
_CLOCKS_DISAGREE_SECONDS = 120.0
_LONGEST_GAP_DAYS = 90


@dataclass(frozen=True)
class Recording:
    """One file."""

    path: Path
    fingerprint: str = ""
    stated_seconds: float = 0.0
    """About how long it is, or 0 if it does not say."""
    fault: str | None = None
    """Why it cannot be opened."""
    claim: Claim | None = None


def find_recordings(given: Sequence[Path], leaving_out: Path, fps: float | None) -> list[Recording]:
    """In the order given, and a folder's in natural order. `leaving_out`, and other surveys, are skipped."""
    paths: list[Path] = []
    for path in given:
        if not path.exists():
            raise EdgeMotError(f"there is no file or folder {path}")
        found = list(_videos_in(path, leaving_out.resolve())) if path.is_dir() else [path]
        if path.resolve() == leaving_out.resolve():
            raise EdgeMotError(f"{path} holds the recordings; give -o a folder of its own")
        if not found:
            raise EdgeMotError(f"{path} holds no videos (.mp4, .mkv, .avi, .ts, .dav, …)")
        paths += found
    recordings = [_probe(path, fps) for path in {path.resolve(): path for path in paths}.values()]
    if all(recording.fault for recording in recordings):
        raise EdgeMotError(str(recordings[0].fault))
    return recordings


def with_times(
    recordings: Sequence[Recording], start: float | None, zone: tzinfo | None, note: Callable[[str], None]
) -> tuple[list[Recording], float | None]:
    """The recordings in order, and the first one's start. Either all have a claim, or none has.

    Those with none follow each other. `start` moves them all, and keeps their gaps.
    """
    named = recordings = list(_without_copies(recordings, zone, note))
    if not any(one.claim for one in named):
        timed = [replace(one, claim=start_in_metadata(one.path)) for one in recordings]
    else:
        timed = list(_settle_doubts(named, start))
    for one in [one for one in timed if one.fault and not one.claim and any(other.claim for other in timed)]:
        note(f"{one.fault}; it is left out")
        timed.remove(one)
    lacking = [one for one in timed if not one.claim]
    if lacking and len(lacking) < len(timed) and start is None:
        raise EdgeMotError(
            f"{lacking[0].path} has no time where the others have theirs: rename it like them, or give "
            "--start to take all as following each other"
        )
    timed = timed if lacking else sorted(timed, key=_claimed)
    if lacking or _were_saved_together(timed):
        if start is None:
            why = "no name says when it began" if lacking else "the times that they give are all but the same"
            note(f"the recordings' time is unknown, as {why}: times count from the first frame; give --start")
        if len(recordings) > 1:
            note(
                "the recordings are taken to follow each other with no gap, in the order of the report's list"
            )
        return [replace(one, claim=None) for one in recordings], start
    _check_neighbours(timed, note)
    if start is None:
        _note_other_readings(timed[0], note)
    return timed, _claimed(timed[0]) if start is None else start


def _without_copies(
    recordings: Sequence[Recording], zone: tzinfo | None, note: Callable[[str], None]
) -> Iterator[Recording]:
    """Each with its name's claim."""
    seen: dict[object, Recording] = {}
    for one in recordings:
        claim = start_in_name(one.path, zone)
        if (twin := seen.setdefault((one.fingerprint, claim), one)) is one or one.fault:
            yield replace(one, claim=claim)
        else:
            note(f"{one.path.name} is a copy of {twin.path.name}, and is left out")


def _videos_in(folder: Path, leaving_out: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir(), key=natural_key):
        if path.name.startswith(".") or path.resolve() == leaving_out or (path / "cache/lock").exists():
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _videos_in(path, leaving_out)
        elif _VIDEO.fullmatch(path.suffix.lower()):
            yield path


def _probe(path: Path, fps: float | None) -> Recording:
    try:
        if not path.is_file():
            raise EdgeMotError(f"{path} is not a file")
        with open_source(path, fps=fps, pixels=False) as source:
            return Recording(path, fingerprint(path), (source.length or 0) / source.fps)
    except EdgeMotError as error:
        return Recording(path, fault=str(error))


def _claimed(recording: Recording) -> float:
    assert recording.claim is not None
    return recording.claim.time


def _settle_doubts(named: list[Recording], start: float | None) -> Iterator[Recording]:
    """A name that can be read two ways is read as nearer to the end of the file before, or to the start."""
    expected = start
    for one in named:
        if (claim := one.claim) and claim.doubt:
            if start is None or expected is None:
                raise EdgeMotError(
                    f"the time in the name of {one.path} is ambiguous, as {claim.doubt}: give --start, or "
                    "name the files like 20270301T080000Z, in UTC"
                )
            if abs(claim.other - expected) < abs(claim.time - expected):
                one = replace(one, claim=(claim := claim._replace(time=claim.other)))
        expected = claim.time + one.stated_seconds if claim else expected
        yield one


def _check_neighbours(timed: Sequence[Recording], note: Callable[[str], None]) -> None:
    for first, second in pairwise(timed):
        if (days := (_claimed(second) - _claimed(first)) / DAY) > _LONGEST_GAP_DAYS:
            raise EdgeMotError(
                f"{first.path.name} and {second.path.name} are {days:.0f} days apart: survey them "
                "separately, or rename the one whose clock was wrong"
            )
    for first, second in pairwise(timed):
        if _claimed(second) - _claimed(first) < first.stated_seconds / 4:
            note(f"{first.path.name} and {second.path.name} are of the same time; are they two cameras'?")
            return


def _were_saved_together(timed: Sequence[Recording]) -> bool:
    """Cutting or exporting gives each file's metadata the same time, or times a moment apart.

    Numbers such as 20270301_0001 look like that too.
    """
    return any(
        first.claim
        and (first.claim.source == "metadata" or first.claim.resolution > 1)
        and _claimed(second) - _claimed(first) < first.stated_seconds / 2
        for first, second in pairwise(timed)
    )


def _note_other_readings(first: Recording, note: Callable[[str], None]) -> None:
    assert first.claim is not None
    if first.claim.source == "metadata":
        note(
            "times are from the files' metadata, read as their start in UTC; some recorders put local time "
            "there, or the end: check a --clip against the camera's own clock, and give --start if it is out"
        )
        return
    lead = other.time - first.claim.time if (other := start_in_metadata(first.path)) else 0
    if abs(lead) > first.stated_seconds + _CLOCKS_DISAGREE_SECONDS:
        note(
            f"times are from the files' names, but the metadata of {first.path.name} is {abs(lead) / 60:.0f} "
            f"minutes {'later' if lead > 0 else 'earlier'}: check the config's timezone, or give --start"
        )
