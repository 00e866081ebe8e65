"""One timed run of some number of cameras."""

import time
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import psutil

from edge_mot.config import Site
from edge_mot.core.errors import EdgeMotError
from edge_mot.pipeline.result import Result
from edge_mot.pipeline.schedules.live import LiveLoop
from edge_mot.video.opening import Location

_START_SECONDS = 60.0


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
    seconds: float
    budget_ms: float
    frames: int
    late: int
    dropped: int
    shed: int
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
    """The share of the time in which the detector had work."""
    still: float
    """The share of the frames on which nothing moved, so that the detector was left to rest."""
    decoding_percent: float
    """The part of `cpu_percent` that went on decoding."""
    cpu_percent: float
    """100 is one core."""
    memory_mb: float
    """The most that was resident."""


class _Log:
    """One camera's results while `recording`."""

    def __init__(self) -> None:
        self.recording = self.started = False
        self.seconds: defaultdict[str, array[float]] = defaultdict(lambda: array("f"))
        self.latency, self.age = array("f"), array("f")
        self.late = self.dropped = self.shed = self.detected = self.still = 0
        self.budget = self.first_time = self.last_time = 0.0

    def add(self, result: Result) -> None:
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
        self.detected += result.detections is not None


def measure(loop: LiveLoop, site: Site, source: Location, count: int, seconds: float) -> Run:
    """Run `count` copies of a site's camera. The clock starts when each has had its first detections."""
    logs = {f"camera {number + 1}": _Log() for number in range(count)}
    process = psutil.Process()
    try:
        for name, log in logs.items():
            loop.add(site, site.camera[0].model_copy(update={"name": name}), source, log.add, repeat=True)
        _wait_for_start(loop, logs)
        start, used, memory = time.monotonic(), time.process_time(), 0
        worked = loop.worked_seconds
        for log in logs.values():
            log.recording = True
        while (left := start + seconds - time.monotonic()) > 0:
            loop.wait(min(left, 0.5))
            memory = max(memory, process.memory_info().rss)
        for log in logs.values():
            log.recording = False
        seconds, used = time.monotonic() - start, time.process_time() - used
        worked = loop.worked_seconds - worked
        period = max(1 / (status.fps or 1) for status in loop.status().values())
    finally:
        for name in loop.status():
            loop.remove(name)
    if not all(log.latency for log in logs.values()):
        raise EdgeMotError(f"a camera gave no frame in {seconds:.1f} s; is it still there?")
    return _summarise(list(logs.values()), seconds, period, used, worked, memory)


def _wait_for_start(loop: LiveLoop, logs: dict[str, _Log]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not all(log.started for log in logs.values()):
        loop.wait(0.05)
        for name, status in loop.status().items():
            if not logs[name].started and (status.error or time.monotonic() > deadline):
                raise EdgeMotError(f"{name} did not start: {status.error or 'nothing was detected in time'}")


def _summarise(
    logs: list[_Log], seconds: float, period: float, used: float, worked: float, memory: int
) -> Run:
    stages: defaultdict[str, list[float]] = defaultdict(list)
    for log in logs:
        for stage, values in log.seconds.items():
            stages[stage] += values
    return Run(
        cameras=len(logs),
        seconds=round(seconds, 2),
        budget_ms=round(1000 * logs[0].budget, 2),
        frames=sum(len(log.latency) + log.dropped for log in logs),
        late=sum(log.late for log in logs),
        dropped=sum(log.dropped for log in logs),
        shed=sum(log.shed for log in logs),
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
