"""Results as an annotated video."""

from edge_mot.loop.result import Result
from edge_mot.outputs.drawing import Annotator
from edge_mot.outputs.encoder import VideoEncoder
from edge_mot.outputs.file import OutputFile
from edge_mot.video.frame import Size


class VideoWriter:
    """Keeps the source's timing, and its first size: later frames of another size are scaled to it."""

    def __init__(self, file: OutputFile, size: Size, fps: float) -> None:
        self._encoder = VideoEncoder(file, size, fps)
        self._annotator = Annotator(self._encoder.size)

    def write(self, result: Result) -> None:
        self._encoder.write(self._annotator.draw(result), result.time)

    def close(self) -> None:
        self._encoder.close()
