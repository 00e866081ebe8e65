"""Which side of a line, or of a zone's outline, one object is on, from the path between its sightings."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge_mot.analytics.geometry import Outline
from edge_mot.analytics.identities import GONE_SECONDS, Sighting
from edge_mot.core.types import Array, Point


class Change(NamedTuple):
    """An object's coming to one side."""

    inwards: bool
    time: float
    at: Point
    """In the frame's pixels."""
    crossed: bool = True
    """False for one that was first seen there."""


class Side:
    """The side that one object is on. It changes only when the object has clearly changed it.

    It must be beyond the dead band, and its box must have moved rather than lost or gained one edge, as a
    parked car's does when somebody stands in front of it.
    """

    __slots__ = ("_box", "_is_clear", "_last", "_net", "_outline", "at", "distance", "inside", "stepped")

    def __init__(self, outline: Outline, seen: Sighting, at: Point, distance: float) -> None:
        self._outline, self._last, self._box, self._net = outline, seen, seen.box, 0
        self.at, self.distance = at, distance
        self._is_clear = abs(distance) >= min(seen.band, outline.widest_band)
        self.inside = distance > 0 if self._is_clear or outline.is_closed else None
        """None for one that has been on a line ever since it was first seen."""
        self.stepped = seen.time, at
        """When and where it last stepped over, which is before the change is certain."""

    def see(self, seen: Sighting, at: Point, distance: float) -> list[Change]:
        """The crossings that the path to this sighting completes."""
        last, start = self._last, self.at
        is_far = abs(distance) + abs(self.distance) > math.dist(start, at) + 1e-6
        if (
            is_far
            and self._is_clear
            and not self._net
            and abs(distance) >= seen.band
            and (distance > 0) == self.inside == (self.distance > 0)
        ):
            self._last, self._box, self.at, self.distance = seen, seen.box, at, distance
            return []  # As for nearly every box, and far quicker than the rest.
        meetings = [] if is_far else self._outline.meetings(start, at)
        if seen.time - (since := last.time) > GONE_SECONDS:  # Nobody knows when it crossed, so that is now.
            since, self.stepped = seen.time, (seen.time, self.stepped[1])
        if not meetings and (distance > 0) != (
            self.distance > 0
        ):  # Round a line's end, or from exactly on it.
            self.stepped = seen.time, at
        changes = []
        # A long step may go deep into a zone, and end outside it or on its edge.
        could_go_deep = meetings or (not self._is_clear and math.dist(start, at) > seen.band)
        for (share, way), (following, _) in pairwise([(0, 0), *meetings, (1, 0)]) if could_go_deep else ():
            if way:
                self._net += way
                self.stepped = since + share * (seen.time - since), _point(start, at, share)
            shares = np.linspace(share, following, 9)[1:-1].tolist()
            depths = self._outline.distances(np.array([_point(start, at, one) for one in shares]))
            box = _between(last.box, seen.box, shares[deepest := int(abs(depths).argmax())])
            changes += self._settle(float(depths[deepest]), seen._replace(box=box))
        self._last, self.at, self.distance = seen, at, distance
        return changes + self._settle(distance, seen)

    def rescale(self, outline: Outline, scale: Array) -> None:
        """Go on in a frame of another size."""
        self._outline, self.at = outline, (self.at[0] * scale[0], self.at[1] * scale[1])
        (self.distance,) = outline.distances(np.array([self.at])).tolist()
        self.stepped = self.stepped[0], (self.stepped[1][0] * scale[0], self.stepped[1][1] * scale[1])

    def _settle(self, distance: float, seen: Sighting) -> list[Change]:
        band, was_clear = min(seen.band, self._outline.widest_band), self._is_clear
        self._is_clear = abs(distance) >= band
        if not self._is_clear:
            return []
        inwards = distance > 0
        if self._outline.is_closed:
            crossed = inwards != self.inside
        else:  # One that lingered at a line's end may have gone round it, and come back through.
            crossed = bool(self._net) and self.inside is not None and (was_clear or inwards != self.inside)
        # A box that the frame cuts does lose an edge as it moves.
        if crossed and not seen.cut and sorted(map(abs, np.subtract(seen.box, self._box)))[-2] < band / 2:
            self._is_clear = False
            return []
        changes = (
            [Change(inwards if self._outline.is_closed else self._net > 0, *self.stepped)] if crossed else []
        )
        self.inside, self._box, self._net = inwards, seen.box, 0
        return changes


def _between(first: Sequence[float], second: Sequence[float], share: float) -> list[float]:
    return [a + share * (b - a) for a, b in zip(first, second, strict=True)]


def _point(first: Point, second: Point, share: float) -> Point:
    x, y = _between(first, second, share)
    return x, y
