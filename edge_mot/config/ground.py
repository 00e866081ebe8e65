"""The map from the picture to metres on flat ground."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from pydantic import StrictBool, model_validator

from edge_mot._analytics import to_ground, to_picture
from edge_mot.config import values
from edge_mot.config.lens import NO_LENS, fit_lens, nearness, projection_of
from edge_mot.config.section import Section
from edge_mot.core.types import Array, Point

_THINNEST = 0.005
"""Points whose spread across is under this share of their spread along are in a row."""
_SPANS = 0.1, 1000.0
_WORST_MISFIT = 0.15
"""Of the points' extent. No lens bends so much, so the two lists do not belong together."""


class Ground:
    """A homography from fractions of the frame, behind a lens if `lens` allows and the points show one.

    Points that do not fix a map are a ValueError.
    """

    def __init__(self, points: Sequence[Point], metres: Sequence[Point], lens: bool = True) -> None:
        if not 4 <= len(points) == len(metres) <= 200:
            raise ValueError(
                f"give 4 to 200 points, and as many metres; there are {len(points)} and {len(metres)}"
            )
        picture, ground = _with_ones(points), _with_ones(metres)
        self._metres, self._span = ground[:, :2], float(np.ptp(ground[:, :2], axis=0).max())
        before, after = _whitening(picture, "points"), _whitening(ground, "metres")
        matrix = np.linalg.inv(after) @ _fit(picture @ before.T, ground @ after.T)[0] @ before
        self.lens: Point = NO_LENS
        if lens and (found := fit_lens(picture[:, :2], (ground @ after.T)[:, :2], after @ matrix)):
            matrix, self.lens = np.linalg.inv(after) @ found[0], found[1]
        self.matrix: Array = matrix / nearness(projection_of(matrix, self.lens), picture[:, :2])[0]
        """It leaves the lens out. To map points, use `to_metres` and `to_picture`."""
        self.projection = projection_of(self.matrix, self.lens)
        self.misfits: Array = np.hypot(*(self.to_metres(picture[:, :2]) - ground[:, :2]).T)
        """For each point, the metres from where it is said to be to where the map puts it."""
        if not _SPANS[0] <= self._span <= _SPANS[1]:
            raise ValueError(f"its metres span {self._span:.3g}; give metres, not degrees or centimetres")
        # In a crossed order, the horizon runs between the points.
        if not (self.misfits < _WORST_MISFIT * self._span).all():
            raise ValueError(
                "the order is crossed"
                + ", or a point is far out" * (len(points) > 4)
                + ": list points and metres in the same order, place by place"
            )

    def to_metres(self, points: ArrayLike) -> Array:
        """N×2. A point on or above the horizon is NaN."""
        return to_ground(self.projection, points)

    def to_picture(self, metres: ArrayLike) -> Array:
        """N×2 fractions, which may lie outside the frame. A place that is not in front is NaN."""
        return to_picture(self.projection, metres)

    def grid(self) -> tuple[float, list[Array]]:
        """A spacing in metres, and polylines in the picture that are so far apart, over the points' area."""
        low, high = self._metres.min(axis=0), self._metres.max(axis=0)
        step = next(step for step in (1, 5, 20) if (high - low).max() / step <= 60)
        low, high, lines = np.floor(low / step) * step, np.ceil(high / step) * step, []
        count = 33 if any(self.lens) else 2
        for axis in (0, 1):
            for place in np.arange(low[axis], high[axis] + step / 2, step):
                ends = np.array([low, high])
                ends[:, axis] = place
                along = np.linspace(ends[0], ends[1], count)
                if len(shown := along[np.isfinite(self.to_picture(along)[:, 0])]) > 1:
                    lines.append(self.to_picture(np.linspace(shown[0], shown[-1], count)))
        return step, lines

    def describe_fit(self) -> str:
        if len(self.misfits) == 4:
            return (
                f"4 points span {self._span:.1f} m, and fit exactly, as any four do; a fifth would test them"
            )
        mean, worst = self.misfits.mean(), int(self.misfits.argmax())
        lens = " with a lens term" * any(self.lens)
        return (
            f"{len(self.misfits)} points span {self._span:.1f} m, and fit to {mean:.2f} m on average{lens}; "
            f"point {worst + 1} is the worst, at {self.misfits[worst]:.2f} m"
        )


_fitted = lru_cache(maxsize=512)(Ground)


class GroundConfig(Section):
    """The `[camera.ground]` table."""

    points: values.Points
    metres: values.Metres
    lens: StrictBool = True

    def ground(self) -> Ground:
        return _fitted(self.points, self.metres, self.lens)

    @model_validator(mode="after")
    def _fixes_a_map(self) -> "GroundConfig":
        self.ground()
        return self


def _with_ones(points: Sequence[Point]) -> Array:
    return np.column_stack([np.array(points, np.float64), np.ones(len(points))])


def _whitening(points: Array, key: str) -> Array:
    """The affine map that centres the points, and spreads them alike in every direction."""
    centre = points[:, :2].mean(axis=0)
    _, spreads, axes = np.linalg.svd(points[:, :2] - centre, full_matrices=False)
    if spreads[1] > _THINNEST * spreads[0]:
        scale = axes / spreads[:, None] * np.sqrt(len(points))
        whitening = np.vstack([np.column_stack([scale, -scale @ centre]), (0, 0, 1)])
        # They fix a homography only if none but the identity maps them onto themselves.
        if _fit(points @ whitening.T, points @ whitening.T)[1] > _THINNEST:
            return whitening
    raise ValueError(f"its {key} lie in a row, or all but one do: choose places that span an area")


def _fit(before: Array, after: Array) -> tuple[Array, float]:
    """The direct linear transform, and how firmly the points fix it, from 0 to 1."""
    zeros = np.zeros_like(before)
    rows = [[before, zeros, -after[:, :1] * before], [zeros, before, -after[:, 1:2] * before]]
    _, strengths, solutions = np.linalg.svd(np.block(rows))
    return solutions[-1].reshape(3, 3), float(strengths[7] / strengths[0])
