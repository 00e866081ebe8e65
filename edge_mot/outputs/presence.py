"""Noticing that another box uses this one's device name on the same broker."""

import logging
import math
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel, IPvAnyAddress, ValidationError

log = logging.getLogger(__name__)

_BEAT_SECONDS = 5.0
_CLASH_SECONDS = 20.0
_ECHO_SECONDS = 60.0
_MOST_HEARD = 8


class _Claim(BaseModel):
    run: str
    beat: int
    heard: list[str]
    address: IPvAnyAddress | None = None


class Presence:
    """One run's claim to a device name, which it keeps on a retained topic that it also listens to.

    Nothing that is stored tells a box from its clone, so each run draws a name at random, and its claim lists
    the other runs whose claims it has heard. A run that finds itself in such a list is alive at the same time
    as the other. An earlier run of the same box has never heard of it, however that run ended.
    """

    def __init__(self, device: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.run = secrets.token_hex(6)
        self._device, self._clock = device, clock
        self._heard: dict[str, int] = {}  # The last beat of each other run.
        self._beat, self._beaten_at = 0, -math.inf
        self._clashed_at, self._rival = -math.inf, ""
        self._echo_by, self._has_echoed = math.inf, False

    @property
    def clash(self) -> str | None:
        """In words, until the other box has been silent for a while."""
        if self._clock() - self._clashed_at > _CLASH_SECONDS:
            return None
        return (
            f"another box{self._rival} is also device {self._device} on this broker, and they overwrite "
            "each other's totals; give each its own device name"
        )

    def renew(self) -> None:
        """Make the claim a new one, as after connecting."""
        self._beat, self._beaten_at = self._beat + 1, self._clock()
        self._echo_by = self._clock() + _ECHO_SECONDS

    def claim(self, address: str | None) -> str:
        """The topic's payload. While there is a clash, it changes every few seconds."""
        if self.clash and self._clock() - self._beaten_at >= _BEAT_SECONDS:
            self.renew()
        if not self._has_echoed and self._clock() > self._echo_by:
            self._echo_by = math.inf
            log.warning("mqtt: let this box read its presence topic, or it cannot notice another of its name")
        fields = {"run": self.run, "beat": self._beat, "heard": list(self._heard), "address": address}
        return _Claim.model_validate(fields).model_dump_json()

    def hear(self, payload: bytes) -> None:
        with suppress(ValidationError):  # The topic has been cleared, or holds something else.
            self._hear(_Claim.model_validate_json(payload))

    def _hear(self, claim: _Claim) -> None:
        self._has_echoed = True
        if claim.run == self.run or claim.beat <= self._heard.get(claim.run, 0):
            return
        is_news = self._heard.pop(claim.run, None) is None
        self._heard = dict([*self._heard.items(), (claim.run, claim.beat)][-_MOST_HEARD:])
        if self.run in claim.heard:
            was_known, self._clashed_at = self.clash is not None, self._clock()
            self._rival = f", at {claim.address}," if claim.address else ""
            if not was_known:
                log.error("mqtt: %s", self.clash)
                is_news = True
        if is_news:
            self.renew()
