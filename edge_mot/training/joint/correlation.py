"""DetTrack's local correlation as a trained layer, and the loss that teaches it with no labels."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_mot.inference.models.joint import RADIUS

UNIT_CHANNELS = 32
_SIDE = 2 * RADIUS + 1
_TEMPERATURE = 0.07


def correlate(query: Tensor, reference: Tensor) -> Tensor:
    """volume[b, y, x, d] = query[b, y, x] · reference[b, (y, x) + d], for B×H×W×C maps; 0 beyond the edge."""
    batch, rows, columns, _ = query.shape
    padded = functional.pad(reference, (0, 0, RADIUS, RADIUS, RADIUS, RADIUS)).transpose(2, 3)
    bands = []
    for dy in range(_SIDE):
        pairs = (query @ padded[:, dy : dy + rows]).flatten(2)
        # Read back in rows that are one longer, each cell's near pairs come first in its row.
        bands.append(functional.pad(pairs, (0, columns)).view(batch, rows, columns, -1)[..., :_SIDE])
    return torch.cat(bands, dim=3)


class CorrelationLayer(nn.Module):
    """How each cell of one level resembles its neighbours, on this frame and on the last, as features."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.project = nn.Conv2d(channels, UNIT_CHANNELS, 1)
        norm = nn.BatchNorm2d(width)
        nn.init.constant_(norm.weight, 0.1)  # An untrained volume is noise, and must not drown the features.
        self.fuse = nn.Sequential(nn.Conv2d(2 * _SIDE**2, width, 1, bias=False), norm)

    def unit(self, features: Tensor) -> Tensor:
        """The B×H×W×C features that are compared."""
        return functional.normalize(self.project(features).permute(0, 2, 3, 1), dim=3, eps=1e-3)

    def forward(self, unit: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        """What to add to the level's features, and the temporal volume."""
        temporal = correlate(unit, previous)
        return self.fuse(torch.cat([correlate(unit, unit), temporal], dim=3).permute(0, 3, 1, 2)), temporal


def colouring_loss(temporal: Tensor, images: Tensor, previous_images: Tensor) -> Tensor:
    """Each cell is painted with the last frame's colours, from where the volume says that it came.

    Under a fixed camera most cells have not moved, and would teach nothing: those that changed count most.
    """
    batch, rows, columns, _ = temporal.shape
    now, before = (functional.adaptive_avg_pool2d(one, (rows, columns)) for one in (images, previous_images))
    around = functional.unfold(before, _SIDE, padding=RADIUS).view(batch, 3, _SIDE**2, rows, columns)
    shares = (temporal.float() / _TEMPERATURE).softmax(dim=3).permute(0, 3, 1, 2)
    error = ((around * shares[:, None]).sum(dim=2) - now).abs().mean(dim=1)
    weight = (now - before).abs().mean(dim=1) + 0.01
    return (error * weight).sum() / weight.sum()
