"""The connection to an MQTT broker: making it again when it is lost, and keeping within its limits."""

import logging
import math
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

from paho.mqtt import client as paho
from paho.mqtt.reasoncodes import ReasonCode

from edge_mot.outputs.broker import Broker

log = logging.getLogger(__name__)

_WINDOW = 20
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1.0, 15
_HANG_UPS = 3
"""A broker that hangs up at the same point this many times in a row does so on purpose."""
_INFERRED_SECONDS = 3600.0
"""What was inferred from that is tried again after this long."""
_TAKEOVER_SECONDS = 60.0


class Message(NamedTuple):
    """What is published. `event_id` is that of the event that it holds, if it holds one."""

    topic: str
    payload: str
    retain: bool = False
    event_id: int | None = None

    @property
    def size(self) -> int:
        """The bytes of its packet, at QoS 1 in MQTT 5."""
        rest = 2 + len(self.topic.encode()) + 2 + 1 + len(self.payload.encode())
        return 1 + math.ceil(rest.bit_length() / 7) + rest


class Link:
    """One thread calls its methods, and any may read its attributes.

    `wake` asks for a call of `tend`, which is where the other callbacks are called.

    Each connection has a client of its own, since paho's would send old messages again whatever the limits.
    A broker hangs up on a packet that is too large, and may not have stated its limit: MQTT 3.1.1 cannot. So
    a message that is larger than any before it is a trial. It travels alone, which shows if it was the cause.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        subscriptions: Sequence[str],
        wake: Callable[[], None],
        on_open: Callable[[], None],
        on_answer: Callable[[Message, ReasonCode], None],
        on_message: Callable[[paho.MQTTMessage], None],
    ) -> None:
        self.connected = False
        self.address: str | None = None
        """This end's."""
        self.unanswered: dict[int, Message] = {}
        """By message ID, oldest first."""
        self._broker, self._client_id, self._subscriptions = broker, client_id, subscriptions
        self._wake, self._on_open, self._on_answer, self._on_message = wake, on_open, on_answer, on_message
        self._fault: str | None = "not connected yet"
        self._window, self._qos, self._retains = _WINDOW, 1, True
        self._stated_size = self._inferred_size = math.inf
        self._too_large: dict[str, int] = {}  # The size of each topic's message that the broker cannot take.
        self._may_subscribe, self._inferred_at = True, math.inf
        self._largest_answered = self._hang_ups = 0
        self._takeovers = [-math.inf] * 2
        self._pause, self._retry_at = _FIRST_PAUSE_SECONDS, math.inf
        self._connect()

    @property
    def error(self) -> str | None:
        if time.monotonic() - self._takeovers[0] < _TAKEOVER_SECONDS:
            return "another box keeps taking this one's connection; give each its own device name"
        if self._fault or not (sizes := self._too_large.copy()):
            return self._fault
        topic = events if (events := self._broker.topic("events")) in sizes else next(iter(sizes))
        # A round number, since this text changes the size of the message on health.
        enough = 1 << max(sizes.values()).bit_length()
        return f"the broker's maximum packet size is too small for {topic}; raise it to {enough} bytes"

    @property
    def size_limit(self) -> float:
        return min(self._stated_size, self._inferred_size)

    @property
    def shortcoming(self) -> str | None:
        """What this broker cannot do, and its users would count on."""
        if self._qos == 0:
            return "the broker takes only QoS 0, so an outage may lose events; allow QoS 1"
        return None if self._retains else "the broker keeps no retained messages; allow them"

    def tend(self) -> None:
        """Deal with what has happened, and connect again when it is time."""
        while not self._notices.empty():
            self._notices.get()()
        if time.monotonic() >= self._retry_at:
            self._connect()
        if time.monotonic() - self._inferred_at > _INFERRED_SECONDS:
            self._forget_inferences()
            self._reconnect()

    def fits(self, message: Message) -> bool:
        """If not, that is an `error` until the limit is raised, or a retained topic has shrunk."""
        if (size := message.size) <= self.size_limit:
            if message.retain:
                self._too_large.pop(message.topic, None)
            return True
        if message.topic not in self._too_large:
            log.warning("mqtt: a message of %d bytes on %s is too large for the broker", size, message.topic)
        self._too_large[message.topic] = max(size, self._too_large.get(message.topic, 0))
        return False

    def has_room(self, message: Message) -> bool:
        """Whether it can be sent now."""
        if not self.connected or len(self.unanswered) >= self._window:
            return False
        oldest = next(iter(self.unanswered.values()), None)
        return oldest is None or not (self._is_trial(oldest) or self._is_trial(message))

    def send(self, message: Message) -> None:
        """`on_answer` will be called for it, in the order of sending, unless the connection is lost first."""
        info = self._client.publish(
            message.topic, message.payload, self._qos, message.retain and self._retains
        )
        self.unanswered[info.mid] = message

    def is_writing(self, topic: str) -> bool:
        """Whether what was last given to `send_once` for this topic has yet to leave."""
        with suppress(RuntimeError):  # The connection has just gone.
            return topic in self._writing and not self._writing[topic].is_published()
        return False

    def send_once(self, message: Message) -> None:
        """Send what may be lost, at QoS 0, unless its size has to be tried first."""
        if self._broker.table.protocol == "5" or not self._is_trial(message):
            self._writing[message.topic] = self._client.publish(message.topic, message.payload)
        elif self.has_room(message):
            self.send(message)

    def rename(self, client_id: str) -> None:
        """Go on under another client ID."""
        if client_id != self._client_id:
            self._client_id = client_id
            self._reconnect()

    def close(self) -> None:
        """Say goodbye if that can be done in a second."""
        if self.connected:
            with suppress(RuntimeError):  # The connection has just gone.
                topic = self._broker.topic("availability")
                self._client.publish(topic, "offline", self._qos, self._retains).wait_for_publish(1)
        self._drop()

    def _is_trial(self, message: Message) -> bool:
        return message.size > self._largest_answered

    def _connect(self) -> None:
        notices, dropped = SimpleQueue[Callable[[], None]](), threading.Event()

        def passed_to(handler: Callable[..., None]) -> Callable[..., None]:
            def callback(client: paho.Client, _data: Any, *arguments: Any) -> None:
                if dropped.is_set():  # While it was connecting. It would fight its successor for the ID.
                    client.disconnect()
                else:
                    notices.put(partial(handler, *arguments))
                    self._wake()

            return callback

        self._notices, self._dropped, self._retry_at, self._is_accepted = notices, dropped, math.inf, False
        self._answers: dict[int, ReasonCode] = {}
        self._writing: dict[str, paho.MQTTMessageInfo] = {}
        self._client = client = self._broker.client(self._client_id)
        client.will_set(self._broker.topic("availability"), "offline", self._qos, self._retains)
        client.reconnect_delay_set(1, _LONGEST_PAUSE_SECONDS)
        client.on_connect, client.on_disconnect = passed_to(self._on_connect), passed_to(self._on_disconnect)
        client.on_subscribe, client.on_message = passed_to(self._open), passed_to(self._on_message)
        client.on_publish, unreachable = passed_to(self._on_publish), passed_to(self._on_unreachable)
        # paho passes no cause, but calls this while it handles the exception.
        client.on_connect_fail = lambda own, data: unreachable(own, data, str(sys.exc_info()[1]))
        client.connect_async(self._broker.host, self._broker.port, keepalive=20)
        client.loop_start()

    def _drop(self) -> None:
        self.connected, self._notices = False, SimpleQueue()
        self.unanswered.clear()
        self._dropped.set()
        self._client.disconnect()

    def _reconnect(self) -> None:
        self._drop()
        self._connect()

    def _retry(self, fault: str) -> None:
        self._drop()
        self._fail(fault)
        self._retry_at = time.monotonic() + self._pause
        self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)

    def _fail(self, fault: str) -> None:
        if fault != self._fault:
            log.warning("mqtt: %s", fault)
        self._fault = fault

    def _on_unreachable(self, cause: str) -> None:
        self._fail(f"cannot connect to {self._broker.host}, port {self._broker.port} ({cause})")

    def _on_connect(self, _flags: Any, reason: ReasonCode, limits: Any) -> None:
        if reason.is_failure:
            # The last will may ask for more than the broker does.
            self._qos = 0 if reason == "QoS not supported" else self._qos
            self._retains &= reason != "Retain not supported"
            self._retry(f"the broker refuses the connection ({reason})")
            return
        self._window = min(_WINDOW, getattr(limits, "ReceiveMaximum", _WINDOW))
        self._stated_size = getattr(limits, "MaximumPacketSize", math.inf)
        self._qos = min(1, getattr(limits, "MaximumQoS", 1))
        self._retains = bool(getattr(limits, "RetainAvailable", True))
        with suppress(OSError, AttributeError):  # The connection has just gone.
            self.address = self._client.socket().getsockname()[0]  # type: ignore[union-attr]
        self._is_accepted = True
        if self._may_subscribe:
            self._client.subscribe([(topic, 0) for topic in self._subscriptions])
        else:
            self._open()

    def _open(self, *_answer: Any) -> None:
        log.info("mqtt: connected to %s, port %d", self._broker.host, self._broker.port)
        self._too_large = {topic: size for topic, size in self._too_large.items() if size > self.size_limit}
        self.connected, self._fault, self._pause = True, None, _FIRST_PAUSE_SECONDS
        self._on_open()

    def _on_publish(self, number: int, reason: ReasonCode, _properties: Any) -> None:
        if number in self.unanswered:
            self._answers[number] = reason
        while (oldest := next(iter(self.unanswered), -1)) in self._answers:
            message = self.unanswered.pop(oldest)
            if message.size > self._largest_answered:
                self._largest_answered, self._hang_ups = message.size, 0
            self._on_answer(message, self._answers.pop(oldest))

    def _on_disconnect(self, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if not self._is_accepted:
            where = f"{self._broker.host}, port {self._broker.port}"
            self._retry(f"no MQTT answer from {where}; check the port and TLS")
            return
        if reason == "Session taken over":
            self._takeovers = [self._takeovers[1], time.monotonic()]
        self._infer_limits()
        self._retry(f"the connection was lost ({reason}); events wait in the state")

    def _infer_limits(self) -> None:
        """From what the broker had last been sent when it hung up."""
        trial = next(filter(self._is_trial, self.unanswered.values()), None)
        if self.connected and trial is None:  # It may have been restarted, with other limits.
            self._forget_inferences()
            return
        self._hang_ups += 1
        if self._hang_ups < _HANG_UPS:
            return
        self._hang_ups, self._inferred_at = 0, time.monotonic()
        if trial:
            self._inferred_size = trial.size - 1
        else:  # Some brokers answer a subscription that their rules deny by hanging up.
            self._may_subscribe = False

    def _forget_inferences(self) -> None:
        self._inferred_size = self._inferred_at = math.inf
        self._may_subscribe, self._largest_answered, self._hang_ups = True, 0, 0
