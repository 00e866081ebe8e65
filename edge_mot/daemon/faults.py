"""Keeping a failure in one part from stopping the others."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from edge_mot.config.secrets import conceal

log = logging.getLogger(__name__)

_SHOWN_SECONDS = 60.0


class Faults:
    """The latest failure of each part. Any thread may use it."""

    def __init__(self) -> None:
        self._latest: dict[str, tuple[float, str]] = {}

    @contextmanager
    def guard(self, part: str) -> Iterator[None]:
        """Note and swallow whatever the part raises."""
        try:
            yield
        except Exception as error:
            if part not in self.recent():
                log.exception("%s: it has failed, and the rest goes on", part)
            self._latest[part] = time.monotonic(), conceal(f"{type(error).__name__}: {error}")

    def recent(self) -> dict[str, str]:
        """By part, those of the last minute."""
        since = time.monotonic() - _SHOWN_SECONDS
        return {part: text for part, (then, text) in self._latest.copy().items() if then > since}
