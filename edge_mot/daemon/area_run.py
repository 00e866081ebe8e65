"""One area as it runs in the daemon: on a thread of its own, from its cameras' reports to the recorder."""

import math
import threading
import time
from collections.abc import Mapping, Sequence
from queue import SimpleQueue

import numpy as np

from edge_mot.areas import CameraFit, Moment
from edge_mot.config.areas import AreaConfig
from edge_mot.core.event import Event
from edge_mot.core.types import Array
from edge_mot.daemon.area_feed import MOST_HELD, AreaFeed, TimedReport
from edge_mot.daemon.deployment import Deployment
from edge_mot.daemon.standing import Standing
from edge_mot.daemon.trust import Problem
from edge_mot.outputs.store.heat import HeatMap
from edge_mot.outputs.store.played import PlaybackPosition
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.pipeline.area import Area, AreaResult
from edge_mot.pipeline.coverage import Coverage
from edge_mot.workers.faults import Faults
from edge_mot.workers.report import FrameReport, LastEvents

_MOST_WAITING_A_CAMERA = 150
"""Live frames, which is five seconds' worth at 30 fps. Past that, the area skips frames."""
_SLOW_SECONDS = 10.0
"""For so long after it has skipped a frame, the area is not tracked."""
_GATHERING_SECONDS, _CONFIRMING_SECONDS = 10.0, 1.0
"""After a restart, open visits wait so long for all the cameras, and then for tracks that can claim them."""
_SAMPLE_SECONDS, _LONGEST_SAMPLE, _HEAT_SECONDS = 0.19, 2.0, 10.0


def recordings_of(deployment: Deployment, table: AreaConfig) -> str | None:
    """What tells an area's set of recordings from any other, or None if any of its cameras is live."""
    names = sorted(set(table.cameras))
    is_recorded = all(name in deployment.files for name in names)
    return " ".join(deployment.files[name] for name in names) if is_recorded else None


class HeatSamples:
    """Where an area's objects have stood, noted five times a second."""

    def __init__(self) -> None:
        self.seconds = 0.0
        """The time that the samples cover."""
        self._places: list[Array] = []
        self._lengths: list[float] = []
        self._time = -math.inf

    def add(self, moment: Moment) -> None:
        if (passed := moment.time - self._time) >= _SAMPLE_SECONDS:
            self._time = moment.time
            if passed <= _LONGEST_SAMPLE:  # Nobody knows who stood where in an outage.
                self._places.append(moment.positions)
                self._lengths.append(passed)
                self.seconds += passed

    def take(self) -> HeatMap | None:
        places, lengths = self._places, self._lengths
        self._places, self._lengths, self.seconds = [], [], 0.0
        counts = list(map(len, places))
        return HeatMap.of(np.vstack(places), np.repeat(lengths, counts)) if any(counts) else None


