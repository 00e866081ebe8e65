"""Running a job into files, for a user at a terminal."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import typer

from edge_mot.cli.terminal import Interrupts
from edge_mot.config.shapes import Measure
from edge_mot.core.errors import say
from edge_mot.core.progress import Progress
from edge_mot.core.types import UNKNOWN_SIZE
from edge_mot.offline.survey.starts import start_of
from edge_mot.outputs.group import Outputs, reads_events
from edge_mot.pipeline import Job, Result
from edge_mot.pipeline.analysis import Analysis

_BACKLOG = 60
"""Live results that may wait for a slow disk."""


@dataclass
class Summary:
    """How much was tracked, and how fast, not counting the time to load the model."""

    frames: int = 0
    ids: int = 0
    started: float = 0.0
    seconds: float = 0.0
    timed: bool = False
    missed: int = 0
    dropped: int = 0
    shed: int = 0
    detected: int = 0

    def add(self, result: Result) -> None:
        self.frames += 1
        self.timed = result.latency is not None
        self.missed += result.missed
        self.dropped += result.dropped
        self.shed += result.shed
        self.detected += result.detections is not None
        self.ids = max(self.ids, int(result.tracks.ids.max(initial=0)))
        if self.frames == 1:
            self.started = time.perf_counter()
        self.seconds = time.perf_counter() - self.started

    def __str__(self) -> str:
        if self.frames < 2:
            return f"{self.frames} frame" + "s" * (self.frames != 1)
        return f"{self.frames} frames in {self.seconds:.1f} s ({(self.frames - 1) / self.seconds:.1f} fps)"


def run_to_files(job: Job, paths: Sequence[Path], watch: Callable[[Result], None] | None = None) -> Summary:
    """Track to the end, and close the job. After an interrupt, every output ends on the same frame."""
    summary, interrupts, measures = Summary(), Interrupts(), job.site.measures(job.camera)
    if not (job.live or watch or reads_events(paths) or job.source.size == UNKNOWN_SIZE):
        job.analysis = Analysis()  # One with no shapes, since the outputs count at the end, with hindsight.
    try:
        with closing(job), interrupts.caught():
            outputs = Outputs(
                paths,
                inputs=job.inputs,
                size=job.source.size,
                fps=job.source.fps,
                live=job.live,
                site=job.site,
                start=None if job.live else _start_of(job),
            )
            try:
                bar = Progress(logs=False).counting("frames", job.source.length)
                with bar as advance, closing(job.results(_BACKLOG)) as results:
                    for result in results:
                        with interrupts.held():
                            outputs.write(result)
                            summary.add(result)
                        if watch is not None:
                            watch(result)
                        advance()
            finally:
                try:
                    with interrupts.held():
                        outputs.add_last(job.analysis.finish() if job.live else [])
                        outputs.close()
                finally:
                    with suppress(OSError):
                        _report(summary, outputs, measures)
    except KeyboardInterrupt:
        with suppress(OSError):  # The terminal may be what has gone.
            say(f"stopped after {summary}" + (f"; wrote {', '.join(map(str, paths))}" * (summary.frames > 0)))
        raise typer.Exit(interrupts.exit_status) from None
    return summary


def _start_of(job: Job) -> float | None:
    files = job.source.files
    if len(files) != 1 or not job.camera.shape_tables():
        return None
    return start_of(files[0], (job.source.length or 0) / job.source.fps, job.site.zone)


def _report(summary: Summary, outputs: Outputs, measures: Sequence[Measure]) -> None:
    if summary.timed:
        say(
            f"of {summary.frames + summary.dropped} frames, {summary.detected} were detected, "
            f"{summary.missed} answered late, {summary.dropped} dropped, {summary.shed} answered without flow"
        )
    if outputs.left_out:
        say(f"the video lacks {outputs.left_out} frames, which there was no time to encode")
    for measure in measures if summary.frames else ():
        print(f"{measure.kind} {outputs.totals.describe(measure, by_class=True)}")
