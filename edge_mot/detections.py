"""What a detector finds in one frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Detections:
    """One frame's detections, in the upright frame's own pixels."""

    rows: NDArray[np.float64]
    """N×6: x1, y1, x2, y2, score, class."""

    saturated: bool = False
    """The detector's top-k was full, so objects may be missing."""