class AreaRun:
    """It lasts through reloads, unless its recordings change. Any thread may call it, and read it."""

    def __init__(
        self, deployment: Deployment, table: AreaConfig, recorder: Recorder, standing: Standing
    ) -> None:
        self.name, self.recordings = table.name, recordings_of(deployment, table)
        self.feed, self.faults = AreaFeed(self.recordings is not None), Faults()
        self.fits: Mapping[str, CameraFit] = {}
        self.counted: AreaResult | None = None
        """The last moment whose events the recorder has."""
        self.has_ended = False
        """All its cameras have stopped or fallen silent, and its last events have been recorded."""
        self._recorder, self._standing, self._heat = recorder, standing, HeatSamples()
        self._area = Area(deployment.site, table, recorder.first_id(table.name), self.faults.guard)
        self._area.restart(standing.events())
        self._is_gathering = self.recordings is None and bool(standing.events())
        self._running: set[str] = set()
        self._trusted: set[str] = set()
        self._noted: AreaResult | None = None
        """The last whose occupancy the recorder was given."""
        self._ahead, self._fitted_at, self._skipped_at = 0.0, -math.inf, -math.inf
        self._waiting: SimpleQueue[TimedReport | None] = SimpleQueue()
        self._feeding, self._working = threading.Lock(), threading.Lock()
        self._settings: object = None
        self.configure(deployment, table)
        if self.recordings is not None:
            self._area.counts_from = self._resumed_time(deployment)
        elif self._is_gathering:
            self._area.counts_from = math.inf
        self._thread = threading.Thread(target=self._run, name=f"area {table.name}", daemon=True)
        self._thread.start()

    @property
    def latest(self) -> AreaResult | None:
        return self._area.latest

    @property
    def counted_until(self) -> float:
        """The time on the area's clock up to which it has counted, in this run or an earlier one."""
        return max(self._area.counts_from, latest.moment.time if (latest := self.latest) else -math.inf)

    @property
    def problem(self) -> Problem | None:
        """What keeps all of it from being tracked, whatever its cameras see."""
        for part, fault in self.faults.recent().items():
            return Problem("fault", f"its {part} has failed ({fault})")
        if time.monotonic() - self._skipped_at < _SLOW_SECONDS:
            return Problem("slow", "not keeping up with its cameras' frames; split it, or lower their rates")
        return Problem("down", "waiting for its cameras") if self._is_leading_in else None

    def configure(self, deployment: Deployment, table: AreaConfig) -> None:
        site = deployment.site
        cameras, self._device = site.cameras_of(table), deployment.device
        if (settings := (table, cameras, site.groups, site.detector.classes)) == self._settings:
            return
        coverage = Coverage(site, table)
        with self._working, self._feeding:
            self._area.configure(site, table)
            self.feed.configure(cameras)
            self.delays = {camera.name: camera.delay for camera in cameras}
            self._running &= self.delays.keys()
            self.coverage, self.fits, self._settings = coverage, self._area.tracker.fits(), settings

    def note_start(self, camera: str) -> None:
        with self._feeding:
            self.feed.note_start(camera)

    def take(self, report: FrameReport | LastEvents) -> None:
        """It returns at once, however busy the area is."""
        most = 2 * MOST_HELD if self.recordings else _MOST_WAITING_A_CAMERA * len(self.delays)
        with self._feeding:
            for timed in self.feed.add(report) if report.camera in self.delays else ():
                if self._waiting.qsize() >= most and isinstance(timed.report, FrameReport):
                    self.feed.note_skipped(timed.report)
                    self._skipped_at = time.monotonic()
                else:
                    self._waiting.put(timed)

    def stop(self) -> None:
        """It works through what waits, and records its last events."""
        self._waiting.put(None)

    def join(self, timeout: float) -> None:
        self._thread.join(timeout)

    @property
    def _is_leading_in(self) -> bool:
        return (latest := self.latest) is None or latest.moment.time < self._area.counts_from

    def _resumed_time(self, deployment: Deployment) -> float:
        """An area that is new to its recordings begins where the one that is furthest behind has got to."""
        played = self._recorder.played
        if (own := played.place(self.name, self.recordings)).frames:
            return math.nextafter(own.seconds, math.inf)
        places = {name: played.place(name, deployment.files[name]) for name in self.delays}
        if not all(place.frames for place in places.values()):
            return -math.inf
        times = {name: place.seconds - self.delays[name] for name, place in places.items()}
        playing = [times[name] for name, place in places.items() if not place.is_end]
        return math.nextafter(min(playing, default=max(times.values())), math.inf)

    def _run(self) -> None:
        while timed := self._waiting.get():
            with self._working, self.faults.guard("tracker"):
                if timed.report.camera in self.delays:
                    self._follow(*timed)
        with self._working, self.faults.guard("tracker"):
            self._finish()

    def _follow(self, at: float, report: FrameReport | LastEvents) -> None:
        if isinstance(report, LastEvents):
            self._running.discard(report.camera)
            if not self._running:
                self._finish()
            return
        self._running.add(report.camera)
        self.has_ended = False
        if self.recordings:
            self._ahead = at - self.delays[report.camera] - report.captured
        if self._is_gathering:
            self._gather(at, report)
        for result in self._area.add(report, at, report.rows, report.looks, report.problem is None):
            if result.moment.time >= self._area.counts_from:
                self._record(result)
        if at >= self._fitted_at + 1:
            self.fits, self._fitted_at = self._area.tracker.fits(), at

    def _gather(self, at: float, report: FrameReport) -> None:
        """Count from just after every camera is trusted, or soon after the first is."""
        if report.problem is None:
            self._trusted.add(report.camera)
            has_all = self._trusted >= self.delays.keys()
            wait = _CONFIRMING_SECONDS if has_all else _GATHERING_SECONDS
            start = at - self.delays[report.camera] + wait
            self._area.counts_from, self._is_gathering = min(self._area.counts_from, start), not has_all

    def _record(self, result: AreaResult) -> None:
        moment, noted = result.moment, self._noted
        with self._recorder.lock:
            self.counted = result
            if result.events or moment.births or self.recordings or noted is None:
                self._record_events(moment, result.events)
        if noted is None or result.occupancy != noted.occupancy or moment.time >= noted.moment.time + 1:
            self._recorder.occupied(self.name, result.occupancy)
            self._noted = result
        self._heat.add(moment)
        if self._heat.seconds >= _HEAT_SECONDS:
            self._record_heat()

    def _record_events(self, moment: Moment, events: Sequence[Event]) -> None:
        last_id = max([0, *moment.ids.tolist(), *moment.births, *(event.track_id for event in events)])
        place = (self.recordings, PlaybackPosition(1, False, moment.time)) if self.recordings else None
        self._standing.add(events)
        self._recorder.record(self._device, self.name, events, last_id, time.monotonic() + self._ahead, place)

    def _record_heat(self) -> None:
        if heat := self._heat.take():
            self._recorder.add_heat(self.name, heat)

    def _finish(self) -> None:
        events = [] if self.has_ended else self._area.finish()
        if self.latest and not self._is_leading_in:
            self._record_events(self.latest.moment, events)
            self._record_heat()
        self.has_ended = True
