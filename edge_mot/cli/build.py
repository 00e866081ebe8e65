"""`edge-mot build`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from edge_mot.cli import options
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.parsing import parse_size

_USUAL_FRAME = (1920, 1080)


def build(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL", help="yolox-nano, yolox-tiny, yolox-s, yolox-m, an .onnx file or a recipe."
        ),
    ],
    size: options.NetworkSize = None,
    backend: options.Backend = None,
    precision: options.Precision = None,
    cues: options.Cues = None,
    output: Annotated[
        Path | None, options.output_option(help="Also save the engine, or ONNX Runtime's graph, here.")
    ] = None,
) -> None:
    """Download a model and build its engine ahead of time, so that tracking starts at once."""
    from edge_mot.core.files import write_atomically
    from edge_mot.cues import CueChoice
    from edge_mot.formats.guard import check_outputs
    from edge_mot.inference.detectors.network import usage_of
    from edge_mot.inference.engines.backends import backend_to_build_for, build_ahead
    from edge_mot.inference.models.loading import load_model
    from edge_mot.inference.surgery.detector_graph import Extras, detector_graph

    if model.lower() == "motion":
        raise EdgeMotError("the motion detector has no weights, so there is nothing to build")
    asked = options.parse_option(parse_size, size, "--size")
    chosen = CueChoice.parse(",".join(cues) if cues else None)
    loaded = load_model(model)
    if output is not None:  # Before a build that can take minutes.
        check_outputs([output], loaded.files)
        if output.is_dir() or not output.parent.is_dir():
            raise EdgeMotError(f"cannot write {output}: give a file in a folder that exists")
    target = backend_to_build_for(backend)
    extras = Extras(**chosen.layers, for_gpu=target == "tensorrt")
    graph = detector_graph(loaded, _USUAL_FRAME, asked, extras)
    built = build_ahead(graph.onnx, target, precision or "fp16", usage_of(graph))
    print(f"{graph.description}; {built.description}")
    if built.path is not None:
        print(f"cached as {built.path}")
    if output is not None:
        try:
            write_atomically(output, built.data)
        except OSError as error:
            raise EdgeMotError(f"cannot write {output}: {error.strerror}") from error
        print(f"saved as {output} ({len(built.data) / 1e6:.1f} MB)")
