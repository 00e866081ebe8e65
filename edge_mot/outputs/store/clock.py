"""The time of day, on a box whose clock may be wrong, as it is on a board with no battery until it is set.

A stretch is a part of a run in which the clock did not jump. Until a time service confirms the clock, a jump
is taken to put it right, and the stretch's counts are moved by as much.
"""

import ctypes
import logging
import secrets
import time
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from edge_mot.core.intervals import DAY
from edge_mot.outputs.store.batch import Correction
from edge_mot.outputs.store.tallies import SETTLED

log = logging.getLogger(__name__)

_JUMP_SECONDS = 5.0
_DRIFT = 1e-4
"""The most that a crystal gains or loses. A jump that this explains says nothing of the earlier counts."""
_SHOWN_SECONDS = 3600.0
_YEAR = 365 * DAY
_EARLIEST = 1_735_689_600
"""The start of 2025. No clock that says less has been set."""
_UNSYNCHRONISED_MICROSECONDS = 16_000_000
_MOST_READINGS = 400


class SystemClock:
    """What the operating system says."""

    def wall(self) -> float:
        return time.time()

    def steady(self) -> float:
        """Unlike time.monotonic on Linux, this goes on while the box is suspended."""
        return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))

    def is_synchronised(self) -> bool:
        """As timedatectl judges it: by the error that a time service has given the kernel."""
        answer = (ctypes.c_long * 16)()  # A struct ntptimeval: seconds, their fraction, the largest error…
        if ctypes.CDLL(None).ntp_gettime(answer) < 0:
            return False
        return bool(answer[2] < _UNSYNCHRONISED_MICROSECONDS and abs(answer[0] - self.wall()) < _JUMP_SECONDS)


class ClockReading(NamedTuple):
    """From a running time until the next reading's, the time of day was the running time plus `offset`."""

    running: float
    offset: float
    trust: Literal["confirmed", "likely", "doubtful"]


class SiteClock:
    """One run's. `running` and `written` are those of the state's last write, and `readings` its list."""

    def __init__(
        self, running: float, written: float, readings: Iterable[Sequence[Any]], system: SystemClock
    ) -> None:
        self._system, self._written, self._base = system, written, running - system.steady()
        self._offset = self._seen = system.wall() - running
        self._jumped_at: float | None = None
        self.last_jump: float | None = None
        self.readings = [ClockReading(*reading) for reading in readings]
        known = [reading.offset for reading in self.readings if reading.trust != "doubtful"]
        self._expected = known[-1] if known else None
        time_off = self._offset - known[-1] if known else 0.0
        is_likely = -3600 < time_off < _YEAR and not self._is_absurd(self._offset)
        self._begin(
            running, "confirmed" if system.is_synchronised() else "likely" if is_likely else "doubtful"
        )

    def running(self) -> float:
        """The seconds for which daemons have used the state."""
        return self._base + self._system.steady()

    def now(self) -> float:
        """The time of day. It takes no notice of a jump until `look` has."""
        wall, own = self._system.wall(), self.running() + self._offset
        return wall if abs(wall - own) <= _JUMP_SECONDS else own

    def time_at(self, running: float) -> float:
        """The time of day at a running time, in this run or an earlier one."""
        earlier = [reading for reading in self.readings if reading.running < running]
        return running + (earlier[-1] if earlier else self.readings[0]).offset

    @property
    def has_jumped(self) -> bool:
        return abs(self._system.wall() - self.running() - self._seen) > _JUMP_SECONDS

    @property
    def problem(self) -> str | None:
        if abs(self._seen - self._offset) > _JUMP_SECONDS:
            return f"it jumped by {self.last_jump:+.0f} s to a date that cannot be right, and is ignored"
        if (behind := self._written - self._system.wall()) > _JUMP_SECONDS:
            return f"it is {behind:.0f} s earlier than the last time stored, so it may not be set"
        if self._jumped_at is not None and self.running() - self._jumped_at < _SHOWN_SECONDS:
            return f"it jumped by {self.last_jump:+.0f} s within the last hour"
        return None

    def look(self) -> Correction | None:
        """Follow the system's clock. Returns how to move the stretch that this ends, if it was wrong."""
        is_confirmed, running = self._system.is_synchronised(), self.running()
        offset = self._system.wall() - running
        if abs(offset - self._seen) > _JUMP_SECONDS:
            self.last_jump, self._jumped_at, self._written = round(offset - self._seen, 1), running, 0.0
            log.warning("clock: it jumped by %+.0f s", self.last_jump)
        self._seen, jump, since = offset, offset - self._offset, self.readings[-1].running
        if self._is_absurd(offset) and not self._is_absurd(self._offset) and not is_confirmed:
            return None
        before, self._offset = self._offset, offset
        if abs(jump) <= _JUMP_SECONDS:
            if is_confirmed and self.stretch != SETTLED:
                self._begin(self.readings.pop().running, "confirmed")
            return None
        trust: Literal["confirmed", "doubtful"] = "confirmed" if is_confirmed else "doubtful"
        if self.stretch == SETTLED or abs(jump) <= _DRIFT * (running - since):
            self._begin(running, trust)
            return None
        self._begin(self.readings.pop().running, trust)
        log.warning("clock: this run's counts are moved by %+.0f s", jump)
        return Correction(since + before, running + before, jump, self.stretch)

    def expiry(self, retention: float) -> float:
        """The running time up to which events are surely more than `retention` real seconds old.

        Running time always counts. The time for which the box was off counts only between readings that a
        time service confirmed; or where there are none, likely ones that have stood for a day of running.
        """
        running = self.running()
        ends = [reading.running for reading in self.readings[1:]] + [running]
        spans = list(zip(self.readings, ends, strict=True))
        trusted = [(own, end) for own, end in spans if own.trust == "confirmed"] or [
            (own, end) for own, end in spans if own.trust == "likely" and running - own.running > DAY
        ]
        expiry = running - retention
        if trusted:
            oldest = running + min(trusted[-1][0].offset, self._offset) - retention
            expiry = max(expiry, *(min(end, oldest - own.offset) for own, end in trusted))
        return expiry

    def _begin(self, running: float, trust: Literal["confirmed", "likely", "doubtful"]) -> None:
        self.readings = [*self.readings[-_MOST_READINGS:], ClockReading(running, self._offset, trust)]
        self.stretch = SETTLED if trust == "confirmed" else 1 + secrets.randbelow(2**31 - 1)

    def _is_absurd(self, offset: float) -> bool:
        is_far_ahead = self._expected is not None and offset - self._expected > 10 * _YEAR
        return is_far_ahead or self.running() + offset < _EARLIEST
