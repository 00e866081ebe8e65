"""A run's output files, chosen by their suffixes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from edge_mot.analytics.hindsight import Hindsight
from edge_mot.analytics.totals import Totals
from edge_mot.config.shapes import Shape
from edge_mot.core.closing import Closing
from edge_mot.core.errors import EdgeMotError, say
from edge_mot.core.types import Size
from edge_mot.formats.guard import check_outputs
from edge_mot.outputs.file import OutputFile
from edge_mot.outputs.text import json_line, mot_rows
from edge_mot.pipeline.result import Result

_TEXTS = {".txt": mot_rows, ".jsonl": json_line}


def needs_pixels(paths: Sequence[Path]) -> bool:
    """Whether any of these outputs is a video. An output of no known kind is refused."""
    return ".mp4" in [_suffix(path) for path in paths]


def _suffix(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in (*_TEXTS, ".mp4"):
        raise EdgeMotError(f"cannot write {path}: an output's name must end in .txt, .jsonl or .mp4")
    return suffix


class Outputs(Closing):
    """The files that each result is written to. Existing files are untouched until the first result.

    When `live`, a video leaves out the frames that its encoder has no time for.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        *,
        inputs: Iterable[str | PathLike[str] | None],
        size: Size,
        fps: float,
        live: bool = False,
        shapes: Sequence[Shape] = (),
    ) -> None:
        check_outputs(paths, inputs)
        self._running, self._settled = Totals(), Totals()
        self._hindsight = Hindsight(shapes) if shapes and not live else None
        self._writers: list[Callable[[Result], None]] = []
        self._failure: Exception | None = None
        self._videos: list[Any] = []
        with ExitStack() as stack:
            for path in paths:
                suffix, file = _suffix(path), stack.enter_context(closing(OutputFile(path)))
                if suffix in _TEXTS:
                    self._writers.append(partial(self._write_text, file, _TEXTS[suffix]))
                else:
                    from edge_mot.outputs.video import LiveVideoWriter, VideoWriter

                    video = (LiveVideoWriter if live else VideoWriter)(file, size, fps, shapes)
                    self._videos.append(stack.enter_context(closing(video)))
                    self._writers.append(partial(video.write, totals=self._running))
            self._stack = stack.pop_all()

    @property
    def left_out(self) -> int:
        """The most frames that any video lacks."""
        return max((video.left_out for video in self._videos), default=0)

    def write(self, result: Result) -> None:
        """An output that fails is given up, and the others go on. `close` raises its error."""
        self._running.occupants = result.occupancy
        for event in result.events:
            self._running.add(event)
        for event in self._hindsight.update(result.observation) if self._hindsight else ():
            self._settled.add(event)
        for write in list(self._writers):
            try:
                write(result)
            except Exception as error:
                self._writers.remove(write)
                if not self._writers:
                    raise
                self._failure = self._failure or error
                say(f"warning: an output has failed, and the others go on: {error}")

    def totals(self) -> Totals:
        """Those of all the results. Unless they were live, each object counts under its final class."""
        if self._hindsight is None:
            return self._running
        for event in self._hindsight.finish():
            self._settled.add(event)
        return self._settled.with_occupants(self._hindsight.occupants())

    def close(self) -> None:
        """Finish every output, even if one of them fails."""
        self._stack.close()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _write_text(self, file: OutputFile, as_text: Callable[[Result], str], result: Result) -> None:
        file.append(as_text(result).encode())
