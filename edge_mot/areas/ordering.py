"""A jitter buffer, which puts the frames of an area's cameras in the order in which they were taken."""

import heapq
import itertools
import math
from collections.abc import Collection
from dataclasses import replace

from edge_mot.areas.records import CameraView

_SHORTEST_WAIT, _LONGEST_WAIT = 0.1, 0.6
"""In seconds. A camera that trails by less needs no waiting for, and one that trails by more gets none."""
_SAME_MOMENT = 0.75
"""In frames. Those that are closer than this are worked in together, whatever their order."""
_SILENT_SECONDS = 1.0
_SAME_TIME = 1e-3


class FrameOrder:
    """Holds prompt cameras' frames for as long as the slowest one trails them.

    In a crowd, the prompt cameras alone would confuse neighbours that all the cameras together tell apart.
    """

    def __init__(self) -> None:
        self.newest = -math.inf
        self._held: list[tuple[float, int, CameraView]] = []
        self._arrivals = itertools.count()
        self._times: dict[str, float] = {}
        self._lags: dict[str, float] = {}
        """For each camera that is waited for, by how much its latest frame trailed."""

    def __bool__(self) -> bool:
        return bool(self._held)

    def add(self, time: float, view: CameraView, period: float) -> list[tuple[float, CameraView]]:
        """Take a frame with its true time, and return those whose turn has come."""
        if self._held:  # A change in a camera's delay must not put its own frames out of order.
            time = max(time, self._times.get(view.camera, time))
        self._times[view.camera], self.newest = time, max(self.newest, time)
        if max(_SHORTEST_WAIT, _SAME_MOMENT * period) <= (lag := self.newest - time) <= _LONGEST_WAIT:
            self._lags[view.camera] = lag
        else:
            self._lags.pop(view.camera, None)
        if not self._lags and not self._held:
            return [(time, view)]
        self._lags = {
            name: lag
            for name, lag in self._lags.items()
            if self.newest - self._times[name] - lag < _SILENT_SECONDS
        }
        until = self.newest - max(self._lags.values(), default=0.0) + _SAME_TIME
        if time > until and view.rows is not None:
            view = replace(view, rows=view.rows.copy())  # A program may fill its array again.
        heapq.heappush(self._held, (time, next(self._arrivals), view))
        return self.take(until)

    def take(self, until: float = math.inf) -> list[tuple[float, CameraView]]:
        due = []
        while self._held and self._held[0][0] <= until:
            time, _, view = heapq.heappop(self._held)
            due.append((time, view))
        return due

    def keep(self, cameras: Collection[str]) -> None:
        """Drop the frames of all other cameras."""
        self._held = sorted(entry for entry in self._held if entry[2].camera in cameras)
