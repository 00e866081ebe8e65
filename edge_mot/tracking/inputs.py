"""What callers hand to the tracker, checked and put in the core's form."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mot._core import checked_rows

Array = NDArray[np.float64]
Vectors = NDArray[np.float32]

MAX_DETECTIONS = 10_000

_NO_ROWS = np.empty((0, 6))


class Looks(NamedTuple):
    """A frame's N×D descriptors, of each kind that it has. A row of zeros counts as not given."""

    colour: Vectors | None = None
    network: Vectors | None = None
    features: Vectors | None = None
    surroundings: Vectors | None = None


def as_rows(detections: Any) -> Array:
    """N×5 or N×6, from any array or list, None, or supervision's `Detections`."""
    if type(detections) is not np.ndarray:
        if detections is None:
            return _NO_ROWS
        if hasattr(detections, "xyxy"):
            detections = _from_supervision(detections)
    return checked_rows(detections, MAX_DETECTIONS)


def as_looks(embeddings: Any) -> Looks:
    if isinstance(embeddings, Looks):
        return embeddings
    return Looks(network=None if embeddings is None else np.asarray(embeddings, np.float32))


def as_size(size: Any) -> tuple[int, int]:
    if np.shape(size) != (2,) or not all(
        isinstance(side, numbers.Real) and 1 <= float(side) < 1e9 for side in size
    ):
        raise ValueError(f"frame_size is {size!r}; it must be (width, height), in pixels")
    return round(size[0]), round(size[1])


def seconds_between(earlier: float | None, time: float) -> float:
    if not math.isfinite(time):
        raise ValueError(f"time is {time}; it must be a finite number of seconds")
    if earlier is None:
        return 0.0
    if time < earlier:
        raise ValueError(f"time went back, from {earlier} to {time}; for a new video, call reset() first")
    return time - earlier


def _from_supervision(found: Any) -> Array:
    rows = np.zeros((len(found.xyxy), 6))
    rows[:, :4] = found.xyxy
    rows[:, 4] = 1 if found.confidence is None else found.confidence
    rows[:, 5] = 0 if found.class_id is None else found.class_id
    return rows
