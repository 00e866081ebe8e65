"""Publishing to a broker: events by a cursor into the state, retained totals, availability, and tracks."""

import json
import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from urllib.parse import quote

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from edge_mot.outputs.broker import Broker
from edge_mot.outputs.cursor import Cursor
from edge_mot.outputs.link import Link, Message
from edge_mot.outputs.presence import Presence
from edge_mot.outputs.retained import Retained
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.text import frame_record
from edge_mot.pipeline.result import Outcome

log = logging.getLogger(__name__)

_REFUSED_SECONDS = 10.0
_STALLED_SECONDS = 15.0
_REFRESH_SECONDS = 0.5
_EVENTS_IN_A_ROW = 9
"""Then one retained message may pass them, so that totals still move on a link that never catches up."""


class Publisher:
    """The sender to one broker. An event counts as sent only when that has acknowledged it.

    `retained` gives the present payload of each retained topic, by its levels under the device's own;
    `announcements` gives more, by their whole topics. They are asked after `wake`, and twice a second.
    Each kind of sending is done inside `guard`, which may swallow its failures.
    """

    def __init__(
        self,
        broker: Broker,
        recorder: Recorder,
        retained: Callable[[], dict[tuple[str, ...], str]],
        guard: Callable[[str], AbstractContextManager[object]] = nullcontext,
        announcements: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        self.broker = broker
        self.presence = Presence(broker.device)
        self._recorder, self._payloads, self._guard = recorder, retained, guard
        self._announcements, self._topic = announcements, lru_cache(maxsize=None)(broker.topic)
        self._wake, self._closing = threading.Event(), threading.Event()

        self._refusal: str | None = None
        self._progressed_at, self._refreshed_at = time.monotonic(), -math.inf
        self._in_a_row, self._size_limit = 0, math.inf
        self._frames: dict[str, Outcome] = {}

        # A new run takes over the connection of one that lost its power, whose last will would come late.
        self._client_id = f"edgemot{recorder.state.meta('identity')[:16]}{quote(broker.device, safe='')}"
        self._own = self._topic("presence"), self._topic("availability")
        subscriptions = [
            *self._own,
            *[f"{broker.table.discovery_prefix}/status"] * broker.table.home_assistant,
        ]
        self._link = Link(
            broker,
            self._client_id,
            subscriptions,
            self._wake.set,
            self._on_open,
            self._on_answer,
            self._on_message,
        )
        self._cursor = Cursor(recorder, self._link, self._topic("events"))
        self._retained = Retained(recorder, self._link, broker.table.discovery_prefix)
        self.thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self.thread.start()

    @property
    def connected(self) -> bool:
        return self._link.connected

    @property
    def error(self) -> str | None:
        is_stalled = time.monotonic() - self._progressed_at > _STALLED_SECONDS
        stall = f"no event has got through for {_STALLED_SECONDS:.0f} s or more" if is_stalled else None
        return self._refusal or self._link.error or stall or self._link.shortcoming

    def wake(self) -> None:
        """There is something new in the state."""
        self._refreshed_at = -math.inf
        self._wake.set()

    def offer(self, result: Outcome) -> None:
        """Publish a frame's tracks, unless a newer frame comes before the connection has room."""
        if self.broker.table.tracks and self.connected:
            self._frames[result.camera] = result
            self._wake.set()

    def close(self, timeout: float) -> None:
        """Say goodbye if that can be done in time. Otherwise the broker sends the last will."""
        self._closing.set()
        self._wake.set()
        self.thread.join(timeout)

    def _run(self) -> None:
        sends = self._refresh, self._send_own, self._send_events, self._send_retained, self._send_frames
        while not self._closing.is_set():
            self._wake.wait(_REFRESH_SECONDS)
            self._wake.clear()
            with self._guard("mqtt sender"):
                self._link.tend()
            if not self.connected or not self._cursor.is_behind:
                self._progressed_at = time.monotonic()
            for step in sends if self.connected else ():
                with self._guard("mqtt sender"):
                    step()
        self._link.close()

    def _on_open(self) -> None:
        self._cursor.resume(has_new_limit=self._link.size_limit != self._size_limit)
        self._size_limit = self._link.size_limit
        self.presence.renew()
        self._publish_afresh()

    def _on_message(self, message: MQTTMessage) -> None:
        presence, availability = self._own
        if message.topic == presence:
            self.presence.hear(bytes(message.payload))
            self._refreshed_at = -math.inf
            if self.presence.clash:  # A clone has our client ID too, and each would throw the other out.
                self._link.rename(self._client_id + self.presence.run)
        elif message.retain:
            return
        elif message.topic == availability:
            if message.payload != b"online":  # Another box of this name has left, or has cleared its topics.
                self._publish_afresh()
        elif message.payload == b"online":  # Home Assistant has started; its broker may have kept nothing.
            self._publish_afresh()

    def _on_answer(self, message: Message, answer: ReasonCode) -> None:
        if message.event_id is None:
            self._retained.note_answer(message, answer)
        elif answer.is_failure:
            self._cursor.note_refused(_REFUSED_SECONDS)
            self._refusal = f"the broker refuses events ({answer}); allow writing to {self._topic()}/#"
            log.warning("mqtt: %s", self._refusal)
        elif self._cursor.note_taken(message.event_id):
            self._refusal, self._progressed_at = None, time.monotonic()

    def _publish_afresh(self) -> None:
        self._retained.forget()
        self._refreshed_at = -math.inf

    def _refresh(self) -> None:
        if time.monotonic() - self._refreshed_at >= _REFRESH_SECONDS:
            self._refreshed_at = time.monotonic()
            wanted = dict(zip(self._own, (self.presence.claim(self._link.address), "online"), strict=True))
            wanted |= {self._topic(*levels): text for levels, text in self._payloads().items()}
            self._retained.want({**wanted, **self._announcements()})

    def _send_own(self) -> None:
        """Who this is, and that it is online, go before all else."""
        for topic in self._own:
            if topic in self._retained.due:
                self._retained.send(topic)

    def _send_events(self) -> None:
        while not (self._retained.due and self._in_a_row >= _EVENTS_IN_A_ROW) and self._cursor.send_next():
            self._in_a_row += 1

    def _send_retained(self) -> None:
        while (due := self._retained.due) and (
            self._in_a_row >= _EVENTS_IN_A_ROW or not self._cursor.is_waiting
        ):
            if not self._retained.send(next(iter(due))):
                return
            self._in_a_row = 0

    def _send_frames(self) -> None:
        for camera in list(self._frames):
            topic = self._topic(camera, "tracks")
            if self._link.is_writing(topic) or self._retained.is_refused(topic):
                continue
            result = self._frames.pop(camera)
            if result.tracks.ids.max(initial=0) < self._recorder.safe_ids.get(camera, 0):
                message = Message(topic, json.dumps({"device": self.broker.device} | frame_record(result)))
                if self._link.fits(message):
                    self._link.send_once(message)
