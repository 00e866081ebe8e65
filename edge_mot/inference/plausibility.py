"""Stopping on output that no detector could mean. A model that is read wrongly gives no other error."""

import numpy as np

from edge_mot.errors import EdgeMotError
from edge_mot.inference.graph import Array
from edge_mot.inference.letterbox import Size
from edge_mot.inference.recipe import Recipe

_HIGHEST_SCORE = 1.01  # Quantised models round a little past 1.
_CONFIDENT = 0.25
_FEWEST = 3  # One odd box must not stop a camera that has run for weeks.
_FAR = 4  # In widths and heights of the picture.


def check_plausible(candidates: Array, recipe: Recipe, size: Size) -> None:
    """Raise an error that names the likely cause, if these rows of corners and score cannot be right."""
    if fault := _fault(candidates, size):
        raise EdgeMotError(
            f"{recipe.file}, read as the {recipe.layout} layout, gives {fault}. "
            "Check the recipe against docs/models.md; the bare .onnx file, given to --model, "
            "is recognised or has the recipes that could fit it listed"
        )


def _fault(candidates: Array, size: Size) -> str | None:
    scores = candidates[:, 4]
    if np.isnan(scores).all():
        return "no scores that are numbers: its weights are damaged, or it overflows (try --precision fp32)"
    if (too_high := scores[scores > _HIGHEST_SCORE]).size:
        return (
            f"a score of {too_high.max():.3g}, and scores end at 1: "
            "probably the layout is wrong, so that a class number, a coordinate or a logit is read as a score"
        )
    boxes = candidates[scores >= _CONFIDENT, :4]
    boxes = boxes[np.isfinite(boxes).all(axis=1)]
    if len(boxes) < _FEWEST:
        return None
    if (abs(boxes) < 2).all():
        return "only boxes within the first two pixels: probably they are fractions of the picture"
    if (boxes[:, 2:] < boxes[:, :2]).any(axis=1).mean() > 0.5:
        return "boxes that end before they start: probably they are centres and sizes, not corners"
    if (abs(boxes[:, :2] + boxes[:, 2:]) / 2 > np.multiply(size, _FAR)).any(axis=1).mean() > 0.5:
        return "boxes far outside the picture: probably they are in pixels already, and are scaled again"
    return None
