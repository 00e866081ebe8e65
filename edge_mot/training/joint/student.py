"""The joint network as a student."""

from dataclasses import replace
from functools import partial

import numpy as np
import onnx
import torch
from torch import Tensor

from edge_mot.core.errors import EdgeMotError
from edge_mot.training.choices import Parts
from edge_mot.training.joint.calibration import calibrate
from edge_mot.training.joint.export import export
from edge_mot.training.joint.losses import Objective
from edge_mot.training.joint.network import JointNetwork
from edge_mot.training.joint.sizing import crop_side
from edge_mot.training.joint.targets import make_targets
from edge_mot.training.learning.dataset import Dataset
from edge_mot.training.learning.samples import Cropped, Sampling, TrainingBatch
from edge_mot.training.learning.student import Student

_RATE, _BACKBONE_RATE, _DOUBT_RATE = 2e-3, 1e-3, 1e-2
_DECAY = 0.05
_ZOOMS = (0.75, 1.7)
"""Wide, as somebody will come nearer to the camera than anybody did in the footage."""
_DEGREES = 8.0
_REACH_AT_16 = 160
"""The longest object that a backbone sees whole at a stride of 16."""


class JointStudent(Student):
    """A network that learns the objects from nothing but ImageNet and the site."""

    def __init__(self, parts: Parts, dataset: Dataset, randomised: bool) -> None:
        super().__init__()
        if parts.correlation and not any(example.earlier for example in dataset.examples):
            raise EdgeMotError("--correlation learns from consecutive labelled frames, and there are none")
        # A class that is never trained on would take memory and time, and promise what it cannot do.
        shown = dataset.shown
        self._dataset = replace(
            dataset,
            examples=[
                replace(example, classes=np.searchsorted(shown, example.classes))
                for example in dataset.examples
            ],
            class_names=tuple(dataset.class_names[kind] for kind in shown),
        )
        network = JointNetwork(parts, len(shown), 16 if dataset.longest <= _REACH_AT_16 else 32)
        self.objective = Objective(network, dataset.identities, randomised)
        chosen = [name for name, on in vars(parts).items() if on is True]
        self.description = ", ".join([f"a joint network on {parts.backbone}", *chosen])
        targets = partial(_map_targets, shown)
        self.sampling = Sampling(
            crop_side(dataset.longest), _ZOOMS, _DEGREES, targets, copies=True, pairs=parts.correlation
        )

    def forward(self, batch: TrainingBatch, half: torch.dtype | None) -> tuple[Tensor, dict[str, Tensor]]:
        return self.objective.forward(batch, half)

    def rate_and_decay(self, name: str, parameter: Tensor) -> tuple[float, float]:
        rate = _BACKBONE_RATE if ".backbone." in name else _DOUBT_RATE if ".doubts." in name else _RATE
        return rate, _DECAY * (parameter.ndim > 1)

    def export(self) -> onnx.ModelProto:
        calibrate(self.objective.network, self._dataset)
        return export(self.objective.network, self._dataset.size, self._dataset.class_names)


def _map_targets(shown: np.typing.NDArray[np.int64], crop: Cropped) -> list[Tensor]:
    """The `Targets`, with each cell's identity in place of its box's row."""
    classes = np.searchsorted(shown, crop.classes)
    *maps, owners = make_targets((crop.side, crop.side), crop.boxes, classes, len(shown), crop.ignored)
    return list(map(torch.from_numpy, [*maps, np.append(crop.identities, -1)[owners]]))
