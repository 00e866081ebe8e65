"""Where downloaded models and built engines are kept."""

import os
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path


def cache_folder(kind: Literal["models", "engines", "kernels", "ledgers"]) -> Path:
    """Downloaded models, TensorRT's engines, Numba's kernels or states' ledgers. Any can be deleted."""
    return Path(os.environ.get("EDGE_MOT_CACHE") or user_cache_path("edge-mot")).expanduser() / kind
