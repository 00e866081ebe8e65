"""A file whose pictures come from a hardware decoder."""

from collections.abc import Iterator
from contextlib import suppress

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.video.fallback import Opener
from edge_mot.video.source import Source
from edge_mot.video.stream import StreamSource
from edge_mot.video.timing import StreamClock, mended


class HardwareRecording(Source):
    """The size, orientation and rate are those of the file's `header`. `fps` replaces its timestamps.

    If the decoder stops early, the rest comes from what `in_software` opens.
    """

    def __init__(
        self, header: StreamSource, pictures: Source, in_software: Opener, fps: float | None
    ) -> None:
        rate = fps or (header.fps if header.states_fps else None)
        super().__init__(header.name, header.size, rate, header.length)
        self.decoder, self.files, self._orientation = pictures.decoder, header.files, header.orientation
        self._pictures = self.held.enter_context(pictures)
        self._in_software, self._given_fps = in_software, fps

    def _frames(self) -> Iterator[Frame]:
        timeline, count, time = StreamClock(self.fps), 0, 0.0
        for stamp, decoded in mended(self._stamped_pictures(), 1 / self.fps):
            time = count / self.fps if self._given_fps else timeline.place(stamp)
            yield Frame(count, time, self.size, orientation=self._orientation).with_picture_of(decoded)
            count += 1
        reached = time + 0.5 / self.fps
        if (self.length is None or count < self.length) and self._goes_on_after(reached, count):
            yield from self._rest(reached, count)

    def _stamped_pictures(self) -> Iterator[tuple[float, Frame]]:
        with suppress(EdgeMotError):  # FFmpeg then goes on, or says what is wrong with the file.
            yield from ((picture.time, picture) for picture in self._pictures)

    def _goes_on_after(self, reached: float, count: int) -> bool:
        """A header may overstate the length. Raises if the file is cut short, or frames were skipped."""
        [path], total = self.files, 0
        with StreamSource(path, fps=self._given_fps, pixels=False) as file:
            for frame in file:
                if frame.time > reached:
                    return True
                total += 1
        if total > count:
            raise EdgeMotError(f"the hardware decoder gave only {count} of the {total} frames of {path}")
        return False

    def _rest(self, reached: float, count: int) -> Iterator[Frame]:
        self._pictures.close()
        source = self.held.enter_context(self._in_software())
        self.decoder, self.fallback = source.decoder, f"the hardware decoder stopped after {count} frames"
        for index, frame in enumerate((frame for frame in source if frame.time > reached), count):
            frame.index, self.damaged_frames = index, source.damaged_frames
            yield frame
