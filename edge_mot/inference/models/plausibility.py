"""Stopping on pixels or output that no detector could mean. A misread model gives no other error."""

import numpy as np

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Size
from edge_mot.inference.graph.editing import Graph, Tensor
from edge_mot.inference.models import anatomy
from edge_mot.inference.models.recipe import Recipe

_HIGHEST_SCORE = 1.01  # Quantised models round a little past 1.
_CONFIDENT = 0.25
_FEWEST = 3  # One odd box must not stop a camera that has run for weeks.
_PROOF = 10  # Sound boxes on one frame, which a wrong layout would not give by luck.
_FAR = 4  # In widths and heights of the picture.
_SCALING = ("Add", "Sub", "Mul", "Div", "BatchNormalization", "InstanceNormalization")
_ACTIVATIONS = ("Sigmoid", "Relu", "LeakyRelu", "HardSigmoid", "HardSwish", "Softplus", "Mish")
# A first layer's median filter is 0.02 to 0.08 long for each unit that its pixels are divided by. These
# bounds are over ten times beyond that, and a factor of 255 goes beyond them.
_SHORTEST_FILTER, _LONGEST_FILTER = 0.0005, 1.0
_LEAST_DIVISOR = 16  # ImageNet's deviation divides a byte by 58.


def scales_pixels(graph: Graph) -> bool:
    """Whether preprocessing was exported with the model, so that its family's does not apply."""
    layer = anatomy.first_convolution(graph, quantised=True)
    return layer is not None and any(node.op_type in _SCALING for node in graph.nodes([layer.input[0]]))


def check_scale(graph: Graph, recipe: Recipe, name: str) -> None:
    """Refuse a recipe whose pixels are some 255 times too large or too small for the first layer."""
    layer, filters = anatomy.first_convolution(graph, quantised=True), anatomy.first_filters(graph)
    if layer is None or filters is None or scales_pixels(graph):
        return
    # Any step but a bias before the activation may be a normalisation, which suits weights of any size.
    biased = [n.output[0] for n in graph.nodes() if n.op_type == "Add" and layer.output[0] in n.input]
    if not any(n.op_type in _ACTIVATIONS and n.input[0] in (layer.output[0], *biased) for n in graph.nodes()):
        return
    divisor = recipe.divide_by * np.mean(recipe.std)
    median, upper = np.quantile(np.linalg.norm(filters, axis=1) / divisor, [0.5, 0.75])
    if divisor < _LEAST_DIVISOR and median > _LONGEST_FILTER:
        takes, fix = "pixels of about 0 to 1", "divide_by = 255"
    elif divisor >= _LEAST_DIVISOR and max(median, upper / 5) < _SHORTEST_FILTER:  # Half may be dead.
        takes, fix = "pixels of 0 to 255", "divide_by = 1, with no std"
    else:
        return
    raise EdgeMotError(
        f"the recipe {name} has divide_by = {recipe.divide_by:g}, but the first layer of {recipe.file} was "
        f"trained on {takes}: set {fix}, or give the bare .onnx file to --model"
    )


class Plausibility:
    """A check on one model's output. Once it has shown sound boxes, only its best score is looked at."""

    def __init__(self, recipe: Recipe, size: Size) -> None:
        self._recipe, self._size, self._is_proven = recipe, size, False

    def check(self, candidates: Tensor) -> None:
        """Raise an error that names the likely cause, if these rows of corners and score cannot be right."""
        if self._is_proven and candidates[0, 4] <= _HIGHEST_SCORE:
            return
        if fault := _fault(candidates, self._size):
            raise EdgeMotError(
                f"{self._recipe.file}, read as the {self._recipe.layout} layout, gives {fault}. "
                "Check the recipe against docs/models.md; the bare .onnx file, given to --model, "
                "is recognised or has the recipes that could fit it listed"
            )
        self._is_proven |= int(np.count_nonzero(candidates[:, 4] >= _CONFIDENT)) >= _PROOF


def _fault(candidates: Tensor, size: Size) -> str | None:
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
