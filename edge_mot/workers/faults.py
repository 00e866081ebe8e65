"""Keeping a failure in one part from stopping the others."""

import logging
import time
from types import TracebackType

log = logging.getLogger(__name__)

_SHOWN_SECONDS = 60.0


class _Guard:
    """A class, since a generator would cost more than most of what is guarded on each frame."""

    __slots__ = ("_faults", "_part")

    def __init__(self, faults: "Faults", part: str) -> None:
        self._faults, self._part = faults, part

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: TracebackType | None) -> bool:
        if isinstance(error, Exception):
            self._faults.note(self._part, error)
        return isinstance(error, Exception)


class Faults:
    """The latest failure of each part. Any thread may use it. Its texts may hold secrets."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[float, str]] = {}

    def guard(self, part: str) -> _Guard:
        """A context that notes and swallows whatever the part raises."""
        return _Guard(self, part)

    def note(self, part: str, error: Exception) -> None:
        if part not in self.recent():
            log.error("%s: it has failed, and the rest goes on", part, exc_info=error)
        self._latest[part] = time.monotonic(), f"{type(error).__name__}: {error}"

    def recent(self) -> dict[str, str]:
        """By part, those of the last minute."""
        if not self._latest:
            return {}
        since = time.monotonic() - _SHOWN_SECONDS
        return {part: text for part, (then, text) in self._latest.copy().items() if then > since}
