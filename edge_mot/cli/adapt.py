"""`edge-mot adapt`."""

import math
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from edge_mot.cli.options import Backend, Fps, Precision, output_option, parse_option
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.parsing import parse_names, parse_size
from edge_mot.training.choices import BACKBONES, Parts, Teaching, Training

_NEEDED = ("torch", "torchvision", "timm", "kornia", "ensemble_boxes", "onnxscript")


def adapt(
    output: Annotated[Path, output_option(help="The .onnx model to write.")],
    footage: Annotated[
        list[Path] | None,
        Argument(metavar="FOOTAGE...", help="Recordings of one camera: videos, or folders of frames."),
    ] = None,
    teacher: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FILE", help="The model that labels the footage; repeat for more. Default: yolox-s."
        ),
    ] = None,
    student: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="The YOLOX to fine-tune, or joint to train the joint network. "
            "Default: the first teacher that is a YOLOX, or else yolox-s.",
        ),
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="The classes to learn, such as person,car. Default: all."),
    ] = None,
    minutes: Annotated[
        float | None, Option(min=0.05, max=10_080, help="How long to train, after labelling. Default: 30.")
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, max=10**7, help="Train for this many steps, which repeats a run exactly.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Fixes every random choice.")] = 0,
    labels: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="MOTChallenge sequences to train from, with no teacher. With --teacher, they only guide its "
            "score thresholds.",
        ),
    ] = None,
    label_only: Annotated[
        bool, Option("--label-only", help="Stop after writing the labels, to inspect them.")
    ] = False,
    frames: Annotated[
        int, Option(min=50, max=100_000, help="The most frames to label. Longer footage is sampled in clips.")
    ] = Teaching.frames,
    teacher_size: Annotated[
        str | None, Option(metavar="WxH", help="The teachers' input. Default: as many pixels as 1088x608.")
    ] = None,
    size: Annotated[
        str | None,
        Option(metavar="WxH", help="The student's input. Default: as many pixels as the teachers'."),
    ] = None,
    backbone: Annotated[
        str | None, Option(metavar="NAME", help=f"Joint network: {', '.join(BACKBONES)}. Default: the first.")
    ] = None,
    embeddings: Annotated[bool, Option(help="Joint network: learn identity embeddings.")] = Parts.embeddings,
    correlation: Annotated[
        bool, Option(help="Joint network: add trained correlation layers.")
    ] = Parts.correlation,
    deformable: Annotated[
        bool, Option(help="Joint network: use deformable convolutions.")
    ] = Parts.deformable,
    randomise: Annotated[
        bool, Option(help="Vary light, weather, blur, noise and compression.")
    ] = Training.randomise,
    styles: Annotated[
        Path | None, Option(metavar="FOLDER", help="Randomise, and restyle after these pictures too.")
    ] = None,
    keep_colours: Annotated[
        bool,
        Option("--keep-colours", help="For a single class that is known by its colour: do not vary hues."),
    ] = False,
    fps: Fps = None,
    device: Annotated[
        Literal["cpu", "cuda"] | None, Option(case_sensitive=False, help="Default: a GPU, if there is one.")
    ] = None,
    backend: Backend = None,
    precision: Precision = None,
) -> None:
    """Fit a detector to one camera, from its own unlabelled footage. Run it again to resume.

    The model is written only if it is shown to be better than its teacher on objects that it never saw.
    """
    from edge_mot.config.schema import DEFAULT_MODEL, DetectorConfig

    if output.suffix.lower() != ".onnx" or output.is_dir() or not output.parent.is_dir():
        raise EdgeMotError(f"cannot write {output}: give an .onnx file in a folder that exists")
    if not footage and (labels is None or teacher):
        raise EdgeMotError("give the FOOTAGE to learn from, or --labels alone")
    if minutes is not None and (steps is not None or math.isnan(minutes)):
        raise EdgeMotError("give a number of --minutes or of --steps, not both")
    start = _student(student, backbone, embeddings, correlation, deformable)
    teaching = None
    if teacher or labels is None:
        teacher_input = parse_option(parse_size, teacher_size, "--teacher-size")
        teaching = Teaching(tuple(teacher or [DEFAULT_MODEL]), teacher_input, frames)
    elif label_only:
        raise EdgeMotError("--label-only needs a --teacher, since --labels alone labels nothing")
    student_input, minutes = parse_option(parse_size, size, "--size"), minutes or Training.minutes
    training = Training(start, student_input, minutes, steps, randomise, styles, seed, keep_colours)
    if not (chosen := parse_names(",".join(classes or ())) or None) and classes:
        raise EdgeMotError("--classes names no class; write it like person,car")
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        raise EdgeMotError(
            f"adapt needs {', '.join(missing)}: run pip install '.[train]' in edge-mot's folder"
        )

    from edge_mot.training import adapting, report

    outcome = adapting.adapt(
        footage or [],
        output,
        teaching,
        None if label_only else training,
        labels=labels,
        classes=chosen,
        fps=fps,
        device_name=device,
        runtime=DetectorConfig(backend=backend, precision=precision or "fp16"),
    )
    if outcome is None:
        print(f"The model-labelled sequences are in {adapting.work_folder(output) / 'labels'}")
        return
    for name, *cells in report.figures(outcome.trials):
        print(f"{name:8}" + "".join(f"{cell:>15}" for cell in cells))
    print(f"{outcome.method}\n{outcome.verdict.text}", flush=True)
    if not outcome.verdict.passed:
        state = "is left as it was" if output.exists() else "is not written"
        raise EdgeMotError(
            f"{output} {state}. The student is {outcome.model}, and its report {outcome.report}"
        )
    print(f"Wrote {output} and {outcome.report}")


def _student(name: str | None, backbone: str | None, *parts: bool) -> str | Parts | None:
    """An option that only the joint network has chooses that network."""
    has_parts = backbone is not None or any(parts)
    if name is None or name.lower() != "joint":
        if name is not None and has_parts:
            raise EdgeMotError(
                f"--backbone, --embeddings, --correlation and --deformable are for --student joint, "
                f"not {name}"
            )
        if not has_parts:
            return name
    if (backbone := (backbone or Parts.backbone).lower().replace("_", "-")) not in BACKBONES:
        raise EdgeMotError(f"there is no backbone {backbone!r}; give {', '.join(BACKBONES)}")
    return Parts(backbone, *parts)
