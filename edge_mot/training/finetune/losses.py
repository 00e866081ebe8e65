"""YOLOX's losses, with each object taught to the cells that already see it best (Ge et al., 2021)."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from edge_mot.training.finetune.network import Predictions
from edge_mot.training.labels.edges import OUTWARDS, at_edge
from edge_mot.training.learning.samples import Cropped

_IGNORED = -1
_RADIUS = 2.5
"""An object's cells lie inside it, and within this many strides of its centre, if any do."""
_MOST_CELLS = 10
_OVERLAP_WEIGHT, _OUTSIDE = 3.0, 1e4
_ON_IGNORED = 0.3
"""A cell whose box has this IoU with an ignored one is not told that it is background."""
_BOX_WEIGHT = 10.0
_FEATURE_WEIGHT, _PREDICTION_WEIGHT = 5.0, 0.2


def box_targets(whole_class: int, crop: Cropped) -> list[Tensor]:
    """Rows of corners, the class, which counts from 1 since padding is 0, and the corners' limits.

    Where a label of the `whole_class` ends at the frame's edge, a box that goes on is cut back to it.
    """
    boxes = np.vstack([crop.boxes, crop.ignored])
    kinds = np.r_[crop.classes + 1, np.full(len(crop.ignored), _IGNORED)]
    cut = at_edge(boxes, crop.frame) & np.isin(kinds, [whole_class + 1, _IGNORED])[:, None]
    limits = np.where(cut, boxes, OUTWARDS * np.inf)
    return [torch.tensor(np.column_stack([boxes, kinds, limits]), dtype=torch.float32)]


def _within(boxes: Tensor, limits: Tensor) -> Tensor:
    return boxes.clamp(limits[..., [0, 1, 0, 1]], limits[..., [2, 3, 2, 3]])


def _overlaps(boxes: Tensor, rows: Tensor) -> Tensor:
    """Rows×boxes IoUs, with the boxes kept within each row's limits."""
    ours, theirs = _within(boxes, rows[:, None, 5:]), rows[:, None, :4]
    common = _area(_within(ours, theirs))
    return common / (_area(ours) + _area(theirs) - common).clamp(min=1e-6)


def _area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


@torch.no_grad()
def assign(boxes: Tensor, scores: Tensor, cells: Tensor, objects: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The cells that are to find one picture's objects, each one's object, and its present IoU with that.

    `objects` are rows of `box_targets`, and `scores` is objects×cells.
    An object gets as many cells as its best ten IoUs add up to.
    """
    overlaps, middles = _overlaps(boxes, objects), cells[:, :2]
    seen = objects[:, None, :4].clamp(0, float((middles + cells[:, 2:] / 2).max()))
    centres = (seen[..., :2] + seen[..., 2:]) / 2
    inside = ((middles > seen[..., :2]) & (middles < seen[..., 2:])).all(2)
    central = ((middles - centres).abs() < _RADIUS * cells[:, 2:]).all(2)
    costs = -(scores + 1e-6).log() - _OVERLAP_WEIGHT * (overlaps + 1e-6).log()
    costs = costs + _OUTSIDE * (2 - inside.float() - central.float())
    counts = (overlaps * (inside | central)).topk(_MOST_CELLS).values.sum(1).int().clamp(min=1)
    cheapest = costs.topk(_MOST_CELLS, largest=False)
    wanted = torch.arange(_MOST_CELLS, device=costs.device) < counts[:, None]
    bids = torch.full_like(costs, torch.inf)
    best, owners = bids.scatter(1, cheapest.indices, cheapest.values.where(wanted, torch.inf)).min(0)
    chosen = best.isfinite().nonzero()[:, 0]
    return chosen, owners[chosen], overlaps[owners[chosen], chosen]


def detection_losses(predictions: Predictions, targets: Tensor, shown: Tensor) -> dict[str, Tensor]:
    """Means over the cells that find an object. Only the `shown` classes' scores are taught."""
    present, counted = torch.zeros_like(predictions.objectness), torch.ones_like(predictions.objectness)
    box = kind = predictions.boxes.new_zeros(())
    for number, rows in enumerate(targets):
        boxes, objectness, logits = (part[number] for part in predictions[:3])
        if len(ignored := rows[rows[:, 4] == _IGNORED]):
            counted[number] = _overlaps(boxes.detach(), ignored).amax(0) < _ON_IGNORED
        if not len(objects := rows[rows[:, 4] > 0]):
            continue
        classes = objects[:, 4].long() - 1
        scores = (logits.detach().T[classes].sigmoid() * objectness.detach().sigmoid()).sqrt()
        cells, owners, overlaps = assign(boxes, scores, predictions.cells, objects)
        present[number, cells] = counted[number, cells] = 1
        said = _within(boxes[cells], objects[owners, 5:])
        box = box + generalized_box_iou_loss(said, objects[owners, :4], "sum")
        wanted = (classes[owners, None] == shown) * overlaps[:, None]
        kind = kind + functional.binary_cross_entropy_with_logits(
            logits[cells][:, shown], wanted, reduction="sum"
        )
    found = functional.binary_cross_entropy_with_logits(
        predictions.objectness, present, counted, reduction="sum"
    )
    count = present.sum().clamp(min=_MOST_CELLS)
    return {"box": _BOX_WEIGHT * box / count, "objectness": found / count, "class": kind / count}


def drift(predictions: Predictions, first: Predictions) -> Tensor:
    """How far a network has moved from what it first made of the same pictures."""
    pairs = zip(predictions.features, first.features, strict=True)
    features = torch.stack(
        [functional.mse_loss(now.float(), then.float()) / then.float().var() for now, then in pairs]
    )
    chances = first.objectness.sigmoid()

    def kl_divergence(logits: Tensor, first_logits: Tensor) -> Tensor:
        cost = partial(
            functional.binary_cross_entropy_with_logits, target=first_logits.sigmoid(), reduction="none"
        )
        return cost(logits) - cost(first_logits)

    boxes = generalized_box_iou_loss(predictions.boxes, first.boxes)
    on_objects = chances * (_BOX_WEIGHT * boxes + kl_divergence(predictions.classes, first.classes).sum(2))
    scores = (kl_divergence(predictions.objectness, first.objectness) + on_objects).sum() / (
        _MOST_CELLS * len(chances)
    )
    total: Tensor = _FEATURE_WEIGHT * features.mean() + _PREDICTION_WEIGHT * scores
    return total
