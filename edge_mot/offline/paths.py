"""One track as a path through time: filling its gaps and smoothing it, in time linear in its length."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edge_mot.core.types import Array


@dataclass(frozen=True)
class TrackPath:
    """A track's boxes on ascending frames."""

    id: int
    frames: NDArray[np.int64]
    boxes: Array
    """N×4: centre x, centre y, width, height."""
    scores: Array
    seen: NDArray[np.bool_]
    """False for a box that was filled in."""

    def rows(self, index: slice | NDArray[np.bool_]) -> "TrackPath":
        return TrackPath(self.id, self.frames[index], self.boxes[index], self.scores[index], self.seen[index])


def joined(parts: list[TrackPath]) -> TrackPath:
    """Parts that follow one another in time, under the first one's ID."""
    return TrackPath(
        parts[0].id,
        np.concatenate([part.frames for part in parts]),
        np.concatenate([part.boxes for part in parts]),
        np.concatenate([part.scores for part in parts]),
        np.concatenate([part.seen for part in parts]),
    )


def runs(path: TrackPath, max_gap: int) -> list[TrackPath]:
    """The path, cut wherever more than `max_gap` frames are missing."""
    cuts = [0, *np.flatnonzero(np.diff(path.frames) > max_gap + 1) + 1, len(path.frames)]
    return [path.rows(slice(start, stop)) for start, stop in pairwise(cuts)]


def camera_drift(frames: NDArray[np.int64], boxes: Array, motion: Array | None) -> Array:
    """How far the camera alone has moved and stretched a box since the first of some consecutive frames.

    Summing each frame's effect at the box, unlike chaining the warps, cannot blow up on a long drive.
    """
    drift = np.zeros_like(boxes)
    if motion is not None:
        warps, before = motion[frames[1:] - 1], boxes[:-1]
        drift[1:, :2] = np.einsum("nij,nj->ni", warps[:, :, :2], before[:, :2]) + warps[:, :, 2]
        drift[1:, 2:] = before[:, 2:] * np.linalg.norm(warps[:, :, :2], axis=1)
        drift[1:] -= before
    return drift.cumsum(axis=0)


def steadied(run: TrackPath, motion: Array | None) -> tuple[NDArray[np.int64], Array, Array]:
    """Every frame of a run, its boxes less the camera's motion and with gaps bridged, and that motion."""
    frames = np.arange(run.frames[0], run.frames[-1] + 1)

    def bridged(boxes: Array) -> Array:
        return np.stack([np.interp(frames, run.frames, column) for column in boxes.T], axis=1)

    drift = camera_drift(frames, bridged(run.boxes), motion)
    return frames, bridged(run.boxes - drift[run.frames - frames[0]]), drift


def filled(run: TrackPath, motion: Array | None, sigmas: Array) -> TrackPath:
    """A run with a box on every frame, smoothed by a Gaussian of `sigmas` frames, one for each column."""
    frames, boxes, drift = steadied(run, motion)
    boxes = np.stack([smoothed(column, sigma) for column, sigma in zip(boxes.T, sigmas, strict=True)], axis=1)
    boxes += drift
    boxes[:, 2:] = np.maximum(boxes[:, 2:], run.boxes[:, 2:].min(axis=0) / 2)
    seen = np.zeros(len(frames), bool)
    seen[run.frames - frames[0]] = True
    return TrackPath(run.id, frames, boxes, np.interp(frames, run.frames, run.scores), seen)


def smoothed(values: Array, sigma: float) -> Array:
    """A line fitted around each sample with Gaussian weights. Steady motion comes through unchanged."""
    if sigma < 0.3 or len(values) < 3:
        return values
    reach = int(np.ceil(3 * sigma))
    offsets = np.arange(-reach, reach + 1.0)
    weights = np.exp(-0.5 * (offsets / sigma) ** 2)

    def moment(signal: Array, power: int) -> Array:
        return np.correlate(np.pad(signal, reach), weights * offsets**power)

    s0, s1, s2 = (moment(np.ones(len(values)), power) for power in range(3))
    return (s2 * moment(values, 0) - s1 * moment(values, 1)) / (s0 * s2 - s1 * s1)
