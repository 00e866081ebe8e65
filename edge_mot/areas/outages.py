"""Which of an area's objects are out of sight only because their camera is down."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from edge_mot._analytics import GONE_SECONDS
from edge_mot.areas.records import Moment

_SILENT_SECONDS = 1.0
"""After so long with no frame, the other cameras have shown which of a camera's objects they also have."""


@dataclass
class _Camera:
    """When a camera's last frame came, and the objects that it had then."""

    time: float
    members: Mapping[int, int]
    cut_off: frozenset[int] | None = None
    """Those that no other camera had, from when it falls silent until soon after its return."""
    returned_at: float = math.inf


class CameraOutages:
    """A watch on the gaps between the frames of an area's cameras."""

    def __init__(self) -> None:
        self._cameras: dict[str, _Camera] = {}
        self._heard: set[str] = set()

    def note_frame(self, camera: str) -> None:
        self._heard.add(camera)

    def cut_off(self, moment: Moment) -> dict[int, Collection[int]]:
        """For each ID that only a silent camera had, the IDs that this camera has since its return."""
        time, heard, self._heard = moment.time, self._heard, set()
        for name in self._cameras.keys() - moment.members.keys():  # It has left the config.
            del self._cameras[name]
        for name in heard & moment.members.keys():
            own = self._cameras.setdefault(name, _Camera(time, {}))
            if own.cut_off is not None and time - own.time > GONE_SECONDS:
                own.returned_at = time
            elif own.returned_at == math.inf or time - own.returned_at > GONE_SECONDS:
                own.cut_off, own.returned_at = None, math.inf
            own.time, own.members = time, moment.members[name]
        running = [own for own in self._cameras.values() if time - own.time <= _SILENT_SECONDS]
        found: dict[int, Collection[int]] = {}
        for own in self._cameras.values():
            is_silent = time - own.time > _SILENT_SECONDS
            if is_silent and (own.cut_off is None or own.returned_at < math.inf):
                others = (one.members.values() for one in running)
                own.cut_off = frozenset([*own.members.values(), *(own.cut_off or ())]).difference(*others)
                own.returned_at = math.inf
            if own.cut_off:
                found |= dict.fromkeys(own.cut_off, () if is_silent else own.members.values())
        return found
