"""How well a view agrees with those that are placed, and whether that is enough to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_mot._analytics import to_picture
from edge_mot.core.types import Array
from edge_mot.offline.align.views import GATE, GroundedView, match, ticks_between
from edge_mot.offline.align.walks import TICK, Rows

_BLOCK_TICKS = 8
"""Samples that are this far apart in time count as separate evidence."""
_LEAST_AGREEMENT, LEAST_SECONDS, _MOST_SIZE_RATIO = 0.35, 5, 2.2
_MISS_COST = 0.5
"""What a walker that only one camera has, where both look, takes from the evidence. A match adds about 2."""


@dataclass(frozen=True)
class Overlap:
    """What a view shares with one other."""

    name: str
    """The other's."""
    rows: Rows
    """The view's samples that the other has too."""
    places: Array
    """Of those, halfway between where the two put them."""
    misses: Array
    """The metres between where the two put them."""
    size_ratio: float
    seconds: float
    """For how long both see anybody walk."""
    agreement: float
    """Of the walkers that one has where the other looks, the share that the other has too."""
    evidence: Array
    """For each block of the view's time, and then of the other's, the log-likelihood of the matches."""

    @property
    def is_real(self) -> bool:
        """Whether it is more than chance would leave between two views that are placed."""
        is_alike = 1 / _MOST_SIZE_RATIO < self.size_ratio < _MOST_SIZE_RATIO
        return is_alike and self.agreement >= _LEAST_AGREEMENT and self.seconds >= LEAST_SECONDS


def overlap(view: GroundedView, other: GroundedView) -> Overlap:
    matches = match(view, other)
    rows, other_rows, shift = matches.rows, matches.other_rows, ticks_between(view, other)
    lag = shift * TICK + view.delay - other.delay
    ours = view.placed.places[rows]
    theirs = other.placed.places[other_rows] - lag * other.placed.velocities[other_rows]
    sights = _in_sight(view, other, matches.compared), _in_sight(other, view, matches.compared + shift)
    gains = np.log((1 + 4 * GATE) / (1 + 4 * matches.costs))
    evidence = [
        _by_block(one, own, gains) - _by_block(one, np.setdiff1d(sight, own), _MISS_COST)
        for one, own, sight in zip((view, other), (rows, other_rows), sights, strict=True)
    ]
    ratios = view.placed.sizes[rows] / other.placed.sizes[other_rows]
    return Overlap(
        other.name,
        rows,
        (ours + theirs) / 2,
        np.hypot(*(ours - theirs).T),
        float(np.median(ratios)) if len(rows) else 1.0,
        len(np.unique(view.walks.ticks[rows])) * (view.walks.ticks.max() + 1) / len(matches.compared) * TICK,
        len(rows) / max(min(map(len, sights)), len(rows), 1),
        np.concatenate(evidence),
    )


def lead(best: Sequence[Overlap], rival: Sequence[Overlap] | None) -> float:
    """By how many standard errors one placing beats another, or beats matching nothing at all."""
    gains = [own.evidence - (rival[number].evidence if rival else 0) for number, own in enumerate(best)]
    # The other cameras see the same walkers, so they add no separate evidence.
    return float(sum(gain.sum() for gain in gains) / (sum(np.linalg.norm(gain) for gain in gains) + 1e-9))


def variety(view: GroundedView, placed: Sequence[GroundedView]) -> float:
    """The share of the shared walkers' velocities that no change of the view's ground could stand in for.

    Where all go one way at one pace, a delay looks just like a shift of the ground, and this is near 0.
    """
    pairs = [(other.placed, match(view, other)) for other in placed]
    rows = np.concatenate([matches.rows for _, matches in pairs])
    theirs = np.vstack([other.velocities[matches.other_rows] for other, matches in pairs])
    x, y = (view.placed.places[rows] - view.middle[0]).T
    one, zero = np.ones(len(x)), np.zeros(len(x))
    across, along = [one, x, y, zero, zero, zero, x * x, x * y], [zero, zero, zero, one, x, y, x * y, y * y]
    flows = np.vstack([np.column_stack(across), np.column_stack(along)])
    both = np.column_stack([view.placed.velocities[rows].T.ravel(), theirs.T.ravel()])
    rest = both - flows @ np.linalg.lstsq(flows, both, rcond=None)[0]
    # A product of the two cameras' velocities leaves out the noise of each.
    return float(np.sqrt(max(rest.prod(axis=1).sum() / both.prod(axis=1).sum(), 0)))


def breadth(places: Array) -> float:
    """The metres across the strip in which nine in ten of the places lie."""
    centred = places - places.mean(axis=0)
    across = centred @ np.linalg.eigh(centred.T @ centred)[1][:, 0]
    return float(np.ptp(np.quantile(across, (0.05, 0.95))))


def _by_block(view: GroundedView, rows: Rows, values: Array | float) -> Array:
    blocks = view.walks.ticks // _BLOCK_TICKS
    return np.bincount(blocks[rows], np.broadcast_to(values, rows.shape), blocks.max() + 1).astype(float)


def _in_sight(view: GroundedView, other: GroundedView, ticks: Rows) -> Rows:
    """The view's moving samples, at these ticks, that are where, and while, the other tracks anybody."""
    rows = view.walks.moving[np.isin(view.walks.ticks[view.walks.moving], ticks)]
    their_ticks = view.walks.ticks[rows] + ticks_between(view, other)
    rows = rows[(their_ticks >= 0) & (their_ticks <= other.walks.ticks.max())]
    return np.asarray(rows[other.walks.has_seen(to_picture(other.projection, view.placed.places[rows]))])
