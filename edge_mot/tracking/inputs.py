"""Sizes and times that callers hand to the tracker, checked."""

import math
import numbers
from typing import Any

import numpy as np


def as_size(size: Any) -> tuple[int, int]:
    if type(size) is tuple and [*map(type, size)] == [int, int] and 1 <= min(size) <= max(size) < 1e9:
        return size  # Every frame brings its size, and the full check takes as long as tracking it.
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
