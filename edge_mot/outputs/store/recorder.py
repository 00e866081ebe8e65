"""Writing to the state off the frame loop, so that no disk ever delays a frame."""

import logging
import math
import sqlite3
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import Any

from edge_mot.analytics.totals import Occupants, Totals
from edge_mot.config import Site
from edge_mot.config.shapes import Measure
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.event import Event
from edge_mot.core.intervals import DAY
from edge_mot.outputs.store.batch import Batch, Stored, over_buckets
from edge_mot.outputs.store.clock import SiteClock, SystemClock
from edge_mot.outputs.store.heat import EMPTY, HeatMap, hour_of, summed
from edge_mot.outputs.store.played import PlaybackPosition, PlaybackPositions
from edge_mot.outputs.store.schema import is_damage
from edge_mot.outputs.store.state import State

log = logging.getLogger(__name__)

MOST_WAITING = 50_000
BROKER = "broker"
"""The name of its cursor."""
_BATCH_SECONDS = 0.5
_IDLE_SECONDS = 30.0
_IDS_AHEAD = 1000
_PRUNED_AT_ONCE = 2000
_CHORE_SECONDS = 0.2
"""How long summing days and checking rows may each take between two batches."""
_SUMMING_SECONDS = 600.0
_NEWS_SECONDS = 86_400.0
_RECOVERY_SECONDS = 30.0
"""Between tries at a repair, each of which reads the whole file."""


