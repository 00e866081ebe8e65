"""A run in words, for its progress lines and its report."""

from collections.abc import Sequence

import numpy as np
import torch

from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.table import CLASS, CONSIDER
from edge_mot.training.choices import Training
from edge_mot.training.judging.split import Split, split_labels
from edge_mot.training.judging.trial import Trial
from edge_mot.training.labels.certainty import ROUGH
from edge_mot.training.labels.clips import Labels
from edge_mot.training.learning.dataset import Dataset
from edge_mot.training.learning.schedule import Schedule
from edge_mot.training.learning.student import Student
from edge_mot.training.learning.trainer import Trainer
from edge_mot.training.students import UNTUNED


def contents(labels: Labels) -> str:
    text = f"the labels hold {labels.box_count} boxes on {labels.frame_count} frames"
    if empty := [clip.pictures.name for clip in labels.clips if not len(clip.objects)]:
        text += f"; there is none in {', '.join(empty)}, where all is taken for background"
    return text


def objects(split: Split) -> str:
    return f"{split.taught} objects to learn from, and {len(split.unseen)} others to judge by"


def sufficiency(labels: Labels) -> str:
    """Whether labels are enough to train on."""
    try:
        return objects(split_labels(labels))
    except EdgeMotError as error:
        return f"training would be declined: {error}"


def method(labels: Labels, split: Split, dataset: Dataset) -> str:
    frames = sum(len(portion.held_out) for portion in split.judged)
    text = (
        f"Tracks against the labels. HOTA, DetA and recall are of {len(split.unseen)} objects that training "
        f"never saw. False boxes are counted in the whole of {frames} late frames that it never saw."
    )
    if labels.model_labelled:
        text += " The footage is model-labelled, so this is agreement, not accuracy."
        marks = np.concatenate([portion.clip.objects[:, CONSIDER] for portion in split.judged])
        if rough := np.mean(marks == ROUGH):
            text += f" The teachers were unsure of {rough:.0%} of the boxes, which need only be found."
    if dataset.whole_class >= 0:
        text += " Where a person's label ends at the frame's edge, what lies beyond is not judged."
    judged = np.concatenate([p.clip.table[np.isin(p.objects, split.unseen), CLASS] for p in split.judged])
    if others := [name for kind, name in enumerate(dataset.class_names) if kind not in judged]:
        names = ", ".join(dataset.class_names[int(kind)] for kind in np.unique(judged))
        text += f" Only {names} could be judged, and {len(others)} of the chosen classes could not."
    return text


def comparison(trials: dict[str, Trial], class_names: Sequence[str]) -> str:
    """What the table of figures leaves out."""
    text = f" {UNTUNED} is the student before training, at the student's size." * (UNTUNED in trials)
    kinds, counts = np.unique(next(iter(trials.values())).score.classes, return_counts=True)
    for kind, count in zip(kinds, counts, strict=True):
        recalls = ", ".join(f"{name} {100 * one.score.recall_of(kind):.1f}" for name, one in trials.items())
        text += f" Recall of {class_names[kind]}, on {count} objects: {recalls}." * (len(class_names) > 1)
    return text


def network(student: Student, dataset: Dataset, training: Training) -> str:
    randomised = ", with randomisation" * training.is_randomised
    return f"{student.description}, at {dataset.size[0]}x{dataset.size[1]}{randomised}"


def hardware(trainer: Trainer) -> str:
    where = torch.cuda.get_device_name(trainer.device) if trainer.device.type == "cuda" else "CPU"
    return f"on the {where}, in {str(trainer.half or torch.float32).removeprefix('torch.')}"


def length(schedule: Schedule, training: Training) -> str:
    again = f"--steps {schedule.step} --seed {training.seed} repeats it"
    note = "the machine slowed, so the plan was shortened" if schedule.hurried else again
    return f"{schedule.step} steps in {schedule.spent / 60:.1f} minutes; {note}"


def facts(split: Split, dataset: Dataset, training: Training, trainer: Trainer) -> dict[str, str]:
    boxes = sum(len(example.boxes) for example in dataset.examples)
    return {
        "Classes taught": ", ".join(dataset.class_names[kind] for kind in dataset.shown),
        "Trained on": f"{len(dataset.examples)} frames, {boxes} boxes, {split.taught} objects",
        "Pasted into crowds": f"{len(trainer.batches.cutouts)} objects",
        "Network": network(trainer.student, dataset, training),
        "Training": f"{length(trainer.schedule, training)}; {hardware(trainer)}",
    }
