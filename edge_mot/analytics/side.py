"""Which side of a line, or of a zone's outline, one object is on."""

from collections.abc import Sequence

_RETURN_SECONDS = 0.4


class Side:
    """The side that one object is on. It changes only when the object has clearly changed it.

    It must be seen there twice running, the last time beyond the dead band, and its box must have moved
    rather than lost or gained one edge, as a parked car's does when somebody stands in front of it.
    """

    __slots__ = ("_along", "_box", "_changed", "_through", "distance", "inside", "since")

    def __init__(self, distance: float, along: float, box: Sequence[float]) -> None:
        self.inside = distance > 0
        self.distance, self._along, self._box = distance, along, box
        self.since = 0.0
        """When it last stepped over the line, which is before the change is certain."""
        self._through = self._changed = False

    def see(
        self, distance: float, along: float, band: float, box: Sequence[float], cut: bool, time: float
    ) -> bool:
        """Take a sighting, and say whether it completes a crossing between the line's ends.

        `cut` says that the box touches the frame's edge, where one that moves does lose an edge.
        """
        before, along_before = self.distance, self._along
        self.distance, self._along = distance, along
        if (distance > 0) == self.inside:
            if abs(distance) >= band:
                self._box = box
            return False
        if (before > 0) == self.inside:
            self._through = 0 <= along_before + (along - along_before) * before / (before - distance) <= 1
            self.since = time
            return False
        if abs(distance) < band or (self._changed and time - self.since < _RETURN_SECONDS):
            return False
        moves = sorted(abs(now - then) for now, then in zip(box, self._box, strict=True))
        if moves[-2] < band / 2 and not cut:
            return False
        self.inside, self._box, self._changed = not self.inside, box, True
        return self._through
