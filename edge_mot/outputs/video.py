"""Results as an annotated video."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from edge_mot.analytics.totals import Totals
from edge_mot.config import Site
from edge_mot.core.frame import Frame
from edge_mot.core.machine import give_way
from edge_mot.core.types import Size
from edge_mot.outputs.drawing import Annotator
from edge_mot.outputs.encoder import VideoEncoder
from edge_mot.outputs.file import OutputFile
from edge_mot.outputs.privacy import HELD_SECONDS
from edge_mot.pipeline.result import Result

_MOST_WAITING = 4


class VideoWriter:
    """A video with the source's timing, and its first size: later frames of another size are scaled to it."""

    left_out = 0

    def __init__(self, file: OutputFile, size: Size, fps: float, site: Site) -> None:
        self._encoder = VideoEncoder(file, size, fps)
        self._annotator = Annotator(self._encoder.size, site)

    def write(self, result: Result, totals: Totals) -> None:
        self._encoder.write(self._annotator.draw(result, totals), result.time)

    def close(self) -> None:
        self._encoder.close()


class LiveVideoWriter(VideoWriter):
    """A video that is made in the time that the loop leaves over. A frame that finds no room is left out."""

    def __init__(self, file: OutputFile, size: Size, fps: float, site: Site) -> None:
        self._waiting: deque[Future[None]] = deque()
        self._unseen: deque[Result] = deque()
        """The detections of the frames that were left out, which the blur must hold all the same."""
        self._thread = ThreadPoolExecutor(1, "edge-mot video", initializer=give_way)
        try:
            # On that thread, so that the encoder's own threads give way too.
            self._thread.submit(super().__init__, file, size, fps, site).result()
        except BaseException:
            self._thread.shutdown()
            raise

    def write(self, result: Result, totals: Totals) -> None:
        while self._waiting and self._waiting[0].done():
            self._waiting.popleft().result()
        if len(self._waiting) >= _MOST_WAITING:
            self.left_out += 1
            if detected := result.detected_frame:
                blank = Frame(detected.index, detected.time, detected.size)
                self._unseen.append(replace(result, frame=blank, detected_frame=blank))
                while self._unseen[0].time < result.time - HELD_SECONDS:
                    self._unseen.popleft()
        else:
            unseen, self._unseen = self._unseen, deque()
            totals = totals.with_occupants(totals.occupants)
            self._waiting.append(self._thread.submit(self._write_after, unseen, result, totals))

    def _write_after(self, unseen: Iterable[Result], result: Result, totals: Totals) -> None:
        for earlier in unseen:
            self._annotator.note(earlier)
        super().write(result, totals)

    def close(self) -> None:
        self._thread.shutdown()
        super().close()
        for write in self._waiting:
            write.result()
