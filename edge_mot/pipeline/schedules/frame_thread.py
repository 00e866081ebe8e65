"""The live loop's thread that answers every camera's frames."""

import heapq
import math
import threading
import time
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import Protocol


class Task(Protocol):
    """A camera, as this thread sees it."""

    def advance(self) -> None:
        """Do what can be done now, with no waiting."""

    def waits_until(self) -> float | None:
        """When to advance it, unless it is woken before."""


class FrameThread(threading.Thread):
    """It advances each task that is woken, or whose time has come, in that order.

    With a thread for each camera, handing the GIL from one to the next would cost more than their work.
    """

    def __init__(self) -> None:
        super().__init__(name="edge-mot frames", daemon=True)
        self._woken: SimpleQueue[Task | None] = SimpleQueue()
        self._queued: set[Task] = set()
        self._alarms: list[tuple[float, int, Task]] = []
        self._order = count()
        self._busy_since = math.inf

    @property
    def busy_seconds(self) -> float:
        """How long the task under way has taken, or 0."""
        return max(time.monotonic() - self._busy_since, 0.0)

    def wake(self, task: Task) -> None:
        """Any thread may call it."""
        if task not in self._queued:
            self._queued.add(task)
            self._woken.put(task)

    def stop(self) -> None:
        """End, after the tasks that have been woken."""
        self._woken.put(None)

    def run(self) -> None:
        while task := self._next():
            self._busy_since, before = time.monotonic(), task.waits_until()
            task.advance()
            if (until := task.waits_until()) is not None and until != before:
                heapq.heappush(self._alarms, (until, next(self._order), task))
            self._busy_since = math.inf

    def _next(self) -> Task | None:
        alarms = self._alarms
        while True:
            while alarms and alarms[0][2].waits_until() != alarms[0][0]:
                heapq.heappop(alarms)
            timeout = alarms[0][0] - time.monotonic() if alarms else None
            if timeout is not None and timeout <= 0:
                return heapq.heappop(alarms)[2]
            with suppress(Empty):
                if task := self._woken.get(timeout=timeout):
                    self._queued.discard(task)
                return task
