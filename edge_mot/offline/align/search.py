"""A first map and delay for a camera, from one that is placed, with nothing known of who is who.

The sizes of a camera's boxes give its horizon, and so its ground but for a turn, a shift and a stretch. So
any few seconds of one of its tracks, laid on any few seconds of one of the other's, are a guess at both the
map and the delay. All guesses are scored on a few samples, and the better ones are improved on more and more.
"""

import numpy as np

from edge_mot.config.lens import projection_of
from edge_mot.core.types import Array
from edge_mot.offline.align.scoring import score_guesses
from edge_mot.offline.align.walks import TICK, Placed, Rows, Walks, evenly, spans

_STRETCH_TICKS = np.arange(0, 13, 3), np.arange(5)
"""The samples of a stretch of track, from its first. A vehicle may be out of view before the longer ends."""
_MOST_STRETCHES, _MOST_GUESSES = 60, 25_000
_FOCAL_LENGTHS = 0.6, 1.3, 2.8
"""In widths of the frame: from a wide lens to a long one."""
_ROUNDS = (3000, 300, 1.6, 2), (400, 600, 1.3, 4), (60, 1500, 1.0, 8)
"""The guesses that are kept, the samples, the reach of a match in objects' sizes, and the steps."""
_DAMPING = np.diag([2, 2, 0.1, 2, 2, 0.1, 300, 300, 0.05])
_GROUP_SECONDS = 0.5
"""Guesses are grouped by their delays, in steps of this."""
_MOST_ANSWERS, _WEAKEST_ANSWER = 12, 0.4
"""The second is a share of the best one's score."""


