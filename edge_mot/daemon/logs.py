"""Logs for the journal: a line an entry, with its priority, no password, and no endless repeats."""

import logging
import os
import re
import sys
import time
from collections import OrderedDict
from collections.abc import Callable

from edge_mot.config.secrets import conceal

_BURST = 5
_QUIET_SECONDS = 600.0
_MOST_KINDS = 1000
_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


class RepeatFilter(logging.Filter):
    """A filter that passes five of a kind, then one every ten minutes, with how many were left out.

    Two lines are of a kind if, after their subject (up to the first colon), only their numbers differ.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._clock = clock
        self._kinds: OrderedDict[str, tuple[float, float, int]] = OrderedDict()

    def filter(self, record: logging.LogRecord) -> bool:
        message, now = record.getMessage(), self._clock()
        subject, colon, rest = message.partition(":")
        kind = subject * bool(colon) + re.sub(r"\b\d+\b", "", rest or subject)
        allowance, then, left_out = self._kinds.pop(kind, (_BURST, now, 0))
        allowance = min(_BURST, allowance + (now - then) / _QUIET_SECONDS)
        allowed = allowance >= 1
        self._kinds[kind] = (allowance - 1, now, 0) if allowed else (allowance, now, left_out + 1)
        if len(self._kinds) > _MOST_KINDS:
            self._kinds.popitem(last=False)
        if allowed and left_out:
            record.msg, record.args = f"{message} ({left_out} like this were left out)", ()
        return allowed


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if "JOURNAL_STREAM" in os.environ:  # The journal keeps the time itself.
            start = f"<{_PRIORITIES.get(record.levelno, 2)}>"
        else:
            start = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {record.levelname.lower()}: "
        return "\n".join(start + line for line in conceal(super().format(record)).splitlines())


def start_logging() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    handler.addFilter(RepeatFilter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("edge_mot").setLevel(logging.INFO)
    logging.captureWarnings(True)
