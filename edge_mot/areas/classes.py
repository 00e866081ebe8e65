"""One numbering of classes for all the cameras of an area."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.classes import PERSON_NAMES, TWO_WHEELER_NAMES, VEHICLE_NAMES, BoxNames, plain

_FAMILIES = PERSON_NAMES, TWO_WHEELER_NAMES, VEHICLE_NAMES
"""Two cameras may give one object different classes of one family."""
_NO_FAMILY = -1


class AreaClasses:
    """Cameras whose boxes bring their own names may number one class differently, so names decide."""

    def __init__(self) -> None:
        self._names = BoxNames()
        self._tables: dict[str, tuple[Sequence[str], NDArray[np.intc]]] = {}

    @property
    def names(self) -> Sequence[str]:
        return self._names.table

    def table(self, camera: str, names: Sequence[str]) -> NDArray[np.intc]:
        """For each of a camera's numbers, the area's number and its family, which is 0 with no name."""
        known = self._tables.get(camera)
        if known is None or (known[0] is not names and known[0] != names):
            known = self._tables[camera] = names, self._number(names)
        return known[1]

    def _number(self, names: Sequence[str]) -> NDArray[np.intc]:
        table = np.column_stack([np.arange(len(names)), np.zeros(len(names))]).astype(np.intc)
        named = [number for number, name in enumerate(names) if name != str(number)]
        rows = self._names.number(np.repeat(table[named, :1], 6, axis=1), [names[n] for n in named])
        table[named, 0] = rows[:, 5]
        table[named, 1] = [_family(names[number]) for number in named]
        return table


def _family(name: str) -> int:
    return next((n for n, family in enumerate(_FAMILIES, 1) if plain(name) in family), _NO_FAMILY)
