"""A run's output files, chosen by their suffixes."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Protocol

from edge_mot.analytics import Counter
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.frame import Size
from edge_mot.formats.guard import check_outputs
from edge_mot.outputs.file import OutputFile
from edge_mot.outputs.text import JsonLinesWriter, MotWriter
from edge_mot.pipeline.result import Result


class Writer(Protocol):
    def write(self, result: Result) -> None: ...
    def close(self) -> None: ...


def needs_pixels(paths: Sequence[Path]) -> bool:
    """Whether any of these outputs is a video. An output of no known kind is refused."""
    return ".mp4" in [_suffix(path) for path in paths]


def _suffix(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in {".txt", ".jsonl", ".mp4"}:
        raise EdgeMotError(f"cannot write {path}: an output's name must end in .txt, .jsonl or .mp4")
    return suffix


class Outputs:
    """Writes each result to every path. Existing files are untouched until the first result.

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
        counter: Counter | None = None,
    ) -> None:
        check_outputs(paths, inputs)
        self._writers: list[Writer] = []
        with ExitStack() as stack:
            for path in paths:
                suffix = _suffix(path)
                file = OutputFile(path)
                stack.callback(file.close)
                if suffix == ".mp4":
                    from edge_mot.outputs.video import LiveVideoWriter, VideoWriter

                    self._writers.append((LiveVideoWriter if live else VideoWriter)(file, size, fps, counter))
                else:
                    self._writers.append(MotWriter(file) if suffix == ".txt" else JsonLinesWriter(file))
                stack.callback(self._writers[-1].close)
            self._stack = stack.pop_all()

    @property
    def left_out(self) -> int:
        """The most frames that any video lacks."""
        return max((getattr(writer, "left_out", 0) for writer in self._writers), default=0)

    def write(self, result: Result) -> None:
        for writer in self._writers:
            writer.write(result)

    def close(self) -> None:
        """Finish every output, even if one of them fails."""
        self._stack.close()

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
