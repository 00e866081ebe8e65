"""`edge-mot build`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from edge_mot.cli.options import parse_size
from edge_mot.core.errors import EdgeMotError

_USUAL_FRAME = (1920, 1080)


def build(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL", help="yolox-nano, yolox-tiny, yolox-s, yolox-m, an .onnx file or a recipe."
        ),
    ],
    size: Annotated[
        str | None, Option(metavar="WxH", help="The network's input. Default: the one for 16:9 frames.")
    ] = None,
    backend: Annotated[
        Literal["tensorrt", "onnxruntime"] | None,
        Option(case_sensitive=False, help="Default: TensorRT, given an NVIDIA GPU or TensorRT-RTX."),
    ] = None,
    precision: Annotated[
        Literal["fp16", "fp32"], Option(case_sensitive=False, help="The TensorRT engine's precision.")
    ] = "fp16",
    cues: Annotated[
        str | None, Option(metavar="NAMES", help="As for track: features and correlation add layers.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Also save the engine, or ONNX Runtime's graph, here."),
    ] = None,
) -> None:
    """Download a model and build its engine ahead of time, so that tracking starts at once."""
    from edge_mot.cues.choice import CueChoice
    from edge_mot.formats.guard import check_outputs
    from edge_mot.inference.engines.backends import backend_to_build_for, build_ahead
    from edge_mot.inference.engines.cache import write_atomically
    from edge_mot.inference.models.loading import load_model
    from edge_mot.inference.surgery.detector_graph import Extras, detector_graph

    if model.lower() == "motion":
        raise EdgeMotError("the motion detector has no weights, so there is nothing to build")
    asked, chosen = parse_size(size), CueChoice.parse(cues)
    loaded = load_model(model)
    if output is not None:  # Before a build that can take minutes.
        check_outputs([output], loaded.files)
        if output.is_dir() or not output.parent.is_dir():
            raise EdgeMotError(f"cannot write {output}: give a file in a folder that exists")
    target = backend_to_build_for(backend)
    extras = Extras(chosen.features, chosen.correlation, dense=target == "tensorrt")
    graph = detector_graph(loaded, _USUAL_FRAME, asked, extras)
    built = build_ahead(graph.onnx, target, precision)
    print(f"{graph.description}; {built.description}")
    if built.path is not None:
        print(f"cached as {built.path}")
    if output is not None:
        try:
            write_atomically(output, built.data)
        except OSError as error:
            raise EdgeMotError(f"cannot write {output}: {error.strerror}") from error
        print(f"saved as {output} ({len(built.data) / 1e6:.1f} MB)")
