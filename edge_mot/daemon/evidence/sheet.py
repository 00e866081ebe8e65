"""A person's tally of a recording, set against what was counted."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from edge_mot.kernels import lapjv

TOLERANCE_SECONDS = 2.0
"""A tap and a count are of the same crossing if they go the same way, and are no further apart than this."""
_Z = 1.96

Span = tuple[float, float]
Crossing = Mapping[str, Any]
"""One that was tapped or counted: its `direction`, and its `time` in seconds into the recording."""


def merged(spans: Sequence[Sequence[float]], until: float) -> list[Span]:
    """The parts of them from 0 to `until`, in order, with none that overlap."""
    result: list[Span] = []
    for start, end in sorted((max(start, 0.0), min(end, until)) for start, end in spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        elif start < end:
            result.append((start, end))
    return result


def compare(
    taps: Sequence[Crossing],
    counted: Sequence[Crossing],
    watched: float,
    untracked: Sequence[Sequence[float]],
) -> dict[str, Any]:
    """The sheet of the first `watched` seconds.

    Crossings in untracked time are given apart, whether or not they were counted. All are paired first, so
    that a crossing at the edge of such a time, or of the recording, is neither missed nor extra.
    """
    gaps = merged(untracked, watched)

    def is_untracked(time: float) -> bool:
        return any(start <= time <= end for start, end in gaps)

    ways, mistakes, apart = {}, [], {"tallied": 0, "counted": 0}
    for way in ("in", "out"):
        true, found = (
            sorted(one["time"] for one in own if one["direction"] == way) for own in (taps, counted)
        )
        distances = np.abs(np.subtract.outer(true, found))
        rows, columns = (
            set(own.tolist()) for own in lapjv(np.where(distances <= TOLERANCE_SECONDS, distances**2, np.inf))
        )
        outcomes = [(time, "matched" if row in rows else "missed") for row, time in enumerate(true)]
        outcomes += [
            (time, "extra") for n, time in enumerate(found) if n not in columns and 0 <= time <= watched
        ]
        sums = ways[way] = {"matched": 0, "missed": 0, "extra": 0}
        for time, outcome in outcomes:
            if is_untracked(time):
                apart["tallied"] += outcome != "extra"
                apart["counted"] += outcome != "missed"
                continue
            sums[outcome] += 1
            if outcome != "matched":
                mistakes.append({"time": round(time, 2), "direction": way, "kind": outcome})
    both = {outcome: ways["in"][outcome] + ways["out"][outcome] for outcome in ways["in"]}
    return {name: _figures(**sums) for name, sums in (ways | {"both": both}).items()} | {
        "mistakes": sorted(mistakes, key=lambda mistake: (mistake["time"], mistake["kind"])),
        "watched": watched,
        "untracked": {"seconds": round(sum(end - start for start, end in gaps), 2), "spans": gaps} | apart,
        "tolerance": TOLERANCE_SECONDS,
    }


def _figures(matched: int, missed: int, extra: int) -> dict[str, Any]:
    total = matched + missed + extra
    return {
        "tallied": matched + missed,
        "counted": matched + extra,
        "matched": matched,
        "missed": missed,
        "extra": extra,
        "accuracy": matched / total if total else None,
        "interval": _wilson(matched / total, total) if total else None,
    }


def _wilson(share: float, trials: int) -> Span:
    """Wilson's 95% interval, which holds for few trials and for a share near 1."""
    weight = _Z**2 / trials
    middle, reach = share + weight / 2, math.sqrt(weight * (share * (1 - share) + weight / 4))
    return max((middle - reach) / (1 + weight), 0.0), min((middle + reach) / (1 + weight), 1.0)
