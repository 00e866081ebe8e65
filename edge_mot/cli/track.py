"""`edge-mot track`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from edge_mot.cli.options import parse_size
from edge_mot.cli.terminal import say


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
            help="A video file, an image folder, a MOTChallenge folder, a camera number or a URL.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="yolox-nano, yolox-tiny, yolox-s (the default), yolox-m, motion, an .onnx file or a recipe.",
        ),
    ] = None,
    detections: Annotated[
        Path | None,
        Option(metavar="FILE", help="MOTChallenge boxes in place of a model. SOURCE is then optional."),
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="The classes to track, such as person,car. Default: all."),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="The network's input. Default: one that suits the frame.")
    ] = None,
    backend: Annotated[
        Literal["tensorrt", "onnxruntime"] | None,
        Option(case_sensitive=False, help="Default: TensorRT where there is an NVIDIA GPU."),
    ] = None,
    precision: Annotated[
        Literal["fp16", "fp32"], Option(case_sensitive=False, help="The TensorRT engine's precision.")
    ] = "fp16",
    whole_bodies: Annotated[
        bool,
        Option("--whole-bodies", help="Extend people past the frame's edge, as MOTChallenge labels them."),
    ] = False,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file with the tracker's settings under [tracker].")
    ] = None,
    fps: Annotated[
        float | None,
        Option(metavar="RATE", help="The frame rate, where the source states none or a wrong one."),
    ] = None,
) -> None:
    """Track the objects in a video, and write the tracks or an annotated video."""
    from edge_mot.cli.running import run_to_files
    from edge_mot.loop import Job
    from edge_mot.outputs import needs_pixels

    job = Job(
        source,
        model,
        detections=detections,
        classes=",".join(classes) if classes else None,
        size=parse_size(size),
        backend=backend,
        precision=precision,
        whole_bodies=whole_bodies,
        config=config,
        fps=fps,
        pixels=needs_pixels(outputs),
        report=say,
    )
    summary = run_to_files(job, outputs)
    print(f"{summary}, {summary.ids} tracks; wrote {', '.join(map(str, outputs))}")
