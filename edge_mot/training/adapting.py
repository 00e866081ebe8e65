"""`edge-mot adapt` from start to end: label, set aside, train, judge and report."""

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
from edge_mot.training import report, summary
from edge_mot.training.choices import Teaching, Training
from edge_mot.training.judging.split import Split, split_labels
from edge_mot.training.judging.trial import Trial, run_trials
from edge_mot.training.judging.verdict import Verdict, judge
from edge_mot.training.labels.clips import Labels, read_labels, shows
from edge_mot.training.labels.footage import measure
from edge_mot.training.labels.labelling import Labeller
from edge_mot.training.labels.teachers import single_pass
from edge_mot.training.learning.dataset import Dataset, load_dataset
from edge_mot.training.learning.randomise import Randomiser, Style, read_styles
from edge_mot.training.learning.schedule import Schedule
from edge_mot.training.learning.trainer import Trainer, choose_device
from edge_mot.training.students import TEACHER, UNTUNED, Baseline, StudentPlan

_STUDENT = "Student"
_IN_A_SENTENCE = {TEACHER: "its teacher", UNTUNED: "the untuned model"}
_CANDIDATE = "candidate.onnx"
"""In the work folder: the student until it has passed."""


@dataclass(frozen=True)
class AdaptResult:
    """A run's result: how the student and its baselines did, and where it and the report are."""

    trials: dict[str, Trial]
    method: str
    verdict: Verdict
    model: Path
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
) -> AdaptResult | None:
    """Train a student, and write it to `output` if it is shown to be better.

    With `teaching`, the footage is model-labelled, and `labels` only guide the thresholds. Without, they
    are what is trained on. With no `training`, it stops after the labels.
    """
    # All that can be refused comes first, since labelling may take an hour.
    progress, work, device = Progress(), work_folder(output), choose_device(device_name)
    runtime = runtime or DetectorConfig()
    choose_backend(runtime.backend)
    videos = measure(footage, fps)
    labeller = Labeller(videos, teaching, classes, work / "labels", runtime, progress) if teaching else None
    given = None if labels is None else read_labels(labels, classes, footage, fps, keep_all=bool(teaching))
    if given and not teaching:
        for video in videos:
            if not any(shows(clip, video.path, video.name) for clip in given.clips):
                raise EdgeMotError(
                    f"{labels} has no labels of {video.path}; leave it out, or label it with a --teacher"
                )
    plan = StudentPlan(training, teaching) if training else None
    models = [*(labeller.model_files if labeller else ()), *(plan.files if plan else ())]
    check_outputs([output, work / _CANDIDATE], [*footage, *models])
    styles = read_styles(training.styles) if training and training.styles else []

    with _alone_in(work):
        if labeller:
            labeller.run(given)
            given = read_labels(work / "labels")
        assert given is not None
        progress.say(summary.contents(given))
        if training is None or plan is None:
            progress.say(summary.sufficiency(given))
            return None
        split = split_labels(given)
        progress.say(summary.objects(split))
        with progress.counting("loading", sum(len(p.clip.frames) for p in split.trained)) as advance:
            dataset = load_dataset(split, given.class_names, plan.size(given), advance)
        trainer = _train(plan, dataset, training, styles, device, work / "checkpoint.pt", progress)
        model = work / _CANDIDATE
        write_atomically(model, trainer.student.export().SerializeToString())
        baselines = plan.baselines(dataset, given.frame_size)
        detectors = {_STUDENT: Baseline(str(model), dataset.size), **baselines}
        trials = _trials(detectors, split, given, runtime, progress)
        called = {_IN_A_SENTENCE[name]: trials[name] for name in baselines}
        verdict = judge(trials[_STUDENT], called, given.class_names)
        if verdict.passed:
            model = _deploy(model, output, progress)
        method = summary.method(given, split, dataset) + summary.comparison(trials, given.class_names)
        facts = summary.facts(split, dataset, training, trainer)
        page = report.page(model.name, verdict.text, method, trials, facts, trainer.history)
        write_atomically(work / "report.html", page.encode(errors="replace"))
    return AdaptResult(trials, method, verdict, model, work / "report.html")


@contextmanager
def _alone_in(work: Path) -> Iterator[None]:
    work.mkdir(exist_ok=True)
    try:
        with filelock.FileLock(work / ".lock", timeout=0):
            yield
    except filelock.Timeout:
        raise EdgeMotError(f"another edge-mot adapt is at work in {work}") from None


def _train(
    plan: StudentPlan,
    dataset: Dataset,
    training: Training,
    styles: list[Style],
    device: torch.device,
    checkpoint: Path,
    progress: Progress,
) -> Trainer:
    key = hashlib.sha256(repr((training, styles, device, dataset.class_names)).encode())
    for file in plan.files:
        key.update(file.read_bytes())
    for example in dataset.examples:
        for part in (example.jpeg, example.boxes, example.classes, example.identities, example.ignored):
            key.update(part.tobytes())
    randomiser = Randomiser(styles) if training.is_randomised else None
    trainer = Trainer(plan.make(dataset), dataset, training, randomiser, device, checkpoint, key.hexdigest())
    if trainer.resume():
        progress.say(f"resuming at step {trainer.schedule.step}")
    elif checkpoint.exists():
        progress.say("the labels or the options have changed since the last run, so training starts afresh")
    progress.say(
        f"training {summary.network(trainer.student, dataset, training)}, {summary.hardware(trainer)}"
    )
    with progress.stage("training") as show:

        def advance(schedule: Schedule) -> None:
            show(schedule.spent / (schedule.spent + schedule.seconds_left), schedule.seconds_left)

        trainer.run(advance)
    progress.say(f"trained for {summary.length(trainer.schedule, training)}")
    return trainer


def _trials(
    detectors: dict[str, Baseline], split: Split, labels: Labels, runtime: DetectorConfig, progress: Progress
) -> dict[str, Trial]:
    clips = [portion.clip for portion in split.judged]
    with ExitStack() as stack:
        views = {
            name: single_pass(stack, one.model, one.size, labels.frame_size, labels.class_names, runtime)
            for name, one in detectors.items()
        }
        with progress.counting("judging", sum(len(clip.frames) for clip in clips)) as advance:
            return run_trials(views, split, labels.class_names, advance)


def _deploy(candidate: Path, output: Path, progress: Progress) -> Path:
    """Every model that is replaced is kept: any of them may be the best."""
    model = candidate.read_bytes()
    if output.is_file() and (earlier := output.read_bytes()) != model:
        places = (work_folder(output) / f"previous-{number}.onnx" for number in itertools.count(1))
        write_atomically(kept := next(place for place in places if not place.exists()), earlier)
        progress.say(f"the model that was {output} is kept as {kept}")
    write_atomically(output, model)
    candidate.unlink()
    return output
