"""Heat maps: for each area and hour, the seconds for which somebody stood in each square of the ground.

A row holds no IDs and no paths. An area keeps `MOST_HOURS` rows of `MOST_CELLS` squares at most.
"""

import base64
import math
import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.intervals import local
from edge_mot.core.types import Array
from edge_mot.outputs.store.schema import put, select

HOUR = 3600
MOST_HOURS = 400 * 24
MOST_CELLS = 4096
"""A map that would have more is made of squares twice as wide."""
_FINEST_METRES = 0.25
_ROWS_AT_ONCE = 200
_HALF = 1 << 31


@dataclass(frozen=True)
class HeatMap:
    """The squares of a grid in which somebody has stood."""

    cell: float
    """A square's side, in metres."""
    squares: NDArray[np.int64]
    """N×2: each one's lowest corner, in cells."""
    seconds: Array

    @classmethod
    def of(cls, metres: Array, seconds: Array) -> "HeatMap":
        """From N×2 places, and the time that was spent at each."""
        return summed([cls(_FINEST_METRES, np.floor(metres / _FINEST_METRES).astype(np.int64), seconds)])

    @classmethod
    def decode(cls, cell: float, text: str) -> "HeatMap":
        table = np.frombuffer(zlib.decompress(base64.b64decode(text)), "<i4").reshape(3, -1)
        return cls(cell, table[:2].cumsum(axis=1, dtype=np.int64).T, table[2] / 10)

    def encode(self) -> str:
        """The steps from square to square, which are nearly all alike, and tenths of a second."""
        table = np.vstack([np.diff(self.squares.T, prepend=0), np.round(self.seconds * 10)])
        return base64.b64encode(zlib.compress(table.astype("<i4").tobytes())).decode()

    def cells(self) -> list[list[float]]:
        """Each square's lowest corner in metres, and its seconds."""
        table = np.column_stack([self.squares * self.cell, self.seconds.round(1)])
        return [row for row in table.tolist() if row[2]]


EMPTY = HeatMap(_FINEST_METRES, np.empty((0, 2), np.int64), np.empty(0))


def summed(maps: Sequence[HeatMap]) -> HeatMap:
    """On the grid of the coarsest, or a coarser one if there would be too many squares."""
    cell = max(own.cell for own in maps)
    squares = np.vstack([own.squares // round(cell / own.cell) for own in maps])
    seconds = np.concatenate([own.seconds for own in maps])
    while True:
        keys, places = np.unique((squares[:, 0] << 32) + squares[:, 1] + _HALF, return_inverse=True)
        squares = np.column_stack([keys >> 32, (keys & (2 * _HALF - 1)) - _HALF])
        seconds = np.bincount(places, seconds).astype(np.float64)
        if len(keys) <= MOST_CELLS:
            return HeatMap(cell, squares, seconds)
        cell, squares = 2 * cell, squares // 2


def hour_of(time: float, zone: tzinfo | None) -> int:
    """Its start, on the site's own clock, which may be half an hour from the world's."""
    moment = local(whole := math.floor(time), zone)
    return whole - 60 * moment.minute - moment.second


def add_heat(database: sqlite3.Connection, maps: Mapping[tuple[str, int], HeatMap], stretch: int) -> None:
    """By area and hour, inside the caller's transaction."""
    for key, own in maps.items():
        stored = list(select(database, "heat", "WHERE (area, start, stretch) = (?, ?, ?)", (*key, stretch)))
        whole = summed([own, *(HeatMap.decode(*row[3:]) for row in stored)])
        put(database, "heat", [(*key, stretch, whole.cell, whole.encode())])
        if not stored:
            oldest = f"SELECT rowid FROM heat WHERE area = ? ORDER BY start DESC LIMIT -1 OFFSET {MOST_HOURS}"
            database.execute(f"DELETE FROM heat WHERE rowid IN ({oldest})", key[:1])


def move_heat(
    database: sqlite3.Connection, stretch: int, span: tuple[float, float], seconds: float, new_stretch: int
) -> None:
    """Move each hour of a stretch of the clock, which had that `span`, to the true hour of its middle."""
    for area, start in database.execute(
        "SELECT area, start FROM heat WHERE stretch = ?", (stretch,)
    ).fetchall():
        where, key = "WHERE (area, start, stretch) = (?, ?, ?)", (area, start, stretch)
        [row] = select(database, "heat", where, key)
        database.execute(f"DELETE FROM heat {where}", key)
        middle = (max(start, span[0]) + min(start + HOUR, span[1])) / 2
        true_start = start + math.floor((middle + seconds - start) / HOUR) * HOUR
        add_heat(database, {(area, true_start): HeatMap.decode(*row[3:])}, new_stretch)


def read_heat(database: sqlite3.Connection, area: str, start: float, end: float) -> HeatMap:
    """Of the hours that begin from `start` until `end`. The daemon can write between two parts of that."""
    whole, query = (
        EMPTY,
        "SELECT DISTINCT start FROM heat WHERE area = ? AND start >= ? AND start < ? ORDER BY 1",
    )
    hours = [hour for (hour,) in database.execute(query, (area, start, end)).fetchall()]
    for first in range(0, len(hours), _ROWS_AT_ONCE):
        some = hours[first : first + _ROWS_AT_ONCE]
        rows = list(
            select(database, "heat", "WHERE area = ? AND start BETWEEN ? AND ?", (area, some[0], some[-1]))
        )
        whole = summed([whole, *(HeatMap.decode(*row[3:]) for row in rows)])
    return whole
