"""How far along the state's events a broker has got, and which are to be sent next."""

import json
import logging
import sqlite3
import time
from collections import deque

from edge_mot.outputs.link import Link, Message
from edge_mot.outputs.store.recorder import Recorder

log = logging.getLogger(__name__)

_READ_AT_ONCE = 200


class Cursor:
    """The recorder's `sent` moves only past events that the broker has taken, with none missing between."""

    def __init__(self, recorder: Recorder, link: Link, topic: str) -> None:
        self._recorder, self._link, self._topic = recorder, link, topic
        self._queue: deque[Message] = deque()
        self._read_to = self._taken_to = recorder.sent
        self._is_held = False  # An event is too large. Later ones are sent, but `sent` must not pass it.
        self._paused_until: float | None = None

    @property
    def is_behind(self) -> bool:
        return self._taken_to < self._recorder.last_event

    @property
    def is_waiting(self) -> bool:
        """Whether an event is ready, and has had no room."""
        return bool(self._queue)

    def resume(self, has_new_limit: bool) -> None:
        """On a new connection. What was too large is tried only if it may fit, as all after it repeats."""
        self._rewind(self._recorder.sent if has_new_limit else self._taken_to)

    def send_next(self) -> bool:
        """Says whether there was an event, and room for it."""
        if self._paused_until is not None:
            if time.monotonic() < self._paused_until or self._has_any_in_flight():
                return False
            self._paused_until = None
            self._rewind(self._recorder.sent)
        while self._queue or self._read():
            if self._link.fits(self._queue[0]):
                if has_room := self._link.has_room(self._queue[0]):
                    self._link.send(self._queue.popleft())
                return has_room
            if self._has_any_in_flight():  # `sent` may still move up to it.
                return False
            self._is_held = True
            self._queue.popleft()
        return False

    def note_taken(self, event_id: int) -> bool:
        """Says whether that is progress, which it is not after a refusal."""
        if self._paused_until is None:
            self._taken_to = event_id
            if not self._is_held:
                self._recorder.mark_sent(event_id)
        return self._paused_until is None

    def note_refused(self, pause: float) -> None:
        """Start again from that event after some seconds."""
        self._paused_until = time.monotonic() + pause
        self._queue.clear()

    def _rewind(self, event_id: int) -> None:
        self._queue.clear()
        self._read_to = self._taken_to = event_id
        self._is_held &= event_id > self._recorder.sent

    def _has_any_in_flight(self) -> bool:
        return any(message.event_id is not None for message in self._link.unanswered.values())

    def _read(self) -> bool:
        """Queue the next of the state's events, and say whether there are any."""
        if self._read_to >= (last := self._recorder.last_event) or not self._recorder.state.is_open:
            return False
        try:
            events = self._recorder.events(self._read_to, _READ_AT_ONCE)
        except sqlite3.Error as error:
            log.error("mqtt: cannot read the events: %s", error)
            return False
        if not events and self._has_any_in_flight():
            return False
        missing = (events[0]["id"] - 1 if events else last) - self._read_to
        if missing and not (events and events[0]["kind"] == "state"):  # IDs jump at one of those.
            log.warning("mqtt: %d events passed retention_days, or were lost, before they were sent", missing)
        if not events:
            self.note_taken(last)
        self._read_to = events[-1]["id"] if events else last
        self._queue += (Message(self._topic, json.dumps(event), event_id=event["id"]) for event in events)
        return bool(events)
