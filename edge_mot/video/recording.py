"""A file whose pictures come from a hardware decoder, while FFmpeg vouches for its frames."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.video.fallback import Opener
from edge_mot.video.source import Source


class HardwareRecording(Source):
    """The same numbers, times, sizes and errors as in software, from an `outline` that has no pixels.

    From the first picture that does not fit the outline, the rest is decoded in software. `fps` replaces
    the file's timestamps, as it does in what `in_software` opens.
    """

    def __init__(self, outline: Source, pictures: Source, in_software: Opener, fps: float | None) -> None:
        rate = fps or (outline.fps if outline.states_fps else None)
        super().__init__(outline.name, outline.size, rate, outline.length)
        self.decoder, self.files = pictures.decoder, outline.files
        self._outline, self._pictures = self.held.enter_context(outline), self.held.enter_context(pictures)
        self._in_software, self._even_times = in_software, fps is not None

    def _frames(self) -> Iterator[Frame]:
        pictures, tolerance = iter(self._pictures), 0.25 / self._outline.fps
        stamps = self._outline.first_stamp, self._pictures.first_stamp
        offset = math.inf if stamps[0] is None or stamps[1] is None else stamps[1] - stamps[0]
        for frame in self._outline:
            decoded = None
            with suppress(EdgeMotError):
                decoded = next(pictures, None)
            if decoded is None or abs(decoded.time + offset - frame.time) > tolerance:
                yield from self._rest(frame.index)
                return
            frame.time = frame.index / self.fps if self._even_times else frame.time
            yield frame.with_picture_of(decoded)

    def _rest(self, first: int) -> Iterator[Frame]:
        self._pictures.close()
        source = self.held.enter_context(self._in_software())
        self.decoder, self.fallback = (
            source.decoder,
            f"the hardware decoder lost its place at frame {first + 1}",
        )
        for frame in islice(source, first, None):
            self.damaged_frames = source.damaged_frames
            yield frame
