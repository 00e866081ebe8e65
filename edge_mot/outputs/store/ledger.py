"""How far the IDs have gone, kept outside the state file, so that one that has gone back is noticed."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from edge_mot.core.folders import cache_folder

_EVENTS_A_SECOND, _TRACKS_A_SECOND = 100, 10
"""More than a site keeps up for long."""
_SPARE_SECONDS = 100.0
_UNKNOWN_SECONDS = 30 * 86_400.0
_WIDTH = 64


class HighWaterMarks(NamedTuple):
    """The last event's ID, an ID above every track's, and when those held."""

    last_event: int = 0
    next_track: int = 1
    written: float = 0.0

    @classmethod
    def of(cls, meta: Mapping[str, Any]) -> "HighWaterMarks":
        return cls(
            meta["last_event"], max([meta["first_track"], *meta["next_ids"].values()]), meta["written"]
        )

    def is_ahead_of(self, other: "HighWaterMarks") -> bool:
        return self.last_event > other.last_event or self.next_track > other.next_track

    def later(self, other: "HighWaterMarks") -> "HighWaterMarks":
        return max(self, other)._replace(next_track=max(self.next_track, other.next_track))

    def out_of_reach(self, now: float) -> "HighWaterMarks":
        """Marks above any ID that a daemon could have given since these, on this machine or another."""
        is_known = 0 < self.written <= now + _SPARE_SECONDS
        seconds = round(_SPARE_SECONDS + (max(now - self.written, 0) if is_known else _UNKNOWN_SECONDS))
        return HighWaterMarks(
            self.last_event + seconds * _EVENTS_A_SECOND, self.next_track + seconds * _TRACKS_A_SECOND, now
        )


class Ledger:
    """Two copies of a state's marks: one beside it, and one in the cache, for when the whole folder goes.

    They are written after each commit, and never synced, so they may be behind the state but never ahead.
    """

    def __init__(self, folder: Path) -> None:
        name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]
        self.spare = cache_folder("ledgers") / name
        self._copies = folder / "ledger", self.spare
        self._files = folder / "ledger-files"

    def read(self) -> HighWaterMarks:
        marks = HighWaterMarks()
        for copy in self._copies:
            with suppress(OSError, ValueError):
                line, check = copy.read_text().rsplit(maxsplit=1)
                last, next_track, written = line.split()
                if check == _check(line):
                    marks = marks.later(HighWaterMarks(int(last), int(next_track), float(written)))
        return marks

    def write(self, marks: HighWaterMarks) -> None:
        line = f"{marks.last_event} {marks.next_track} {marks.written:.0f}"
        for copy in self._copies:
            with suppress(OSError):  # A cache may be read-only.
                copy.parent.mkdir(parents=True, exist_ok=True)
                # In place, which needs no room on a full disk, and wears a card less than renaming.
                with os.fdopen(os.open(copy, os.O_WRONLY | os.O_CREAT, 0o666), "w") as file:
                    file.write(f"{line} {_check(line)}".ljust(_WIDTH) + "\n")

    def read_files(self) -> dict[str, Any]:
        """A copy of the cameras' places in their files, for a state that has lost its own."""
        with suppress(OSError, ValueError):
            return dict(json.loads(self._files.read_text()))
        return {}

    def write_files(self, files: Mapping[str, Any]) -> None:
        with suppress(OSError):
            self._files.write_text(json.dumps(files))


def _check(line: str) -> str:
    return hashlib.sha256(line.encode()).hexdigest()[:8]
