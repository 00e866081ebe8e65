"""One camera's tracks, smoothed and sampled at even times, so that any two cameras' can be compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_mot._analytics import to_ground
from edge_mot.core.types import Array, Size

Rows = NDArray[np.int64]

TICK = 0.25
"""The seconds between samples."""
_SMOOTHING_SECONDS = 0.3
_LONGEST_GAP = 1.1
"""A track is split where it has no whole box for longer than this many seconds."""
_SLOWEST = 0.12
"""In its own sizes a second. What is slower stands still, and matches whatever stands at any time."""
_NUDGE, _CELLS = 1e-4, 16


@dataclass(frozen=True)
class Placed:
    """Samples on the ground, in metres."""

    places: Array
    """Of the objects' middles."""
    velocities: Array
    sizes: Array
    """The side of a square as large as the box: about 1 for a person, and 3 for a car."""
    blurs: Array
    """N×2×2: how far the place moves if the foot moves across, or down, by the box's size."""


@dataclass(frozen=True)
class Walks:
    """A row for each sample. A run of one track's samples is in consecutive rows."""

    aspect: float
    """The frame's width over its height."""
    runs: Rows
    ticks: Rows
    feet: Array
    """N×2, in fractions of the frame."""
    velocities: Array
    sizes: Array
    """The side of a square as large as the box, in widths of the frame."""
    heights: Array
    """Of the box, in widths of the frame."""
    depths: Array
    """How far the object's middle is behind its foot, in its own sizes."""

    @classmethod
    def of(cls, sightings: Array, size: Size, depth: float) -> "Walks":
        """From N×6 rows in order of time: track ID, seconds, and in pixels the foot's x, y, width, height.

        The middle of a box that is wider than high is `depth` widths behind its foot, a slim one's less.
        """
        sightings = sightings[np.argsort(sightings[:, 0], kind="stable")]
        is_first = (np.diff(sightings[:, 0]) != 0) | (np.diff(sightings[:, 1]) > _LONGEST_GAP)
        runs = [run[:, 1:] for run in np.split(sightings, np.flatnonzero(is_first) + 1) if len(run) > 2]
        rows = np.array([(n, *row) for n, run in enumerate(runs) for row in _smoothed(run)]).reshape(-1, 8)
        numbers, ticks = rows[:, :2].T.astype(np.int64)
        sizes, heights = np.sqrt(rows[:, 4] * rows[:, 5]) / size[0], rows[:, 5] / size[0]
        feet, velocities, shapes = rows[:, 2:4] / size, rows[:, 6:] / size, rows[:, 4] / rows[:, 5]
        depths = depth * np.sqrt(shapes) * np.minimum(shapes, 1)
        return cls(size[0] / size[1], numbers, ticks, feet, velocities, sizes, heights, depths)

    @cached_property
    def is_moving(self) -> NDArray[np.bool_]:
        """Judged over a second and a half, since the box of what stands still jitters."""
        rows = np.arange(len(self.runs))
        before = np.maximum(rows - 3, np.searchsorted(self.runs, self.runs))
        after = np.minimum(rows + 3, np.searchsorted(self.runs, self.runs, "right") - 1)
        gone = np.hypot(*((self.feet[after] - self.feet[before]) / (1, self.aspect)).T)
        return np.asarray(gone > _SLOWEST * self.sizes * np.maximum(after - before, 3) * TICK)

    @cached_property
    def moving(self) -> Rows:
        return np.flatnonzero(self.is_moving)

    @cached_property
    def by_tick(self) -> Rows:
        return np.argsort(self.ticks, kind="stable")

    def has_seen(self, points: Array) -> NDArray[np.bool_]:
        """For each point of the picture, whether anything has moved in its cell of a coarse grid."""
        return np.isin(
            np.floor(points * _CELLS) @ (1, 1j), np.floor(self.feet[self.moving] * _CELLS) @ (1, 1j)
        )

    def on_ground(self, projection: Array, rows: Rows | slice = slice(None)) -> Placed:
        feet, sizes = self.feet[rows], self.sizes[rows]
        places = to_ground(projection, feet)
        across, down = ((to_ground(projection, feet + step) - places) / _NUDGE for step in _NUDGE * np.eye(2))
        velocities = across * self.velocities[rows, :1] + down * self.velocities[rows, 1:]
        blurs = np.stack([across, down * self.aspect], axis=2) * sizes[:, None, None]
        # Perspective stretches the ground along the line of sight alone, so the lesser stretch is the scale.
        squares, area = (blurs**2).sum(axis=(1, 2)) / 2, _determinants(blurs)
        metres = np.sqrt(squares - np.sqrt(abs(squares**2 - area**2)))
        places -= down * (self.depths[rows] * metres / np.hypot(*down.T))[:, None]
        return Placed(places, velocities, metres, blurs)


def evenly(rows: Rows, most: int) -> Rows:
    """At most so many of them, from all through."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(np.int64)]


def spans(starts: Rows, ends: Rows) -> tuple[Rows, Rows]:
    """Each number from a start up to its end, after the index of the start that it belongs to."""
    counts = ends - starts
    owners = np.repeat(np.arange(len(starts)), counts)
    return owners, np.arange(len(owners)) + (ends - counts.cumsum())[owners]


def _determinants(matrices: Array) -> Array:
    return matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] * matrices[:, 1, 0]


def _smoothed(run: Array) -> Iterator[Array]:
    """Rows of tick, x, y, width, height and velocity, each from a line through the sightings around it."""
    times, values = run[:, 0], run[:, 1:]
    width = max(_SMOOTHING_SECONDS, 0.8 * float(np.median(np.diff(times))))
    every_tick = np.arange(np.ceil(times[0] / TICK), np.floor(times[-1] / TICK) + 1)
    for start in range(0, len(every_tick), 64):  # In parts, since a parked car's track lasts for hours.
        ticks = every_tick[start : start + 64]
        near = slice(*np.searchsorted(times, (ticks[0] * TICK - 2, ticks[-1] * TICK + 2)))
        lags = times[near] - ticks[:, None] * TICK
        weights = np.exp(-0.5 * (lags / width) ** 2)
        weights /= weights.sum(axis=1, keepdims=True)
        middle = (weights * lags).sum(axis=1, keepdims=True)
        leaning = weights * (lags - middle)
        slopes = leaning @ values[near] / ((leaning * lags).sum(axis=1, keepdims=True) + 1e-6)
        means = weights @ values[near]
        yield from np.column_stack([ticks, (means - slopes * middle)[:, :2], means[:, 2:], slopes[:, :2]])
