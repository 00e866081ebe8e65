"""Who gets the detector next, and whether a frame should wait for it."""

import math
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edge_mot.core.detector import Answer
from edge_mot.core.frame import Frame
from edge_mot.pipeline.camera import Camera
from edge_mot.pipeline.schedules.timing import Recent, SteadyClock

_OVERDUE, _HICCUP_SECONDS = 1.5, 0.005
"""A run is overdue after so many times its usual length, plus a wait for a core."""


class Offer(NamedTuple):
    """A frame that waits for the detector."""

    camera: Camera
    frame: Frame
    until: float = math.inf
    """When the frame will stop waiting for its detections."""
    on_served: Callable[[], None] = lambda: None


class Found(NamedTuple):
    """A finished detection."""

    frame: Frame
    answer: Answer
    seconds: float


@dataclass
class _Member:
    """What the queue knows of one camera."""

    turn: int = 0
    """When it was last served. The lowest goes next."""
    taken_index: float = -math.inf
    taken_time: float = -math.inf
    is_running: bool = False
    found: Found | None = None


class _Run(NamedTuple):
    offers: Sequence[Offer]
    started: float


class DetectorQueue:
    """The cameras that wait for one detector. It takes the newest frames of those served longest ago.

    A batch is whatever waits when the detector has room, so no frame waits for one to fill. A camera has at
    most one frame here, one in the detector and one result: newer ones replace those here. Cameras call
    `offer` and `collect`, and the detector's owner calls `take` and `finish`, on any threads.
    """

    def __init__(self, clock: SteadyClock, batch: int = 1) -> None:
        self.clock, self.batch = clock, batch
        self._lock = threading.RLock()
        self.change = threading.Condition(self._lock)
        """Notified when there is something new to take."""
        self.worked_seconds = 0.0
        """For how long the detector has had work, in all."""
        self._members: dict[Camera, _Member] = {}
        self._offered: dict[Camera, Offer] = {}
        self._running: deque[_Run] = deque()
        self._run_times: defaultdict[int, Recent] = defaultdict(Recent)
        self._turn = 0
        self._finished_at = -math.inf

    @property
    def busy_seconds(self) -> float:
        """How long the oldest unfinished batch has taken so far."""
        with self._lock:
            return self.clock.now() - self._running[0].started if self._running else 0.0

    @property
    def next_batch_at(self) -> float:
        """When to take the next batch: halfway through the last. Any sooner, it would only grow old."""
        with self._lock:
            if len(self._running) != 1 or len(self._running[0].offers) not in self._run_times:
                return -math.inf
            offers, started = self._running[0]
            return max(started, self._finished_at) + self._run_times[len(offers)].share(0.01) / 2

    def wants(self, camera: Camera, frame: Frame, period: float, rest: float) -> bool:
        """Whether the frame's turn has come, for a camera that may go `rest` seconds between detections."""
        with self._lock:
            member = self._members.get(camera)
            if member is None:
                return True
            # Newer frames take this one's place while it waits for the run that is under way.
            lead = period * (1 + min(self._usual(1), rest / 2) // period)
            is_due = not rest or frame.time > member.taken_time + rest - lead - period / 8
            return is_due and frame.index >= member.taken_index + camera.config.detect_every

    def offer(self, offer: Offer, urgent: bool = False) -> None:
        with self._lock:
            if offer.camera not in self._members:
                self._members[offer.camera] = _Member()
            if urgent:
                self._members[offer.camera].turn = -len(self._members)
            self._offered[offer.camera] = offer
            self.change.notify()

    def withdraw(self, camera: Camera) -> None:
        with self._lock:
            self._offered.pop(camera, None)
            self._members.pop(camera, None)

    def collect(self, camera: Camera) -> Found | None:
        """The camera's newest detections, if any have come since the last call."""
        with self._lock:
            if (member := self._members.get(camera)) is None:
                return None
            found, member.found = member.found, None
            return found

    def expected(self, camera: Camera) -> float:
        """When the camera's next detections should be done: never, if the detector is overdue or untried."""
        with self._lock:
            member = self._members.get(camera)
            if member is None or not (member.is_running or camera in self._offered):
                return math.inf
            now, free_at = self.clock.now(), self._finished_at
            for offers, started in self._running:
                began, usual = max(started, free_at), self._usual(len(offers))
                if now > began + _OVERDUE * usual + _HICCUP_SECONDS:
                    return math.inf
                free_at = max(now, began + usual)
                if member.is_running and any(offer.camera is camera for offer in offers):
                    return free_at
            # Those that wait already have mostly been served longer ago, and so go first.
            full, others = divmod(len(self._offered) - 1, self.batch)
            return max(now, free_at) + self._usual(others + 1) + (full and full * self._usual(self.batch))

    def take(self) -> list[Offer]:
        """Start the next batch, if any frame is waiting."""
        with self._lock:
            offers = [self._offered.pop(camera) for camera in self._in_order()[: self.batch]]
            for camera, frame, *_ in offers:
                self._turn += 1
                member = self._members[camera]
                member.turn, member.is_running = self._turn, True
                member.taken_index, member.taken_time = frame.index, frame.time
            if offers:
                self._running.append(_Run(offers, self.clock.now()))
            return offers

    def finish(self, answers: Sequence[Answer]) -> None:
        """End the oldest batch."""
        with self._lock:
            (offers, started), now = self._running.popleft(), self.clock.now()
            worked, self._finished_at = now - max(started, self._finished_at), now
            self._run_times[len(offers)].add(worked)
            self.worked_seconds += worked
            for (camera, frame, _, on_served), answer in zip(offers, answers, strict=True):
                if member := self._members.get(camera):
                    member.found, member.is_running = Found(frame, answer, now - started), False
                    on_served()

    def _in_order(self) -> list[Camera]:
        """Those with no frame in the detector. A frame too old to be waited for lets a round go by."""
        members, offered = self._members, self._offered
        waiting = [camera for camera in offered if not members[camera].is_running]
        if len(waiting) <= self.batch:
            return waiting
        done_at = self.clock.now() + self._usual(self.batch) * (1.5 if self._running else 1)
        return sorted(
            waiting,
            key=lambda camera: members[camera].turn + len(members) * (offered[camera].until < done_at),
        )

    def _usual(self, count: int) -> float:
        """How long a batch takes: for ever, until one has been timed."""
        if not self._run_times:
            return math.inf
        timed = (
            count if count in self._run_times else min(self._run_times, key=lambda size: abs(size - count))
        )
        return self._run_times[timed].share(0.9) * max(1, count / timed)
