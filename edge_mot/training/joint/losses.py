"""The losses, and the learned weights that balance them."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_mot.inference.models.pixels import IMAGENET
from edge_mot.training.joint.correlation import colouring_loss
from edge_mot.training.joint.network import EMBEDDING_SIZE, JointNetwork
from edge_mot.training.learning.samples import TrainingBatch

_OFFSET_WEIGHT, _SIZE_WEIGHT = 4.0, 2.0
_CONSISTENCY_WEIGHT = 0.5
_CONSISTENCY_GRID = 4
_TASKS = {"detection": ("heatmap", "box"), "identity": ("identity",), "colouring": ("colouring",)}
"""The losses that share each learned weight."""


def normalised(images: Tensor) -> Tensor:
    """B×3×H×W RGB bytes, as the network takes them."""
    mean, std = (torch.tensor(v, device=images.device).view(3, 1, 1) for v in (IMAGENET.mean, IMAGENET.std))
    return ((images / IMAGENET.divide_by - mean) / std).contiguous(memory_format=torch.channels_last)


def focal_loss(logits: Tensor, heatmap: Tensor, counted: Tensor) -> Tensor:
    """The mean over objects. Cells near a centre are hardly blamed for looking like one."""
    scores, centres = logits.sigmoid(), heatmap == 1
    missed = (1 - scores) ** 2 * functional.logsigmoid(logits)
    invented = (1 - heatmap) ** 4 * scores**2 * functional.logsigmoid(-logits) * counted
    return -torch.where(centres, missed, invented).sum() / centres.sum().clamp(min=1)


def box_loss(offset: Tensor, size: Tensor, boxes: Tensor, weights: Tensor) -> Tensor:
    """L1, in shares of each object's own size, as IoU is."""
    errors = _OFFSET_WEIGHT * (offset - boxes[:, :2]).abs() / boxes[:, 2:].exp()
    errors = errors + _SIZE_WEIGHT * (size - boxes[:, 2:]).abs()
    return (errors.sum(dim=1) * weights).sum() / weights.sum().clamp(min=1)


def consistency_loss(pyramid: list[Tensor]) -> Tensor:
    """How far each crop's pooled features, and its changed copy's, lie from their mean; over the levels."""
    pooled = (functional.adaptive_avg_pool2d(level.float(), _CONSISTENCY_GRID) for level in pyramid)
    return torch.stack([(level[::2] - level[1::2]).abs().mean() / 2 for level in pooled]).sum()


class Objective(nn.Module):
    """A network with what only its training needs: a classifier of identities, and each task's weight."""

    def __init__(self, network: JointNetwork, identities: int, copies: bool) -> None:
        super().__init__()
        self.network = network
        self.classifier = nn.Linear(EMBEDDING_SIZE, identities, bias=False)
        self.doubts = nn.ParameterDict({task: torch.zeros(()) for task in _TASKS})
        """The logarithm of each task's uncertainty."""
        self._sharpness = math.sqrt(2) * math.log(max(identities, 20))
        self._copies = copies

    def forward(self, batch: TrainingBatch, half: torch.dtype | None) -> tuple[Tensor, dict[str, Tensor]]:
        """The total to minimise, and its parts. The network runs in `half`, and the losses in FP32."""
        images, previous = normalised(batch.images), None
        with torch.autocast(images.device.type, half, enabled=half is not None):
            if self.network.correlations:
                previous_images = normalised(batch.previous)
                previous = [u * batch.paired.view(-1, 1, 1, 1) for u in self.network.units(previous_images)]
            maps = self.network(images, previous)
        heatmap, counted, boxes, weights, identities = batch.targets
        losses = {
            "heatmap": focal_loss(maps.heatmap.float(), heatmap, counted),
            "box": box_loss(maps.offset.float(), maps.size.float(), boxes, weights),
        }
        if maps.embedding is not None:
            losses["identity"] = self._identity_loss(maps.embedding, identities, weights)
        if maps.temporal and (paired := batch.paired).any():
            pair = images[paired], previous_images[paired]
            losses["colouring"] = torch.stack([colouring_loss(v[paired], *pair) for v in maps.temporal]).sum()
        total = images.new_zeros(())
        for task, names in _TASKS.items():
            if names[0] in losses:
                doubt = self.doubts[task]
                total = total + (sum(losses[name] for name in names) / doubt.exp() + doubt) / 2
        if self._copies:
            losses["consistency"] = consistency_loss(maps.pyramid)
            total = total + _CONSISTENCY_WEIGHT * losses["consistency"]
        return total, losses

    def _identity_loss(self, embedding: Tensor, identities: Tensor, weights: Tensor) -> Tensor:
        owned = identities >= 0
        vectors = functional.normalize(embedding.permute(0, 2, 3, 1)[owned].float(), dim=1)
        logits = self._sharpness * vectors @ functional.normalize(self.classifier.weight, dim=1).T
        errors = functional.cross_entropy(logits, identities[owned], reduction="none")
        return (errors * weights[owned]).sum() / weights.sum().clamp(min=1)
