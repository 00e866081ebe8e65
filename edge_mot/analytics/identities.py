"""The one stage that says which object a track is: a new one, or one that was lost under another ID."""

import math
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass

from edge_mot._analytics import MEMORY_SECONDS, Identity, follow_tracks, heading_wait, is_parked_at, misfit
from edge_mot.analytics.riders import Riders
from edge_mot.core.classes import TWO_WHEELER_NAMES, VEHICLE_NAMES, plain
from edge_mot.core.observation import Observation
from edge_mot.core.types import UNKNOWN_SIZE

_SHORTEST_WAIT = 0.5
"""Seconds in which a lost object may come back under its own ID."""
_STRANGER = -0.5
"""A likeness below which two tracks are two objects."""
_MOST_FORMER_IDS = 250
"""A thing that stands in view for a year may be given a new ID every minute."""


@dataclass(eq=False)
class _Newcomer:
    """A new track that may continue a lost object. No analyser hears of it until that is settled."""

    found: Identity
    candidates: list[Identity]
    likenesses: Mapping[int, float]

    def best(self, may_wait: bool) -> Identity | None:
        misfits = {lost: misfit(lost, self.found, may_wait) for lost in self.candidates}
        fitting = [lost for lost in self.candidates if misfits[lost] < 1]
        return min(fitting, key=lambda k: misfits[k] - self.likenesses.get(k.track_id, 0), default=None)


class Identities:
    """The objects of the last minute."""

    def __init__(self) -> None:
        self.known: dict[int, Identity] = {}
        """By their latest IDs."""
        self._former: dict[int, Identity] = {}
        """By the IDs that they had before, which their open visits still bear."""
        self._doubted: list[Identity] = []
        self._newcomers: list[_Newcomer] = []
        self._riders, self._size = Riders(), UNKNOWN_SIZE

    @property
    def by_any_id(self) -> Mapping[int, Identity]:
        return ChainMap(self.known, self._former)

    @property
    def has_newcomers(self) -> bool:
        return bool(self._newcomers)

    def see(self, observation: Observation, groups: Mapping[str, str]) -> list[Identity]:
        """The objects whose paths go further on this frame. An object may change class within `groups`."""
        if (size := observation.size) != self._size:
            for known in self.known.values():
                known.rescale(size[0] / self._size[0], size[1] / self._size[1])
            self._size = size
        counted = self._riders.sort(observation, self.known)
        for rider in counted.boarded:
            self.known.pop(rider, None)
        for old, new in counted.renamed:
            if old in self.known and new not in self.known:
                self._rename(old, new)
        moved, born = follow_tracks(counted.observation, self.known, self._doubted)
        if born:
            moved += self._meet(observation, born, groups)
        return moved + self._settle(observation.time) if self._newcomers else moved

    def finish(self) -> list[Identity]:
        """Settle the newcomers with what is known, and return the objects whose paths go further."""
        return self._settle(math.inf)

    def join_early(self) -> list[Identity]:
        """Settle only those newcomers that `finish` would join to a lost object."""
        undecided = [newcomer for newcomer in self._newcomers if newcomer.best(may_wait=False) is None]
        self._newcomers = [newcomer for newcomer in self._newcomers if newcomer not in undecided]
        joined, self._newcomers = self.finish(), undecided
        return joined

    def forget_old(self, time: float) -> None:
        self.known = {key: known for key, known in self.known.items() if time - known.seen <= MEMORY_SECONDS}
        former = [pair for pair in self._former.items() if time - pair[1].seen <= MEMORY_SECONDS]
        self._former = dict(former[-_MOST_FORMER_IDS:])

    def _meet(
        self, observation: Observation, born: list[Identity], groups: Mapping[str, str]
    ) -> list[Identity]:
        """The objects of those new tracks that leave no doubt. The others become newcomers."""

        def family(one: Identity) -> str:
            name = plain(observation.class_name(one.class_index))
            return "vehicle" if name in VEHICLE_NAMES - TWO_WHEELER_NAMES else groups.get(name, name)

        missing = [k for k in self.known.values() if k.seen < observation.time and not k.is_held]
        settled = []
        for found in born:
            likenesses = observation.likenesses.get(found.track_id, {})
            alike = (
                [k for k in missing if likenesses.get(k.track_id, 0) > _STRANGER] if likenesses else missing
            )
            if parked := next((lost for lost in alike if is_parked_at(lost, found)), None):
                missing.remove(parked)
                settled.append(self._join(parked, found))
            elif near := [k for k in alike if misfit(k, found) < 1 and family(k) == family(found)]:
                found.is_held = True
                self._newcomers.append(_Newcomer(found, near, likenesses))
            else:
                settled.append(found)
        return settled

    def _settle(self, time: float) -> list[Identity]:
        settled, waiting = [], []
        for newcomer in self._newcomers:
            found, began = newcomer.found, newcomer.found.first.time
            newcomer.candidates = [  # Those that have neither come back, nor been taken by another.
                lost
                for lost in newcomer.candidates
                if self.known.get(lost.track_id) is lost and lost.seen < found.shown_at
            ]
            wait = max([_SHORTEST_WAIT, *(heading_wait(lost, found) for lost in newcomer.candidates)])
            lost = newcomer.best(may_wait := time - began < wait)
            if lost is not None and may_wait:
                lost.expect(time)
                waiting.append(newcomer)
            elif self.known.get(found.track_id) is found:
                found.is_held = False
                settled.append(found if lost is None else self._join(lost, found))
        self._newcomers = waiting
        return settled

    def _rename(self, old: int, new: int) -> None:
        self.known[new] = self._former[old] = self.known.pop(old)

    def _join(self, lost: Identity, found: Identity) -> Identity:
        self._rename(lost.track_id, found.track_id)
        lost.absorb(found)
        self._doubted[:] = [lost if one is found else one for one in self._doubted]
        return lost
