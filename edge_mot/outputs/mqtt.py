"""Publishing to a broker: events by a cursor into the state, retained totals, availability, and tracks."""

import json
import logging
import math
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from urllib.parse import quote

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from edge_mot.outputs.broker import Broker
from edge_mot.outputs.link import Link, Message
from edge_mot.outputs.presence import Presence
from edge_mot.outputs.store.recorder import Recorder
from edge_mot.outputs.text import frame_record
from edge_mot.pipeline.result import Outcome

log = logging.getLogger(__name__)

_REFUSED_SECONDS = 10.0
_LONGEST_REST_SECONDS = 86_400.0
_STALLED_SECONDS = 15.0
_REFRESH_SECONDS = 0.5
_READ_AT_ONCE = 200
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
        self._recorder, self._retained, self._guard = recorder, retained, guard
        self._announcements, self._topic = announcements, lru_cache(maxsize=None)(broker.topic)
        self._wake, self._closing = threading.Event(), threading.Event()

        self._events: deque[Message] = deque()  # Read from the state, and not yet sent.
        self._read_to = self._answered_to = recorder.sent
        self._is_held = False  # An event is too large, and the cursor must not pass it.
        self._refusal: str | None = None
        self._refused_until, self._progressed_at = 0.0, time.monotonic()
        self._in_a_row = 0

        # What the broker has on each retained topic: None if that is not known.
        self._published: dict[str, str | None] = dict.fromkeys(recorder.retained)
        self._due: dict[str, str] = {}  # Those that have waited longest come first.
        self._refreshed_at = -math.inf
        self._refused: dict[str, tuple[float, float]] = {}  # Until when each is left alone, and how long.
        self._too_large: dict[str, int] = {}  # The size of each topic's message that the broker cannot take.
        self._size_limit = math.inf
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
        self.thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self.thread.start()

    @property
    def connected(self) -> bool:
        return self._link.connected

    @property
    def error(self) -> str | None:
        is_stalled = time.monotonic() - self._progressed_at > _STALLED_SECONDS
        stall = f"no event has got through for {_STALLED_SECONDS:.0f} s or more" if is_stalled else None
        return self._refusal or self._link.error or self._size_problem() or stall or self._link.shortcoming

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
            if not self.connected or self._answered_to >= self._recorder.last_event:
                self._progressed_at = time.monotonic()
            for step in sends if self.connected else ():
                with self._guard("mqtt sender"):
                    step()
        self._link.close()

    def _on_open(self) -> None:
        # What was too large is tried again only if it may now fit, since all after it is then sent again.
        is_same = self._link.size_limit == self._size_limit
        self._rewind(self._answered_to if is_same else self._recorder.sent)
        if not is_same:
            self._size_limit, self._too_large = self._link.size_limit, {}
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
        if message.event_id is not None:
            self._take_events_answer(message.event_id, answer)
        elif self._published.get(message.topic) == message.payload == "":
            del self._published[message.topic]  # If clearing it was refused, it is not ours any more.
        elif answer.is_failure:
            log.warning("mqtt: the broker refuses %s (%s)", message.topic, answer)
            # Ever less often, since some brokers hang up after each refusal.
            until, rest = self._refused.get(rule := self._rule_for(message.topic), (0, _REFUSED_SECONDS / 2))
            if (now := time.monotonic()) > until:
                self._refused[rule] = now + 2 * rest, min(2 * rest, _LONGEST_REST_SECONDS / 2)
            if message.retain:
                self._published[message.topic], self._refreshed_at = None, -math.inf

    def _rule_for(self, topic: str) -> str:
        """What else a broker that refuses this topic is taken to refuse."""
        discovery = self.broker.table.discovery_prefix
        is_announcement = topic.startswith(f"{discovery}/") and not topic.startswith(f"{self._topic()}/")
        return f"{discovery}/#" if is_announcement else topic

    def _take_events_answer(self, event_id: int, answer: ReasonCode) -> None:
        if answer.is_failure:
            self._refused_until = time.monotonic() + _REFUSED_SECONDS
            self._refusal = f"the broker refuses events ({answer}); allow writing to {self._topic()}/#"
            log.warning("mqtt: %s", self._refusal)
        elif not self._refused_until:
            self._answered_to, self._refusal, self._progressed_at = event_id, None, time.monotonic()
            if not self._is_held:
                self._recorder.mark_sent(event_id)

    def _rewind(self, event_id: int) -> None:
        self._events.clear()
        self._read_to = self._answered_to = event_id
        self._is_held &= event_id > self._recorder.sent

    def _has_events_in_flight(self) -> bool:
        return any(message.event_id is not None for message in self._link.unanswered.values())

    def _send_events(self) -> None:
        if self._refused_until:
            self._events.clear()
            if time.monotonic() < self._refused_until or self._has_events_in_flight():
                return
            self._refused_until = 0.0
            self._rewind(self._recorder.sent)
        while (self._events or self._read_events()) and not (
            self._due and self._in_a_row >= _EVENTS_IN_A_ROW
        ):
            if not self._fits(message := self._events[0]):
                if self._has_events_in_flight():  # The cursor may still move up to it.
                    return
                self._is_held = True
            elif self._link.has_room(message):
                self._link.send(message)
                self._in_a_row += 1
            else:
                return
            self._events.popleft()

    def _read_events(self) -> bool:
        """Queue the next of the state's events, and say whether there are any."""
        if self._read_to >= (last := self._recorder.last_event):
            return False
        try:
            events = self._recorder.events(self._read_to, _READ_AT_ONCE)
        except sqlite3.Error as error:
            log.error("mqtt: cannot read the events: %s", error)
            return False
        if not events and self._has_events_in_flight():
            return False
        missing = (events[0]["id"] - 1 if events else last) - self._read_to
        if missing and not (events and events[0]["kind"] == "state"):  # IDs jump at one of those.
            log.warning("mqtt: %d events passed retention_days, or were lost, before they were sent", missing)
        if not events:
            self._answered_to = last
            if not self._is_held:
                self._recorder.mark_sent(last)
        self._read_to = events[-1]["id"] if events else last
        topic = self._topic("events")
        self._events += (Message(topic, json.dumps(event), event_id=event["id"]) for event in events)
        return bool(events)

    def _publish_afresh(self) -> None:
        self._published, self._refreshed_at = dict.fromkeys(self._published), -math.inf

    def _refresh(self) -> None:
        """Find out which retained topics have changed."""
        if time.monotonic() - self._refreshed_at < _REFRESH_SECONDS:
            return
        now = self._refreshed_at = time.monotonic()
        wanted = dict(zip(self._own, (self.presence.claim(self._link.address), "online"), strict=True))
        wanted |= {self._topic(*levels): text for levels, text in self._retained().items()}
        wanted |= self._announcements()
        # Stored, so that a later run can clear those of a camera or a device name that has gone.
        self._recorder.mark_retained(self._published.keys() | wanted.keys())
        # An empty payload clears a topic. A box that still uses the old name takes the clearing of its
        # availability as the sign to publish everything again, so that comes last.
        gone = sorted(
            self._published.keys() - wanted.keys(), key=lambda t: (t.endswith("/availability"), -len(t))
        )
        # Clearing goes first, so that Home Assistant drops a sensor before the totals lose its figure.
        order = [*gone, *self._due, *wanted]
        resting = {rule for rule, (until, _) in self._refused.items() if until > now}
        payloads = wanted | dict.fromkeys(gone, "")
        self._due = {
            topic: payloads[topic]
            for topic in order
            if topic in payloads
            and self._published.get(topic) != payloads[topic]
            and self._rule_for(topic) not in resting
        }
        for topic in self._too_large.keys() & gone:
            del self._too_large[topic]

    def _send_own(self) -> None:
        """Who this is, and that it is online, go before all else."""
        for topic in self._own:
            if topic in self._due:
                self._send_due(topic)

    def _send_retained(self) -> None:
        while self._due and (not self._events or self._in_a_row >= _EVENTS_IN_A_ROW):
            if not self._send_due(next(iter(self._due))):
                return
            self._in_a_row = 0

    def _send_due(self, topic: str) -> bool:
        """Says whether there was room."""
        message = Message(topic, self._due[topic], retain=True)
        if not self._fits(message):  # What the broker has is out of date, and worse than nothing.
            message = message._replace(payload="")
        if not self._link.has_room(message):
            return False
        if message.size <= self._size_limit:
            self._link.send(message)
        self._published[topic] = self._due.pop(topic)
        return True

    def _send_frames(self) -> None:
        for camera in list(self._frames):
            if self._link.is_writing(topic := self._topic(camera, "tracks")):
                continue
            result = self._frames.pop(camera)
            if result.tracks.ids.max(initial=0) < self._recorder.safe_ids.get(camera, 0):
                message = Message(topic, json.dumps({"device": self.broker.device} | frame_record(result)))
                if self._fits(message) and time.monotonic() > self._refused.get(topic, (0, 0))[0]:
                    self._link.send_once(message)

    def _fits(self, message: Message) -> bool:
        """Whether the broker takes its size. If not, that is a problem until the topic is whole again."""
        if (size := message.size) <= self._size_limit:
            if message.retain:
                self._too_large.pop(message.topic, None)
            return True
        is_new = message.topic not in self._too_large
        self._too_large[message.topic] = max(size, self._too_large.get(message.topic, 0))
        if is_new:
            log.warning("mqtt: a message of %d bytes on %s is too large for the broker", size, message.topic)
        return False

    def _size_problem(self) -> str | None:
        if not (sizes := self._too_large.copy()):
            return None
        topic = self._topic("events") if self._topic("events") in sizes else next(iter(sizes))
        # A round number, since this text changes the size of the message on health.
        enough = 1 << max(sizes.values()).bit_length()
        return f"the broker's maximum packet size is too small for {topic}; raise it to {enough} bytes"
