"""The schedule's clock, and its memory of how long things take."""

import math
import time
from collections import deque


class SteadyClock:
    """Real time. A schedule has no other way to learn the time."""

    def now(self) -> float:
        return time.monotonic()


class Recent:
    """The times that something has taken lately."""

    def __init__(self) -> None:
        self._seconds: deque[float] = deque(maxlen=20)

    def add(self, seconds: float) -> None:
        self._seconds.append(seconds)

    def share(self, fraction: float, unknown: float = 0.0) -> float:
        """A time that this fraction of the recent ones did not exceed."""
        ordered = sorted(self._seconds)
        return ordered[math.ceil(fraction * len(ordered)) - 1] if ordered else unknown
