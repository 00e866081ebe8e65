"""A run's output files, chosen by their suffixes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from edge_mot.analytics.totals import Totals
from edge_mot.config import Site
from edge_mot.core.closing import Closing
from edge_mot.core.errors import EdgeMotError, say
from edge_mot.core.event import Event
from edge_mot.core.types import Size
from edge_mot.formats.guard import check_outputs
from edge_mot.outputs.events import EventTable, Hindsight
from edge_mot.outputs.file import OutputFile
from edge_mot.outputs.tables import Origin
from edge_mot.outputs.text import json_line, mot_rows
from edge_mot.pipeline.result import Result

_TEXTS = {".txt": mot_rows, ".jsonl": json_line}


def needs_pixels(paths: Sequence[Path]) -> bool:
    """Whether any of these outputs is a video. An output of no known kind is refused."""
    return ".mp4" in [_suffix(path) for path in paths]


def reads_events(paths: Sequence[Path]) -> bool:
    """Whether any of a recording's outputs shows what is counted frame by frame, and not only at the end."""
    return any(_suffix(path) in (".jsonl", ".mp4") for path in paths)


def _suffix(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix not in (*_TEXTS, ".csv", ".mp4"):
        raise EdgeMotError(f"cannot write {path}: an output's name must end in .txt, .jsonl, .csv or .mp4")
    return suffix


class Outputs(Closing):
    """The files that each result is written to. Existing files are untouched until the first result.

    When `live`, a video leaves out the frames that its encoder has no time for. Otherwise the totals and the
    events are counted at the end, with hindsight. `start` is the first frame's time, if that is known.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        *,
        inputs: Iterable[str | PathLike[str] | None],
        size: Size,
        fps: float,
        live: bool = False,
        site: Site = Site(),  # noqa: B008 (It is frozen.)
        start: float | None = None,
    ) -> None:
        check_outputs(paths, inputs)
        camera = site.choose_camera(None)
        shapes, origin = site.shapes(camera), Origin(site.device_name(or_as_written=True), start, site.zone)
        self.totals = Totals()
        """Those of all the results, once it has been closed."""
        self._is_only_one = len(paths) == 1
        self._tables: list[EventTable] = []
        self._writers: list[Callable[[Result], None]] = []
        self._failure: Exception | None = None
        self._videos: list[Any] = []
        with ExitStack() as stack:
            for path in paths:
                if _suffix(path) == ".csv" and not shapes:
                    raise EdgeMotError(f"{path} would list no events: give a --config with lines or zones")
                suffix, file = _suffix(path), stack.enter_context(closing(OutputFile(path)))
                if suffix in _TEXTS:
                    self._writers.append(partial(self._write_text, file, _TEXTS[suffix]))
                elif suffix == ".csv":
                    self._tables.append(EventTable(file, origin, live))
                    self._writers += [self._tables[-1].write] * live
                else:
                    from edge_mot.outputs.privacy import check_pictures_are_on
                    from edge_mot.outputs.video import LiveVideoWriter, VideoWriter

                    check_pictures_are_on(site)
                    video = (LiveVideoWriter if live else VideoWriter)(file, size, fps, site)
                    self._videos.append(stack.enter_context(closing(video)))
                    self._writers.append(partial(video.write, totals=self.totals))
            if shapes and not live:
                hindsight = stack.enter_context(closing(Hindsight(site, camera)))
                self._writers.append(hindsight.write)
                stack.callback(lambda: setattr(self, "totals", hindsight.count(self._tables)))
            self._stack = stack.pop_all()

    @property
    def left_out(self) -> int:
        """The most frames that any video lacks."""
        return max((video.left_out for video in self._videos), default=0)

    def write(self, result: Result) -> None:
        """An output that fails is given up, and the others go on. `close` raises its error."""
        self.totals.occupants = result.occupancy
        for event in result.events:
            self.totals.add(event)
        for write in list(self._writers):
            try:
                write(result)
            except Exception as error:
                self._writers.remove(write)
                if not self._writers or self._is_only_one:
                    raise
                self._failure = self._failure or error
                say(f"warning: an output has failed, and the others go on: {error}")

    def add_last(self, events: Sequence[Event]) -> None:
        """Take the events that a live run was still holding when it ended."""
        for event in events:
            self.totals.add(event)
        for table in self._tables if events else ():
            table.add(events)

    def close(self) -> None:
        """Finish every output, even if one of them fails."""
        self._stack.close()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _write_text(self, file: OutputFile, as_text: Callable[[Result], str], result: Result) -> None:
        file.append(as_text(result).encode())
