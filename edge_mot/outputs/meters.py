"""Counts that never fall but to zero, for consumers that sum their rises: Home Assistant and Prometheus."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timezone
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from edge_mot.analytics.totals import Totals
from edge_mot.core.files import write_atomically
from edge_mot.outputs.store.recorder import Recorder

log = logging.getLogger(__name__)

Counts = dict[tuple[str, str, str, str], int]
"""One camera's, by kind, name, direction and class."""


class MeterReading(NamedTuple):
    """What each camera has counted since a time, which is None if the totals are older than the meters."""

    since: str | None
    counts: Mapping[str, Counts]


class _Start(BaseModel):
    """The totals when the meters last started from zero, and which state and incident that was for."""

    identity: str
    incident: int | None
    time: str | None
    totals: dict[str, list[tuple[tuple[str, str, str, str], int]]]


class Meters:
    """The totals, less what they were at the state's last repair, emptying or restore. For any thread.

    A consumer cannot tell a total that has gone back from 7 to 5 from one that has started again and reached
    5. Starting from zero is always safe, so that is also what happens when the file here has been lost.
    """

    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._lock = recorder, threading.Lock()
        self._path, self._identity = recorder.state.path.with_name("meters.json"), ""
        self._start: _Start | None = None
        with suppress(OSError, ValidationError):
            self._start = _Start.model_validate_json(self._path.read_bytes())
        self._totals: Mapping[str, Totals] = {}
        self._reading = MeterReading(None, {})
        self._event: int | None = -1  # The ID of the last incident's event, as last read.
        self.read()

    def read(self) -> MeterReading:
        """A camera's counts are the same object until its totals are another."""
        with self._lock:
            incident, totals = self._recorder.incident, self._recorder.totals
            event, start = incident["event"] if incident else None, self._start
            if totals is self._totals and event == self._event:
                return self._reading
            if event != self._event:
                self._identity = self._recorder.state.meta("identity")
            is_same = start is not None and (start.identity, start.incident) == (self._identity, event)
            # After an incident, only a reading from before it can show that no total has fallen.
            if not ((is_same or self._reading.counts) and self._advance(totals)):
                self._begin(totals, event)
            elif start and not is_same:
                self._save(start.model_copy(update={"identity": self._identity, "incident": event}))
            self._event = event
            return self._reading

    def _advance(self, totals: Mapping[str, Totals]) -> bool:
        """Take new totals, unless one of them has fallen."""
        assert self._start is not None
        counts = {}
        for camera in totals.keys() | self._start.totals.keys() | self._reading.counts.keys():
            own, before = totals.get(camera), self._reading.counts.get(camera, {})
            if own is not None and own is self._totals.get(camera):
                counts[camera] = before
                continue
            now = counts[camera] = _counts(own) if own else {}
            for key, count in self._start.totals.get(camera, ()):
                now[key] = now.get(key, 0) - count
            if any(now.get(key, 0) < before.get(key, 0) for key in now.keys() | before.keys()):
                return False
        self._totals, self._reading = totals, MeterReading(self._start.time, counts)
        return True

    def _begin(self, totals: Mapping[str, Totals], event: int | None) -> None:
        there = {camera: list(_counts(own).items()) for camera, own in totals.items() if own.sums}
        # Totals that have never been broken go on as they are, since a consumer may be following them.
        is_unbroken = self._start is None and event is None and bool(there)
        now, start = (None, {}) if is_unbroken else (datetime.now(timezone.utc).isoformat(), there)
        self._save(_Start(identity=self._identity, incident=event, time=now, totals=start))
        self._totals, self._reading = {}, MeterReading(None, {})
        self._advance(totals)

    def _save(self, start: _Start) -> None:
        self._start = start
        try:
            write_atomically(self._path, start.model_dump_json().encode())
        except OSError as error:
            log.warning("storage: cannot write %s: %s", self._path, error.strerror)


def _counts(totals: Totals) -> Counts:
    return {key: own.count for key, own in totals.sums.items()}
