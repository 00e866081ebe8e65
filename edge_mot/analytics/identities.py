"""Objects as the counter knows them. One that stands still stays the same object under a new ID."""

from edge_mot._analytics import MEMORY_SECONDS, Identity, follow_tracks
from edge_mot.analytics.riders import Riders
from edge_mot.core.observation import Observation
from edge_mot.core.types import UNKNOWN_SIZE


class Identities:
    """The objects of the last minute, by their latest ID."""

    def __init__(self) -> None:
        self.known: dict[int, Identity] = {}
        self._doubted: list[Identity] = []
        self._riders, self._size = Riders(), UNKNOWN_SIZE

    def see(self, observation: Observation) -> list[Identity]:
        """The objects whose paths go further on this frame. Hidden boxes count for nothing."""
        if (size := observation.size) != self._size:
            for known in self.known.values():
                known.rescale(size[0] / self._size[0], size[1] / self._size[1])
            self._size = size
        counted = self._riders.sort(observation, self.known)
        for rider in counted.boarded:
            self.known.pop(rider, None)
        for old, new in counted.renamed:
            if old in self.known:
                self.known[new] = self.known.pop(old)
        return follow_tracks(counted.observation, self.known, self._doubted, self._identify)

    def forget_old(self, time: float) -> None:
        self.known = {key: known for key, known in self.known.items() if time - known.seen <= MEMORY_SECONDS}

    def _identify(self, observation: Observation, row: int) -> Identity:
        """The object of a new track: one that stood at its box until it was lost, or else a new one."""
        tracks, time, box = observation.tracks, observation.time, observation.tracks.boxes[row].tolist()
        in_view = set(tracks.ids[~tracks.hidden].tolist())
        for track_id, known in self.known.items():
            is_awaited = track_id not in in_view and known.is_parked and time - known.seen <= known.patience
            if is_awaited and known.stands_at(box):
                return self.known.pop(track_id)
        return Identity(box, time)
