"""`edge-mot bench`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from edge_mot.cli import options
from edge_mot.config.schema import MAX_AGE_MS
from edge_mot.core.errors import EdgeMotError, say

_KINDS = (".json", ".png", ".svg")


def bench(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="What each camera shows. A file is looped at its own pace.")
    ],
    outputs: Annotated[
        list[Path] | None, options.output_option(help="Also write .json, or a .png or .svg plot.")
    ] = None,
    cameras: Annotated[int, Option(metavar="N", min=1, max=64, help="The most cameras to try.")] = 64,
    seconds: Annotated[float, Option(metavar="S", help="How long each number of cameras runs.")] = 10,
    max_age: Annotated[
        float, Option(metavar="MS", help="The p99 detection age up to which a camera counts as held.")
    ] = MAX_AGE_MS,
    model: options.ModelOption = None,
    classes: options.Classes = None,
    size: options.NetworkSize = None,
    backend: options.Backend = None,
    precision: options.Precision = None,
    cues: options.Cues = None,
    reid: options.ReidOption = None,
    detect_every: options.DetectEvery = None,
    budget_ms: options.Budget = None,
    capture_size: options.CaptureSize = None,
    capture_fps: options.CaptureFps = None,
    ca_file: options.CaFile = None,
) -> None:
    """Measure the live loop's latency, and how many cameras this machine can hold."""
    from edge_mot.config import CameraConfig, Site, with_options
    from edge_mot.core.machine import usable_cores
    from edge_mot.formats.guard import check_outputs
    from edge_mot.outputs.file import OutputFile
    from edge_mot.pipeline.bench.measure import measure
    from edge_mot.pipeline.bench.report import Report
    from edge_mot.pipeline.schedules.live import LiveLoop
    from edge_mot.video import CameraOptions, open_source

    paths = outputs or []
    _check(paths, seconds, max_age)
    keys = options.keys_of(locals()) | {"model": model}
    site = with_options(Site(), CameraConfig(name="camera"), keys, options.spell)
    with open_source(source, options=CameraOptions.of(site.camera[0])) as probe:
        check_outputs(paths, [*probe.files, model, reid, ca_file])
    if probe.fallback_notice:
        say(probe.fallback_notice)

    def say_news(line: str) -> None:
        """Every copy of the camera, in every run, would repeat the notice."""
        if not (probe.fallback_notice and line.endswith(probe.fallback_notice)):
            say(line)

    with ExitStack() as stack:
        files = [stack.enter_context(closing(OutputFile(path))) for path in paths]
        loop = stack.enter_context(
            LiveLoop(site.detector, None, probe.size, cameras=cameras, report=say_news)
        )
        loop.wait_ready()
        site.check_classes(loop.class_names)
        shown = f"{probe.name}, {probe.size[0]}x{probe.size[1]} at {probe.fps:.4g} fps, {probe.decoder}"
        report = Report(shown, loop.description, usable_cores(), max_age)
        say(report.detector)
        try:
            while count := report.next_count(cameras):
                say(f"running {count} camera{'s' * (count > 1)} for {seconds:g} s")
                report.add(measure(loop, site, source, count, seconds))
        finally:
            if report.runs:
                print(f"{report.source}; {report.cores} cores\n\n{report.table()}\n\n{report.verdict()}")
                for file in files:
                    kind = file.path.suffix.lower()[1:]
                    file.append(report.to_json() if kind == "json" else report.plot(kind))


def _check(paths: list[Path], seconds: float, max_age: float) -> None:
    for path in paths:
        if path.suffix.lower() not in _KINDS:
            raise EdgeMotError(f"cannot write {path}: its name must end in .json, .png or .svg")
    if not 0.5 <= seconds <= 86_400:
        raise EdgeMotError(f"--seconds must be from 0.5 to 86400, not {seconds:g}")
    if not 0 < max_age <= 60_000:
        raise EdgeMotError(f"--max-age must be over 0 and up to 60000 milliseconds, not {max_age:g}")
