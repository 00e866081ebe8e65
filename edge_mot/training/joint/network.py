"""The joint network: a timm backbone, a feature pyramid, and heads for detection and identity."""

import logging
from dataclasses import dataclass, field

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.models.joint import CORRELATION_STRIDES
from edge_mot.training.choices import BACKBONES, Parts
from edge_mot.training.joint.correlation import CorrelationLayer
from edge_mot.training.joint.deformable import DeformableConv

EMBEDDING_SIZE = 64
_WIDTH = 64
_RARE = -4.6
"""The logit of 1%. Nearly every cell is background, and starting there saves the first steps."""


@dataclass
class Maps:
    """The network's answer. `edge_mot.inference.models.joint` describes the maps."""

    heatmap: Tensor
    offset: Tensor
    size: Tensor
    embedding: Tensor | None
    pyramid: list[Tensor]
    unit: list[Tensor] = field(default_factory=list)
    temporal: list[Tensor] = field(default_factory=list)


class JointNetwork(nn.Module):
    """The student. It takes B×3×H×W pictures, normalised as for ImageNet, with sides in multiples of 32.

    Small objects need nothing coarser than a stride of 16, and the last stage holds most of a backbone's
    weights: `coarsest` says where to stop.
    """

    def __init__(self, parts: Parts, classes: int, coarsest: int, pretrained: bool = True) -> None:
        super().__init__()
        self.strides = [stride for stride in (4, 8, 16, 32) if stride <= coarsest]
        self.backbone, channels = load_backbone(parts.backbone, len(self.strides), pretrained)
        self.laterals = nn.ModuleList(_layer(nn.Conv2d(count, _WIDTH, 1, bias=False)) for count in channels)
        self.blends = nn.ModuleList(
            _layer(DeformableConv(_WIDTH, _WIDTH) if parts.deformable and stride > 4 else _plain(3))
            for stride in self.strides
        )
        self.correlations = nn.ModuleDict(
            {
                str(stride): CorrelationLayer(channels[self.strides.index(stride)], _WIDTH)
                for stride in (CORRELATION_STRIDES if parts.correlation else ())
            }
        )
        self.detection = _layer(_plain(3))
        self.heatmap, self.offset, self.size = (nn.Conv2d(_WIDTH, count, 1) for count in (classes, 2, 2))
        self.embedding: nn.Module | None = None
        if parts.embeddings:
            self.embedding = nn.Sequential(_layer(_plain(1)), nn.Conv2d(_WIDTH, EMBEDDING_SIZE, 1))
        for head, start in ((self.heatmap, _RARE), (self.offset, 0.0), (self.size, 2.2)):
            assert head.bias is not None
            nn.init.normal_(head.weight, std=0.01)
            nn.init.constant_(head.bias, start)

    def units(self, images: Tensor) -> list[Tensor]:
        """What the correlation layers keep of an earlier frame. Only their own weights learn from it."""
        with torch.no_grad():
            levels = self.backbone(images)
        return self._units(levels)

    def forward(self, images: Tensor, previous: list[Tensor] | None = None) -> Maps:
        """`previous` is what `Maps.unit` was on the last frame, or None for a first frame."""
        levels = self.backbone(images)
        unit = self._units(levels)
        previous = previous or [torch.zeros_like(one) for one in unit]
        features = [lateral(level) for lateral, level in zip(self.laterals, levels, strict=True)]
        temporal = []
        for (stride, layer), now, before in zip(self.correlations.items(), unit, previous, strict=True):
            relations, volume = layer(now, before)
            at = self.strides.index(int(stride))
            features[at] = features[at] + relations
            temporal.append(volume)
        pyramid: list[Tensor] = []
        for level, blend in reversed(list(zip(features, self.blends, strict=True))):
            if pyramid:
                level = level + functional.interpolate(pyramid[0], scale_factor=2.0)
            pyramid.insert(0, blend(level))
        shared = self.detection(pyramid[0])
        embedding = None if self.embedding is None else self.embedding(pyramid[0])
        boxes = self.offset(shared), self.size(shared)
        return Maps(self.heatmap(shared), *boxes, embedding, pyramid, unit, temporal)

    def _units(self, levels: list[Tensor]) -> list[Tensor]:
        return [
            layer.unit(levels[self.strides.index(int(stride))])
            for stride, layer in self.correlations.items()
            if isinstance(layer, CorrelationLayer)
        ]


def _plain(side: int) -> nn.Module:
    return nn.Conv2d(_WIDTH, _WIDTH, side, padding=side // 2, bias=False)


def _layer(convolution: nn.Module) -> nn.Module:
    return nn.Sequential(convolution, nn.BatchNorm2d(_WIDTH), nn.ReLU(inplace=True))


def load_backbone(name: str, levels: int, pretrained: bool = True) -> tuple[nn.Module, list[int]]:
    """The stages from stride 4 down, and their channels."""
    weights, stages = BACKBONES[name], tuple(range(-4, levels - 4))
    logging.getLogger("timm").setLevel(logging.ERROR)  # It warns of the classifier's unused weights.
    try:
        backbone = timm.create_model(weights, pretrained=pretrained, features_only=True, out_indices=stages)
    except Exception as error:  # The hub's errors have no narrower base in common.
        cause = " ".join(str(error).split())[:300]
        raise EdgeMotError(f"cannot fetch the backbone timm/{weights} from Hugging Face: {cause}") from error
    # The first layer and its normalisation find edges on any site, and take a quarter of a step to train.
    for layer in [layer for layer in backbone.modules() if list(layer.parameters(recurse=False))][:2]:
        layer.requires_grad_(False)
    return backbone, backbone.feature_info.channels()  # type: ignore[operator, union-attr]
