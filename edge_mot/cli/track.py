"""`edge-mot track`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from edge_mot.cli import options
from edge_mot.core.errors import EdgeMotError


def track(
    outputs: Annotated[
        list[Path],
        options.output_option(
            help="Where to write: .txt (MOTChallenge), .jsonl, .csv (events) or .mp4. Repeat it for several."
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
    model: options.ModelOption = None,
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
    blur: Annotated[
        bool, Option("--blur", help="In the video, blur whatever is detected, however weakly.")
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
    reid: options.ReidOption = None,
    detect_every: options.DetectEvery = None,
    live: Annotated[
        bool | None,
        Option(
            "--live/--no-live",
            help="Answer every frame within a budget; a file plays at its own pace. Default: for cameras.",
        ),
    ] = None,
    budget_ms: options.Budget = None,
    simulate_delay: Annotated[
        float | None,
        Option(metavar="MS", help="Replay a file as if live, with a detector that takes this long."),
    ] = None,
) -> None:
    """Track the objects in a video, and write the tracks or an annotated video."""
    from edge_mot.cli.running import run_to_files
    from edge_mot.outputs.group import needs_pixels
    from edge_mot.pipeline import Job

    keys: dict[str, Any] = options.keys_of(locals()) | {"whole_bodies": whole_bodies or None}
    job = Job(
        source,
        model,
        config=config,
        camera=camera,
        detections=detections,
        pixels=needs_pixels(outputs),
        keep_detail=False,
        live=live,
        simulate_delay_ms=simulate_delay,
        spell=options.spell,
        **keys,
    )
    if budget_ms is not None and not job.live and simulate_delay is None:
        job.close()
        raise EdgeMotError("--budget applies to a file only with --live or --simulate-delay")
    if blur and job.site.pictures == "plain":
        job.site = job.site.model_copy(update={"pictures": "blurred"})
    summary = run_to_files(job, outputs)
    print(f"{summary}, {summary.ids} tracks; wrote {', '.join(map(str, outputs))}")
