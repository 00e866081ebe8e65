"""Finding a camera's recordings, and reading their headers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import fingerprint
from edge_mot.formats.sequence import INFO_FILE, read_sequence_info
from edge_mot.offline.survey.cache import digest_of
from edge_mot.video import open_source
from edge_mot.video.container import count_frames, open_file
from edge_mot.video.images import list_images, natural_key

SLACK_SECONDS = 2.0
"""Two files that are this near follow each other."""
_VIDEO = re.compile(
    r"\.(mp4|m4v|mov|mkv|webm|avi|flv|asf|wmv|3gp|m?ts|m2ts|ps|mpe?g|mjpe?g|dav|h?26[45]|hevc)"
)
_EARLIEST = 946_684_800
"""The year 2000. A camera whose clock was never set says 1970, or 1904."""


class StartTime(NamedTuple):
    """The time at which a recording began, and the source of that time."""

    time: float
    """Seconds since 1970."""
    source: str
    """Where that comes from, for people."""
    resolution: float = 1.0
    """A name with no seconds may be a minute early."""
    follows: bool = False
    """It is a later part of the file before, and begins wherever that turns out to end."""


@dataclass(frozen=True)
class Recording:
    """One recorded file, with what its header says."""

    path: Path
    fingerprint: str = ""
    stated_seconds: float = 0.0
    """About how long it is, or 0 if that is unknown."""
    fps: float | None = None
    fault: str | None = None
    """Why it cannot be opened."""
    created: float | None = None
    """The time in its metadata."""
    modified: float = 0.0
    counted_frames: int | None = None
    """Where its length comes from counting them, and not from its header."""
    start_time: StartTime | None = None

    @property
    def start(self) -> float:
        assert self.start_time is not None
        return self.start_time.time

    def is_followed_at(self, seconds: float, resolution: float = 1.0) -> bool:
        """Whether a file that begins so long after this one does follows it with no gap."""
        early = SLACK_SECONDS if resolution != 60 else min(resolution, self.stated_seconds / 4)
        return (
            self.stated_seconds > 0
            and -max(early, SLACK_SECONDS) <= seconds - self.stated_seconds <= SLACK_SECONDS
        )


def find_recordings(given: Sequence[Path], leaving_out: Path | None, fps: float | None) -> list[Recording]:
    """The recordings in the order given, and a folder's in natural order.

    The folder `leaving_out` is skipped, and so are the results of other surveys.
    """
    paths: list[Path] = []
    for path in given:
        if not path.exists():
            raise EdgeMotError(f"there is no file or folder {path}")
        found = list(recordings_in(path, leaving_out))
        if leaving_out and path.resolve() == leaving_out.resolve():
            raise EdgeMotError(f"{path} holds the recordings; give -o a folder of its own")
        if not found:
            raise EdgeMotError(f"{path} holds no videos (.mp4, .mkv, .avi, .ts, .dav, …)")
        paths += found
    recordings = [_probe(path, fps) for path in {path.resolve(): path for path in paths}.values()]
    if all(recording.fault for recording in recordings):
        raise EdgeMotError(str(recordings[0].fault))
    # A leap in a file's timestamps is in its header's length too.
    longest = 2 * median_low([one.stated_seconds for one in recordings if one.stated_seconds] or [0])
    return [one if one.fault or 0 < one.stated_seconds <= longest else _counted(one) for one in recordings]


def creation_time(path: Path) -> float | None:
    with suppress(EdgeMotError, KeyError, ValueError), ExitStack() as held:
        text = open_file(path, held).metadata["creation_time"]
        moment = datetime.fromisoformat(text[:19] + "".join(re.findall("[-+][0-9]{2}:[0-9]{2}$", text)))
        time = moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
        return time if time > _EARLIEST else None
    return None


def recordings_in(given: Path, leaving_out: Path | None) -> Iterator[Path]:
    """A file itself, or a folder's videos. A MOTChallenge sequence with no video is one recording."""
    if not given.is_dir():
        yield given
        return
    paths, leaving_out = sorted(given.iterdir(), key=natural_key), leaving_out and leaving_out.resolve()
    if (given / INFO_FILE).exists() and not any(_VIDEO.fullmatch(path.suffix.lower()) for path in paths):
        yield given
        return
    for path in paths:
        if path.name.startswith(".") or path.resolve() == leaving_out or (path / "cache/lock").exists():
            continue
        if path.is_dir() and not path.is_symlink():
            yield from recordings_in(path, leaving_out)
        elif _VIDEO.fullmatch(path.suffix.lower()):
            yield path


def _probe(path: Path, fps: float | None) -> Recording:
    try:
        if (path / INFO_FILE).exists():
            return _probe_sequence(path, fps)
        if not path.is_file():
            raise EdgeMotError(f"{path} is not a file")
        with open_source(path, fps=fps, pixels=False) as source:
            return Recording(
                path,
                fingerprint(path),
                (source.length or 0) / fps if fps else source.stated_seconds * source.has_timestamps,
                None if source.assumes_times else source.fps,
                created=creation_time(path),
                modified=path.stat().st_mtime,
            )
    except EdgeMotError as error:
        return Recording(path, fault=str(error))


def _probe_sequence(folder: Path, fps: float | None) -> Recording:
    info = read_sequence_info(folder)
    images = list_images(folder / info.image_folder) if (folder / info.image_folder).is_dir() else []
    key = digest_of(repr([fingerprint(path) for path in (folder / INFO_FILE, *images[:1], *images[-1:])]))
    return Recording(folder, key, info.length / (fps or info.fps), fps or info.fps)


def _counted(recording: Recording) -> Recording:
    if recording.path.is_dir():
        return recording
    frames = count_frames(recording.path)
    seconds = frames / recording.fps if recording.fps else 0.0
    if 0 < recording.stated_seconds < 1.5 * seconds:
        return recording
    return replace(recording, stated_seconds=seconds, counted_frames=frames)
