"""A run in words, for its progress lines and its report."""

import torch

from edge_mot.training.choices import Teaching, Training
from edge_mot.training.labels.clips import Labels
from edge_mot.training.network.dataset import Dataset
from edge_mot.training.network.schedule import Schedule
from edge_mot.training.network.trainer import Trainer

_FEW_FRAMES = 20


def contents(labels: Labels) -> str:
    text = f"the labels hold {labels.box_count} boxes on {labels.frame_count} frames"
    if empty := [clip.pictures.name for clip in labels.clips if not len(clip.objects)]:
        text += f"; there is none in {', '.join(empty)}, where all is taken for background"
    return text


def method(labels: Labels, dataset: Dataset, teaching: Teaching | None) -> str:
    frames = sum(len(clip.frames) for clip in dataset.held_out)
    text = f"Tracks against the labels, in per cent, on {frames} late frames that were not trained on."
    if frames < _FEW_FRAMES:
        text += " That is too few to go by."
    if labels.model_labelled:
        text += " The footage is model-labelled, so this is agreement, not accuracy."
    return text + (" The teacher helped to make the labels, which favours it." if teaching else "")


def network(dataset: Dataset, training: Training) -> str:
    parts = [name for name, on in vars(training.parts).items() if on is True]
    parts += ["randomisation"] * training.is_randomised
    extras = f" with {', '.join(parts)}" if parts else ""
    return f"{training.parts.backbone}{extras} at {dataset.size[0]}x{dataset.size[1]}"


def hardware(trainer: Trainer) -> str:
    where = torch.cuda.get_device_name(trainer.device) if trainer.device.type == "cuda" else "CPU"
    return f"on the {where}, in {str(trainer.half or torch.float32).removeprefix('torch.')}"


def length(schedule: Schedule, training: Training) -> str:
    again = f"--steps {schedule.step} --seed {training.seed} repeats it"
    note = "the machine slowed, so the plan was shortened" if schedule.hurried else again
    return f"{schedule.step} steps in {schedule.spent / 60:.1f} minutes; {note}"


def facts(dataset: Dataset, training: Training, trainer: Trainer) -> dict[str, str]:
    boxes = sum(len(shot.boxes) for shot in dataset.shots)
    return {
        "Classes": ", ".join(dataset.class_names),
        "Trained on": f"{len(dataset.shots)} frames, {boxes} boxes, {dataset.identities} identities",
        "Network": network(dataset, training),
        "Training": f"{length(trainer.schedule, training)}; {hardware(trainer)}",
    }
