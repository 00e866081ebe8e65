"""From what the user typed after `--model` to an ONNX graph and its recipe."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from edge_mot.core.classes import MOTION_CLASSES
from edge_mot.core.errors import EdgeMotError
from edge_mot.inference.graph.editing import Graph
from edge_mot.inference.graph.precision import widen
from edge_mot.inference.models.joint import stored_recipe
from edge_mot.inference.models.plausibility import check_scale
from edge_mot.inference.models.recipe import Recipe, built_in_recipe, built_in_recipes, read_recipe
from edge_mot.inference.models.recognise import recognise

_OLDEST_OPSET = 11
_LARGEST_FILE = 2**31 - 1  # Protocol Buffers' limit.


@dataclass(frozen=True)
class Model:
    """A detector as its makers exported it, in FP32."""

    name: str
    family: str
    """How it is being read, in words for the user."""
    recipe: Recipe
    onnx: onnx.ModelProto
    files: tuple[Path, ...]
    """The files that it was read from."""
    adapted: bool = False
    """It was trained on one view, and is at its best at the recipe's very size."""


def load_model(model: str | Path) -> Model:
    """Load a built-in recipe by name, a recipe file, or an ONNX file that can be recognised."""
    path = Path(model).expanduser()
    if built_in := built_in_recipe(str(model)):
        return _from_recipe(built_in.stem, built_in)
    if path.suffix.lower() == ".toml":
        return _from_recipe(path.name, path)
    if path.suffix.lower() == ".onnx":
        proto = read_onnx(path)
        if recipe := stored_recipe(proto, path):
            return Model(path.name, "adapted to a site", recipe, proto, (path,), adapted=True)
        recipe, family = recognise(proto, path)
        return Model(path.name, f"recognised as {family}", recipe, proto, (path,))
    if path.suffix.lower() in (".pt", ".pth", ".engine", ".trt", ".plan"):
        raise EdgeMotError(f"{path} is not ONNX: give the model's ONNX export, from which engines are built")
    names = ", ".join(built_in_recipes())
    raise EdgeMotError(f"unknown model {str(model)!r}: give {names}, motion, an .onnx file or a .toml recipe")


def read_onnx(path: Path) -> onnx.ModelProto:
    """Read an ONNX file, as FP32."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise EdgeMotError(f"{path} is over 2 GB, which is more than an ONNX file can hold")
        model = onnx.load(path, format="protobuf")
    except OSError as error:
        raise EdgeMotError(f"cannot read the model {path}: {error.strerror}") from error
    except DecodeError as error:
        raise EdgeMotError(f"{path} is not an ONNX model, or is cut short") from error
    except (onnx.checker.ValidationError, ValueError) as error:
        raise EdgeMotError(f"cannot read the weights that {path} keeps in another file: {error}") from error
    opset = next((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), None)
    if opset is None or not model.graph.node:
        raise EdgeMotError(f"{path} is empty, cut short, or not an ONNX model")
    if opset < _OLDEST_OPSET:
        raise EdgeMotError(f"{path} has opset {opset}: export it again with opset {_OLDEST_OPSET} to 20")
    widen(model)
    return model


def _from_recipe(name: str, recipe_path: Path) -> Model:
    recipe = read_recipe(recipe_path)
    if recipe.url and recipe.sha256:
        from edge_mot.inference.models.download import fetch

        path = fetch(recipe.file, recipe.url, recipe.sha256)
    else:
        path = recipe_path.parent / Path(recipe.file).expanduser()
    proto = read_onnx(path)
    if recipe.sha256 and not recipe.url:
        import pooch

        if pooch.file_hash(str(path)) != recipe.sha256:
            raise EdgeMotError(f"{path} does not have the SHA-256 that {recipe_path} gives")
    if recipe.layout != "joint" and not built_in_recipe(name):
        check_scale(Graph(proto), recipe, str(recipe_path))
    return Model(name, f"{recipe.layout} layout", recipe, proto, (recipe_path, path))


def describe_model(model: str) -> tuple[Sequence[str], str]:
    """What a model finds, and a text that changes with its recipe or weights. Nothing is downloaded."""
    if model.lower() == "motion":
        return MOTION_CLASSES, ""
    path = built_in_recipe(model) or Path(model)
    if path.suffix.lower() == ".toml" and (recipe := read_recipe(path)).sha256:
        return recipe.classes, repr(recipe)
    loaded = load_model(model)
    return loaded.recipe.classes, f"{loaded.recipe!r} {digest(loaded.onnx)}"


def digest(model: onnx.ModelProto) -> str:
    """A hash of the graph rather than of its file, since the weights may lie in another."""
    return hashlib.sha256(model.SerializeToString()).hexdigest()
