"""One camera of the live loop, as a generator."""

import dataclasses
import threading
from collections import deque
from collections.abc import Generator

from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.live import LiveLoop

_POLL_SECONDS = 0.1


class Follower:
    """Hands results to another thread. If that falls `backlog` results behind, the oldest are dropped."""

    def __init__(self, backlog: int) -> None:
        self._results: deque[Result] = deque(maxlen=backlog)
        self._change = threading.Condition()

    def put(self, result: Result) -> None:
        with self._change:
            self._results.append(result)
            self._change.notify()

    def results(self, loop: LiveLoop) -> Generator[Result, None, None]:
        """Until the loop has finished or failed. `dropped` counts what the caller was too slow for, too."""
        last_index, finished = -1, False
        while self._results or not finished:
            with self._change:
                self._change.wait_for(lambda: self._results, _POLL_SECONDS)
                result = self._results.popleft() if self._results else None
            if result is None:
                finished = loop.wait(0)
                continue
            loop.check()
            yield dataclasses.replace(result, dropped=result.index - last_index - 1)
            last_index = result.index
