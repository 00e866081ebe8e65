"""A camera's walks on a ground and a clock, and which of two cameras' samples are of the same object."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge_mot.core.types import Array
from edge_mot.offline.align.walks import TICK, Placed, Rows, Walks, spans

_FOOT_ERROR, _BOX_ERROR = 0.1, 0.05
"""In an object's sizes: how far its feet are from its middle on the ground, and its box's error in pixels."""
_VELOCITY_SECONDS = 0.5
"""A velocity's error is a place's, over this time."""
GATE = 16.0
"""Two samples whose squared distance in standard errors is over this are of two objects."""
_MOST_SAMPLES = 4000
"""Of a pair of cameras. A longer recording is thinned to this, so that it takes no longer to align."""


@dataclass(frozen=True, eq=False)
class GroundedView:
    """A camera's walks, with a ground and a delay."""

    name: str
    walks: Walks
    projection: Array
    delay: float = 0.0
    """The seconds by which its recording's times are later than the first camera's."""
    is_given: bool = False
    """Its ground is the config's, and stays as it is."""

    @cached_property
    def placed(self) -> Placed:
        return self.walks.on_ground(self.projection)

    @cached_property
    def middle(self) -> tuple[Array, float]:
        """Where its walkers usually are, and their usual size, in metres."""
        rows = self.walks.moving[np.isfinite(self.placed.sizes[self.walks.moving])]
        if not len(rows):  # The map has put them all beyond the horizon.
            return np.zeros(2), 1.0
        return np.median(self.placed.places[rows], axis=0), float(np.median(self.placed.sizes[rows]))


@dataclass(frozen=True)
class Matches:
    """Pairs of samples of one moving object at one time, from two views."""

    rows: Rows
    other_rows: Rows
    costs: Array
    """Squared distances in standard errors, under `GATE`."""
    compared: Rows
    """The ticks of the first view that were looked at."""


def errors_of(placed: Placed) -> Array:
    """N×3: the variance of x, the covariance, and the variance of y."""
    (a, b), (c, d) = placed.blurs.transpose(1, 2, 0) * _BOX_ERROR
    own = (_FOOT_ERROR * placed.sizes) ** 2
    return np.column_stack([a * a + b * b + own, a * c + b * d, c * c + d * d + own])


def standardised(gaps: Array, errors: Array) -> Array:
    """N×2 gaps as two independent numbers of standard errors, by Cholesky's factors."""
    leaning = errors[:, 1] / errors[:, 0]
    rest = (gaps[:, 1] - leaning * gaps[:, 0]) / np.sqrt(errors[:, 2] - leaning * errors[:, 1])
    return np.column_stack([gaps[:, 0] / np.sqrt(errors[:, 0]), rest])


def ticks_between(view: GroundedView, other: GroundedView) -> int:
    """What to add to a tick of the view, to get the other's nearest."""
    return round((other.delay - view.delay) / TICK)


def match(view: GroundedView, other: GroundedView) -> Matches:
    """The samples that are each other's nearest, in place and velocity."""
    stride, shift = len(view.walks.ticks) // _MOST_SAMPLES + 1, ticks_between(view, other)
    rows = np.flatnonzero(view.walks.ticks % stride == 0)
    order, ticks = other.walks.by_tick, view.walks.ticks[rows] + shift
    owners, found = spans(*np.searchsorted(other.walks.ticks[order], [ticks, ticks + 1]))
    rows, others, a, b = rows[owners], order[found], view.placed, other.placed
    gaps = a.places[rows] - b.places[others]
    is_near = np.hypot(*gaps.T) < 3 * a.sizes[rows]
    rows, others, gaps = rows[is_near], others[is_near], gaps[is_near]
    gaps += b.velocities[others] * (shift * TICK + view.delay - other.delay)
    errors = errors_of(a)[rows] + errors_of(b)[others]
    speeds = np.hypot(*(a.velocities[rows] + b.velocities[others]).T) / 2
    velocity_errors = errors / _VELOCITY_SECONDS**2 + np.outer((0.1 * speeds) ** 2, (1, 0, 1))
    costs = (standardised(gaps, errors) ** 2).sum(axis=1)
    costs += (standardised(a.velocities[rows] - b.velocities[others], velocity_errors) ** 2).sum(axis=1)
    kept = np.flatnonzero(costs < GATE)
    kept = kept[np.argsort(costs[kept])]
    ours, theirs = (np.unique(side[kept], return_index=True)[1] for side in (rows, others))
    kept = kept[np.intersect1d(ours, theirs)]
    kept = kept[view.walks.is_moving[rows[kept]] & other.walks.is_moving[others[kept]]]
    return Matches(rows[kept], others[kept], costs[kept], np.arange(0, view.walks.ticks.max() + 1, stride))
