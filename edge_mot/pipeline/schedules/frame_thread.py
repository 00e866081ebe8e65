"""The live loop's thread that answers every camera's frames."""

import heapq
import math
import threading
import time
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import Protocol

_MEMORY_SECONDS = 0.1
_MARGIN_STEP, _MOST_MARGIN, _MARGIN_SECONDS = 0.01, 0.25, 5.0
"""Each close call adds a step to the load, which then fades. So a machine that stalls is kept less full."""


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
        self._woken: SimpleQueue[tuple[float, Task] | None] = SimpleQueue()
        self._queued: set[Task] = set()
        self._alarms: list[tuple[float, int, Task]] = []
        self._order = count()
        self._busy_since, self._idle_since = math.inf, 0.0
        self._working = self._margin = 0.0

    @property
    def load(self) -> float:
        """The share of the last tenth of a second for which it has had work, and a margin for close calls."""
        return self._working + self._margin

    def note_close_call(self) -> None:
        """Note that a task was late, or nearly."""
        self._margin = min(self._margin + _MARGIN_STEP, _MOST_MARGIN)

    @property
    def busy_seconds(self) -> float:
        """How long the task under way has taken, or 0."""
        return max(time.monotonic() - self._busy_since, 0.0)

    def wake(self, task: Task) -> None:
        """Any thread may call it."""
        if task not in self._queued:
            self._queued.add(task)
            self._woken.put((time.monotonic(), task))

    def stop(self) -> None:
        """End, after the tasks that have been woken."""
        self._woken.put(None)

    def run(self) -> None:
        while item := self._next():
            due, task = item
            self._busy_since, before = time.monotonic(), task.waits_until()
            task.advance()
            if (until := task.waits_until()) is not None and until != before:
                heapq.heappush(self._alarms, (until, next(self._order), task))
            self._note_work(max(due, self._idle_since), time.monotonic())

    def _note_work(self, start: float, end: float) -> None:
        self._margin *= math.exp((self._idle_since - end) / _MARGIN_SECONDS)
        rested = self._working * math.exp((self._idle_since - start) / _MEMORY_SECONDS)
        self._working = 1 - (1 - rested) * math.exp((start - end) / _MEMORY_SECONDS)
        self._busy_since, self._idle_since = math.inf, end

    def _next(self) -> tuple[float, Task] | None:
        """A task, with the time from which it has been due."""
        alarms = self._alarms
        while True:
            while alarms and alarms[0][2].waits_until() != alarms[0][0]:
                heapq.heappop(alarms)
            timeout = alarms[0][0] - time.monotonic() if alarms else None
            if timeout is not None and timeout <= 0:
                return heapq.heappop(alarms)[::2]
            with suppress(Empty):
                if item := self._woken.get(timeout=timeout):
                    self._queued.discard(item[1])
                return item
