"""A run's output files, chosen by their suffixes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from os import PathLike
from pathlib import Path
from typing import Any

from edge_mot.analytics.totals import Totals
from edge_mot.config.shapes import Shape
from edge_mot.core.closing import Closing
from edge_mot.core.errors import EdgeMotError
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
        self.totals = Totals()
        self._texts: list[tuple[OutputFile, Callable[[Result], str]]] = []
        self._videos: list[Any] = []
        with ExitStack() as stack:
            for path in paths:
                suffix, file = _suffix(path), stack.enter_context(closing(OutputFile(path)))
                if suffix in _TEXTS:
                    self._texts.append((file, _TEXTS[suffix]))
                else:
                    from edge_mot.outputs.video import LiveVideoWriter, VideoWriter

                    video = (LiveVideoWriter if live else VideoWriter)(file, size, fps, shapes)
                    self._videos.append(stack.enter_context(closing(video)))
            self._stack = stack.pop_all()

    @property
    def left_out(self) -> int:
        """The most frames that any video lacks."""
        return max((video.left_out for video in self._videos), default=0)

    def write(self, result: Result) -> None:
        for event in result.events:
            self.totals.add(event)
        for file, as_text in self._texts:
            file.append(as_text(result).encode())
        for video in self._videos:
            video.write(result, self.totals)

    def close(self) -> None:
        """Finish every output, even if one of them fails."""
        self._stack.close()
