"""A worker's way to the site. However slow that is, it holds up no frame."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from edge_mot.workers.messages import Bulletin, LogLine, Notice, Vitals
from edge_mot.workers.ordering import PATIENCE_SECONDS
from edge_mot.workers.report import Aside, PackedReport

_BULLETIN_SECONDS, _VITALS_SECONDS = 0.025, 0.25
_STAMPING_SECONDS = 0.05
"""A frame may reach the loop this long after its time of capture, if its decoder has to wait for a core."""
MOST_FRAMES, MOST_EVENTS, _MOST_LINES = 2000, 50_000, 1000
"""What may wait for the site. Past the first, only the reports that have events are kept."""


class Outbox(logging.Handler):
    """What waits to be sent, and the thread that sends it. Any thread may add to it, and it takes the log."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self.vitals: Callable[[], Vitals | None] = lambda: None
        self.oldest_unanswered: Callable[[], float] = lambda: math.inf
        self._pipe = pipe
        self._reports: list[PackedReport | Aside] = []
        self._notices: list[Notice] = []
        self._events = 0
        self._adding, self._ending = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="edge-mot outbox", daemon=True)
        self._thread.start()

    def report(self, report: PackedReport | Aside, events: int) -> bool:
        """Returns whether it is kept, and raises if its events cannot be."""
        with self._adding:
            if self._events + events > MOST_EVENTS and events:
                raise BufferError("the site does not take the events, so that some are lost")
            if is_kept := events > 0 or len(self._reports) < MOST_FRAMES or isinstance(report, Aside):
                self._reports.append(report)
                self._events += events
        return is_kept

    def tell(self, notice: Notice) -> None:
        """The site gets it after the reports that have been added so far."""
        with self._adding:
            self._notices.append(notice)

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._notices) < _MOST_LINES:
            self.tell(LogLine(record.levelno, self.format(record)))

    def finish(self, timeout: float) -> None:
        """Send what is left."""
        self._ending.set()
        self._thread.join(timeout)

    def _run(self) -> None:
        examined_at, is_last = -math.inf, False
        with suppress(OSError):  # The site has gone.
            while not is_last:
                is_last, now = self._ending.wait(_BULLETIN_SECONDS), time.monotonic()
                complete_until = min(
                    now - _STAMPING_SECONDS, max(self.oldest_unanswered(), now - PATIENCE_SECONDS)
                )
                with self._adding:
                    reports, notices = self._reports, self._notices
                    self._reports, self._notices, self._events = [], [], 0
                vitals = None
                if notices or now >= examined_at + _VITALS_SECONDS:
                    vitals, examined_at = self.vitals(), now
                self._pipe.send(Bulletin(reports, complete_until, vitals, notices))
