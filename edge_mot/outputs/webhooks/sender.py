"""The thread that takes one receiver through the state's events."""

import logging
import sqlite3
import threading
import time
from collections.abc import Mapping
from typing import Any

import requests

from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.webhooks.receiver import Receiver

log = logging.getLogger(__name__)

_READ_AT_ONCE = 200
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
_PASSING_SECONDS = 600.0
"""How often the cursor is stored while it passes only events of other kinds, which is no reason to write."""


class Sender:
    """A sender of events in order. The stored cursor passes an event only once the receiver has taken it."""

    def __init__(self, receiver: Receiver, recorder: Recorder) -> None:
        self.receiver, self._recorder = receiver, recorder
        self.error: str | None = None
        self.taken_to = recorder.cursors[receiver.cursor]
        self._stored_at = time.monotonic()
        self._news, self._closed = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=self._run, name="webhook", daemon=True)
        self.thread.start()

    def wake(self) -> None:
        self._news.set()

    def close(self) -> None:
        """It does not wait for a post that is under way, whose event may therefore be sent again."""
        self._closed.set()
        self._news.set()

    def _run(self) -> None:
        with requests.Session() as session:
            while not self._closed.is_set():
                self._news.clear()
                if not self._send_some(session):
                    self._news.wait(_LONGEST_PAUSE)

    def _send_some(self, session: requests.Session) -> bool:
        """Says whether there were any events to go through."""
        if self.taken_to >= (last := self._recorder.last_event):
            return False
        try:
            events = self._recorder.events(self.taken_to, _READ_AT_ONCE)
        except sqlite3.Error as error:
            self._note_error(f"the events cannot be read: {error}")
            return False
        for event in events:
            is_wanted = event["kind"] in self.receiver.kinds
            if is_wanted and not self._deliver(session, event):
                return False
            self.taken_to = event["id"]
            if is_wanted or time.monotonic() - self._stored_at > _PASSING_SECONDS:
                self._stored_at = time.monotonic()
                self._recorder.mark_sent(self.taken_to, self.receiver.cursor)
        if not events:  # They have passed their retention.
            self.taken_to = last
        self._note_error(None)
        return True

    def _deliver(self, session: requests.Session, event: Mapping[str, Any]) -> bool:
        """Try until it is taken. False means that the sender has been closed."""
        pause = _FIRST_PAUSE
        while not self._closed.is_set():
            self._note_error(self.receiver.post(session, event))
            if self.error is None:
                return not self._closed.is_set()
            self._closed.wait(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        return False

    def _note_error(self, error: str | None) -> None:
        if error and error != self.error:
            log.error("webhook %s: %s; its events wait", self.receiver.name, error)
        elif self.error and not error:
            log.info("webhook %s: it takes events again", self.receiver.name)
        self.error = error
