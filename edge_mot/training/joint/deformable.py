"""Deformable convolution, spelt with GridSample, which TensorRT builds without a plug-in."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_TAPS = 9


class DeformableConv(nn.Module):
    """A 3×3 convolution that learns, for each cell, where its taps lie and how much each counts."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.steer = nn.Conv2d(channels, 3 * _TAPS, 3, padding=1)
        """For each tap in turn the shifts across, then the shifts down, then the weights' logits."""
        for parameter in self.steer.parameters():  # It starts as an ordinary convolution.
            nn.init.zeros_(parameter)
        self.mix = nn.Conv2d(channels * _TAPS, width, 1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        batch, channels, rows, columns = features.shape
        across, down, weight = self.steer(features).float().chunk(3, dim=1)
        taps, ys, xs = (torch.arange(count, device=features.device) for count in (_TAPS, rows, columns))
        x = across + (xs + (taps % 3 - 1).view(-1, 1, 1)).float()
        y = down + (ys.view(-1, 1) + (taps // 3 - 1).view(-1, 1, 1)).float()
        grid = torch.stack([(2 * x + 1) / columns - 1, (2 * y + 1) / rows - 1], dim=4).flatten(1, 2)
        sampled = functional.grid_sample(features.float(), grid, align_corners=False)
        sampled = sampled.reshape(batch, channels, _TAPS, rows, columns) * weight.sigmoid()[:, None]
        mixed: Tensor = self.mix(sampled.flatten(1, 2))
        return mixed
