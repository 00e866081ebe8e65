"""What every source has in common."""

import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

from edge_mot.core.closing import Closing
from edge_mot.core.frame import Frame
from edge_mot.core.types import Size

ASSUMED_FPS = 30.0


class Source(Closing):
    """An open source. Iterate over it once, on any one thread, then close it.

    Opening has already proved that there is a first frame. A fault found later is raised as `EdgeMotError`,
    after every frame that could be read.
    """

    live = False
    """It has no end of its own, and cannot be asked to wait."""
    decoder = "none"
    fallback: str | None = None
    """Why the hardware decoder that this machine should have is not in use."""
    may_gain_by_hardware = False
    """It can be opened again, and a hardware decoder could then do more of its work."""
    has_timestamps = False
    """Its frames have times of their own, which rest on no rate."""
    stated_seconds = 0.0
    """How long its header says that it is, if it does."""
    has_lost_time = False
    """Damage has taken an unknown number of frames, so the times from here on are too early."""
    location: str | int | PathLike[str] | None = None
    """What opens it again. It may hold a password."""

    def __init__(self, name: str, size: Size, fps: float | None, length: int | None = None) -> None:
        self.name = name
        """A short name that holds no password."""
        self.size = size
        """The first frame's width and height, upright and in square pixels."""
        self.fps = fps or ASSUMED_FPS
        """The usual rate. Each frame carries its own time."""
        self.states_fps = fps is not None
        self.length = length
        """About how many frames there are, where the source says."""
        self.files: Sequence[Path] = ()
        """The files that make up the source, which no output may replace."""
        self.damaged_frames = 0
        """Frames so far that the decoder patched up or, on a live stream, lost."""
        self.held = ExitStack()
        """What is closed with the source."""
        self._reading = threading.Lock()
        self._closed = False

    @property
    def needs_pacing(self) -> bool:
        """Whether frames come as fast as they are read, and not each at its own time."""
        return not self.live

    @property
    def assumes_times(self) -> bool:
        """Whether the frames' times rest on `ASSUMED_FPS`."""
        return not (self.states_fps or self.has_timestamps or self.live)

    @property
    def fallback_notice(self) -> str | None:
        """The line that tells a user of `fallback`."""
        return self.fallback and f"decoding in software, with {self.decoder}, as {self.fallback}"

    @abstractmethod
    def _frames(self) -> Iterator[Frame]: ...

    def __iter__(self) -> Iterator[Frame]:
        frames, assumes_times = self._frames(), self.assumes_times
        while not self._closed:
            try:
                with self._reading:
                    frame = None if self._closed else next(frames, None)
            finally:
                if self._closed:
                    self.close()
            if frame is None:
                return
            frame.time_is_assumed = assumes_times
            yield frame

    def close(self) -> None:
        """Never waits: if another thread is stuck in a read, that thread frees the source afterwards."""
        self._closed = True
        if self._reading.acquire(blocking=False):
            try:
                self.held.close()
            finally:
                self._reading.release()


class BlankSource(Source):
    """Evenly spaced frames with no pixels, for detections that come from a file."""

    def _frames(self) -> Iterator[Frame]:
        for index in range(self.length or 0):
            yield Frame(index, index / self.fps, self.size)
