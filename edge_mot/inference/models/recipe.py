"""A recipe: where a model comes from, what it must be fed, and how to read its output."""

from importlib import resources
from pathlib import Path
from typing import Annotated, Literal

import tomlkit
from pydantic import BaseModel, Field, FiniteFloat, ValidationError, field_validator, model_validator

from edge_mot.core.classes import COCO, COCO_91
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.files import read_toml
from edge_mot.inference.models.letterbox import LARGEST_SIDE, SMALLEST_SIDE, Fit

Layout = Literal["yolox", "yolov5", "yolov8", "yolov10", "rows", "detr", "rtdetr", "joint"]
_Positive = Annotated[FiniteFloat, Field(gt=0)]
_Side = Annotated[int, Field(ge=SMALLEST_SIDE, le=LARGEST_SIDE)]

_CLASS_SETS = {"coco": COCO, "coco91": COCO_91}
_SYNONYMS = {
    "center": "centre",
    "gray": "grey",
    "yolov7": "yolov5",
    "yolo26": "yolov10",
    "deepstream": "rows",
    **dict.fromkeys(("yolov9", "yolo11"), "yolov8"),
    **dict.fromkeys(("rt-detr", "rtdetrv2", "dfine", "d-fine", "rfdetr", "rf-detr"), "rtdetr"),
}


class Recipe(BaseModel, extra="forbid", frozen=True):
    """The keys of a recipe file. Preprocessing has no default: a wrong guess can spoil results in silence."""

    file: str = Field(min_length=1)
    """The ONNX file: a path from the recipe's folder or, with `url`, a name in the model cache."""
    url: str | None = Field(default=None, pattern="^https?://")
    sha256: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    layout: Layout
    classes: tuple[str, ...] = Field(min_length=1)
    colours: Literal["bgr", "rgb", "grey"]
    divide_by: _Positive
    """The network gets (pixel / divide_by - mean) / std, with `mean` and `std` in the order of `colours`."""
    mean: tuple[FiniteFloat, FiniteFloat, FiniteFloat] = (0, 0, 0)
    std: tuple[_Positive, _Positive, _Positive] = (1, 1, 1)
    fit: Fit
    size: tuple[_Side, _Side] | None = None
    """The width and height that the model was trained at, where the graph does not say."""
    stride: Literal[32, 64] = 32
    """The coarsest feature map's stride, of which the input's sides must be multiples."""

    @field_validator("layout", "colours", "fit", "sha256", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return _SYNONYMS.get(value.lower(), value.lower()) if isinstance(value, str) else value

    @field_validator("mean", "std", mode="before")
    @classmethod
    def _one_for_all_colours(cls, value: object) -> object:
        values = [value] if isinstance(value, int | float) else value
        return values * 3 if isinstance(values, list) and len(values) == 1 else value

    @field_validator("classes", mode="before")
    @classmethod
    def _named_set(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        if value.lower() not in _CLASS_SETS:
            raise ValueError('give "coco", "coco91", or a list of names such as ["person"]')
        return _CLASS_SETS[value.lower()]

    @model_validator(mode="after")
    def _safe_download(self) -> "Recipe":
        if self.url and not self.sha256:
            raise ValueError("a url needs the file's sha256")
        if self.url and (Path(self.file).name != self.file or self.file == ".."):
            raise ValueError("with a url, file must be a plain name with no folder")
        return self

    def to_toml(self) -> str:
        """The recipe as a user would write it."""
        keys = self.model_dump(exclude_defaults=True)
        keys["classes"] = next((k for k, names in _CLASS_SETS.items() if names == self.classes), self.classes)
        return tomlkit.dumps(keys).rstrip()


def built_in_recipes() -> dict[str, Path]:
    """The recipes that ship with edge-mot, by name."""
    folder = Path(str(resources.files("edge_mot.engines")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def built_in_recipe(name: str) -> Path | None:
    """The built-in recipe of this name, however it is typed."""
    return built_in_recipes().get(name.lower().replace("_", "-"))


def read_recipe(path: Path) -> Recipe:
    """Read a recipe file, naming each key that is wrong."""
    try:
        return Recipe.model_validate(read_toml(path))
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            message = fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "extra_forbidden":
                message = f"unknown key (the keys are {', '.join(Recipe.model_fields)})"
            faults.append(f"{fault['loc'][0]}: {message}" if fault["loc"] else message)
        raise EdgeMotError(f"the recipe {path} is wrong: {'; '.join(faults)}") from error
