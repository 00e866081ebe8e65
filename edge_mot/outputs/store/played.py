"""How much of each file the cameras have counted, so that none is counted twice."""

import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

_MOST_FILES = 100
_LEAD_IN_FRAMES = 150
"""Of a file that is taken up again, so that those who were about to cross have their tracks."""
_LAST_FRAMES = 5
"""Of a file that has ended, so that it has a picture to draw on."""


class PlaybackPosition(NamedTuple):
    """How many of a file's frames have been counted, and whether that was all of them."""

    frames: int = 0
    is_end: bool = False
    seconds: float = 0.0
    """The last one's time in the file."""

    def lead_in(self, wanted_from: float | None = None) -> int:
        """How many of those to play again; or as many as begin at that second."""
        if wanted_from is not None and wanted_from < self.seconds:
            return self.frames - int((self.frames - 1) * wanted_from / self.seconds)
        return min(self.frames, _LAST_FRAMES if self.is_end else _LEAD_IN_FRAMES)


class PlaybackPositions:
    """For each camera or area, its place in its latest files, by their fingerprints. For any thread."""

    def __init__(self, stored: Mapping[str, Mapping[str, Any]]) -> None:
        self._places: dict[str, dict[str, PlaybackPosition]] = {
            camera: {file: PlaybackPosition(*place) for file, place in files.items()}
            for camera, files in stored.items()
        }
        self._lock, self._has_changed = threading.Lock(), False

    def place(self, camera: str, file: str | None) -> PlaybackPosition:
        return self._places.get(camera, {}).get(file or "", PlaybackPosition())

    def reach(self, camera: str, file: str, place: PlaybackPosition) -> None:
        with self._lock:
            if place > self.place(camera, file):
                files = self._places.setdefault(camera, {})
                files[file], self._has_changed = place, True
                if len(files) > _MOST_FILES:
                    del files[next(iter(files))]

    def news(self) -> dict[str, dict[str, PlaybackPosition]] | None:
        """What to store, if it has changed since the last call."""
        with self._lock:
            has_changed, self._has_changed = self._has_changed, False
            return {camera: dict(files) for camera, files in self._places.items()} if has_changed else None
