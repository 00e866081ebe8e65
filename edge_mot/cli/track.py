"""`edge-mot track`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from edge_mot.cli import options
from edge_mot.cli.terminal import say
from edge_mot.core.errors import EdgeMotError


def track(
    outputs: Annotated[
        list[Path],
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Where to write: .txt (MOTChallenge), .jsonl or .mp4 (annotated). Repeat it for several.",
        ),
    ],
    source: Annotated[
        str | None,
        Argument(
            metavar="SOURCE",
            help="A video file, an image folder, a MOTChallenge folder, a camera number, a URL or a "
            "GStreamer pipeline.",
        ),
    ] = None,
    model: options.Model = None,
    detections: Annotated[
        Path | None,
        Option(metavar="FILE", help="MOTChallenge boxes in place of a model. SOURCE is then optional."),
    ] = None,
    classes: options.Classes = None,
    size: options.NetworkSize = None,
    backend: options.Backend = None,
    precision: options.Precision = None,
    whole_bodies: Annotated[
        bool,
        Option("--whole-bodies", help="Extend people past the frame's edge, as MOTChallenge labels them."),
    ] = False,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", help="A TOML file of settings, lines and zones. Options win over it."),
    ] = None,
    camera: Annotated[
        str | None, Option(metavar="NAME", help="Which of the config's cameras SOURCE shows.")
    ] = None,
    fps: options.Fps = None,
    capture_size: options.CaptureSize = None,
    capture_fps: options.CaptureFps = None,
    ca_file: options.CaFile = None,
    cues: options.Cues = None,
    reid: options.Reid = None,
    detect_every: options.DetectEvery = None,
    live: Annotated[
        bool | None,
        Option(
            "--live/--no-live",
            help="Answer every frame within a budget; a file plays at its own pace. Default: for cameras.",
        ),
    ] = None,
    budget: options.Budget = None,
    simulate_delay: Annotated[
        float | None,
        Option(metavar="MS", help="Replay a file as if live, with a detector that takes this long."),
    ] = None,
) -> None:
    """Track the objects in a video, and write the tracks or an annotated video."""
    from edge_mot.analytics import Counter
    from edge_mot.cli.running import run_to_files
    from edge_mot.config.site import Config, load_config
    from edge_mot.outputs import needs_pixels
    from edge_mot.pipeline import Job
    from edge_mot.video.opening import is_device
    from edge_mot.video.tls import uses_tls

    if camera is not None and config is None:
        raise EdgeMotError("--camera names a camera in the file that --config gives")
    site = Config() if config is None else load_config(config)
    section = site.choose_camera(camera, source)
    # A file of detections replaces the model, and numbers its own classes.
    modelled = site if detections is None else Config()
    settings: dict[str, Any] = site.tracker | ({"whole_bodies": True} if whole_bodies else {})
    # SOURCE may be a recording from the config's camera, which is not opened as the camera is.
    usb, secure = is_device(source or ""), uses_tls(source or "")
    job = Job(
        source,
        modelled.detector.model if model is None else model,
        detections=detections,
        classes=options.joined(classes) or (site.classes(section) if detections is None else None),
        size=options.parse_size(size) or modelled.detector.size,
        backend=backend or modelled.detector.backend,
        precision=precision or site.detector.precision,
        fps=section.fps if fps is None else fps,
        pixels=needs_pixels(outputs),
        live=live,
        budget_ms=section.budget_ms if budget is None else budget,
        detect_every=section.detect_every if detect_every is None else detect_every,
        simulate_delay_ms=simulate_delay,
        cues=options.joined(cues) or site.detector.cues,
        reid=reid or modelled.detector.reid,
        region=site.region(section),
        capture_size=options.parse_size(capture_size, "--capture-size")
        or (section.capture_size if usb else None),
        capture_fps=capture_fps or (section.capture_fps if usb else None),
        ca_file=ca_file or (section.ca_file if secure else None),
        report=say,
        **settings,
    )
    job.inputs.append(config)
    if site.camera:
        job.name = section.name
    if budget is not None and not job.live and simulate_delay is None:
        job.close()
        raise EdgeMotError("--budget applies to a file only with --live or --simulate-delay")
    summary = run_to_files(job, outputs, counter=Counter(site.shapes(section)))
    print(f"{summary}, {summary.ids} tracks; wrote {', '.join(map(str, outputs))}")
