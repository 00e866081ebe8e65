"""`edge-mot bench`."""

import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from edge_mot.cli import options
from edge_mot.config.schema import MAX_CAMERAS, MAX_WORKERS
from edge_mot.core.errors import EdgeMotError, say

if TYPE_CHECKING:
    from edge_mot.config import Site

_KINDS = (".json", ".png", ".svg")


def bench(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="What each camera shows. A file is looped at its own pace.")
    ],
    outputs: Annotated[
        list[Path] | None, options.output_option(help="Also write .json, or a .png or .svg plot.")
    ] = None,
    cameras: Annotated[
        int, Option(metavar="N", min=1, max=MAX_CAMERAS, help="The most cameras to try.")
    ] = MAX_CAMERAS,
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Run and count as the daemon would with this config. Options win over it."
        ),
    ] = None,
    camera: Annotated[
        str | None,
        Option(metavar="NAME", help="Which of the config's cameras to copy. Default: each in turn."),
    ] = None,
    workers: Annotated[
        int | None,
        Option(metavar="N", min=1, max=MAX_WORKERS, help="Default: as many as the daemon would have."),
    ] = None,
    seconds: Annotated[float, Option(metavar="S", help="How long each number of cameras runs.")] = 10,
    max_age: Annotated[
        float | None,
        Option(
            metavar="MS",
            help="The p99 detection age up to which a camera is held. Default: max_age_ms, or 600.",
        ),
    ] = None,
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
    from edge_mot.bench.measure import Bench
    from edge_mot.bench.report import Report
    from edge_mot.core.machine import usable_cores
    from edge_mot.formats.guard import check_outputs
    from edge_mot.outputs.file import OutputFile
    from edge_mot.video import CameraOptions, open_source

    paths = outputs or []
    _check(paths, seconds, max_age)
    site = _site(config, camera, source, options.keys_of(locals()) | {"model": model, "max_age_ms": max_age})
    site = site.model_copy(update={"workers": workers or site.workers})
    with open_source(source, options=CameraOptions.of(site.camera[0])) as probe:
        check_outputs(paths, [*probe.files, site.detector.model, site.detector.reid, ca_file, config])
    if probe.fallback_notice:
        say(probe.fallback_notice)

    def is_news(record: logging.LogRecord) -> bool:
        """Every copy of the camera, in every run, would repeat the notice."""
        return not (probe.fallback_notice and record.getMessage().endswith(probe.fallback_notice))

    with ExitStack() as stack:
        (workers_log := logging.getLogger("edge_mot.workers.worker")).addFilter(is_news)
        stack.callback(workers_log.removeFilter, is_news)
        files = [stack.enter_context(closing(OutputFile(path))) for path in paths]
        machine = stack.enter_context(Bench(site, source, None if config else probe.size))
        loaded = machine.load().loaded
        site.check_classes(loaded.class_names)
        shown = f"{probe.name}, {probe.size[0]}x{probe.size[1]} at {probe.fps:.4g} fps, {probe.decoder}"
        report = Report(shown, loaded.description, usable_cores(), min(own.max_age_ms for own in site.camera))
        say(report.detector)
        try:
            while count := report.next_count(cameras):
                say(f"running {count} camera{'s' * (count > 1)} for {seconds:g} s")
                report.add(machine.measure(count, seconds))
        finally:
            if report.runs:
                print(f"{report.source}; {report.cores} cores\n\n{report.table()}\n\n{report.verdict()}")
                for file in files:
                    kind = file.path.suffix.lower()[1:]
                    file.append(report.to_json() if kind == "json" else report.plot(kind))


def _site(config: Path | None, camera: str | None, source: str, keys: dict[str, Any]) -> "Site":
    """The site whose cameras are copied, with the options laid over each."""
    from edge_mot.config import Site, load_site, with_options
    from edge_mot.video.opening import unusable_options

    if camera is not None and config is None:
        raise EdgeMotError("--camera names a camera in the file that --config gives")
    site = Site() if config is None else load_site(config)
    originals = site.camera if site.camera and camera is None else [site.choose_camera(camera)]
    sites = [with_options(site, own, keys, options.spell, unusable_options(source)) for own in originals]
    return sites[0].model_copy(update={"camera": [one.camera[0] for one in sites]})


def _check(paths: list[Path], seconds: float, max_age: float | None) -> None:
    for path in paths:
        if path.suffix.lower() not in _KINDS:
            raise EdgeMotError(f"cannot write {path}: its name must end in .json, .png or .svg")
    if not 0.5 <= seconds <= 86_400:
        raise EdgeMotError(f"--seconds must be from 0.5 to 86400, not {seconds:g}")
    if max_age is not None and not 0 < max_age <= 60_000:
        raise EdgeMotError(f"--max-age must be over 0 and up to 60000 milliseconds, not {max_age:g}")
