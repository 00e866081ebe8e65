"""Publishing to a broker: events by a cursor into the state, retained totals, availability, and tracks."""

import json
import logging
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any
from urllib.parse import quote

from paho.mqtt import client as paho
from paho.mqtt.reasoncodes import ReasonCode

from edge_mot.outputs.broker import Broker
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.text import frame_record
from edge_mot.pipeline.result import Outcome

log = logging.getLogger(__name__)

_WINDOW = 20
_REFUSED_SECONDS = 10.0
_STALLED_SECONDS = 15.0


class Publisher:
    """A lasting connection to the broker. An event counts as sent only when that has acknowledged it.

    `retained` gives the present payload of each retained topic, by its levels under the device's own;
    `announcements` gives more, by their whole topics.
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
        self.connected = self._turned_away = False
        self._fault: str | None = "not connected yet"
        self._refusal: str | None = None
        self._recorder, self._retained, self._guard = recorder, retained, guard
        self._announcements = announcements
        self._answers: dict[int, ReasonCode] = {}
        self._events: list[tuple[int, int]] = []  # Those in flight, in order: message ID and event ID.
        self._states: dict[int, str] = {}  # The same for retained messages, with their topics.
        self._published: dict[str, str | None] = dict.fromkeys(recorder.retained)
        self._frames: dict[str, Outcome] = {}
        self._frames_in_flight: dict[str, paho.MQTTMessageInfo] = {}
        self._refused_until, self._progressed_at = 0.0, time.monotonic()
        self._is_blocked = False  # One of those in flight has been refused, and the cursor must not pass it.
        self._window = _WINDOW
        self._wake, self._closing, self._fresh = threading.Event(), threading.Event(), threading.Event()

        self._client = client = broker.client(
            f"edgemot{recorder.state.meta('identity')[:16]}{quote(broker.device, safe='')}"
        )
        client.will_set(self.broker.topic("availability"), "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 15)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail, client.on_publish = self._on_connect_fail, self._on_publish
        client.on_message = self._on_message
        client.connect_async(broker.host, broker.port, keepalive=20)
        client.loop_start()
        self.thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self.thread.start()

    @property
    def error(self) -> str | None:
        is_stalled = time.monotonic() - self._progressed_at > _STALLED_SECONDS
        stall = f"no event has got through for {_STALLED_SECONDS:.0f} s or more" if is_stalled else None
        return self._refusal or self._fault or stall

    def wake(self) -> None:
        """There is something new in the state."""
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
        while not self._closing.is_set():
            self._wake.wait(0.5)
            self._wake.clear()
            if not self.connected or self._recorder.sent >= self._recorder.last_event:
                self._progressed_at = time.monotonic()
            sends = (self._send_retained, self._send_events, self._send_frames) if self.connected else ()
            for step in (self._take_answers, *sends):
                with self._guard("mqtt sender"):
                    step()
        if self.connected:
            with suppress(RuntimeError):  # The connection has just gone.
                goodbye = self._client.publish(self.broker.topic("availability"), "offline", 1, retain=True)
                goodbye.wait_for_publish(1)
        self._client.disconnect()

    def _take_answers(self) -> None:
        while self._events and self._events[0][0] in self._answers:
            message, event_id = self._events.pop(0)
            if (answer := self._answers.pop(message)).is_failure:
                self._refused_until, self._is_blocked = time.monotonic() + _REFUSED_SECONDS, True
                self._refusal = (
                    f"the broker refuses events ({answer}); allow writing to {self.broker.topic()}/#"
                )
                log.warning("mqtt: %s", self._refusal)
            elif not self._is_blocked:
                self._recorder.mark_sent(event_id)
                self._refusal, self._progressed_at = None, time.monotonic()
        for message in self._states.keys() & self._answers.keys():
            topic = self._states.pop(message)
            if (answer := self._answers.pop(message)).is_failure:
                log.warning("mqtt: the broker refuses %s (%s)", topic, answer)
        for message in self._answers.keys() - {message for message, _ in self._events} - self._states.keys():
            del self._answers[message]  # A frame's tracks.

    def _send_events(self) -> None:
        sent = self._recorder.sent
        room = 0 if self._events else self._window - len(self._states)
        if room < 1 or sent >= self._recorder.last_event or time.monotonic() < self._refused_until:
            return
        try:
            events = self._recorder.events(sent, room)
        except sqlite3.Error as error:
            log.error("mqtt: cannot read the events: %s", error)
            return
        oldest = events[0]["id"] if events else self._recorder.last_event + 1
        if oldest > sent + 1 and not (events and events[0]["kind"] == "state"):  # IDs jump at one of those.
            log.warning(
                "mqtt: %d events passed retention_days, or were lost, before they could be sent",
                oldest - sent - 1,
            )
            self._recorder.mark_sent(oldest - 1)
        self._is_blocked = False
        for event in events:  # paho sends these again after a reconnection, until they are answered.
            message = self._client.publish(self.broker.topic("events"), json.dumps(event), qos=1)
            self._events.append((message.mid, event["id"]))

    def _send_retained(self) -> None:
        if self._states:
            return
        payloads = {("availability",): "online"} | self._retained()
        wanted = {self.broker.topic(*levels): text for levels, text in payloads.items()}
        wanted |= self._announcements()
        # Stored, so that a later run can clear those of a camera or a device name that has gone.
        self._recorder.mark_retained(self._published.keys() | wanted.keys())
        # An empty payload clears a topic.
        changes = dict.fromkeys(self._published.keys() - wanted.keys(), "")
        if self._fresh.is_set():
            self._fresh.clear()
            self._published = dict.fromkeys(self._published)
        changes |= {topic: text for topic, text in wanted.items() if self._published.get(topic) != text}
        for topic, text in list(changes.items())[: max(0, self._window - len(self._events))]:
            self._states[self._client.publish(topic, text, qos=1, retain=True).mid] = topic
            self._published.pop(topic, None)
            if text:
                self._published[topic] = text

    def _send_frames(self) -> None:
        for camera in list(self._frames):
            last = self._frames_in_flight.get(camera)
            with suppress(RuntimeError):  # The last one was lost with its connection.
                if last is not None and not last.is_published():
                    continue
            result = self._frames.pop(camera)
            if result.tracks.ids.max(initial=0) < self._recorder.safe_ids.get(camera, 0):
                record = json.dumps({"device": self.broker.device} | frame_record(result))
                self._frames_in_flight[camera] = self._client.publish(
                    self.broker.topic(camera, "tracks"), record
                )

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, properties: Any) -> None:
        if self._closing.is_set():  # Or it would fight its successor for the client ID, for ever.
            self._client.disconnect()
            return
        self._turned_away = reason.is_failure
        if reason.is_failure:
            self._fail(f"the broker refuses the connection ({reason})")
            return
        log.info("mqtt: connected to %s, port %d", self.broker.host, self.broker.port)
        # A broker may hang up on a client that has more unanswered than it allows, and paho does not look.
        self._window = min(_WINDOW, getattr(properties, "ReceiveMaximum", _WINDOW))
        self._frames_in_flight = {}
        if self.broker.table.home_assistant:
            self._client.subscribe(f"{self.broker.table.discovery_prefix}/status")
        self._fresh.set()
        self.connected, self._fault = True, None
        self._wake.set()

    def _on_message(self, _client: Any, _data: Any, message: paho.MQTTMessage) -> None:
        if message.payload == b"online":  # Home Assistant has started, and its broker may have kept nothing.
            self._fresh.set()
            self._wake.set()

    def _on_connect_fail(self, _client: Any, _data: Any) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        self._fail(f"cannot connect to {self.broker.host}, port {self.broker.port} ({sys.exc_info()[1]})")

    def _on_disconnect(self, _client: Any, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        was_connected, self.connected = self.connected, False
        if self._closing.is_set() or self._turned_away:
            return
        if was_connected:
            self._fail(f"the connection was lost ({reason}); events wait in the state")
        else:
            self._fail(
                f"no MQTT answer from {self.broker.host}, port {self.broker.port}; check the port and TLS"
            )

    def _on_publish(
        self, _client: Any, _data: Any, message: int, reason: ReasonCode, _properties: Any
    ) -> None:
        self._answers[message] = reason
        self._wake.set()

    def _fail(self, error: str) -> None:
        if error != self._fault:
            log.warning("mqtt: %s", error)
        self._fault = error
