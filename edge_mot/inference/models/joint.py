"""The file that `edge-mot adapt` writes: its tensors' names, and the recipe in its metadata."""

import json
from pathlib import Path

import onnx

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.models.recipe import Recipe

FORMAT = 1
STRIDE = 4
"""Of the heat map and the three maps after it, each 1×channels×H×W."""
HIGH_SCORE = 0.55
"""Its scores are calibrated on its own site, so that a box under a half is more likely false than not."""

RADIUS = 4
"""How many cells a correlation layer looks in each direction."""
CORRELATION_STRIDES = (8, 16)
LOOKS_STRIDE = 8

HEATMAP = "heatmap"
"""A logit for each class, which peaks at an object's centre."""
OFFSET = "offset"
"""From the cell's middle to the object's centre, in cells."""
SIZE = "size"
"""The logarithms of its width and height, in cells."""
EMBEDDING = "embedding"
"""Optional: its identity, to be compared by cosine."""
UNIT = [f"unit_{stride}" for stride in CORRELATION_STRIDES]
"""Optional outputs: the H×W×C features, of unit length, that the correlation layers compare."""
PREVIOUS = [f"previous_{stride}" for stride in CORRELATION_STRIDES]
"""With those, inputs: what they were on the camera's last frame, or zeros."""

_KEY = "edge_mot"


def store_recipe(model: onnx.ModelProto, recipe: Recipe) -> None:
    """Put a recipe in a model's metadata, so that the file needs nothing beside it."""
    stored = {"format": FORMAT, "recipe": recipe.model_dump(exclude={"file"}, exclude_none=True)}
    model.metadata_props.add(key=_KEY, value=json.dumps(stored))


def stored_recipe(model: onnx.ModelProto, path: Path) -> Recipe | None:
    """The recipe in a model's metadata, if there is one."""
    text = next((entry.value for entry in model.metadata_props if entry.key == _KEY), None)
    if text is None:
        return None
    try:
        stored = json.loads(text)
        if (version := stored["format"]) != FORMAT:
            raise EdgeMotError(f"{path} has format {version!r}, but this edge-mot reads {FORMAT}: upgrade it")
        return Recipe.model_validate(stored["recipe"] | {"file": path.name})
    except (ValueError, KeyError, TypeError) as error:
        raise EdgeMotError(f"the recipe in the metadata of {path} is damaged") from error
