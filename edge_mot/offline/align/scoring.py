"""The search's inner loop: how well many guesses at a camera's map and delay agree with a placed camera."""

import numpy as np

from edge_mot.core.jit import kernel, part
from edge_mot.core.types import Array
from edge_mot.offline.align.walks import Rows


@part
def _nearest(
    seen: Array, starts: Rows, tick: int, lag: float, x: float, y: float, vx: float, vy: float, reach: float
) -> tuple[int, float]:
    """The row that is most alike in place and velocity, `lag` seconds after a tick, and how alike: 0 to 1."""
    best, least = -1, 1.0
    for row in range(starts[tick], starts[tick + 1]):
        dx, dy = seen[row, 0] + lag * seen[row, 2] - x, seen[row, 1] + lag * seen[row, 3] - y
        cost = (dx * dx + dy * dy) * seen[row, 4] / (reach * reach)
        if cost < least:
            cost += ((seen[row, 2] - vx) ** 2 + (seen[row, 3] - vy) ** 2) * seen[row, 5] / (reach * reach)
            if cost < least:
                best, least = row, cost
    return best, (1 - least) ** 2


@kernel("void(f8[:, ::1], f8[:, ::1], f8[:, ::1], i8[::1], f8, f8[::1], f8[:, :, ::1])")
def score_guesses(
    guesses: Array, samples: Array, seen: Array, starts: Rows, reach: float, scores: Array, sums: Array
) -> None:
    """Score each guess by its matches, less those that it finds at a wrong time, which are chance's.

    A guess is eight terms of a homography, and a delay. A sample is x, y, their rates, its time, and a wrong
    time from 0 to 1. `seen` is the placed camera's x, y, their rates, and the weights of the squared misses
    of place and of velocity. `starts` gives its first row for each tick, and all times are in ticks.
    Unless `sums` is empty, it gets the 9×10 normal equations of a step towards the matches.
    """
    ticks, slopes = len(starts) - 1, np.empty((2, 10))
    for number in range(len(guesses)):
        h, score = guesses[number], 0.0
        volume = (
            h[0] * (h[4] - h[5] * h[7]) - h[1] * (h[3] - h[5] * h[6]) + h[2] * (h[3] * h[7] - h[4] * h[6])
        )
        for sample in range(len(samples)):
            u, v, time = samples[sample, 0], samples[sample, 1], samples[sample, 4] - h[8]
            depth = h[6] * u + h[7] * v + 1
            # Both grounds are in objects' sizes, so a map that changes areas much is wrong.
            if not (0 <= time + 0.5 < ticks and 0 < 0.2 * depth**3 < volume < 5 * depth**3):
                continue
            scale, tick = 1 / depth, int(time + 0.5)
            x, y = (h[0] * u + h[1] * v + h[2]) * scale, (h[3] * u + h[4] * v + h[5]) * scale
            du, dv = samples[sample, 2], samples[sample, 3]
            nearing = h[6] * du + h[7] * dv
            vx = (h[0] * du + h[1] * dv - x * nearing) * scale
            vy = (h[3] * du + h[4] * dv - y * nearing) * scale
            lag = time - tick
            row, likeness = _nearest(seen, starts, tick, lag, x, y, vx, vy, reach)
            wrong = int(samples[sample, 5] * ticks)
            score += likeness - _nearest(seen, starts, wrong, lag, x, y, vx, vy, reach)[1]
            if row < 0 or not len(sums):
                continue
            for axis in range(2):
                place = y if axis else x
                for term in range(6):
                    slopes[axis, term] = 0
                slopes[axis, 3 * axis], slopes[axis, 3 * axis + 1] = u * scale, v * scale
                slopes[axis, 3 * axis + 2] = scale
                slopes[axis, 6], slopes[axis, 7] = -place * u * scale, -place * v * scale
                slopes[axis, 8] = seen[row, 2 + axis]
                slopes[axis, 9] = seen[row, axis] + lag * seen[row, 2 + axis] - place
            weight = likeness * seen[row, 4]
            for i in range(9):
                first, second = weight * slopes[0, i], weight * slopes[1, i]
                for j in range(10):
                    sums[number, i, j] += first * slopes[0, j] + second * slopes[1, j]
        scores[number] = score
