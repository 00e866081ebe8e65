"""Ctrl-C, and the other ways that a user stops a command."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupts:
    """A handler that makes Ctrl-C, SIGTERM and a hang-up a `KeyboardInterrupt`, but never in mid-write."""

    def __init__(self) -> None:
        self.exit_status = 128 + signal.SIGINT
        self._holding = self._pending = False

    @contextmanager
    def caught(self) -> Iterator[None]:
        numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
        if threading.current_thread() is not threading.main_thread():
            numbers = []
        # What the parent ignores stays ignored, as under nohup.
        wanted = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
        before = {number: signal.signal(number, self._handle) for number in wanted}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Put an interrupt off until the block has ended. A second one is not put off."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
        if self._pending:
            self._pending = False
            raise KeyboardInterrupt

    def _handle(self, number: int, _frame: object) -> None:
        self.exit_status = 128 + number
        if self._holding and not self._pending:
            self._pending = True
        else:
            raise KeyboardInterrupt
