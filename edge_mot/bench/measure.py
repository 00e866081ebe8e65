"""Timed runs of some number of cameras, in the daemon's workers."""

import itertools
import time
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import psutil

from edge_mot.config import Site
from edge_mot.core.closing import Closing
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.types import Size
from edge_mot.pipeline.result import Outcome
from edge_mot.workers.messages import Start
from edge_mot.workers.planning import Machine
from edge_mot.workers.pool import USUAL_FRAME, Plan, Pool
from edge_mot.workers.report import Aside, FrameReport

_START_SECONDS, _SETTLING_SECONDS = 60.0, 0.5


@dataclass(frozen=True)
class Spread:
    """How some times are spread, in milliseconds."""

    p50: float
    p99: float
    max: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Spread":
        values = np.percentile(seconds, (50, 99, 100), method="higher")
        return cls(*(round(1000 * float(value), 2) for value in values))


@dataclass(frozen=True)
class Run:
    """One run's figures. Counts are over all cameras, and times over the frames that were answered."""

    cameras: int
    workers: int
    seconds: float
    budget_ms: float
    frames: int
    late: int
    dropped: int
    shed: int
    events: int
    within_budget: float
    """The share of frames answered in time, on the worst camera. A dropped frame is a miss."""
    pace: float
    """Seconds of video answered per second, on the worst camera. It is under 1 if decoding falls behind."""
    detections_per_second: float
    latency_ms: Spread
    detection_age_ms: Spread
    """On the worst camera. The time for which a camera is still, and wants none, does not count."""
    stages_ms: dict[str, Spread]
    engine_busy: float
    """The share of the time in which the detector had work, in the busiest worker."""
    still: float
    """The share of the frames on which nothing moved, so that the detector was left to rest."""
    decoding_percent: float
    """The part of `cpu_percent` that went on decoding."""
    cpu_percent: float
    """Of all the processes. 100 is one core."""
    memory_mb: float
    """The most that was resident, in all the processes together."""


class _Log:
    """One camera's results while `recording`."""

    def __init__(self) -> None:
        self.recording = self.started = False
        self.seconds: defaultdict[str, array[float]] = defaultdict(lambda: array("f"))
        self.latency, self.age = array("f"), array("f")
        self.late = self.dropped = self.shed = self.detected = self.still = self.events = 0
        self.budget = self.first_time = self.last_time = 0.0

    def add(self, result: Outcome) -> None:
        if result.detection_lag is None or result.latency is None or result.budget is None:
            return
        self.started = True
        if not self.recording:
            return
        if not self.latency:
            self.first_time = result.time
        self.budget, self.last_time = result.budget, result.time
        self.latency.append(result.latency)
        self.age.append(result.detection_lag)
        for stage, seconds in result.costs.items():
            self.seconds[stage].append(seconds)
        self.late += result.missed
        self.dropped += result.dropped
        self.shed += result.shed
        self.still += result.still
        self.detected += result.detected
        self.events += len(result.events)


