"""Which student a run trains, at what size, and whom it must beat."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from edge_mot.config.schema import DEFAULT_MODEL
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Size
from edge_mot.inference.models.letterbox import check_size, size_for
from edge_mot.inference.models.loading import Model, load_model
from edge_mot.inference.models.recipe import built_in_recipe, built_in_recipes
from edge_mot.training.choices import Parts, Teaching, Training
from edge_mot.training.finetune.network import can_tune
from edge_mot.training.finetune.student import TunedStudent
from edge_mot.training.joint.network import load_backbone
from edge_mot.training.joint.sizing import input_size
from edge_mot.training.joint.student import JointStudent
from edge_mot.training.labels.clips import Labels, class_numbers
from edge_mot.training.labels.teachers import usual_size
from edge_mot.training.learning.dataset import Dataset
from edge_mot.training.learning.student import Student

TEACHER, UNTUNED = "Teacher", "Untuned"


@dataclass(frozen=True)
class Baseline:
    """A detector that the user could run in the student's place."""

    model: str
    size: Size | None


class StudentPlan:
    """A student before there are labels. Making the plan fetches and checks all that its training needs."""

    def __init__(self, training: Training, teaching: Teaching | None) -> None:
        self._training, self._teaching, self._name = training, teaching, ""
        self._start: Model | Parts
        if training.size:
            check_size(training.size)
        if isinstance(training.student, Parts):
            self._start = training.student
            load_backbone(training.student.backbone, levels=3)
        else:
            self._name, self._start = _yolox(training.student, teaching.teachers if teaching else ())

    @property
    def files(self) -> Sequence[Path]:
        """Those that the student starts from."""
        return self._start.files if isinstance(self._start, Model) else ()

    def size(self, labels: Labels) -> Size:
        """A fine-tuned student spends as many pixels as the teachers did, and none on padding."""
        if isinstance(self._start, Parts):
            return input_size(labels, self._training.size)
        frame, stride = labels.frame_size, self._start.recipe.stride
        if self._training.size is None:
            pixels = math.prod((self._teaching and self._teaching.size) or usual_size(frame))
            width, height = size_for(frame, pixels, stride)
            while width * height > pixels and max(width, height) > stride:  # It was rounded up.
                width, height = (width - stride, height) if width >= height else (width, height - stride)
            return width, height
        width, height = (stride * math.ceil(side / stride) for side in self._training.size)
        return width, height

    def make(self, dataset: Dataset) -> Student:
        torch.manual_seed(self._training.seed)
        if isinstance(self._start, Parts):
            return JointStudent(self._start, dataset, self._training.is_randomised)
        return TunedStudent(self._start, dataset)

    def baselines(self, dataset: Dataset, frame: Size) -> dict[str, Baseline]:
        """The first teacher, and what the student started as, if that is another model or size."""
        baselines = (
            {TEACHER: Baseline(self._teaching.teachers[0], self._teaching.size)} if self._teaching else {}
        )
        is_teacher = any(
            baseline.model == self._name
            and _same_scale(baseline.size or usual_size(frame), dataset.size, frame)
            for baseline in baselines.values()
        )
        if isinstance(self._start, Model) and not is_teacher:
            known = class_numbers(dataset.class_names, self._start.recipe.classes) >= 0
            if known[dataset.shown].any():
                baselines[UNTUNED] = Baseline(self._name, dataset.size)
        return baselines


def _same_scale(one: Size, other: Size, frame: Size) -> bool:
    scales = (min(size[0] / frame[0], size[1] / frame[1]) for size in (one, other))
    return math.isclose(*scales, rel_tol=0.05)


def _yolox(asked: str | None, teachers: Sequence[str]) -> tuple[str, Model]:
    """The model to fine-tune, and its name."""
    if asked and not Path(asked).suffix and not built_in_recipe(asked):
        names = ", ".join(built_in_recipes())
        raise EdgeMotError(f"there is no --student {asked!r}; give {names}, joint, or a YOLOX's file")
    for name in [asked] if asked else [*teachers, DEFAULT_MODEL]:
        if can_tune(model := load_model(name)):
            return name, model
    raise EdgeMotError(
        f"{model.name} cannot be fine-tuned: the --student must be a YOLOX as its makers "
        "export it, such as yolox-nano, or joint. Any model can be the --teacher"
    )