class Recorder:
    """The writer of events, which any thread may give it.

    `totals`, `last_event` and `safe_ids` tell only of what is on the disk. While the disk refuses, up to
    `most_waiting` events wait in memory. Later ones add to the totals only.
    """

    def __init__(
        self,
        state: State,
        retention_days: float,
        most_waiting: int = MOST_WAITING,
        zone: tzinfo | None = None,
        system: SystemClock | None = None,
    ) -> None:
        self.state = state
        self.retention_days, self.zone = retention_days, zone
        self._summed_to: float | None = -math.inf
        self._summed_at = time.monotonic()
        self._sweep: Iterator[None] | None = None
        self._swept_at = time.monotonic() if state.is_checked or not state.is_open else -math.inf
        self.clock = SiteClock(
            state.meta("running"), state.meta("written"), state.meta("readings"), system or SystemClock()
        )
        self.on_stored: Callable[[Sequence[Stored]], None] = lambda events: None
        """It is called after each commit."""
        self.on_recorded: Callable[[Event, float], None] = lambda event, age: None
        """It is called under `lock` with each event that is noted, and the seconds since that happened."""
        self.kept: dict[str, Callable[[], Any]] = {}
        """By a key of the state's `meta`, what gives its value at each commit. It is called under `lock`."""
        self._areas: Collection[str] = ()
        self._has_pictures = False
        self.totals: defaultdict[str, Totals] = defaultdict(Totals)
        self._read()
        self.safe_ids = state.next_ids()
        """For each camera: no ID below this will be given again, whatever happens now."""
        self.cursors: dict[str, int] = state.meta("cursors")
        """For each consumer, by a name of its own choice, the last event that it has taken."""
        self.retained = state.retained()
        self.error: str | None = None
        self.waiting = self.dropped = 0
        self._most_waiting = most_waiting
        self._next_ids, self._reserved = dict(self.safe_ids), dict(self.safe_ids)
        self.played = PlaybackPositions(state.meta("files"))
        self._pending = Batch()
        self._unsaved: tuple[Batch, str] | None = None
        self._is_suspect, self._recovered_at = False, -math.inf
        self.lock = threading.RLock()
        """All that one thread notes while it holds this is written in one transaction."""
        self._flushing, self._closing = threading.Lock(), threading.Event()
        self.thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self.thread.start()

    @property
    def problem(self) -> str | None:
        """Why events are not reaching the disk."""
        upkeep = self.state.upkeep
        return self.error or (upkeep and f"the state is being {upkeep}; events wait in memory until then")

    @property
    def news(self) -> str | None:
        """What befell the state, if that was within the last day of running."""
        is_recent = self.incident and self.clock.running() - self.incident["running"] < _NEWS_SECONDS
        return self.incident["text"] if self.incident and is_recent else None

    @property
    def sent(self) -> int:
        """The last event that the broker has taken."""
        return self.cursors.get(BROKER, 0)

    @property
    def unsent(self) -> int:
        """How many events the broker has yet to take."""
        return self.events_after(self.sent)

    def configure(self, site: Site) -> None:
        self.retention_days, self.zone = site.retention_days, site.zone
        self._areas = {area.name for area in site.area}
        self._has_pictures = site.evidence is not None and site.pictures != "off"

    def events_after(self, cursor: int) -> int:
        jumps = self.incident["jumps"] if self.incident else ()
        return int(self.last_event - cursor - sum(skipped for event, skipped in jumps if event > cursor))

    def record(
        self,
        device: str,
        camera: str,
        events: Sequence[Event],
        last_id: int,
        frame_time: float = 0.0,
        file: tuple[str, PlaybackPosition] | None = None,
    ) -> None:
        """Note the events of the frame that has just been answered, and the highest track ID on it.

        `frame_time` is on the events' own clock. A `file` has its fingerprint, and the place reached.
        """
        with self.lock:
            self._note_id(camera, last_id)
            for event in events:
                full, age = self.waiting >= self._most_waiting, max(frame_time - event.time, 0)
                self._pending.add(
                    *(device, event, self.clock.now() - age),
                    sums_only=full,
                    in_metres=camera in self._areas,
                    has_picture=event.direction == "raised" and self._has_pictures,
                )
                self.dropped += full
                self.waiting += not full
                self.on_recorded(event, age)
            if file:
                self.played.reach(camera, *file)

    def events(self, after: int, limit: int) -> list[dict[str, Any]]:
        """The state's. If it is too damaged to give them, this raises, and it is then repaired."""
        if not self.state.is_open:  # Which may take minutes.
            raise sqlite3.OperationalError("the state is being migrated or repaired")
        try:
            return self.state.events(after, limit)
        except sqlite3.Error as error:
            self._is_suspect |= is_damage(error)
            raise

    def first_id(self, camera: str) -> int:
        """Where a new tracker's IDs start."""
        with self.lock:
            self._note_id(camera, self._first_track - 1)
            return self._next_ids[camera]

    def tracked(self, camera: str, shapes: Iterable[Measure], seconds: float) -> None:
        """Note that these are being served, and counted for the last `seconds`; or did not, if negative."""
        with self.lock:
            parts = list(over_buckets(self.clock.now(), seconds))
            for shape in () if self._pending.is_full else shapes:
                for bucket, part in parts:
                    self._pending.tracked[bucket, camera, shape.kind, shape.name] += part

    def occupied(self, camera: str, occupants: Occupants) -> None:
        """Note a frame's occupancies, for the intervals' peaks."""
        with self.lock:
            for zone, there in occupants.items():
                self._pending.note_occupancy(self.clock.now(), camera, zone, sum(there.values()), there)

    def note_headcount(self, name: str, value: int) -> None:
        with self.lock:
            self._pending.note_occupancy(self.clock.now(), name, name, value, kind="headcount")

    def add_to_sums(self, event: Event, age: float) -> None:
        """Count what happened so many seconds ago, and keep no event of it."""
        with self.lock:
            self._pending.add("", event, self.clock.now() - age, sums_only=True)

    def add_heat(self, area: str, heat: HeatMap) -> None:
        with self.lock:
            maps, key = self._pending.heat, (area, hour_of(self.clock.now(), self.zone))
            if not self._pending.is_full:
                maps[key] = summed([heat, maps.get(key, EMPTY)])

    def mark_retained(self, topics: Iterable[str]) -> None:
        with self.lock:
            if (listed := sorted(topics)) != self.retained:
                self.retained = self._pending.meta["retained"] = listed

    def mark_sent(self, event_id: int, consumer: str = BROKER) -> None:
        with self.lock:
            self.cursors = self._pending.meta["cursors"] = self.cursors | {consumer: event_id}

    def forget_cursor(self, consumer: str) -> None:
        with self.lock:
            others = {name: event for name, event in self.cursors.items() if name != consumer}
            self.cursors = self._pending.meta["cursors"] = others

    def flush(self) -> bool:
        """Write all that waits, and say whether it worked."""
        with self._flushing:
            if self._is_suspect and not self._recover():
                return False
            if self._unsaved is not None and not self._save(*self._unsaved):
                return False
            with self.lock:
                batch, self._pending = self._pending, Batch()
                batch.stretch, batch.correction = self.clock.stretch, self.clock.look()
                if (readings := list(map(list, self.clock.readings))) != self.state.meta("readings"):
                    batch.meta["readings"] = readings
                batch.meta |= {key: give() for key, give in list(self.kept.items())}
                if files := self.played.news():
                    batch.meta["files"] = files
            self._unsaved = batch, uuid.uuid4().hex
            return self._save(*self._unsaved)

    def expiry(self, days: float) -> float:
        """The running time up to which what was stored is surely older than this."""
        with self.lock:
            return self.clock.expiry(days * DAY)

    def prune(self) -> bool:
        """Delete some of the events that have passed their retention, and say whether there may be more."""
        return self.state.prune(self.expiry(self.retention_days), _PRUNED_AT_ONCE) == _PRUNED_AT_ONCE

    def close(self, timeout: float) -> bool:
        """Write what is left, and say whether all was saved in time. The state stays open."""
        self._closing.set()
        self.thread.join(timeout)
        return not self.thread.is_alive() and self.error is None

    def _note_id(self, camera: str, last_id: int) -> None:
        next_id = self._next_ids[camera] = max(self._next_ids.get(camera, 1), last_id + 1)
        if self._reserved.get(camera, 0) < next_id + _IDS_AHEAD // 2:
            self._reserved[camera] = self._pending.next_ids[camera] = next_id + _IDS_AHEAD

    def _run(self) -> None:
        flushed = time.monotonic()
        prune = True
        while not self._closing.wait(_BATCH_SECONDS):
            pending, idle = self._pending, time.monotonic() - flushed
            is_urgent = (
                pending.sums or pending.next_ids or "retained" in pending.meta or self.clock.has_jumped
            )
            if is_urgent or self.error or self._is_suspect or idle > (2 if pending.meta else _IDLE_SECONDS):
                self.flush()
                flushed, prune = time.monotonic(), True
            try:
                prune = prune and self.prune()
                self._sum_days()
                self._check_rows()
            except sqlite3.Error as error:  # The next write meets any other fault, and reports it.
                self._is_suspect |= is_damage(error)
                prune, self._summed_to = False, None
        if not self.flush() and self._is_suspect:
            self.flush()

    def _read(self) -> None:
        """A camera's totals stay the same object until they change, so readers may cache by it."""
        totals = self.state.totals()
        totals |= {camera: own for camera, own in dict(self.totals).items() if totals.get(camera) == own}
        self.incident = self.state.incident()
        self.totals, self.last_event = totals, self.state.last_event()
        self._first_track: int = self.state.meta("first_track")

    def _recover(self) -> bool:
        if time.monotonic() < self._recovered_at + _RECOVERY_SECONDS and not self._closing.is_set():
            self.error = self.error or "it is damaged, and waits to be repaired"
            return False
        try:
            self._sweep, self._summed_to = None, -math.inf
            self.state.recover()
            self._read()
        except (sqlite3.Error, OSError, EdgeMotError) as error:
            self._fail(f"it cannot be repaired or migrated: {error}")
            return False
        finally:
            self._recovered_at = time.monotonic()
        with self.lock:  # The file may have lost them, and they are written only when they change.
            self._pending.meta |= {"retained": self.retained, "cursors": self.cursors}
        self._is_suspect = False
        return True

    def _fail(self, error: str) -> None:
        if error != self.error:
            log.error("storage: cannot write %s: %s; events wait in memory", self.state.path, error)
        self.error = error

    def _sum_days(self) -> None:
        """A little at a time, since after an upgrade a year's may be waiting."""
        started = time.monotonic()
        if self._summed_to is None and started - self._summed_at > _SUMMING_SECONDS:
            self._summed_to, self._summed_at = -math.inf, started
        while self._summed_to is not None and time.monotonic() - started < _CHORE_SECONDS:
            self._summed_to = self.state.sum_a_day(self.zone, self._summed_to, self.clock.now())

    def _check_rows(self) -> None:
        """Go through the whole file each day, and at the start if opening it did not."""
        started = time.monotonic()
        if self._sweep is None and started - self._swept_at > DAY:
            self._sweep, self._swept_at = self.state.sweep(), started
        if sweep := self._sweep:
            self._sweep = None  # An error ends it.
            for _ in sweep:
                if time.monotonic() - started > _CHORE_SECONDS:
                    self._sweep = sweep
                    return
            log.info("storage: every row is sound")

    def _save(self, batch: Batch, name: str) -> bool:
        try:
            self.state.write(batch, name, self.clock.running(), self.clock.now())
            if batch.sums or self.state.incident() != self.incident:
                self._read()
        except sqlite3.Error as error:
            self._is_suspect |= is_damage(error)
            self._fail(str(error))
            return False
        if self.error:
            lost = f"; {self.dropped} events have been counted but not kept" * bool(self.dropped)
            log.warning("storage: writing again%s", lost)
        self._unsaved = self.error = None
        self.safe_ids = self.safe_ids | batch.next_ids
        with self.lock:
            self.waiting -= len(batch.events)
        self.on_stored(batch.stored())
        return True
