"""`edge-mot adapt` from start to end: label, train, export, compare and report."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import torch

from edge_mot.config import DetectorConfig
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import write_atomically
from edge_mot.core.progress import Progress
from edge_mot.formats.guard import check_outputs
from edge_mot.inference.engines.backends import choose_backend
from edge_mot.inference.models.letterbox import check_size
from edge_mot.training import report, summary
from edge_mot.training.choices import Teaching, Training
from edge_mot.training.comparison import Trial, run_trial, verdict
from edge_mot.training.labels.clips import read_labels, shows
from edge_mot.training.labels.footage import measure
from edge_mot.training.labels.labelling import Labeller
from edge_mot.training.labels.teachers import single_pass
from edge_mot.training.network.calibration import calibrate
from edge_mot.training.network.dataset import Dataset, load_dataset
from edge_mot.training.network.export import export
from edge_mot.training.network.joint import load_backbone
from edge_mot.training.network.randomise import Randomiser, Style, read_styles
from edge_mot.training.network.schedule import Schedule
from edge_mot.training.network.trainer import Trainer, choose_device


@dataclass(frozen=True)
class Outcome:
    """A run's result: how the student and its teacher did, and the report's file."""

    trials: dict[str, Trial]
    method: str
    verdict: str
    report: Path


def work_folder(output: Path) -> Path:
    """Where a model's labels, checkpoint and report are kept."""
    return output.with_suffix(".adapt")


def adapt(
    footage: Sequence[Path],
    output: Path,
    teaching: Teaching | None,
    training: Training | None,
    *,
    labels: Path | None = None,
    classes: Sequence[str] | None = None,
    fps: float | None = None,
    device_name: str | None = None,
    runtime: DetectorConfig | None = None,
) -> Outcome | None:
    """Train a student, and write it to `output`.

    With `teaching`, the footage is model-labelled, and `labels` only guide the thresholds. Without, they
    are what is trained on. With no `training`, it stops after the labels.
    """
    # All that can be refused comes first, since labelling may take an hour.
    progress, work, device = Progress(), work_folder(output), choose_device(device_name)
    runtime = runtime or DetectorConfig()
    choose_backend(runtime.backend)
    videos = measure(footage, fps)
    labeller = Labeller(videos, teaching, classes, work / "labels", runtime, progress) if teaching else None
    check_outputs([output], [*footage, *(labeller.model_files if labeller else ())])
    given = None if labels is None else read_labels(labels, classes, footage, fps, keep_all=bool(teaching))
    if given and not teaching:
        for video in videos:
            if not any(shows(clip, video.path, video.name) for clip in given.clips):
                raise EdgeMotError(
                    f"{labels} has no labels of {video.path}; leave it out, or label it with a --teacher"
                )
    styles = _prepare(training) if training else []

    with _alone_in(work):
        if labeller:
            labeller.run(given)
            given = read_labels(work / "labels")
        assert given is not None
        progress.say(summary.contents(given))
        if training is None:
            return None
        with progress.counting("loading", given.frame_count) as advance:
            dataset = load_dataset(given, training.size, advance)
        if dataset.class_names != given.class_names:
            seen = ", ".join(dataset.class_names)
            progress.say(f"the frames to train on hold only {seen}, so the student knows no other")
        trainer = _train(dataset, training, styles, device, work / "checkpoint.pt", progress)
        progress.say("exporting, and trying it on the footage held out")
        calibrate(trainer.network, dataset)
        model = export(trainer.network, dataset.size, dataset.class_names).SerializeToString()
        _write_model(model, output, progress)
        trials = {"Student": _trial(str(output), dataset.size, dataset, runtime)}
        if teaching:
            trials["Teacher"] = _trial(teaching.teachers[0], teaching.size, dataset, runtime)
        judged = verdict(trials["Student"], trials.get("Teacher"))
        outcome = Outcome(trials, summary.method(given, dataset, teaching), judged, work / "report.html")
        facts = summary.facts(dataset, training, trainer)
        page = report.page(output.name, judged, outcome.method, trials, facts, trainer.history)
        write_atomically(outcome.report, page.encode(errors="replace"))
    return outcome


def _prepare(training: Training) -> list[Style]:
    """Fetch and check what training will need, and return its styles."""
    if training.size:
        check_size(training.size)
    load_backbone(training.parts.backbone, levels=3)
    return read_styles(training.styles) if training.styles else []


@contextmanager
def _alone_in(work: Path) -> Iterator[None]:
    work.mkdir(exist_ok=True)
    try:
        with filelock.FileLock(work / ".lock", timeout=0):
            yield
    except filelock.Timeout:
        raise EdgeMotError(f"another edge-mot adapt is at work in {work}") from None


def _train(
    dataset: Dataset,
    training: Training,
    styles: list[Style],
    device: torch.device,
    checkpoint: Path,
    progress: Progress,
) -> Trainer:
    key = hashlib.sha256(repr((training, styles, device, dataset.class_names)).encode())
    for shot in dataset.shots:
        for part in (shot.jpeg, shot.boxes, shot.classes, shot.identities, shot.ignored):
            key.update(part.tobytes())
    randomiser = Randomiser(styles) if training.is_randomised else None
    trainer = Trainer(dataset, training, randomiser, device, checkpoint, key.hexdigest())
    if trainer.resume():
        progress.say(f"resuming at step {trainer.schedule.step}")
    elif checkpoint.exists():
        progress.say("the labels or the options have changed since the last run, so training starts afresh")
    progress.say(f"training {summary.network(dataset, training)}, {summary.hardware(trainer)}")
    with progress.stage("training") as show:

        def advance(schedule: Schedule) -> None:
            show(schedule.spent / (schedule.spent + schedule.seconds_left), schedule.seconds_left)

        trainer.run(advance)
    progress.say(f"trained for {summary.length(trainer.schedule, training)}")
    return trainer


def _write_model(model: bytes, output: Path, progress: Progress) -> None:
    """Every model that is replaced is kept: any of them may be the best."""
    if output.is_file() and (earlier := output.read_bytes()) != model:
        places = (work_folder(output) / f"previous-{number}.onnx" for number in itertools.count(1))
        write_atomically(kept := next(place for place in places if not place.exists()), earlier)
        progress.say(f"the model that was {output} is kept as {kept}")
    write_atomically(output, model)


def _trial(model: str, size: tuple[int, int] | None, dataset: Dataset, runtime: DetectorConfig) -> Trial:
    with ExitStack() as stack:
        view = single_pass(stack, model, size, dataset.held_out[0].size, dataset.class_names, runtime)
        return run_trial(view, dataset.held_out, dataset.class_names)