def search(walks: Walks, other: Walks, projection: Array, most_delay: float) -> list[tuple[Array, float]]:
    """The best guess for `walks` and then its close rivals, given the other camera's `projection`.

    Each is a matrix from fractions of the frame to metres, and the seconds by which `walks` is the later.
    """
    placed = other.on_ground(projection)
    if not len(walks.moving) or not np.isfinite(placed.sizes[other.moving]).any():
        return []
    target = _Target(other, placed)
    flattening, widenings = _flatten(walks)
    flat = walks.on_ground(projection_of(flattening))
    found = [_first_guesses(walks, flat, widenings, target, most_delay / TICK, s) for s in _STRETCH_TICKS]
    guesses = np.vstack(found)
    if not len(guesses):
        return []
    rows = walks.moving[np.isfinite(flat.sizes[walks.moving])]
    wrong_times = np.random.default_rng(0).random(len(walks.ticks))
    samples = np.column_stack([flat.places, flat.velocities * TICK, walks.ticks, wrong_times])
    scores = target.score(guesses, samples[evenly(rows, 160)], 1.8)
    for kept, count, reach, steps in _ROUNDS:
        guesses, chosen = _best(guesses, scores, kept, kept // 15), samples[evenly(rows, count)]
        for _ in range(steps):
            guesses = target.improve(guesses, chosen, reach)
        scores = target.score(guesses, chosen, reach)
    is_close = scores >= _WEAKEST_ANSWER * max(scores.max(), 1)
    return [
        (target.to_metres @ np.append(guess[:8], 1).reshape(3, 3) @ flattening, float(guess[8] * TICK))
        for guess in _best(guesses[is_close], scores[is_close], _MOST_ANSWERS, 1)
    ]


class _Target:
    """The placed camera's samples, centred, in its objects' sizes, and the same way round as its picture."""

    def __init__(self, walks: Walks, placed: Placed) -> None:
        size, (x, y) = np.nanmedian(placed.sizes[walks.moving]), np.nanmedian(placed.places, axis=0)
        known = np.flatnonzero(np.isfinite(placed.sizes))
        scale = size * np.array([1, np.sign(np.linalg.det(placed.blurs[known[0]]))])
        self.to_metres = np.array([[scale[0], 0, x], [0, scale[1], y], [0, 0, 1]])
        self.walks, self.places, self.sizes = walks, (placed.places - (x, y)) / scale, placed.sizes / size
        velocities, order = placed.velocities / scale * TICK, known[np.argsort(walks.ticks[known])]
        velocity_reach = 0.5 * (self.sizes * TICK + np.hypot(*velocities.T))
        self._seen = np.column_stack([self.places, velocities, self.sizes**-2, velocity_reach**-2])[order]
        self._starts = np.searchsorted(walks.ticks[order], np.arange(walks.ticks.max() + 2))

    def score(self, guesses: Array, samples: Array, reach: float) -> Array:
        scores = np.empty(len(guesses))
        score_guesses(guesses, samples, self._seen, self._starts, reach, scores, np.empty((0, 9, 10)))
        return scores

    def improve(self, guesses: Array, samples: Array, reach: float) -> Array:
        sums = np.zeros((len(guesses), 9, 10))
        score_guesses(guesses, samples, self._seen, self._starts, reach, np.empty(len(guesses)), sums)
        return guesses + np.linalg.solve(sums[..., :9] + _DAMPING, sums[..., 9:])[..., 0]


def _flatten(walks: Walks) -> tuple[Array, Array]:
    """A map to a rough ground, in objects' sizes, and what each focal length would multiply its y by."""
    rows = walks.moving
    x, y = ((walks.feet[rows] - 0.5) / (1, walks.aspect)).T
    heights, weights = walks.heights[rows], np.ones(len(rows))
    for _ in range(5):  # Height is a straight function of the foot's row, which is 0 on the horizon.
        terms = np.column_stack([y, np.ones(len(y))]) * weights[:, None]
        slope, level = np.linalg.lstsq(terms, heights * weights, rcond=None)[0]
        weights = 1 / (heights * np.hypot(1, (slope * y + level - heights) / (0.15 * heights)))
    middle = np.median(y)
    height = max(slope * middle + level, np.median(heights) / 2)
    slope = np.clip(slope / height, 0, 0.9 / max(middle - np.quantile(y, 0.02), 1e-3))
    level, size = 1 - slope * middle, np.median(walks.sizes[rows] / abs(1 + slope * (y - middle)))
    widenings = np.hypot(level, slope * np.array(_FOCAL_LENGTHS))
    across = np.median(x / np.maximum(slope * y + level, 0.1))
    flattening = np.array([[1, -across * slope, -across * level], [0, 1, -middle], [0, slope, level]])
    centring = np.array([[1, 0, -0.5], [0, 1 / walks.aspect, -0.5 / walks.aspect], [0, 0, 1]])
    return np.diag([1 / size, widenings[1] / size, 1]) @ flattening @ centring, widenings / widenings[1]


def _stretches(walks: Walks, places: Array, sizes: Array, ticks: Rows) -> tuple[Rows, Array]:
    """The first row of each stretch of track that goes somewhere, and its places as complex numbers."""
    last = ticks[-1]
    rows = np.flatnonzero(walks.runs[last:] == walks.runs[:-last])
    paths = (places @ (1, 1j))[rows[:, None] + ticks]
    goes = paths.std(axis=1) > 0.3 * sizes[rows]
    return rows[goes], paths[goes]


def _first_guesses(
    walks: Walks, flat: Placed, widenings: Array, target: _Target, most_delay: float, stretch: Rows
) -> Array:
    rows, paths = _stretches(walks, flat.places, flat.sizes, stretch)
    chosen = evenly(np.arange(len(rows)), _MOST_STRETCHES)
    rows, paths = rows[chosen], paths[chosen]
    their_rows, their_paths = _stretches(target.walks, target.places, target.sizes, stretch)
    order = np.argsort(target.walks.ticks[their_rows])
    order = order[target.walks.ticks[their_rows[order]] % 2 == 0]
    ticks, their_ticks = walks.ticks[rows], target.walks.ticks[their_rows[order]]
    own, theirs = spans(*np.searchsorted(their_ticks, [ticks - most_delay - 1, ticks + most_delay + 2]))
    delays, after = ticks[own] - their_ticks[theirs], their_paths[order[theirs]]
    guesses, misfits = [], []
    for widening in widenings:
        before = (paths.real + 1j * widening * paths.imag)[own]
        a, b = before - before.mean(axis=1, keepdims=True), after - after.mean(axis=1, keepdims=True)
        turn = (b * a.conj()).sum(axis=1) / (abs(a) ** 2).sum(axis=1)
        shift = after.mean(axis=1) - turn * before.mean(axis=1)
        misfit = (abs(b - turn[:, None] * a) ** 2).sum(axis=1) / (abs(b) ** 2).sum(axis=1)
        misfits.append(misfit / 0.2**2 + (np.log(abs(turn) + 1e-9) / 0.3) ** 2)
        terms = turn.real, -widening * turn.imag, shift.real, turn.imag, widening * turn.real, shift.imag
        guesses.append(np.column_stack([*terms, np.zeros((len(own), 2)), delays]))
    return np.vstack(guesses)[np.argsort(np.concatenate(misfits))[:_MOST_GUESSES]]


def _best(guesses: Array, scores: Array, count: int, most_alike: int) -> Array:
    """At most `most_alike` of any one delay, so that the best guess keeps its rivals."""
    groups = np.round(guesses[:, 8] * TICK / _GROUP_SECONDS)
    order = np.lexsort((-scores, groups))
    order = order[np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) < most_alike]
    return guesses[order[np.argsort(-scores[order])[:count]]]