class Bench(Closing):
    """Workers that run copies of a site's cameras, each of which shows `source`.

    The network's default size suits `frame_size`, or with None is the daemon's.
    """

    def __init__(self, site: Site, source: str, frame_size: Size | None) -> None:
        self._site, self._logs = site, dict[str, _Log]()
        self._pool = Pool(
            self._deliver, lambda _: Start(source, repeat=True), frame_size=frame_size or USUAL_FRAME
        )

    def load(self, count: int = 0) -> Plan:
        """Start the workers that so many cameras would get, and then those cameras."""
        originals = enumerate(itertools.islice(itertools.cycle(self._site.camera), count), 1)
        copies = [camera.model_copy(update={"name": f"camera {number}"}) for number, camera in originals]
        site, keys = self._site.model_copy(update={"camera": copies}), {copy.name: None for copy in copies}
        # With another number of workers, all are new, since each takes its share of the cores as it loads.
        plan = self._pool.prepare(site, models=Machine.for_detector(site.detector).workers_of(site))
        self._pool.stop_cameras(plan, keys)
        self._logs, self._unreported = {name: _Log() for name in keys}, dict[str, int]()
        self._pool.serve(plan, keys)
        return plan

    def measure(self, count: int, seconds: float) -> Run:
        """The clock starts when each camera has had its first detections, and they have settled."""
        plan, logs = self.load(count), self._logs
        self._wait_for_start(plan)
        processes = [psutil.Process(), *(psutil.Process(slot.worker.pid) for slot in plan.slots)]

        def used() -> float:
            return sum(sum(process.cpu_times()[:2]) for process in processes)

        start, before, memory = time.monotonic(), used(), 0
        first_vitals = [slot.worker.vitals for slot in plan.slots]
        for log in logs.values():
            log.recording = True
        while (left := start + seconds - time.monotonic()) > 0:
            _wait(plan, min(left, 0.5))
            memory = max(memory, sum(process.memory_info().rss for process in processes))
        for log in logs.values():
            log.recording = False
        seconds, processor = time.monotonic() - start, used() - before
        busy = max(
            (last.worked_seconds - first.worked_seconds) / max(last.time - first.time, 1e-3)
            for first, slot in zip(first_vitals, plan.slots, strict=True)
            if first and (last := slot.worker.vitals)
        )
        period = max(1 / (status.fps or 1) for status in map(self._pool.status, logs) if status)
        self._stop_cameras(plan)
        if not all(log.latency for log in logs.values()):
            raise EdgeMotError(f"a camera gave no frame in {seconds:.1f} s; is it still there?")
        return _summarise(
            list(logs.values()), seconds, period, processor, busy * seconds, memory, len(plan.slots)
        )

    def close(self) -> None:
        self._pool.close()

    def _deliver(self, report: FrameReport | Aside) -> None:
        if isinstance(report, FrameReport):
            if report.unreported > self._unreported.get(report.camera, 0):  # They count as dropped.
                report.dropped += report.unreported - self._unreported.get(report.camera, 0)
                self._unreported[report.camera] = report.unreported
            self._logs[report.camera].add(report)

    def _stop_cameras(self, plan: Plan) -> None:
        idle = replace(plan, site=plan.site.model_copy(update={"camera": []}), places={})
        self._pool.stop_cameras(idle, {})
        self._pool.serve(idle, {})

    def _wait_for_start(self, plan: Plan) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while waiting := [name for name, log in self._logs.items() if not log.started]:
            _wait(plan, 0.05)
            for name in waiting:
                error = status.error if (status := self._pool.status(name)) else None
                if error or time.monotonic() > deadline:
                    raise EdgeMotError(f"{name} did not start: {error or 'nothing was detected in time'}")
        _wait(plan, _SETTLING_SECONDS)


def _wait(plan: Plan, seconds: float) -> None:
    time.sleep(seconds)
    for slot in plan.slots:
        if slot.worker.failure:
            raise EdgeMotError(f"a worker has failed: {slot.worker.failure}")


def _summarise(
    logs: list[_Log], seconds: float, period: float, used: float, worked: float, memory: int, workers: int = 1
) -> Run:
    stages: defaultdict[str, list[float]] = defaultdict(list)
    for log in logs:
        for stage, values in log.seconds.items():
            stages[stage] += values
    return Run(
        cameras=len(logs),
        workers=workers,
        seconds=round(seconds, 2),
        budget_ms=round(1000 * logs[0].budget, 2),
        frames=sum(len(log.latency) + log.dropped for log in logs),
        late=sum(log.late for log in logs),
        dropped=sum(log.dropped for log in logs),
        shed=sum(log.shed for log in logs),
        events=sum(log.events for log in logs),
        within_budget=min((len(log.latency) - log.late) / (len(log.latency) + log.dropped) for log in logs),
        # Up to a period goes by before the first frame, and another after the last.
        pace=round(min(1.0, *((log.last_time - log.first_time + 2 * period) / seconds for log in logs)), 3),
        detections_per_second=round(sum(log.detected for log in logs) / seconds, 2),
        latency_ms=Spread.of([value for log in logs for value in log.latency]),
        detection_age_ms=max((Spread.of(log.age) for log in logs), key=lambda spread: spread.p99),
        stages_ms={stage: Spread.of(values) for stage, values in stages.items()},
        engine_busy=round(min(1.0, worked / seconds), 3),
        still=round(sum(log.still for log in logs) / sum(len(log.latency) for log in logs), 3),
        decoding_percent=round(100 * sum(stages["decode"]) / seconds, 1),
        cpu_percent=round(100 * used / seconds, 1),
        memory_mb=round(memory / 1e6, 1),
    )
