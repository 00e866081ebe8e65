"""Noticing that the wall clock is wrong, as it is on a board with no battery until it is set."""

import logging
from collections.abc import Callable
from time import monotonic, time

log = logging.getLogger(__name__)

_JUMP_SECONDS = 5.0
_SHOWN_SECONDS = 3600.0


class ClockWatch:
    """A check of the wall clock against a steady one, and against the state's last write."""

    def __init__(
        self, written: float, wall: Callable[[], float] = time, steady: Callable[[], float] = monotonic
    ) -> None:
        self._wall, self._steady, self._written = wall, steady, written
        self._offset = wall() - steady()
        self._jumped_at: float | None = None
        self.last_jump: float | None = None

    def look(self) -> None:
        offset = self._wall() - self._steady()
        if abs(offset - self._offset) > _JUMP_SECONDS:
            self.last_jump = round(offset - self._offset, 1)
            self._jumped_at, self._written = self._steady(), 0.0
            log.warning(
                "clock: it jumped by %+.0f s; earlier events keep the times they were given", self.last_jump
            )
        self._offset = offset

    @property
    def problem(self) -> str | None:
        if (behind := self._written - self._wall()) > _JUMP_SECONDS:
            return f"it is {behind:.0f} s earlier than the last time stored, so it may not be set"
        if self._jumped_at is not None and self._steady() - self._jumped_at < _SHOWN_SECONDS:
            return f"it jumped by {self.last_jump:+.0f} s within the last hour"
        return None
