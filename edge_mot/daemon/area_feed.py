"""The way from cameras' reports to an area: one clock for all of them, and recordings in step."""

import math
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from edge_mot.config import CameraConfig
from edge_mot.workers.report import FrameReport, LastEvents

MOST_HELD = 20_000
"""So many frames of recordings wait for another that is behind them. That is 40 MB or so."""


class TimedReport(NamedTuple):
    """A report, with its time on the area's clock before its camera's delay is taken off."""

    time: float
    report: FrameReport | LastEvents


class _CameraQueue:
    """One camera's reports that wait for the other cameras', and the track IDs that the area knows of."""

    def __init__(self) -> None:
        self.held: deque[TimedReport] = deque()
        self.time, self.delay, self.has_ended = -math.inf, 0.0, False
        self.open_ids: set[int] = set()
        self.unsaid_ends: list[int] = []


class AreaFeed:
    """Live cameras share the clock of capture. Recordings share their own: all began at the same moment.

    Each recording plays from when its worker has opened it, so its frames wait here for those of the others.
    One thread at a time may use it.
    """

    def __init__(self, is_recorded: bool) -> None:
        self.is_recorded = is_recorded
        self.broken: Collection[str] = ()
        """The cameras that are not waited for. Any thread may set it."""
        self._queues: dict[str, _CameraQueue] = {}

    def configure(self, cameras: Sequence[CameraConfig]) -> None:
        self._queues = {camera.name: self._queues.get(camera.name) or _CameraQueue() for camera in cameras}
        for camera in cameras:
            self._queues[camera.name].delay = camera.delay

    def note_start(self, camera: str) -> None:
        """It has a new tracker, which will never say that the old one's tracks have ended."""
        queue = self._queues[camera]
        queue.unsaid_ends += queue.open_ids
        queue.open_ids, queue.has_ended = set(), False

    def note_skipped(self, report: FrameReport) -> None:
        """The area will not see this frame, but must hear of the tracks that ended on it."""
        self._queues[report.camera].unsaid_ends += report.ended

    def add(self, report: FrameReport | LastEvents) -> Iterator[TimedReport]:
        """The reports that the area can take now, in order."""
        queue = self._queues[report.camera]
        if isinstance(report, FrameReport):
            time = report.time if self.is_recorded else report.captured
            queue.open_ids.update(report.births)
            queue.open_ids.difference_update(report.ended)
            if time <= queue.time:  # A recording is taken up again a little early.
                return
            if queue.unsaid_ends:
                report, queue.unsaid_ends = replace(report, ended=[*queue.unsaid_ends, *report.ended]), []
            queue.time = time
        elif self.is_recorded and not report.is_end:  # It has only been stopped, and will go on.
            return
        else:
            queue.has_ended = report.is_end
        if self.is_recorded:
            queue.held.append(TimedReport(queue.time, report))
            yield from self._release()
        else:
            yield TimedReport(queue.time, report)

    def _release(self) -> Iterator[TimedReport]:
        queues = self._queues.values()
        awaited = [own for name, own in self._queues.items() if not own.has_ended and name not in self.broken]
        while ready := [queue for queue in queues if queue.held]:
            if not all(queue.held for queue in awaited) and sum(len(q.held) for q in ready) < MOST_HELD:
                return
            yield min(ready, key=lambda queue: queue.held[0].time - queue.delay).held.popleft()
