"""A similarity (shift, scale and rotation) fitted to points' shifts, whatever a minority of them does."""

import numpy as np

from edge_mot.core.jit import kernel
from edge_mot.core.types import Array

SHIFT, ZOOM, TURN, SUPPORT, SCATTER, SPREAD = slice(0, 2), 2, 3, 4, 5, 6


@kernel("(f8[:, :, ::1], f8[:, :, ::1], f8[:, ::1], f8[::1], f8)")
def fit_similarities(
    offsets: Array, shifts: Array, weights: Array, tolerances: Array, loosest: float
) -> Array:
    """One fit for each of N groups of K points. `offsets` from the group's centre and `shifts` are N×K×2.

    The shift with the most weight near it starts the fit, which is then reweighted by its residuals.
    The first round allows `loosest` times the tolerance, so that a strong zoom or turn can be found.

    A row of the result is: the centre's shift (x, y); zoom and turn, such that a point's shift is the
    centre's + zoom × offset + turn × (offset turned a right angle); the weight that agrees; its mean squared
    residual; and its squared distance from its own centre, summed.
    """
    groups, count = weights.shape
    fits = np.zeros((groups, 7))
    agree = np.empty(count)
    for g in range(groups):
        at, moved, width = offsets[g], shifts[g], tolerances[g] ** 2
        best = dx = dy = zoom = turn = 0.0
        for i in range(count):
            support = 0.0
            for j in range(count if weights[g, i] else 0):
                apart = (moved[i, 0] - moved[j, 0]) ** 2 + (moved[i, 1] - moved[j, 1]) ** 2
                support += weights[g, j] / (1 + apart / width)
            if support > best:
                best, dx, dy = support, moved[i, 0], moved[i, 1]
        for loosen in (loosest**2, loosest, 1.0, 1.0, 1.0):
            total = x = y = u = v = scatter = 0.0
            for j in range(count):
                miss = (moved[j, 0] - dx - zoom * at[j, 0] + turn * at[j, 1]) ** 2
                miss += (moved[j, 1] - dy - zoom * at[j, 1] - turn * at[j, 0]) ** 2
                w = agree[j] = weights[g, j] / (1 + miss / (width * loosen)) ** 2
                total, scatter = total + w, scatter + w * miss
                x, y, u, v = x + w * at[j, 0], y + w * at[j, 1], u + w * moved[j, 0], v + w * moved[j, 1]
            if total < 1e-6:
                break
            x, y, u, v = x / total, y / total, u / total, v / total
            spread = outward = around = 0.0
            for j in range(count):
                a, b, c, d = at[j, 0] - x, at[j, 1] - y, moved[j, 0] - u, moved[j, 1] - v
                spread += agree[j] * (a * a + b * b)
                outward += agree[j] * (a * c + b * d)
                around += agree[j] * (a * d - b * c)
            # Points that are all to one side say little of what a zoom does at the centre.
            firmness = spread + total * (x * x + y * y) / loosest**4 + 1e-9
            zoom, turn = outward / firmness, around / firmness
            dx, dy = u - zoom * x + turn * y, v - zoom * y - turn * x
            fits[g, 0], fits[g, 1], fits[g, 2], fits[g, 3] = dx, dy, zoom, turn
            fits[g, 4], fits[g, 5], fits[g, 6] = total, scatter / total, spread
    return fits
