"""One camera of the live loop, as a generator."""

import threading
from collections import deque
from collections.abc import Generator

from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.live import LiveLoop

_POLL_SECONDS = 0.1


class Follower:
    """A hand-over of results to another thread. If that falls `backlog` behind, the oldest are dropped."""

    def __init__(self, backlog: int) -> None:
        self._backlog = backlog
        self._results: deque[Result] = deque()
        self._change = threading.Condition()

    def put(self, result: Result) -> None:
        with self._change:
            self._results.append(result)
            if len(self._results) > self._backlog:  # Its events must not go with it.
                lost, kept = self._results.popleft(), self._results[0]
                kept.events, kept.ended = lost.events + kept.events, [*lost.ended, *kept.ended]
                kept.dropped += lost.dropped + 1
            self._change.notify()

    def results(self, loop: LiveLoop) -> Generator[Result, None, None]:
        """Until the loop has finished or failed."""
        finished = False
        while self._results or not finished:
            with self._change:
                self._change.wait_for(lambda: self._results, _POLL_SECONDS)
                result = self._results.popleft() if self._results else None
            if result is None:
                finished = loop.wait(0)
                continue
            loop.check()
            yield result
