"""A sequence's `gmc.txt`: one row of `index a11 a12 tx a21 a22 ty` for each frame."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.errors import EdgeMotError
from edge_mot.formats.mot import read_rows

MOTION_FILE = "gmc.txt"


def read_camera_motion(path: Path, frames: int) -> NDArray[np.float64]:
    """N×2×3, in which entry i maps the frame before index i onto it. The file must cover `frames` frames."""
    table = read_rows(path)
    if table.shape[1] != 7 or not np.isfinite(table).all():
        raise EdgeMotError(f"{path} is not camera motion: each row must be index a11 a12 tx a21 a22 ty")
    table = table[np.argsort(table[:, 0])]
    if len(table) < frames or (np.diff(table[:, 0]) != 1).any():
        raise EdgeMotError(f"{path} must have one row for each of the {frames} frames, numbered in turn")
    motion = table[:, 1:].reshape(-1, 2, 3)
    if (np.linalg.det(motion[:, :, :2]) < 1e-3).any():
        raise EdgeMotError(f"{path} holds a warp that flattens or mirrors the picture")
    return motion
