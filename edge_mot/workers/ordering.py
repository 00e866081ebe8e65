"""Putting all the workers' reports in the order of capture."""

import heapq
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from itertools import count

from edge_mot.workers.report import Aside, FrameReport, PackedReport, unpack

PATIENCE_SECONDS = 1.0
"""A frame or a worker that is later than this is not waited for. Its reports then come out of order."""


class Ordering:
    """It gives `deliver` each report in turn, once no worker can have an earlier one. Any thread may add."""

    def __init__(self, deliver: Callable[[FrameReport | Aside], None]) -> None:
        self.delivered_until = -math.inf
        """All that has been added, and was captured before this, has been delivered."""
        self._deliver = deliver
        self._waiting: list[tuple[float, int, PackedReport | Aside]] = []
        self._complete_until: dict[Hashable, float] = {}
        self._arrivals, self._lock = count(), threading.Lock()

    def add(self, worker: Hashable, reports: Iterable[PackedReport | Aside], complete_until: float) -> None:
        with self._lock:
            for report in reports:
                heapq.heappush(self._waiting, (report[0], next(self._arrivals), report))
            self._complete_until[worker] = complete_until
        self.release()

    def forget(self, worker: Hashable) -> None:
        """Wait for this one no more, until it next adds something."""
        with self._lock:
            self._complete_until.pop(worker, None)
        self.release()

    def release(self) -> None:
        """Deliver what need wait no longer."""
        with self._lock:
            until = min(self._complete_until.values(), default=time.monotonic())
            while self._waiting and self._waiting[0][0] <= until:
                report = heapq.heappop(self._waiting)[2]
                self._deliver(report if isinstance(report, Aside) else unpack(report))
            self.delivered_until = until
