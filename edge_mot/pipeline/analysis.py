"""One camera's analysers, together."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from edge_mot.analytics import ANALYSERS
from edge_mot.config import CameraConfig, Site
from edge_mot.core.event import Event
from edge_mot.pipeline.result import Result


class Analysis:
    """All of one camera's analysers. The daemon keeps it through reloads, so that nobody is counted twice.

    Each works inside `guard(its name)`. If that swallows a failure, the others go on.
    """

    def __init__(self, guard: Callable[[str], AbstractContextManager[object]] = nullcontext) -> None:
        self._analysers = [analyser() for analyser in ANALYSERS]
        self._guard = guard
        self._lock = threading.Lock()

    def configure(self, site: Site, camera: CameraConfig) -> None:
        with self._lock:
            for analyser in self._analysers:
                analyser.configure(site, camera)

    def restart(self, unfinished: Sequence[Event] = (), lead_in: int = 0) -> None:
        with self._lock:
            for analyser in self._analysers:
                analyser.restart(unfinished, lead_in)

    def complete(self, result: Result) -> None:
        """Give a result its events and occupancy."""
        observation = result.observation
        with self._lock:
            for analyser in self._analysers:
                with self._guard(type(analyser).__name__.lower()):
                    result.events += analyser.update(observation)
                    result.occupancy |= analyser.occupants()
