"""Put models in the package that is being built: add_models.py FOLDER [NAME_OR_FILE ...]"""

import shutil
import sys
from pathlib import Path

from edge_mot import EdgeMotError
from edge_mot.inference.models.loading import load_model
from edge_mot.inference.models.recipe import built_in_recipe


def add(model: str, folder: Path) -> str:
    """Copy a model's files, and return what a box's config is to call it."""
    files = load_model(model).files
    folder.mkdir(exist_ok=True)
    for file in files[1:] if built_in_recipe(model) else files:
        if file.parent != folder and (folder / file.name).exists():
            raise EdgeMotError(f"two models have a file named {file.name}: rename one")
        if file.parent != folder:
            shutil.copyfile(file, folder / file.name)
    if built_in_recipe(model):
        return model
    if any(file.parent != folder for file in load_model(folder / files[0].name).files):
        raise EdgeMotError(f"{model} must name its ONNX file with no folder, and lie beside it")
    return f"/usr/lib/edge-mot/models/{files[0].name}"


if __name__ == "__main__":
    try:
        for name in sys.argv[2:]:
            print(f'== a box can have: model = "{add(name, Path(sys.argv[1]))}"')
    except EdgeMotError as error:
        sys.exit(f"error: {error}")
