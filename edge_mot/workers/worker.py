"""The site's hold on one worker's process, from its start to its end."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker

from edge_mot.workers.entry import enter
from edge_mot.workers.messages import (
    Answer,
    Bulletin,
    Failed,
    Launch,
    Loaded,
    LogLine,
    Reply,
    Request,
    Vitals,
)
from edge_mot.workers.ordering import PATIENCE_SECONDS, Ordering

log = logging.getLogger(__name__)

HUNG_SECONDS = 15.0
"""A worker is killed if it is silent for this long, or spends it on one detection, frame or request."""
_LONGEST_LOAD_SECONDS = 3600.0
_POLL_SECONDS = 0.25


class Worker:
    """A process that starts at once, and gives its reports to `ordering`. Any thread may use it.

    The process is killed when the thread that made this ends.
    """

    def __init__(self, launch: Launch, gpu: str | None, ordering: Ordering) -> None:
        self.loaded: Loaded | None = None
        self.vitals: Vitals | None = None
        self.failure: str | None = None
        """Why it has ended, or is being ended."""
        self.ended_at: float | None = None
        """When its process was gone, and all that it sent had been taken."""
        self.killed_at: float | None = None
        self._ordering = ordering
        self._asked: deque[Future[Answer]] = deque()
        self._asking = threading.Lock()
        self.is_silent = False
        """It has not been heard from for a while, and may be hung."""
        self._unanswered_seconds = 0.0
        context = multiprocessing.get_context("spawn")
        self._pipe, its_end = context.Pipe()
        self._process = context.Process(target=enter, args=(its_end, os.getpid(), gpu), daemon=True)
        with its_end, _without_terminal_signals():
            self._process.start()
        self.pid = self._process.pid
        self._sender = ThreadPoolExecutor(1, "worker's requests")  # The pipe of one that hangs fills up.
        self._sender.submit(self._pipe.send, launch)
        self._reader = threading.Thread(target=self._read, name="worker's bulletins", daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        return self.loaded is not None and self.failure is None

    @property
    def has_failed_by_itself(self) -> bool:
        """Whether it met an error, crashed or failed to load, rather than being ended as it ran."""
        return self.loaded is None or self._process.exitcode not in (0, -signal.SIGKILL)

    def ask(self, request: Request) -> Future[Answer]:
        """If the worker ends first, the answer is None."""
        answer: Future[Answer] = Future()
        with self._asking:
            if self.ended_at is None:
                self._asked.append(answer)
                self._sender.submit(self._pipe.send, request)
            else:
                answer.set_result(None)
        return answer

    def stop(self) -> None:
        """Have it send its last events, and end."""
        self._process.terminate()

    def kill(self, reason: str) -> None:
        self.failure, self.killed_at = self.failure or reason, self.killed_at or time.monotonic()
        self._process.kill()

    def join(self, timeout: float) -> None:
        self._reader.join(timeout)

    def _read(self) -> None:
        try:
            with suppress(EOFError, OSError):
                self._take_bulletins()
            self._process.join(_POLL_SECONDS)
        finally:
            status = self._process.exitcode
            self.kill(
                f"it has ended ({signal.strsignal(-status) if status and status < 0 else f'status {status}'})"
            )
            self._ordering.forget(self)
            self._process.join()
            with self._asking:
                self.ended_at = time.monotonic()
            self._sender.shutdown()
            self._pipe.close()
            while self._asked:
                self._asked.popleft().set_result(None)

    def _take_bulletins(self) -> None:
        """Waiting is added up in short steps, so that a site that was itself held up blames no worker."""
        silence = loading = 0.0
        while True:
            before = time.monotonic()
            has_news = self._pipe.poll(_POLL_SECONDS)
            waited = min(time.monotonic() - before, _POLL_SECONDS)
            silence = 0 if has_news else silence + waited
            loading = 0 if self.loaded else loading + waited
            self._unanswered_seconds += waited if self._asked else 0
            self.is_silent = silence >= PATIENCE_SECONDS
            if has_news:
                self._take(self._pipe.recv())
            elif self.is_silent:
                self._ordering.forget(self)
            busy = self.vitals.busy_seconds if self.vitals else 0
            if self.loaded and max(silence, busy, self._unanswered_seconds) > HUNG_SECONDS:
                self.kill(f"it hung for {HUNG_SECONDS:g} s")
            if loading > _LONGEST_LOAD_SECONDS:
                self.kill("the model has not loaded in an hour: try edge-mot build")

    def _take(self, bulletin: Bulletin) -> None:
        if self.loaded:  # One that loads may be silent for long, and has no frames to wait for.
            self._ordering.add(self, bulletin.reports, bulletin.complete_until)
        self.vitals = bulletin.vitals or self.vitals
        for notice in bulletin.notices:
            match notice:
                case Reply(value):
                    self._unanswered_seconds = 0.0
                    self._asked.popleft().set_result(value)
                case Loaded():
                    self.loaded = notice
                case Failed(reason):
                    self.failure = reason
                case LogLine(level, text):
                    log.log(level, "%s", text)


@contextmanager
def _without_terminal_signals() -> Iterator[None]:
    """A process that is started inside never gets Ctrl-C or a hang-up. The site does, and acts on them."""
    resource_tracker.ensure_running()  # First, since starting it unblocks them.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
