"""How some values are spread, in a form that can be stored and added up, and gives percentiles.

A spread is a text of `BIN:COUNT` pairs with spaces between, so two are added by joining them. Each bin is 1%
wider than the last, and a percentile is within 1% of the true one.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.types import Array

_GROWTH = 1.01
LEAST = 0.01
"""Smaller values are all in the first bin."""
_LAST_BIN = 3000
_LONGEST_TEXT = 20_000


def spread_of(value: float | None) -> str:
    return "" if value is None else f"{round(math.log(max(value, LEAST) / LEAST, _GROWTH))}:1"


def joined(first: str, second: str) -> str:
    text = f"{first} {second}".strip()
    return text if len(text) < _LONGEST_TEXT else merged(first, second)


def merged(first: str, second: str) -> str:
    """The sum of two, with each bin once."""
    places, counts = _bins(f"{first} {second}")
    return " ".join(map("{}:{}".format, places.tolist(), counts.tolist()))


def histogram(spread: str) -> tuple[Array, Array]:
    """The bins' values, in rising order, and their counts."""
    places, counts = _bins(spread)
    return LEAST * _GROWTH**places, counts.astype(float)


@lru_cache(maxsize=1024)  # The daemon's totals are read far more often than they change.
def percentile(spread: str, share: float, expected: int) -> float | None:
    """None unless the spread holds all of the `expected` values: format 1 of the state kept none."""
    if not spread or not expected:
        return None
    values, counts = histogram(spread)
    if counts.sum() != expected:
        return None
    rank = share * (expected - 1)
    ranks, ends = np.array([math.floor(rank), math.ceil(rank)]), counts.cumsum()
    bins = np.searchsorted(ends, ranks, side="right")
    # Where the bins on both sides are in use, a bin's values are taken to be spread evenly over it.
    touches = np.diff(values, prepend=0, append=math.inf) < np.append(values, 0) * 1.5 * (_GROWTH - 1)
    offsets = 0.5 - (ends[bins] - ranks - 0.5) / counts[bins]
    low, high = values[bins] * _GROWTH ** (offsets * (touches[bins] & touches[bins + 1]))
    return float(low + (high - low) * (rank % 1))


def _bins(spread: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    numbers = np.fromstring(spread.strip().replace(":", " "), np.int64, sep=" ")
    pairs = numbers[: len(numbers) // 2 * 2]  # A damaged one then fails to add up, and gives no percentile.
    counts = np.bincount(np.minimum(pairs[::2], _LAST_BIN), pairs[1::2]).astype(np.int64)
    return (places := np.flatnonzero(counts)), counts[places]
