"""A YOLOX as a student."""

import math
from functools import partial

import onnx
import torch
from torch import Tensor

from edge_mot.inference.models.loading import Model
from edge_mot.training.finetune.losses import box_targets, detection_losses, drift
from edge_mot.training.finetune.network import TunedNetwork
from edge_mot.training.learning.dataset import Dataset
from edge_mot.training.learning.samples import Sampling, TrainingBatch
from edge_mot.training.learning.student import Student

_RATE = 4e-3
_PULL = 1.0
"""Each step takes back this share of the weights' change so far, times the learning rate."""
_ZOOMS = (0.75, 1.35)
_SIDES = (256, 640)
_ROOM = 1.6
_OUT_OF_DOMAIN, _CROWDED = 0.25, 0.6


class TunedStudent(Student):
    """A detector that learns a site, while its weights are drawn back towards those that it came with."""

    shown: Tensor
    allows_half = False  # In bfloat16 it learns far less from the same steps.

    def __init__(self, model: Model, dataset: Dataset) -> None:
        super().__init__()
        self.network = TunedNetwork(model, dataset.class_names, dataset.size)
        self.first = TunedNetwork(model, dataset.class_names, dataset.size).requires_grad_(False)
        self.register_buffer("shown", torch.from_numpy(dataset.shown), persistent=False)
        self.description = f"{model.name}, fine-tuned"
        stride = model.recipe.stride
        side = stride * math.ceil(min(max(_ROOM * dataset.longest, _SIDES[0]), _SIDES[1]) / stride)
        targets = partial(box_targets, dataset.whole_class)
        self.sampling = Sampling(
            side, _ZOOMS, 0, targets, dataset.whole_class, out_of_domain=_OUT_OF_DOMAIN, crowded=_CROWDED
        )

    def forward(self, batch: TrainingBatch, half: torch.dtype | None) -> tuple[Tensor, dict[str, Tensor]]:
        predictions = self.network(batch.images)
        out_of_domain = self.network(batch.out_of_domain), self.first(batch.out_of_domain)
        losses = detection_losses(predictions, batch.targets[0], self.shown) | {
            "drift": drift(*out_of_domain)
        }
        return torch.stack(list(losses.values())).sum(), losses

    def rate_and_decay(self, name: str, parameter: Tensor) -> tuple[float, float]:
        return _RATE, _PULL

    def export(self) -> onnx.ModelProto:
        return self.network.export()
