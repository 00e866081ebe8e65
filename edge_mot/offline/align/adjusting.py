"""Refining grounds, lenses and delays together, so that all cameras put each walker at the same place."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from edge_mot.config.lens import BULGES, lens_of, nearness, projection_of
from edge_mot.core.types import Array
from edge_mot.offline.align.views import GroundedView, errors_of, match, standardised
from edge_mot.offline.align.walks import TICK, Rows, evenly

_TERMS = 10
"""Of a step for one camera: eight of its matrix, its lens's bulge, and its delay."""
_NUDGE = 1e-5
_MOST_MATCHES, _FEWEST_MATCHES = 600, 12
_DAMPING = np.array([1, 1, 1, 1, 1, 1, 10, 10, 10, 1.0])
_LEAST_SQUARE = 0.03
_USUAL_BULGE = 0.03
"""A bulge of this much costs as much as one sample that is a standard error out."""


def adjust(views: Sequence[GroundedView], free: Collection[str], steps: int) -> list[GroundedView]:
    """The views, with those named in `free` moved. A ground that was given keeps all but its delay."""
    views = list(views)
    for _ in range(steps):
        normal, gradient = np.diag(np.tile(_DAMPING, len(views))), np.zeros(_TERMS * len(views))
        nudged = [_nudged(view) if view.name in free else {} for view in views]
        for first, second in combinations(range(len(views)), 2):
            if nudged[first] or nudged[second]:
                slopes, misses = _linearised(views[first], views[second], nudged[first], nudged[second])
                terms = [_TERMS * number + term for number in (first, second) for term in nudged[number]]
                normal[np.ix_(terms, terms)] += slopes @ slopes.T
                gradient[terms] += slopes @ misses
        for number, view in enumerate(views):
            if nudged[number] and not view.is_given:
                slopes, misses = _linearised_heights(view, nudged[number])
                own = slice(_TERMS * number, _TERMS * (number + 1))
                normal[own, own] += slopes @ slopes.T
                gradient[own] += slopes @ misses
            normal[_TERMS * number + 8, _TERMS * number + 8] += _USUAL_BULGE**-2
            gradient[_TERMS * number + 8] += _bulge(view) * _USUAL_BULGE**-2
        step = -np.linalg.solve(normal, gradient).reshape(-1, _TERMS)
        views = [_moved(v, own) if v.name in free else v for v, own in zip(views, step, strict=True)]
        if abs(step[[view.name in free for view in views]]).max() < 2e-3:
            break
    return views


def _linearised_heights(view: GroundedView, nudged: dict[int, GroundedView]) -> tuple[Array, Array]:
    """As `_linearised`, for walkers' heights, which the ground must not change from left to right.

    That keeps a ground true far from its overlaps. They do change from top to bottom.
    """
    rows = evenly(view.walks.moving[np.isfinite(view.placed.sizes[view.walks.moving])], _MOST_MATCHES)
    feet = view.walks.feet[rows]
    logs = np.log([abs(nearness(one.projection, feet)) for one in (view, *nudged.values())])
    values = np.vstack([np.log(view.walks.heights[rows]) - logs[0], (logs[0] - logs[1:]) / _NUDGE]).T
    trend = np.vander(feet[:, 1], 3)
    values -= trend @ np.linalg.lstsq(trend, values, rcond=None)[0]
    squares = values[:, :1] ** 2
    values /= np.sqrt(squares / 2 + np.median(squares) + 0.02**2)
    return values[:, 1:].T, values[:, 0]


def _bulge(view: GroundedView) -> float:
    return float(view.projection[-2:].sum() / 4)


def _moved(view: GroundedView, step: Array) -> GroundedView:
    """The matrix changes about the middle of the camera's walkers, and on the scale of their size."""
    if view.is_given:
        return replace(view, delay=view.delay + step[9])
    (x, y), size = view.middle
    around = np.array([[4 * size, 0, x], [0, 4 * size, y], [0, 0, 1]])
    change = around @ (np.eye(3) + np.append(step[:8], 0).reshape(3, 3)) @ np.linalg.inv(around)
    lens = lens_of(np.clip(_bulge(view) + step[8], *np.multiply(BULGES, 0.9)), view.walks.aspect)
    projection = projection_of(change @ view.projection[:9].reshape(3, 3), lens)
    return replace(view, projection=projection, delay=view.delay + step[9])


def _nudged(view: GroundedView) -> dict[int, GroundedView]:
    terms = [9] if view.is_given else range(_TERMS)
    return {term: _moved(view, _NUDGE * np.eye(_TERMS)[term]) for term in terms}


def _linearised(
    view: GroundedView,
    other: GroundedView,
    nudged: dict[int, GroundedView],
    others_nudged: dict[int, GroundedView],
) -> tuple[Array, Array]:
    """The slopes of the matches' misses by each term, and those misses, weighted against wrong matches.

    A miss is in standard errors, which grow with the maps, so that nothing is gained by shrinking the ground.
    """
    matches = match(view, other)
    count = _MOST_MATCHES if len(matches.rows) >= _FEWEST_MATCHES else 0
    chosen = evenly(np.argsort(matches.rows), count)
    rows, other_rows = matches.rows[chosen], matches.other_rows[chosen]
    velocities = (view.placed.velocities[rows] + other.placed.velocities[other_rows]) / 2

    def side(one: GroundedView, own: Rows) -> tuple[Array, Array]:
        placed, times = one.walks.on_ground(one.projection, own), one.walks.ticks[own] * TICK - one.delay
        return placed.places - velocities * times[:, None], errors_of(placed)

    def misses(a: tuple[Array, Array], b: tuple[Array, Array]) -> Array:
        return standardised(a[0] - b[0], a[1] + b[1])

    a, b = side(view, rows), side(other, other_rows)
    now = misses(a, b)
    after = [misses(side(one, rows), b) for one in nudged.values()]
    after += [misses(a, side(one, other_rows)) for one in others_nudged.values()]
    squares = (now**2).sum(axis=1, keepdims=True)
    weights = (squares / 2 + (np.median(squares) if count else 0) + _LEAST_SQUARE) ** -0.5
    slopes = np.nan_to_num((np.array(after) - now) * weights / _NUDGE)
    return slopes.reshape(len(after), -1), (now * weights).ravel()
