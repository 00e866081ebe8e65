"""A lens's distortion, and finding it from a ground's points. `projection.pxi` gives the model."""

import numpy as np

from edge_mot._analytics import to_picture
from edge_mot.core.types import Array, Point

NO_LENS = 0.0, 0.0
FEWEST_POINTS = 6
_ASPECTS = 16 / 9, 4 / 3, 1.0, 9 / 16
"""A ground does not know its frame's shape, so these are tried."""
BULGES = -0.5, 2.5
"""At the frame's corner. A zoom lens's may be negative, and a fisheye's is 2 in a square frame."""
_LEAST_BULGE = 0.005
"""Less comes from the rounding of the points."""
_CLEAR_GAIN = 0.6
"""With the lens, a point that is left out must be missed by under this share of what it is without."""
_MOST_DOUBT = 0.15
"""The bulge's standard error, as a share of itself. Points that are close together leave it larger."""


def lens_of(bulge: float, aspect: float) -> Point:
    """The lens that has this bulge at the corners of a frame of this width over height."""
    return 4 * bulge * aspect**2 / (1 + aspect**2), 4 * bulge / (1 + aspect**2)


def projection_of(matrix: Array, lens: Point = NO_LENS) -> Array:
    """The numbers that compiled code maps points by."""
    return np.concatenate([matrix.ravel(), np.linalg.inv(matrix).ravel(), lens])


def nearness(projection: Array, points: Array) -> Array:
    """For N×2 points, a number that goes as the size in the picture of whatever stands there."""
    bulges, row = (points - 0.5) ** 2 @ projection[-2:], projection[6:9]
    return np.asarray(points @ row[:2] + row[2] - bulges * (row @ (0.5, 0.5, 1)))


def fit_lens(points: Array, places: Array, matrix: Array) -> tuple[Array, Point] | None:
    """A better matrix and its lens, if the points clearly show one.

    `places` are centred and about 1 apart, and `matrix` maps the points to them with no lens.
    """
    if len(points) < FEWEST_POINTS:
        return None
    try:
        inverse = np.linalg.inv(matrix)
        with np.errstate(all="ignore"):
            plain = _LensFit(points, places, (inverse / inverse[2, 2]).ravel()[:8], _ASPECTS[0])
            fits = [_LensFit(points, places, np.append(plain.terms, 0), aspect) for aspect in _ASPECTS]
    except np.linalg.LinAlgError:  # Some point is all that fixes the map, so none can be left out.
        return None
    best = min(fits, key=lambda fit: fit.left_out)
    bulge = best.terms[8]
    is_clear = best.left_out < _CLEAR_GAIN * plain.left_out and best.doubt < _MOST_DOUBT * abs(bulge)
    if not (is_clear and abs(bulge) > _LEAST_BULGE and BULGES[0] < bulge < BULGES[1]):
        return None
    return np.linalg.inv(np.append(best.terms[:8], 1).reshape(3, 3)), lens_of(bulge, best.aspect)


class _LensFit:
    """Least squares in the picture, where people mark the points.

    Its terms are eight of the matrix from the places to the picture, and perhaps the bulge.
    """

    def __init__(self, points: Array, places: Array, terms: Array, aspect: float) -> None:
        self._places, self.aspect = places, aspect
        for _ in range(20):
            at = self._project(terms)
            nudged = [self._project(terms + nudge) for nudge in 1e-7 * np.eye(len(terms))]
            slopes, misses = (np.transpose(nudged) - at[:, None]) / 1e-7, points.ravel() - at
            covariance = np.linalg.inv(slopes.T @ slopes)
            step = covariance @ slopes.T @ misses
            terms = terms + step
            if not abs(step).max() > 1e-6:
                break
        self.terms = terms
        # To first order, leaving a point out divides its miss by one less its leverage.
        each = slopes.reshape(len(points), 2, -1)
        leverages = each @ covariance @ each.transpose(0, 2, 1)
        left_out = np.linalg.solve(np.eye(2) - leverages, misses.reshape(-1, 2, 1))
        self.left_out = float(np.nan_to_num(np.linalg.norm(left_out, axis=1).mean(), nan=np.inf))
        """The mean miss of a point that the fit was made without."""
        self.doubt = float(np.sqrt(covariance[-1, -1] * (misses @ misses) / (len(misses) - len(terms))))
        """The last term's standard error."""

    def _project(self, terms: Array) -> Array:
        lens = lens_of(terms[8], self.aspect) if len(terms) > 8 else NO_LENS
        return to_picture(np.concatenate([np.zeros(9), terms[:8], [1], lens]), self._places).ravel()
