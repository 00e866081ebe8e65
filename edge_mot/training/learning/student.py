"""What training needs of a student."""

from abc import ABC, abstractmethod

import onnx
import torch
from torch import Tensor, nn

from edge_mot.training.learning.samples import Sampling, TrainingBatch


class Student(nn.Module, ABC):
    """A network, with what only its training needs."""

    description: str
    sampling: Sampling
    allows_half = True
    """Whether it learns as well in mixed precision."""

    @abstractmethod
    def forward(self, batch: TrainingBatch, half: torch.dtype | None) -> tuple[Tensor, dict[str, Tensor]]:
        """The total to minimise, and its parts. The network runs in `half`, and the losses in FP32."""

    @abstractmethod
    def rate_and_decay(self, name: str, parameter: Tensor) -> tuple[float, float]:
        """A parameter's full learning rate, and its weight decay."""

    @abstractmethod
    def export(self) -> onnx.ModelProto:
        """The trained network, as a file that needs nothing beside it."""
