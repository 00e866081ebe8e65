"""A file whose pictures come from a hardware decoder."""

from collections.abc import Iterator
from contextlib import suppress

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Frame
from edge_mot.video.source import Source
from edge_mot.video.stream import StreamSource
from edge_mot.video.timing import StreamClock, mended


class HardwareRecording(Source):
    """The size, orientation and rate are those of the file's `header`. `fps` replaces its timestamps."""

    def __init__(self, header: StreamSource, pictures: Source, fps: float | None) -> None:
        rate = fps or (header.fps if header.states_fps else None)
        super().__init__(header.name, header.size, rate, header.length)
        self.decoder, self.files, self._orientation = pictures.decoder, header.files, header.orientation
        self._pictures, self._even_times = self.held.enter_context(pictures), fps is not None

    def _frames(self) -> Iterator[Frame]:
        timeline, count = StreamClock(self.fps), 0
        for stamp, decoded in mended(self._stamped_pictures(), 1 / self.fps):
            time = count / self.fps if self._even_times else timeline.place(stamp)
            yield Frame(count, time, self.size, orientation=self._orientation).with_picture_of(decoded)
            count += 1
        if self.length is None or count < self.length:
            self._explain_shortfall(count)

    def _stamped_pictures(self) -> Iterator[tuple[float, Frame]]:
        with suppress(EdgeMotError):  # It shows as a shortfall.
            yield from ((picture.time, picture) for picture in self._pictures)

    def _explain_shortfall(self, count: int) -> None:
        """FFmpeg raises its own error if the file is cut short. A header may also overstate the length."""
        [path] = self.files
        with StreamSource(path, pixels=False) as file:
            if (total := sum(1 for _ in file)) > count:
                raise EdgeMotError(f"the hardware decoder gave only {count} of the {total} frames of {path}")
