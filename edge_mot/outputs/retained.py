"""Bringing a broker's retained topics into line with what they should hold."""

import logging
import time
from collections.abc import Mapping

from paho.mqtt.reasoncodes import ReasonCode

from edge_mot.outputs.link import Link, Message
from edge_mot.outputs.store.recorder import Recorder

log = logging.getLogger(__name__)

_FIRST_REST_SECONDS, _LONGEST_REST_SECONDS = 10.0, 86_400.0


class Retained:
    """What the broker has, and what is due. The state lists the topics, so that a later run can clear them.

    A broker that refuses one topic under `discovery_prefix` is taken to refuse them all.
    """

    def __init__(self, recorder: Recorder, link: Link, discovery_prefix: str) -> None:
        self.due: dict[str, str] = {}
        """The payloads to send, by topic, in order. An empty one clears its topic."""
        self._recorder, self._link, self._discovery_prefix = recorder, link, discovery_prefix
        self._published: dict[str, str | None] = dict.fromkeys(recorder.retained)  # None is not known.
        self._rests: dict[str, tuple[float, float]] = {}  # After a refusal: until when, and for how long.

    def forget(self) -> None:
        """The broker may have anything, or nothing."""
        self._published = dict.fromkeys(self._published)

    def want(self, wanted: Mapping[str, str]) -> None:
        """These payloads, and no other topic."""
        self._recorder.mark_retained(self._published.keys() | wanted.keys())
        # A box that still uses an old name of ours publishes everything again when its availability is
        # cleared, so that is cleared last.
        gone = sorted(
            self._published.keys() - wanted.keys(), key=lambda t: (t.endswith("/availability"), -len(t))
        )
        payloads = {**wanted, **dict.fromkeys(gone, "")}
        # Clearing goes first, so that Home Assistant drops a sensor before the totals lose its figure.
        self.due = {
            topic: payloads[topic]
            for topic in (*gone, *self.due, *wanted)
            if topic in payloads
            and self._published.get(topic) != payloads[topic]
            and not self.is_refused(topic)
        }

    def send(self, topic: str) -> bool:
        """Send one that is due, and say whether there was room."""
        message = Message(topic, self.due[topic], retain=True)
        if not self._link.fits(message):  # What the broker has is out of date, and worse than nothing.
            message = message._replace(payload="")
        if not self._link.has_room(message):
            return False
        if message.size <= self._link.size_limit:
            self._link.send(message)
        self._published[topic] = self.due.pop(topic)
        return True

    def note_answer(self, message: Message, answer: ReasonCode) -> None:
        if self._published.get(message.topic) == message.payload == "":
            del self._published[message.topic]  # If clearing it was refused, it is not ours any more.
        elif answer.is_failure:
            log.warning("mqtt: the broker refuses %s (%s)", message.topic, answer)
            if not self.is_refused(message.topic):  # Ever longer, as some brokers hang up after each refusal.
                rule = self._rule_for(message.topic)
                rest = (
                    min(2 * self._rests[rule][1], _LONGEST_REST_SECONDS)
                    if rule in self._rests
                    else _FIRST_REST_SECONDS
                )
                self._rests[rule] = time.monotonic() + rest, rest
            if message.retain:
                self._published[message.topic] = None
                self.due = {topic: text for topic, text in self.due.items() if not self.is_refused(topic)}

    def is_refused(self, topic: str) -> bool:
        """Whether it is to be left alone for now."""
        rule = self._rule_for(topic)
        return rule in self._rests and time.monotonic() < self._rests[rule][0]

    def _rule_for(self, topic: str) -> str:
        is_announcement = topic.startswith(f"{self._discovery_prefix}/") and topic.endswith("/config")
        return self._discovery_prefix if is_announcement else topic
