"""Where downloaded models and built engines are kept."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def models_folder() -> Path:
    """Downloaded models, and those put there by hand on a machine with no network."""
    return _cache_folder() / "models"


def engines_folder() -> Path:
    """TensorRT engines. Any of them can be deleted, at the cost of a rebuild."""
    return _cache_folder() / "engines"


def kernels_folder() -> Path:
    """Numba's compiled kernels. They too can be deleted."""
    return _cache_folder() / "kernels"


def _cache_folder() -> Path:
    return Path(os.environ.get("EDGE_MOT_CACHE") or user_cache_path("edge-mot")).expanduser()
