"""Results as an annotated video."""

import copy
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from edge_mot.analytics import Counter
from edge_mot.core.frame import Size
from edge_mot.outputs.drawing import Annotator
from edge_mot.outputs.encoder import VideoEncoder
from edge_mot.outputs.file import OutputFile
from edge_mot.outputs.overlay import draw_counts
from edge_mot.pipeline.priority import give_way
from edge_mot.pipeline.result import Result

_MOST_WAITING = 4


class VideoWriter:
    """Keeps the source's timing, and its first size: later frames of another size are scaled to it."""

    def __init__(self, file: OutputFile, size: Size, fps: float, counter: Counter | None = None) -> None:
        self._encoder = VideoEncoder(file, size, fps)
        self._annotator = Annotator(self._encoder.size)
        self._counter = counter

    def write(self, result: Result) -> None:
        self._encode(result, self._counter)

    def close(self) -> None:
        self._encoder.close()

    def _encode(self, result: Result, counter: Counter | None) -> None:
        image = self._annotator.draw(result)
        if counter is not None:
            draw_counts(image, counter)
        self._encoder.write(image, result.time)


class LiveVideoWriter(VideoWriter):
    """Draws and encodes in the time that the loop leaves over. A frame that finds no room is left out."""

    def __init__(self, file: OutputFile, size: Size, fps: float, counter: Counter | None = None) -> None:
        self.left_out = 0
        self._waiting: deque[Future[None]] = deque()
        self._thread = ThreadPoolExecutor(1, "edge-mot video", initializer=give_way)
        try:
            # On that thread, so that the encoder's own threads give way too.
            self._thread.submit(super().__init__, file, size, fps, counter).result()
        except BaseException:
            self._thread.shutdown()
            raise

    def write(self, result: Result) -> None:
        while self._waiting and self._waiting[0].done():
            self._waiting.popleft().result()
        if len(self._waiting) >= _MOST_WAITING:
            self.left_out += 1
            return
        counted = None
        if self._counter is not None:
            counted = Counter(self._counter.shapes)
            counted.totals = copy.deepcopy(self._counter.totals)
        self._waiting.append(self._thread.submit(self._encode, result, counted))

    def close(self) -> None:
        self._thread.shutdown()
        super().close()
        for write in self._waiting:
            write.result()
